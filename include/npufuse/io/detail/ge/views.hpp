// In GE each reader of a tensor has its own descriptor, which says how it interprets the data. In `ir::graph` a value
// has one type. So a reader's descriptor refines the value's type, or, where the two conflict, the reader gets a view
// (`ge_view_op`) of the value.
#pragma once

#include <unordered_map>
#include <vector>

#include <range/v3/view/reverse.hpp>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

/// The views of one graph, while it is built.
class ge_views {
 public:
  explicit ge_views(ir::graph& g) : g_(g) {}

  /// What the node that is added next reads, if it takes `v` as `own`: `v` itself or a view of it.
  ir::value read_as(ir::value v, const tensor_type& own) {
    if (refine(v, own)) return v;
    ir::value& view = last_view_[v];
    if (view.is_absent() || g_.type_of(view) != own) view = add_view(v, own, {});
    return view;
  }

  /// Gives the input of each Identity the type of its result, so that its readers see the same layout if a rule removes
  /// it. Call this once all nodes and outputs have been added.
  void pass_layouts_through_identities() {
    std::vector<ir::node> identities;
    for (const ir::node n : g_.nodes()) {
      const bool is_unary = g_.inputs(n).size() == 1 && g_.outputs(n).size() == 1;
      if (is_unary && g_.op_name(n) == "Identity" && !g_.has_side_effects(n)) identities.push_back(n);
    }
    for (const ir::node n : ranges::views::reverse(identities)) {
      const ir::value input = g_.inputs(n)[0];
      const tensor_type& wanted = g_.type_of(g_.outputs(n)[0]);
      // No rule can replace a value by one whose dtype or shape contradicts it.
      if (contradict(g_.type_of(input), wanted)) continue;
      if (!refine(input, wanted)) g_.set_input(n, 0, add_view(input, refined(wanted, g_.type_of(input)), n));
      // A graph output has no descriptor but its producer's, so a view, which is not saved, cannot stand for one.
      const auto source = g_.producer(g_.inputs(n)[0]);
      if (g_.is_output(g_.outputs(n)[0]) && source && g_.op_name(*source) == ge_view_op) g_.mark_side_effects(n);
    }
  }

 private:
  /// False if the types conflict.
  bool refine(ir::value v, const tensor_type& more) {
    if (ge_conflict(g_.type_of(v), more)) return false;
    g_.set_type(v, ge_combined(g_.type_of(v), more));
    return true;
  }

  ir::value add_view(ir::value v, const tensor_type& type, ir::node before) {
    const ir::value view = g_.outputs(g_.add_node(ge_view_op, {v}, {}, 1, before))[0];
    g_.set_type(view, type);
    return view;
  }

  ir::graph& g_;
  std::unordered_map<ir::value, ir::value> last_view_;
};

}  // namespace npufuse::detail
