// The back ends' decomposition tables.
#include <npufuse/ascend/decompositions.hpp>
#include <npufuse/compiled/passes.hpp>

namespace npufuse::compiled {

decomposition_registry<ir::graph, ascend::settings> decompositions(bool fast_gelu) {
  return ascend::decompositions<ir::graph, ascend::settings>(fast_gelu ? nn::gelu_accuracy::fast
                                                                       : nn::gelu_accuracy::exact);
}

result<> add_decomposition_pass(pipeline& passes, std::string_view backend, bool fast_gelu) {
  const auto table = decompositions(fast_gelu).table_for(backend);
  if (!table) return table.error();
  passes.add(ascend::decomposition_pass(*table));
  return {};
}

}  // namespace npufuse::compiled
