// Any text is either refused, or gives a valid graph that is saved, edited and saved again as a dump that reads back.
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/validate.hpp>

namespace {

namespace ir = npufuse::ir;

template <class T>
T must(npufuse::result<T> outcome) {
  if (outcome) return *std::move(outcome);
  std::fprintf(stderr, "%s\n", outcome.error().message.c_str());
  std::abort();
}

/// Replaces each Mul by a copy, so that the writer has new nodes to name and describe.
void renew(ir::graph& g) {
  const auto found = g.nodes_with_op(g.find_symbol("Mul"));
  for (const ir::node old : std::vector(found.begin(), found.end())) {
    const ir::node made = g.add_node("Mul", g.inputs(old), g.attributes(old), g.outputs(old).size(), old);
    g.record_rewrite(made, "Renew", std::vector{old});
    for (std::size_t i = 0; i < g.outputs(old).size(); ++i) {
      g.set_type(g.outputs(made)[i], g.type_of(g.outputs(old)[i]));
      g.replace(g.outputs(old)[i], g.outputs(made)[i]);
    }
    g.erase(old);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto ops = std::make_shared<ir::op_set>();
  ops->define({.name = "Mul", .attributes = {{"ours", true, "theirs", false}, {"text", ""}}, .ge_name = "Mul"});
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto dump = npufuse::compiled::is_ge_dump(text) ? npufuse::compiled::read_ge_dump(text, ops) : npufuse::error{};
  if (!dump) return 0;
  must(ir::validate((*dump)->graph()));
  const std::string saved = must((*dump)->serialize());
  if (must(must(npufuse::compiled::read_ge_dump(saved, ops))->serialize()) != saved) std::abort();
  renew((*dump)->graph());
  must(npufuse::compiled::read_ge_dump(must((*dump)->serialize()), ops));
  return 0;
}
