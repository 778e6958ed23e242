// The op definitions, type inference, and the other tables that are made from the list of Ascend passes.
#include <npufuse/ascend/op_support.hpp>
#include <npufuse/ascend/ops.hpp>
#include <npufuse/compiled/detail/ascend_passes.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/ir/infer.hpp>

namespace npufuse::compiled {

std::shared_ptr<const ir::op_set> ops() { return ascend::all_ops(); }

void infer_types(ir::graph& graph) { ir::infer_types(graph); }

bool can_run(const ascend::soc& chip, std::string_view op, element_type element) {
  return ascend::can_run(chip, op, element);
}

std::optional<std::string> why_unsupported(const ascend::soc& chip, std::string_view op, element_type element) {
  return ascend::why_unsupported(chip, op, element);
}

}  // namespace npufuse::compiled

std::span<const npufuse::detail::pass_facts> npufuse::detail::listed_facts() { return ascend_pass_facts; }
