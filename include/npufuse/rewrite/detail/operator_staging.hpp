// The stager's part for infix replacements: operators, op variables, and numbers that take their types from their
// places. This file completes the stager, so it is the one to include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/replacement_stager.hpp>

namespace npufuse::detail {

/// The type that a part has by its own operands, whatever its place.
template <host G>
auto replacement_stager<G>::own_type(int at) -> typing {
  const part& here = parts_[at];
  if (here.kind != part_kind::op) {
    if (here.kind == part_kind::named && slot_of(at) < 0) return own_type(at + 1);
    if (!here.binds() || !is_bound(slot_of(at))) return {};
    typing found = typing_of(*found_.values[static_cast<std::size_t>(slot_of(at))]);
    // Such a constant may be smaller than the operands beside it.
    if (operators_broadcast<G> && here.kind == part_kind::number) found.like.reset();
    return found;
  }
  if (here.meaning == operation::type) return typing_of(*terms().value_of(parts_[at + 1]));
  if (is_cast(here.meaning))
    return parts_.operand_count(at) == 2 && terms().is_bound(parts_[parts_.inner(at) + 1]) ? own_type(parts_.inner(at))
                                                                                           : typing{};
  const operation op = here.meaning == operation::none
                           ? operation::none
                           : terms().evaluator.operator_at(parts_, at, number_kind::signless);
  if (!is_operator(op)) return {};
  typing found = operand_type(at, op);
  if (!is_comparison(op) || !found.type) return found;
  const bool is_signless =
      !for_each_listed_form(operators_of<G>(), operation::bit_and, number_kind::signless, [](const auto&) {}).empty();
  return {std::nullopt, number_type{is_signless && found.type->kind != number_kind::boolean ? number_kind::signless
                                                                                            : number_kind::boolean,
                                    1}};
}

/// The type that an operator's operands share, or for `select` the last two.
template <host G>
auto replacement_stager<G>::operand_type(int at, operation op) -> typing {
  typing found;
  const int end = parts_.child(at, parts_.operand_count(at));
  for (int child = parts_.child(at, op == operation::select ? 1 : 0); child < end && !found.like;
       child = parts_.end(child)) {
    if (typing one = own_type(child); one.type) found = std::move(one);
  }
  return found;
}

template <host G>
operand<G> replacement_stager<G>::stage_operator(int at, const typing& place) {
  const bool casts = is_cast(parts_[at].meaning);
  operation op = terms().evaluator.operator_at(parts_, at, number_kind::signless);
  typing shared = casts ? own_type(at + 1) : operand_type(at, op);
  const bool is_like_operands = !is_cast(op) && !is_comparison(op);
  const bool has_only_numbers = !shared.like;
  if (is_like_operands && !shared.like && (place.like || !shared.type)) shared = place;
  if (shared.type) op = terms().evaluator.operator_at(parts_, at, shared.type->kind);
  const int count = casts ? 1 : parts_.operand_count(at);
  if (op == operation::none || facts_of(op).fewest != count)
    return builder_.decline("an op variable holds no operator for this place");

  const number_kinds kinds = shared.type                 ? shared.type->kind
                             : facts_of(op).takes_floats ? rule_->data->over
                                                         : infix::integers;
  operator_form form;
  const auto take_first = [&](const operator_form& one) { form = form.count == 0 ? one : form; };
  for_each_form(operators_of<G>(), op, kinds, take_first);
  if (form.count == 0) for_each_swapped_form(operators_of<G>(), op, kinds, take_first);
  if (form.count == 0) {
    return builder_.decline(lacks_sign(operators_of<G>(), op, kinds)
                                ? std::string(sign_needed(op))
                                : "the host has no op for " + std::string(facts_of(op).name) + " on this type");
  }

  operand<G> operands[3];
  for (int i = 0, child = at + 1; i < count; ++i, child = parts_.end(child)) {
    typing wanted = op == operation::select && i == 0 ? own_type(child) : shared;
    wanted.is_operand = true;
    wanted.fills = has_only_numbers && (i == count - 1) && is_like_operands && (op != operation::select || place.fills);
    operands[i] = stage_part(child, wanted);
  }
  const std::size_t first_input = inputs_.size();
  for (std::size_t i = 0; i < form.count; ++i) {
    const std::int8_t source = form.sources[i];
    inputs_.push_back(source >= 0 ? operands[source] : stage_form_constant(source, shared));
  }
  const std::size_t first_attribute = attributes_.size();
  if (!form.key.empty()) attributes_.push_back({std::string(form.key), form.value});
  const operand<G> made = finish_op(at, form.op, first_input, first_attribute);

  const typing stated = casts ? own_type(at) : typing{};
  const std::optional<value_t<G>>& like = is_cast(op) ? (stated.like ? stated.like : place.like) : shared.like;
  if (is_cast(op) && !like) return builder_.decline("a cast needs a type; write it as in zext(a, type(x))");
  return like && !is_comparison(op) && (is_cast(op) || !operators_broadcast<G>) ? made.like(*like) : made;
}

/// A host with `create_number` gives it the type of its place, which may be a flag of the op and no operand's.
template <host G>
operand<G> replacement_stager<G>::stage_form_constant(std::int8_t source, typing place) {
  place.is_operand = true;
  place.fills = false;
  const bool is_ones = source == operator_form::ones;
  if (host_with_new_numbers<G> && (!is_ones || !place.type || place.type->kind == number_kind::signless))
    return stage_value(term_value::integer(is_ones ? -1 : 0), {});
  if (!place.type) return builder_.decline("a new number needs a known type");
  return stage_value(term_value::typed(is_ones ? wrapping::all_ones(*place.type) : number(*place.type)), place);
}

/// A variable over the host's own ops: the op that it holds, with that node's attributes unless they are restated.
template <host G>
operand<G> replacement_stager<G>::stage_same_op(int at, const typing& place) {
  const part& name = parts_[parts_.op_variable(at)];
  const std::size_t first_input = inputs_.size();
  push_operands(at);
  const std::size_t first_attribute = attributes_.size();
  if constexpr (host_with_defaults<G>) {
    traits::for_each_non_default(graph_, terms().node_of(name),
                                 [&](std::string_view key) { copy_attribute(at, terms().node_of(name), key); });
  }
  const auto [op, index] = terms().op_of(name);
  if (index < 0) return builder_.decline("an op variable holds no op of its list");
  const operand<G> made = finish_op(at, op->ops[index], first_input, first_attribute);
  // A cast's operand does not tell the type of its result.
  const bool has_model = !place.fills && !host_with_inference<G> && parts_.operand_count(at) == 1;
  return has_model ? made.like(traits::outputs(graph_, terms().node_of(name))[0]) : made;
}

/// The old constant serves if it is the same in every lane, and as large as its place needs.
template <host G>
operand<G> replacement_stager<G>::stage_matched_number(int at, const typing& place) {
  const value_t<G>& old = *found_.values[static_cast<std::size_t>(slot_of(at))];
  const bool is_large_enough = !place.fills || !place.like || have_same_type(graph_, old, *place.like) == true ||
                               (!operators_broadcast<G> && !can_make_constants<G>);
  if (is_large_enough && number_in(graph_, old)) return old;
  return stage_value(term_value::typed(number_in(graph_, old, true)), place);
}

template <host G>
operand<G> replacement_stager<G>::stage_term(int at, const typing& place) {
  const term_value made = terms().compute(rule_->data->clauses.size(), at, place.type);
  if (!made) return builder_.decline(terms().evaluator.problem());
  return stage_value(made.is == term_value::form::shape ? term_value::of(terms().evaluator.as_attribute(made)) : made,
                     place);
}

template <host G>
operand<G> replacement_stager<G>::stage_value([[maybe_unused]] const term_value& value,
                                              [[maybe_unused]] const typing& place) {
  if constexpr (host_with_new_constants<G>) {
    if (const std::vector<std::int64_t>* const items = value.data.as_ints())
      return builder_.constant(tensor::from_integers(element_type::int64, {std::ssize(*items)}, *items));
  }
  if constexpr (can_make_constants<G>) {
    const std::optional<literal> plain = value.as_literal();
    if (!place.type && value.is != term_value::form::typed) {
      return plain ? stage_literal<G>(builder_, graph_, replaced(0), &*plain) : builder_.decline(scalar_does_not_fit);
    }
    const std::optional<number> typed = place.type ? value.as(*place.type) : value.held;
    if (!typed) return builder_.decline(scalar_does_not_fit);
    const bool needs_shape = place.like && (place.fills || (place.is_operand && !operators_broadcast<G>));
    return stage_typed_number<G>(builder_, graph_, *typed, needs_shape ? &*place.like : nullptr);
  } else {
    return builder_.decline("the host cannot make a constant");
  }
}

}  // namespace npufuse::detail
