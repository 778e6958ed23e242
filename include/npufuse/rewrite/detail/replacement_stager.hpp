// Stages a replacement that is written as a pattern, from its parts and the bindings of a match. Its functions for
// infix replacements are defined in operator_staging.hpp; include that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/dispatch.hpp>
#include <npufuse/rewrite/detail/stage_literal.hpp>
#include <npufuse/rewrite/detail/written_operands.hpp>

namespace npufuse::detail {

template <host G>
class replacement_stager {
  using traits = graph_traits<G>;

 public:
  /// What a part's type is known to be, or what its place demands.
  struct typing {
    std::optional<value_t<G>> like{};
    std::optional<number_type> type{};
    /// Nothing but a number here gives the result its shape.
    bool fills = false;
    /// It is an operand of an operator.
    bool is_operand = false;
  };
  /// `&replacement_stager::stage_involved`, or null if each replacement has only ops, matched values and attributes.
  using involved_parts = operand<G> (replacement_stager::*)(int, const typing&);

  replacement_stager(const G& graph, const dispatcher<G>& tables, builder<G>& into, involved_parts involved)
      : graph_(graph),
        found_(tables.matcher.found()),
        terms_(tables.terms.get()),
        builder_(into),
        involved_(involved) {}

  /// Appends one operand for each root.
  void stage(const ready_rule<G>& rule, reused_list<operand<G>>& results) {
    rule_ = &rule;
    parts_ = rule.data->replacement.view();
    named_.clear();
    listed_ = 0;
    for (int at = parts_[0].kind == part_kind::roots ? 1 : 0; at < parts_.end(0); at = parts_.end(at)) {
      if (!found_.has(rule.pattern.code->roots[results.size()])) {
        results.push_back({});
        continue;
      }
      typing place;
      if (rule.makes_infix) place = typing_of(replaced(results.size()));
      place.fills = true;
      results.push_back(stage_part(at, place));
    }
  }

  /// Stages a number, an operator, a term or an update, or computes an attribute that a term gives.
  operand<G> stage_involved(int at, [[maybe_unused]] const typing& place) {
    const part& here = parts_[at];
    if (here.kind == part_kind::attribute_term) return compute_attribute(at), operand<G>();
    if (here.kind == part_kind::test && (here.features() & feature::infix) == 0) return stage_number(at);
    if (here.kind == part_kind::update) return stage_update(at);
    if (here.kind == part_kind::op && here.meaning == operation::none) return stage_same_op(at, place);
    if constexpr (can_compute_terms<G>) {
      if (here.kind == part_kind::number) return stage_matched_number(at, place);
      if (here.test == test_kind::literal)
        return stage_value(term_value::of(rule_->data->replacement.value_of(at).splat.expected), place);
      if (starts_term(here)) return stage_term(at, place);
    }
    if constexpr (host_with_operators<G>) return stage_operator(at, place);
    return builder_.decline(here.kind == part_kind::op && !starts_term(here) ? needs_operators
                                                                             : "the host cannot make a constant");
  }

 private:
  match_terms<G>& terms() const { return static_cast<match_terms<G>&>(*terms_); }

  // In operator_staging.hpp.
  typing own_type(int at);
  typing operand_type(int at, operation op);
  operand<G> stage_operator(int at, const typing& place);
  operand<G> stage_form_constant(std::int8_t source, typing place);
  operand<G> stage_same_op(int at, const typing& place);
  operand<G> stage_matched_number(int at, const typing& place);
  operand<G> stage_term(int at, const typing& place);
  operand<G> stage_value(const term_value& value, const typing& place);

  typing typing_of(const value_t<G>& model) const { return {model, lane_type(graph_, model)}; }

  value_t<G> replaced(std::size_t index) const {
    const root_register root = rule_->pattern.code->roots[index];
    return traits::outputs(graph_,
                           *found_.nodes[static_cast<std::size_t>(root.node)])[static_cast<unsigned>(root.result)];
  }

  int slot_of(int at) const { return rule_->replacement_slots[static_cast<std::size_t>(at)]; }

  operand<G> stage_part(int at, const typing& place = {}) {
    const part& here = parts_[at];
    if (rule_->makes_infix &&
        ((here.features() & feature::infix) != 0 || (here.kind == part_kind::op && parts_.op_variable(at) >= 0)))
      return (this->*involved_)(at, place);
    if (here.kind == part_kind::op) return stage_op(at);
    if (here.kind == part_kind::optional) return is_bound(slot_of(at + 1)) ? stage_part(at + 1) : operand<G>();
    if (here.kind == part_kind::output) return result_of(stage_part(at + 1), static_cast<std::size_t>(here.number));
    if (here.kind == part_kind::test) return (this->*involved_)(at, place);
    if (slot_of(at) >= 0) return *found_.values[static_cast<std::size_t>(slot_of(at))];
    for (const auto& [name, staged] : named_) {
      if (name == here.name) return staged;
    }
    const operand<G> staged = stage_part(at + 1, place);
    return named_.emplace_back(here.name, staged).second;
  }

  /// The operands and attributes of the ops that are being staged lie on two stacks.
  operand<G> stage_op(int op) {
    const std::size_t first_input = inputs_.size();
    push_operands(op);
    return finish_op(op, parts_[op].ops[0], first_input, attributes_.size());
  }

