// Reads an ONNX model from memory. One that is accepted must be a valid graph, and what is saved of it must read back
// and be saved again unchanged.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include <npufuse/compiled/ops.hpp>
#include <npufuse/io/onnx.hpp>
#include <npufuse/ir/validate.hpp>

#include "require.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto ops = npufuse::compiled::ops();
  const auto first = npufuse::io::read_onnx({reinterpret_cast<const char*>(data), size}, ops);
  if (!first) return 0;
  const npufuse::ir::graph& g = (*first)->graph();
  require(npufuse::ir::validate(g));
  for (const auto n : g.nodes()) {
    if (const auto* constant = g.constant_of({n.id})) constant->numbers();
  }
  const std::string saved = require((*first)->serialize());
  const auto second = require(npufuse::io::read_onnx(saved, ops));
  if (require(second->serialize()) != saved || second->node_count() != (*first)->node_count()) std::abort();
  return 0;
}
