// Stages a replacement that is written as a pattern, from its parts and the bindings of a match.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/dispatch.hpp>
#include <npufuse/rewrite/detail/stage_literal.hpp>

namespace npufuse::detail {

template <host G>
class replacement_stager {
  using traits = graph_traits<G>;

 public:
  replacement_stager(const G& graph, const bindings<G>& found, builder<G>& into)
      : graph_(graph), found_(found), builder_(into) {}

  /// Appends one operand for each root.
  void stage(const ready_rule<G>& rule, reused_list<operand<G>>& results) {
    rule_ = &rule;
    parts_ = rule.data->replacement.view();
    named_.clear();
    listed_ = 0;
    for (int at = parts_[0].kind == part_kind::roots ? 1 : 0; at < parts_.end(0); at = parts_.end(at)) {
      results.push_back(stage_part(at));
    }
  }

 private:
  int slot_of(int at) const { return rule_->replacement_slots[static_cast<std::size_t>(at)]; }

  operand<G> stage_part(int at) {
    const part& here = parts_[at];
    if (here.kind == part_kind::op) return stage_op(at);
    if (here.kind == part_kind::optional) return is_bound(slot_of(at + 1)) ? stage_part(at + 1) : operand<G>();
    if (here.kind == part_kind::output) return result_of(stage_part(at + 1), static_cast<std::size_t>(here.number));
    if (here.kind == part_kind::test) return stage_number(at);
    if (slot_of(at) >= 0) return *found_.values[static_cast<std::size_t>(slot_of(at))];
    for (const auto& [name, staged] : named_) {
      if (name == here.name) return staged;
    }
    const operand<G> staged = stage_part(at + 1);
    return named_.emplace_back(here.name, staged).second;
  }

  /// The operands and attributes of the ops that are being staged lie on two stacks.
  operand<G> stage_op(int op) {
    const std::size_t first_input = inputs_.size();
    const std::size_t first_attribute = attributes_.size();
    for (int at = op + 1; at < parts_.end(op); at = parts_.end(at)) {
      const part& here = parts_[at];
      if (here.kind == part_kind::each) {
        push_list(found_.lists[static_cast<std::size_t>(slot_of(at + 1))]);
      } else if (!here.is_attribute()) {
        inputs_.push_back(stage_part(at));
      } else if (here.kind != part_kind::waiver) {
        push_attribute(at);
      }
    }
    const operand<G> made = builder_.op(parts_[op].ops[0], inputs_.all().subspan(first_input),
                                        std::span<const named_attribute>(attributes_).subspan(first_attribute));
    inputs_.shorten(first_input);
    while (attributes_.size() > first_attribute) attributes_.pop_back();
    return made;
  }

  /// A rule that writes a list twice can double a node's operands at each rewrite, long before the budget runs out.
  void push_list(const std::vector<value_t<G>>& values) {
    constexpr std::size_t most_listed = std::size_t{1} << 16U;
    if (listed_ != 0 && listed_ + values.size() > most_listed) {
      builder_.decline("at most 65536 operands in all, if the replacement has several lists");
      return;
    }
    listed_ += values.size();
    for (const value_t<G>& value : values) inputs_.push_back(value);
  }

  void push_attribute(int at) {
    named_attribute& made = attributes_.emplace_back();
    made.name = parts_[at].key;
    if (parts_[at].kind == part_kind::attribute_test) {
      made.value = rule_->data->replacement.value_of(at).expected;
    } else {
      const program& code = *rule_->pattern.code;
      const node_t<G>& holder = *found_.nodes[static_cast<std::size_t>(slot_of(at))];
      made.value = detail::attribute_of(graph_, holder, code.parts[code.slots[slot_of(at)].part].key);
    }
  }

  operand<G> stage_number([[maybe_unused]] int at) {
    if constexpr (can_make_constants<G>) {
      const root_register root = rule_->pattern.code->roots[0];
      const value_t<G> replaced = traits::outputs(
          graph_, *found_.nodes[static_cast<std::size_t>(root.node)])[static_cast<unsigned>(root.result)];
      const auto& written = rule_->data->replacement.value_of(at).scalar.expected;
      return stage_literal<G>(builder_, graph_, replaced, written ? &*written : nullptr);
    } else {
      return builder_.decline("the host cannot make a constant");
    }
  }

  operand<G> result_of(const operand<G>& first, std::size_t index) {
    if (!first.existing()) return first.output(index);
    const std::optional<node_t<G>> node = traits::producer(graph_, *first.existing());
    if (node && index < static_cast<std::size_t>(traits::outputs(graph_, *node).size())) {
      return value_t<G>(traits::outputs(graph_, *node)[index]);
    }
    return builder_.decline("the replacement reads a result that is not there");
  }

  bool is_bound(int slot) const {
    return rule_->pattern.code->flagged[slot] == 0 || found_.flags[static_cast<std::size_t>(slot)] != 0;
  }

  const G& graph_;
  const bindings<G>& found_;
  builder<G>& builder_;
  const ready_rule<G>* rule_ = nullptr;
  outline_view parts_{};
  std::size_t listed_ = 0;  // the operands that have come from lists
  reused_list<operand<G>> inputs_;
  std::vector<named_attribute> attributes_;
  std::vector<std::pair<std::string_view, operand<G>>> named_;
};

}  // namespace npufuse::detail
