// Applies a direct rule where one of its variants fits. It reports nothing: wherever the host might object, it leaves
// the node to the interpreter and the checks of a graph, which say why.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/rewrite/detail/name_table.hpp>
#include <npufuse/tree/detail/tree_walk.hpp>
#include <npufuse/tree/detail/variant_tables.hpp>

namespace npufuse::detail {

/// False for a host that has a say in every rewrite.
template <host G>
inline constexpr bool allows_direct_rewrites =
    !host_with_types<G> && !host_with_veto<G> && !host_with_merge_check<G> && !host_with_absent_inputs<G> &&
    !host_with_control_edges<G> && !host_with_outer_nodes<G> && !host_with_overwrites<G>;

enum class verdict_of_variant : std::uint8_t { no_match, applied, undecided };

template <tree_host Arena>
class direct_rewriter {
  using view = tree_view<Arena>;
  using traits = graph_traits<view>;
  using node = tree_node_t<Arena>;
  using enum verdict_of_variant;

 public:
  direct_rewriter(view& graph, const rule_index& rules, name_table<view>& names)
      : view_(graph), rules_(rules), names_(names) {}

  /// If it is applied, the view holds the replacement, and `parts` has gained its nodes.
  [[gnu::noinline]] verdict_of_variant apply(const tree_variant& variant, const direct_step* steps,
                                             const summary_window& window, reused_list<replacement_part<node>>& parts) {
    if (variant.direct.ops == 0) return undecided;
    const auto operand = [&](std::size_t part) -> const finished_node<node>& {
      return static_cast<const finished_node<node>&>(window.operand_at(variant.places[part]));
    };
    const direct_step* step = steps + variant.direct.first;
    matched_.clear();
    for (const direct_step* const end = step + variant.direct.ops; step != end; ++step) {
      // The ops above it have been confirmed, so there is a node at this place.
      const node& self = *static_cast<const finished_node<node>&>(window.op_at(variant.places[step->part])).self;
      if (!(traits::op(view_, self) == names_.id(step->number)) || !has_operands(view_, self, step->other, step->other))
        return no_match;
      if ((step->form != nullptr && !has_form(view_, self, *step->form)) || has_attributes(self)) return undecided;
      matched_.push_back(self);
    }
    for (const direct_step* const end = step + variant.direct.repeats; step != end; ++step) {
      if (!detail::same_value(view_, *operand(step->other).self, *operand(step->part).self)) return no_match;
    }

    const std::size_t known_parts = parts.size();
    made_.clear();
    for (const direct_step* const end = step + variant.direct.made; step != end; ++step) {
      if (step->op.empty()) {
        parts.push_back({made_.push_back(*operand(step->part).self), &operand(step->part)});
      } else if ((step->kinds.empty() || has_kind(*operand(step->part).self, step->kinds)) &&
                 create(*step, variant.rule, step + 1 == end)) {
        parts.push_back({made_[made_.size() - 1], nullptr});
      } else {
        parts.shorten(known_parts);
        return undecided;
      }
    }
    if (step[-1].op.empty() ? !can_forward(matched_[0], made_[0]) : differ_in_lanes(view_, matched_[0], made_[0])) {
      parts.shorten(known_parts);
      return undecided;
    }
    view_.replacement = made_[0];
    return applied;
  }

 private:
  bool has_attributes([[maybe_unused]] const node& some) const {
    bool found = false;
    if constexpr (host_with_defaults<view>)
      traits::for_each_non_default(view_, some, [&](std::string_view /*key*/) { found = true; });
    return found;
  }

  bool can_forward(const node& from, const node& to) const {
    if constexpr (host_with_forwarding_check<view>) {
      if (!traits::can_replace(view_, from, to)) return false;
    }
    return !changes_type(view_, from, to);
  }

  bool has_kind(const node& some, number_kinds kinds) const {
    const std::optional<number_type> type = lane_type(view_, some);
    return type && kinds.has(type->kind);
  }

  /// Puts a new node in the place of its operands, which are the last of `made_`.
  bool create(const direct_step& step, std::uint32_t rule, bool is_result) {
    const std::span<const node> inputs = made_.all().last(step.other);
    new_result<node> wanted{.replaces = is_result};
    if (is_result || !inputs.empty()) wanted.like = is_result ? matched_[0] : inputs[0];
    const std::optional<node> self = traits::create(
        view_, {step.op, inputs, {}, {&wanted, 1}, matched_[0], matched_.all(), rules_.rules[rule]->name, {}});
    if (!self) return false;
    // The host may have had no id for this op until now.
    if (step.number != 0 && names_.number_at(*self) == 0 &&
        !(traits::find_op(view_, step.op) == names_.id(step.number)))
      names_.refresh();
    made_.shorten(made_.size() - step.other);
    made_.push_back(*self);
    return true;
  }

  view& view_;
  const rule_index& rules_;
  name_table<view>& names_;
  reused_list<node> matched_;  // the root first
  reused_list<node> made_;     // a stack
};

}  // namespace npufuse::detail
