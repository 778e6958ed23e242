// Where a root holds the operands that its pattern wrote. The `input<1>` of an update is the second as written, but
// `x & c` also matches `and(c, x)`, and `-x` matches `sub(0, x)`.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/rewrite/detail/dispatch.hpp>

namespace npufuse::detail {

/// For the match in `found`: a form whose `sources` say which written operand each of the root's is. Its `count` is 0
/// if they stand as written. Empty if that cannot be told, as for three operands that match in any order.
template <host G>
std::optional<operator_form> written_operands(const G& graph, const ready_rule<G>& rule, const bindings<G>& found) {
  const program& code = *rule.pattern.code;
  const node_t<G> root = *found.nodes[static_cast<std::size_t>(code.roots[0].node)];
  auto&& inputs = graph_traits<G>::inputs(graph, root);
  const auto is_at_root = [&](const step& s) {
    for (const node_register one : code.matched) {
      if (one.part == s.part && (one.flag < 0 || found.flags[static_cast<std::size_t>(one.flag)] != 0))
        return *found.nodes[static_cast<std::size_t>(one.node)] == root;
    }
    return false;
  };
  const auto fits = [&](const step& s, const operator_form& form) {
    for (std::size_t place = 0; place < form.count; ++place) {
      if (form.sources[place] < 0) continue;
      const int written = s.to + form.sources[place];
      if (!(*found.values[static_cast<std::size_t>(written)] == inputs[place])) return false;
    }
    return true;
  };
  for (const step& s : code.steps) {
    if (s.part < 0 || code.parts[s.part].kind != part_kind::op || !is_at_root(s)) continue;
    const part& op = code.parts[s.part];
    if (s.kind == step_kind::operands && op.order != operand_order::fixed && code.parts.operand_count(s.part) > 2)
      return std::nullopt;
    if (s.kind == step_kind::swap && !fits(s, {.count = 2, .sources = {0, 1}}))
      return operator_form{.count = 2, .sources = {1, 0}};
    if constexpr (host_with_operators<G>) {
      for (int i = 0; s.kind == step_kind::apply && i < op.op_count; ++i) {
        operator_form form = op.forms[i];
        if (!(graph_traits<G>::op(graph, root) == rule.pattern.ops[code.op_uses[op.index + i]])) continue;
        if (!has_form(graph, root, form) || facts_of(form.meaning).fewest != s.count) continue;
        if (form.commutes && !fits(s, form)) std::swap(form.sources[0], form.sources[1]);
        if (fits(s, form)) return form;
      }
    }
  }
  return operator_form{};
}

}  // namespace npufuse::detail