  void push_operands(int op) {
    for (int at = op + 1; at < parts_.end(op) && !parts_[at].is_attribute(); at = parts_.end(at)) {
      if (parts_[at].kind == part_kind::each) {
        push_list(found_.lists[static_cast<std::size_t>(slot_of(at + 1))]);
      } else if (parts_[at].kind == part_kind::variable) {
        inputs_.push_back(*found_.values[static_cast<std::size_t>(slot_of(at))]);
      } else {
        inputs_.push_back(stage_part(at));
      }
    }
  }

  /// Adds the attributes that the part sets, and stages a node of all that is on the stacks from these places on.
  operand<G> finish_op(int op, std::string_view name, std::size_t first_input, std::size_t first_attribute) {
    [[maybe_unused]] const std::optional<node_t<G>> source = push_attributes(op);
    const operand<G> made = builder_.op(name, inputs_.all().subspan(first_input),
                                        std::span<const named_attribute>(attributes_).subspan(first_attribute));
    inputs_.shorten(first_input);
    while (attributes_.size() > first_attribute) attributes_.pop_back();
    if constexpr (host_with_node_names<G>) {
      if (source) made.named(traits::node_name(graph_, *source));
    }
    return made;
  }

  operand<G> stage_update([[maybe_unused]] int update) {
    if constexpr (host_with_updates<G>) {
      std::vector<std::pair<std::size_t, operand<G>>> changed;
      auto&& old = traits::inputs(graph_, *found_.nodes[static_cast<std::size_t>(rule_->pattern.code->roots[0].node)]);
      const std::optional<operator_form> form = written_operands(graph_, *rule_, found_);
      for (int at = update + 1; at < parts_.end(update); at = parts_.end(at)) {
        if (parts_[at].kind != part_kind::input) {
          if (form && form->sources[0] == 1 && parts_[at].key == form->key)
            return builder_.decline("the update sets the predicate, but the operands are in the other order");
          continue;
        }
        if (!form) return builder_.decline("an update cannot tell apart three operands that match in any order");
        const int written = parts_[at].number;
        const auto index = form->count == 0 ? static_cast<std::size_t>(written) : form->place_of(written);
        typing place = index < static_cast<std::size_t>(old.size()) && !is_absent<G>(graph_, old[index])
                           ? typing_of(old[index])
                           : typing{};
        place.fills = true;
        changed.emplace_back(index, stage_part(at + 1, place));
        for (std::size_t again = index + 1; again < form->count; ++again) {
          if (form->sources[again] == written) changed.emplace_back(again, changed.back().second);
        }
      }
      push_attributes(update);
      const operand<G> made = builder_.update(changed, attributes_);
      attributes_.clear();
      return made;
    } else {
      return builder_.update({});
    }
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

  /// Returns the node whose attributes the op copies, if there is one.
  std::optional<node_t<G>> push_attributes(int op) {
    std::optional<node_t<G>> source;
    for (int at = op + 1; at < parts_.end(op); at = parts_.end(at)) {
      const part_kind kind = parts_[at].kind;
      if (kind == part_kind::attribute_copy) {
        source = traits::producer(graph_, *found_.values[static_cast<std::size_t>(slot_of(at))]);
        const auto copy = [&](std::string_view key) { copy_attribute(op, *source, key); };
        if constexpr (lists_attributes<G>) {
          traits::for_each_attribute(graph_, *source, copy);
        } else if constexpr (host_with_defaults<G>) {
          traits::for_each_non_default(graph_, *source, copy);
        }
      } else if (parts_[at].is_attribute() && kind != part_kind::waiver && kind != part_kind::op_variable) {
        push_attribute(at);
      }
    }
    return source;
  }

  /// Unless the op sets or waives that attribute itself.
  void copy_attribute(int op, const node_t<G>& source, std::string_view key) {
    for (int at = op + 1; at < parts_.end(op); at = parts_.end(at)) {
      if (parts_[at].is_attribute() && parts_[at].key == key) return;
    }
    attributes_.push_back({std::string(key), detail::attribute_of(graph_, source, key)});
  }

  void push_attribute(int at) {
    named_attribute& made = attributes_.emplace_back();
    made.name = parts_[at].key;
    if (parts_[at].kind == part_kind::attribute_test) {
      made.value = rule_->data->replacement.value_of(at).expected;
    } else if (parts_[at].kind == part_kind::attribute_term) {
      (this->*involved_)(at, {});
    } else {
      const program& code = *rule_->pattern.code;
      const node_t<G>& holder = *found_.nodes[static_cast<std::size_t>(slot_of(at))];
      made.value = detail::attribute_of(graph_, holder, code.parts[code.slots[slot_of(at)].part].key);
    }
  }

  /// Sets the value of the latest attribute.
  void compute_attribute(int at) {
    const term_value computed = terms().compute(rule_->data->clauses.size(), at + 1);
    attributes_.back().value = terms().evaluator.as_attribute(computed);
    if (attributes_.back().value.is_unknown())
      builder_.decline(computed ? "a term gives no value for an attribute" : terms().evaluator.problem());
  }

  operand<G> stage_number([[maybe_unused]] int at) {
    if constexpr (can_make_constants<G>) {
      const auto& written = rule_->data->replacement.value_of(at).scalar.expected;
      return stage_literal<G>(builder_, graph_, replaced(0), written ? &*written : nullptr);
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
  clause_terms<G>* terms_;
  builder<G>& builder_;
  involved_parts involved_;
  const ready_rule<G>* rule_ = nullptr;
  outline_view parts_{};
  std::size_t listed_ = 0;  // the operands that have come from lists
  reused_list<operand<G>> inputs_;
  std::vector<named_attribute> attributes_;
  std::vector<std::pair<std::string_view, operand<G>>> named_;
};

}  // namespace npufuse::detail
