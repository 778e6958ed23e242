// The evaluator's functions that take any number of values: those of lists of integers, and `call`. This file completes
// the evaluator, so it is the one to include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/match/detail/terms/known_facts.hpp>

namespace npufuse::detail {

inline term_value term_evaluator::list(int at) {
  using enum operation;
  using integers = std::vector<std::int64_t>;
  const operation op = parts_[at].meaning;
  if (op == length && parts_[at + 1].kind == part_kind::list) return leaf(at + 1);
  const auto no_list = [&] { return arithmetic_.undefined("a function of lists meets no list of known integers"); };
  integers made;
  if (op == list_of || op == range) {
    for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) {
      const std::optional<std::int64_t> item = evaluate(child, std::nullopt).as_int64();
      if (!item || (op == range && (*item < 0 || *item > most_items))) return no_list();
      for (std::int64_t i = 0; op == range && i < *item; ++i) made.push_back(i);
      if (op == list_of) made.push_back(*item);
    }
    return term_value::of(attribute(std::move(made)));
  }
  // A shape may have dims that are no numbers, as long as those are not read.
  const term_value first = evaluate(at + 1, std::nullopt);
  const term_value second = op == length ? first : evaluate(parts_.inner(at), std::nullopt);
  const auto size_of = [&](const term_value& value) -> std::int64_t {
    if (const integers* const items = value.data.as_ints()) return std::ssize(*items);
    const std::optional<dims> found = value.is == form::shape ? dims_of(value) : std::nullopt;
    return found ? std::ssize(*found) : -1;
  };
  // A negative index counts from the end.
  const auto take = [&](const term_value& from, std::int64_t index) {
    const std::int64_t size = size_of(from);
    if (index < -size || index >= size || std::ssize(made) >= most_items) return false;
    const auto position = static_cast<std::size_t>(index < 0 ? index + size : index);
    made.push_back(from.is == form::shape ? (*dims_of(from))[position].size() : (*from.data.as_ints())[position]);
    return from.is != form::shape || made.back() >= 0;
  };
  if (size_of(first) < 0) return no_list();
  if (op == length) return term_value::integer(size_of(first));
  if (op == gather && second.as_int64())
    return take(first, *second.as_int64()) ? term_value::integer(made[0]) : no_list();
  bool complete = op == join ? size_of(second) >= 0 : second.data.as_ints() != nullptr;
  for (std::int64_t i = 0; complete && op == join && i < size_of(first); ++i) complete = take(first, i);
  for (std::int64_t i = 0; complete && i < size_of(second); ++i) {
    complete = op == join ? take(second, i) : take(first, (*second.data.as_ints())[static_cast<std::size_t>(i)]);
  }
  return complete ? term_value::of(attribute(std::move(made))) : no_list();
}

inline term_value term_evaluator::run_call(int at) {
  std::vector<term_value> arguments;
  for (int child = at + 1; child < parts_.end(at); child = parts_.end(child)) {
    const part& here = parts_[child];
    arguments.push_back(here.kind <= part_kind::named ? inspect(operation::type, here) : evaluate(child, std::nullopt));
    if (!arguments.back()) return {};
  }
  const term_value made = names_.call(parts_[at], arguments);
  return made ? made : arithmetic_.undefined("a called function declines");
}

}  // namespace npufuse::detail
