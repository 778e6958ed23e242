// The interpreter's main loop, and its plain steps. A step that only checks goes on in the loop; one that
// has something to undo, or another option to try, calls the loop for the steps after it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include <npufuse/match/detail/interpreter/involved_steps.hpp>
#include <npufuse/match/detail/interpreter/trees.hpp>

namespace npufuse::detail {

/// Whether a name of this kind takes any value, and is equal only to the same one.
constexpr bool binds_value(part_kind kind) {
  const bool holds_node = kind >= part_kind::attribute && kind <= part_kind::op_variable;
  return !holds_node && kind != part_kind::extent && kind != part_kind::number;
}

/// Whether the main loop does all of a program's steps itself.
constexpr bool has_only_plain_steps(const program& code) {
  using enum step_kind;
  for (const step& s : code.steps) {
    for (const step_kind involved : {apply, pick, regroup, cut, repeat, test, further_root}) {
      if (s.kind == involved) return false;
    }
    if (s.kind == bind && !binds_value(code.parts[s.part].kind)) return false;
  }
  return true;
}

template <host G>
bool interpreter<G>::run(const bound_pattern<G>& pattern, const node& root, function_ref<bool> accept,
                         std::ptrdiff_t effort) {
  pattern_ = &pattern;
  accept_ = &accept;
  effort_ = effort;
  unsettled_ = outdated_ = false;
  // An accepted match leaves its bindings behind.
  if (!iterations_.empty()) {
    iterations_.clear();
    saved_flags_.clear();
    r_.trail.clear();
    for (; !appended_.empty(); appended_.pop_back()) r_.lists[appended_.back()].pop_back();
  }
  if (pattern.tree != nullptr && tracer == nullptr) return run_tree(*pattern.tree, root);
  if (r_.values.size() < code().registers) make_room(code().registers);
  std::fill_n(r_.flags.begin(), code().flags, 0);
  latest_step_ = step_at(0);
  node_at(code().roots[0].node).set(root);
  return run_from(step_at(0));
}

template <host G>
[[gnu::cold]] void interpreter<G>::make_room(std::size_t registers) {
  r_.values.resize(registers);
  r_.nodes.resize(registers);
  r_.dims.resize(registers);
  r_.counters.resize(registers);
  r_.flags.resize(registers);
  r_.lists.resize(registers);
}

template <host G>
bool interpreter<G>::run_from(const step* next) {
  const G& graph = *graph_;
  while (true) {
    const step& s = *next++;
    switch (s.kind) {
      case step_kind::result: {
        auto&& outputs = traits::outputs(graph, node_in(s.node));
        if (std::cmp_less_equal(outputs.size(), s.count)) return false;
        value_at(s.value).set(outputs[static_cast<unsigned>(s.count)]);
        break;
      }
      case step_kind::op: {
        const part& op = code().parts[s.part];
        if (s.value < 0 ? !has_op(op, node_in(s.node)) : !made_by(op, value_in(s.value), node_at(s.node)))
          return miss(s);
        if (!has_operands(graph, node_in(s.node), s.count, s.other)) return miss(s, true);
        if (op.order == operand_order::associative && code().parts.operand_count(s.part) > 2 &&
            !can_regroup(node_in(s.node))) {
          return miss(s);
        }
        if (s.repeated || s.flag >= 0) return run_after_node(s);
        break;
      }
      case step_kind::operands: {
        auto&& inputs = traits::inputs(graph, node_in(s.node));
        for (int i = 0; i < s.count; ++i) value_at(s.to + i).set(inputs[static_cast<unsigned>(i)]);
        for (int i = 0; i < s.other; ++i) {
          value_at(s.to + s.count + i)
              .set(inputs[static_cast<unsigned>(static_cast<int>(inputs.size()) - s.other + i)]);
        }
        break;
      }
      case step_kind::swap:
        return swap(s);
      case step_kind::present:
        if (is_absent(graph, value_in(s.value))) return miss(s);
        break;
      case step_kind::bind:
        if (!binds_value(code().parts[s.part].kind)) return (this->*pattern_->involved)(s);
        if (is_bound(s)) {
          if (!detail::same_value(graph, value_in(s.to), value_in(s.value))) return miss(s);
          break;
        }
        if (is_absent(graph, value_in(s.value))) return miss(s);
        value_at(s.to) = value_at(s.value);
        if (code().flagged[s.to] != 0) return run_flagged(s.to, next);
        break;
      case step_kind::sibling: {
        const value& result = value_in(s.value);
        const std::optional<node> source =
            is_absent(graph, result) ? std::nullopt : std::optional<node>(traits::producer(graph, result));
        if (!source) return miss(s);
        auto&& outputs = traits::outputs(graph, *source);
        if (s.count != any_index) {
          const auto index =
              s.count >= 0 ? static_cast<unsigned>(s.count) : static_cast<unsigned>(counter_at(s.counter));
          if (std::cmp_less_equal(outputs.size(), index) || !(outputs[index] == result)) return miss(s);
        }
        value_at(s.to).set(outputs[0]);
        break;
      }
      case step_kind::branch:
        if (run_from(next)) return true;
        if (!spend()) return false;
        [[fallthrough]];
      case step_kind::jump:
        next = step_at(s.target);
        break;
      case step_kind::if_bound:
        if (flag_at(s.to) == 0) break;
        if (!detail::same_value(graph, value_in(s.to), value_in(s.value))) return miss(s);
        next = step_at(s.target);
        break;
      case step_kind::if_absent: {
        auto&& inputs = traits::inputs(graph, node_in(s.node));
        const auto index = static_cast<unsigned>(s.count);
        if (std::cmp_less_equal(inputs.size(), index) || is_absent<G>(graph, inputs[index])) {
          next = step_at(s.target);
        } else {
          value_at(s.to).set(inputs[index]);
        }
        break;
      }
      case step_kind::yield:
        latest_step_ = std::max(latest_step_, &s);
        return counter_at(s.counter)-- == 0;
      case step_kind::rank:
        if constexpr (host_with_types<G>) {
          const value& shaped = value_in(s.value);
          if (!is_absent(graph, shaped) && traits::type_of(graph, shaped).rank() == static_cast<std::size_t>(s.count))
            break;
        }
        return miss(s);
      case step_kind::mark:
        return run_flagged(s.flag, next);
      case step_kind::guard:
        if (s.flag >= 0 && flag_at(s.flag) == 0) break;
        if (pattern_->guard(pattern_->expr, s.part, graph, r_, value_at(s.value), context_)) break;
        unsettled_ = true;
        return miss(s);
      case step_kind::apply:
      case step_kind::pick:
      case step_kind::regroup:
      case step_kind::cut:
      case step_kind::repeat:
      case step_kind::test:
      case step_kind::further_root:
        return (this->*pattern_->involved)(s);
      case step_kind::accept:
        latest_step_ = &s;
        return (*accept_)();
    }
  }
}

template <host G>
bool interpreter<G>::run_flagged(int flag, const step* next) {
  if (flag < 0) return run_from(next);
  flag_at(flag) = 1;
  if (run_from(next)) return true;
  flag_at(flag) = 0;
  return false;
}

/// Goes on after a step that has put a matched node into its register.
template <host G>
bool interpreter<G>::run_after_node(const step& s) {
  if (!s.repeated) return run_flagged(s.flag, &s + 1);
  r_.trail.push_back({node_in(s.node), s.part});
  if (run_from(&s + 1)) return true;
  r_.trail.pop_back();
  return false;
}

/// Always false.
template <host G>
inline bool interpreter<G>::miss(const step& s, bool op_fits) {
  latest_step_ = std::max(latest_step_, &s);
  if (tracer != nullptr) record_miss(s, op_fits);
  return false;
}

template <host G>
[[gnu::cold]] void interpreter<G>::record_miss(const step& s, bool op_fits) {
  if (!tracer->ends_before(s, op_fits)) return;
  *tracer = {};
  tracer->op_fits = op_fits;
  tracer->failed = &s;
  if (s.value >= 0) tracer->value = value_in(s.value);
  if (s.node >= 0 && s.value < 0) tracer->node = node_in(s.node);
  if (s.kind != step_kind::bind && s.kind != step_kind::if_bound) return;
  const part_kind kind = code().parts[s.part].kind;
  if (kind >= part_kind::attribute && kind <= part_kind::op_variable) {
    tracer->earlier_node = node_in(s.to);
  } else if (kind == part_kind::extent) {
    tracer->earlier_dim = r_.dims[static_cast<std::size_t>(s.to)];
  } else if (s.state == binding::bound || flag_at(s.to) != 0) {
    tracer->earlier_value = value_in(s.to);
  }
}

template <host G>
inline bool interpreter<G>::has_op(const part& op, const node& some) const {
  const op_id_t<G> found = traits::op(*graph_, some);
  for (int i = 0; i < op.op_count; ++i) {
    if (found == pattern_->ops[code().op_uses[op.index + i]]) return true;
  }
  return op.op_count == 0;
}

/// Whether `result` is result 0 of a node with one of the part's ops. The node goes into `into`.
template <host G>
inline bool interpreter<G>::made_by(const part& op, const value& result, lazy_slot<node>& into) const {
  if (is_absent(*graph_, result)) return false;
  std::optional<node> source = traits::producer(*graph_, result);
  if (!source) return false;
  into.set(*source);
  return has_op(op, *into) && traits::outputs(*graph_, *into)[0] == result;
}

template <host G>
bool interpreter<G>::can_regroup([[maybe_unused]] const node& some) const {
  if constexpr (host_with_regrouping<G>) return traits::can_regroup(*graph_, some);
  return true;
}

}  // namespace npufuse::detail
