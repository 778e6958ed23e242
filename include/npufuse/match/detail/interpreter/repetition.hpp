// The interpreter's steps for `each` and `chain`. They loop and do not recurse, since a chain can be as long as the
// graph. To backtrack into a finished iteration, they run it again and skip the ways in which it has already matched.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <utility>

#include <npufuse/match/detail/interpreter/interpreter.hpp>

namespace npufuse::detail {

template <host G>
bool interpreter<G>::cut(const step& s) {
  auto&& inputs = traits::inputs(*graph_, node_in(s.node));
  std::size_t start = s.target == first_cut ? 0 : counter_at(s.counter - 2) + counter_at(s.counter - 1);
  for (int i = 0; i < s.count; ++i) value_at(s.to + i).set(inputs[start++]);
  const std::size_t longest = static_cast<std::size_t>(inputs.size()) - start - static_cast<std::size_t>(s.other);
  const std::size_t shortest = s.target == last_cut ? longest : static_cast<std::size_t>(code().parts[s.part].number);
  for (std::size_t length = shortest; length <= longest && spend(); ++length) {
    counter_at(s.counter) = start;
    counter_at(s.counter + 1) = length;
    if (run_from(&s + 1)) return true;
  }
  return false;
}

template <host G>
bool interpreter<G>::repeat(const step& s) {
  constexpr std::size_t worth_recording = 8;  // a shorter chain is quicker to walk again
  const part& repetition = code().parts[s.part];
  const bool is_chain = repetition.kind == part_kind::chain;
  const auto fewest = static_cast<std::size_t>(repetition.number);
  const std::size_t base = iterations_.size();
  const step* const latest_before = std::exchange(latest_step_, step_at(s.target - 1));
  lazy_slot<value> input;
  const std::size_t most =
      repetition.most != 0 ? static_cast<std::size_t>(repetition.most) : std::numeric_limits<std::size_t>::max();
  const std::size_t first = s.count >= 0 ? static_cast<std::size_t>(s.count) : counter_at(s.other);
  std::size_t limit = most;
  if (is_chain) {
    input = value_at(s.value);
  } else {
    const auto all = static_cast<std::size_t>(traits::inputs(*graph_, node_in(s.node)).size());
    limit = s.count >= 0 ? all - first - static_cast<std::size_t>(s.other) : counter_at(s.other + 1);
    if (limit > most) return latest_step_ = std::max(latest_step_, latest_before), miss(s);
  }
  // With a limit, what lies beyond a link depends on how far down it is.
  const bool remembers = is_chain && repetition.most == 0;
  bool matched = false;
  bool is_long = false;
  bool is_cyclic = false;
  for (std::size_t skip = 0;;) {
    const std::size_t done = iterations_.size() - base;
    const bool is_known = remembers && skip == 0 && is_known_to_fail(s, *input);
    is_long = is_long || is_known || (remembers && done >= worth_recording);
    if (!is_known) {
      // Brent's test for a chain that has come back to an earlier value, as one in unreachable code can.
      const bool has_returned = is_chain && done != 0 && *iterations_[base + std::bit_floor(done) - 1].input == *input;
      is_cyclic = is_cyclic || has_returned;
      if (done < limit && !has_returned) {
        if (!is_chain) input.set(traits::inputs(*graph_, node_in(s.node))[first + done]);
        counter_at(s.counter + 1) = done;
        if (iterate(s, input, skip)) {
          if (is_chain) input = value_at(repetition.slot);
          // Only backtracking takes effort, so that the limit does not limit a chain's length.
          if (std::exchange(skip, 0) != 0) spend();
          continue;
        }
      }
      if (is_chain ? done >= fewest : done == limit) {
        if (is_chain) value_at(repetition.slot) = input;
        matched = run_from(step_at(s.target));
        if (matched) break;
        if (is_long && !is_cyclic && !gave_up()) {
          const auto last = static_cast<int>(latest_step_ - step_at(0));
          // A failure that rests on outdated knowledge is itself outdated.
          const std::size_t known_at = outdated_ ? time - 1 : time;
          failed_chains_.add(*graph_, code(), *input, r_,
                             {&s, last, known_at, unsettled_, tracer != nullptr ? *tracer : trace<G>{}});
        }
      }
    }
    while (gave_up() && iterations_.size() > base) undo_iteration();
    if (iterations_.size() == base) break;
    input = iterations_.back().input;
    skip = iterations_.back().skipped + 1;
    undo_iteration();
  }
  latest_step_ = std::max(latest_step_, latest_before);
  return matched;
}

/// If the chain is known to fail from this link, leaves the interpreter as walking on would have.
template <host G>
bool interpreter<G>::is_known_to_fail(const step& s, const value& link) {
  if (failed_chains_.empty()) return false;
  const auto* const known = failed_chains_.find(*graph_, code(), s, link, r_);
  if (known == nullptr) return false;
  latest_step_ = std::max(latest_step_, step_at(known->last_step));
  if (tracer != nullptr && known->furthest.failed != nullptr &&
      tracer->ends_before(*known->furthest.failed, known->furthest.op_fits)) {
    *tracer = known->furthest;
  }
  outdated_ = outdated_ || known->time != time;
  unsettled_ = unsettled_ || known->unsettled || outdated_;
  return true;
}

/// Matches one iteration at `input`, in the first way after `skip` others.
template <host G>
bool interpreter<G>::iterate(const step& s, const lazy_slot<value>& input, std::size_t skip) {
  iterations_.push_back({input, skip, r_.trail.size(), appended_.size(), saved_flags_.size()});
  saved_flags_.insert(saved_flags_.end(), r_.flags.data(), r_.flags.data() + code().flags);
  const std::size_t open = iterations_.size();
  const std::size_t saved = saved_flags_.size();
  value_at(s.to) = input;
  counter_at(s.counter) = skip;
  const std::ptrdiff_t effort_before = effort_;
  if (!run_from(&s + 1)) {
    undo_iteration();
    return false;
  }
  // A few choices in each iteration are free, so that the effort limit does not limit a chain's length.
  constexpr std::ptrdiff_t free_choices = 16;
  if (skip == 0 && !gave_up()) effort_ += std::min(effort_before - effort_, free_choices);
  // A repetition inside this one leaves its own iterations behind.
  iterations_.resize(open);
  saved_flags_.resize(saved);
  const outline_view parts = code().parts;
  for (int slot = 0; slot < code().slot_count; ++slot) {
    const int owner = code().slots[slot].repeat;
    const bool is_bound = code().flagged[slot] == 0 || flag_at(slot) != 0;
    if (parts.contains(s.part, owner) && owner < parts.inner(s.part)) flag_at(slot) = 0;
    if (owner != s.part || code().kind_of(slot) != part_kind::list || !is_bound) continue;
    appended_.push_back(static_cast<std::size_t>(slot));
    r_.lists[appended_.back()].push_back(value_in(slot));
  }
  std::fill(r_.flags.data() + s.flag, r_.flags.data() + step_at(s.target - 1)->flag, 0);
  return true;
}

template <host G>
void interpreter<G>::undo_iteration() {
  const iteration& last = iterations_.back();
  std::copy_n(saved_flags_.data() + last.saved_flags, code().flags, r_.flags.data());
  saved_flags_.resize(last.saved_flags);
  while (r_.trail.size() > last.trail) r_.trail.pop_back();
  for (; appended_.size() > last.appended; appended_.pop_back()) r_.lists[appended_.back()].pop_back();
  iterations_.pop_back();
}

}  // namespace npufuse::detail
