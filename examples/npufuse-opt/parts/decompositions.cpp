#include "parts/decompositions.hpp"

#include <npufuse/ascend/decompositions.hpp>

#include "parts/passes.hpp"

namespace nf = npufuse;

opt::decomposition_registry opt::decompositions(bool fast_gelu) {
  return nf::ascend::decompositions<nf::ir::graph, nf::ascend::settings>(fast_gelu ? nf::nn::gelu_accuracy::fast
                                                                                   : nf::nn::gelu_accuracy::exact);
}

nf::result<> opt::add_decomposition_pass(pipeline& passes, std::string_view backend, bool fast_gelu) {
  const auto table = decompositions(fast_gelu).table_for(backend);
  if (!table) return table.error();
  passes.add(nf::ascend::decomposition_pass(*table));
  return {};
}
