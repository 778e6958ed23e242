// The steps that walk the graph and bind names. None of them makes a choice.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include <npufuse/match/frame.hpp>
#include <npufuse/pattern/types.hpp>

namespace npufuse::detail {

template <int Part, class Frame>
[[gnu::always_inline]] inline bool has_op(const Frame& f, const node_t<typename Frame::graph_type>& node) {
  constexpr part op = Frame::shape.parts[Part];
  if constexpr (op.op_count == 0) {
    return true;
  } else if constexpr (op.op_count == 1) {
    constexpr int name = Frame::shape.op_uses[op.index];
    return Frame::traits::op(f.graph, node) == f.with.ops[name];
  } else {
    const auto found = Frame::traits::op(f.graph, node);
    for (int i = 0; i < op.op_count; ++i) {
      if (found == f.with.ops[Frame::shape.op_uses[op.index + i]]) return true;
    }
    return false;
  }
}

/// Whether `value` is result 0 of a node with one of the part's ops; if so, the node goes into `made`.
/// No `std::optional` on this path is const or copied, since g++ would then keep it in memory.
template <int Part, class Frame, class G = typename Frame::graph_type>
[[gnu::always_inline]] inline bool is_made_by(const Frame& f, const value_t<G>& value, cell<node_t<G>>& made) {
  constexpr part op = Frame::shape.parts[Part];
  if constexpr (host_with_result_test<G> && op.op_count == 1) {
    constexpr int name = Frame::shape.op_uses[op.index];
    auto node = Frame::traits::first_result_of(f.graph, value, f.with.ops[name]);
    if (!node) return false;
    made.set(*node);
  } else {
    if (is_absent(f.graph, value)) return false;
    std::optional<node_t<G>> node = Frame::traits::producer(f.graph, value);
    if (!node) return false;
    made.set(*node);
    if (!has_op<Part>(f, *made) || !(Frame::traits::outputs(f.graph, *made)[0] == value)) return false;
  }
  return true;
}

/// Absent inputs at the end do not count. `Most` is -1 for no limit.
template <int Fewest, int Most, host G>
[[gnu::always_inline]] inline bool has_operands(const G& graph, const node_t<G>& node) {
  auto&& inputs = graph_traits<G>::inputs(graph, node);
  auto count = static_cast<std::size_t>(inputs.size());
  if constexpr (Most < 0) {
    return Fewest == 0 || count >= static_cast<std::size_t>(Fewest);
  } else {
    if (count - Fewest <= static_cast<std::size_t>(Most - Fewest)) [[likely]]
      return true;
    if constexpr (host_with_absent_inputs<G>) {
      while (count > static_cast<std::size_t>(Most) && is_absent<G>(graph, inputs[count - 1])) --count;
    }
    return count == static_cast<std::size_t>(Most);
  }
}

template <host G>
bool can_regroup([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node) {
  if constexpr (host_with_regrouping<G>) return graph_traits<G>::can_regroup(graph, node);
  return true;
}

/// Goes on from a step that has put a matched node into its register.
template <int Pc, class Frame>
[[gnu::always_inline]] inline bool go_on_matched(Frame& f) {
  constexpr step s = Frame::steps.steps[Pc];
  if constexpr (s.repeated) f.with.memory->trail.push_back({*f.r.nodes[s.node], s.part});
  if (go_on_flagged<s.flag, Pc + 1>(f)) return true;
  if constexpr (s.repeated) f.with.memory->trail.pop_back();
  return false;
}

template <int Pc>
struct stepper<step_kind::result, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    auto&& outputs = Frame::traits::outputs(f.graph, *f.r.nodes[s.node]);
    if (static_cast<std::size_t>(outputs.size()) <= s.count) return false;
    f.r.values[s.value].set(outputs[s.count]);
    return step_at<Frame, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::op, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if constexpr (s.value < 0) {
      if (!has_op<s.part>(f, *f.r.nodes[s.node])) return miss<Pc>(f);
    } else {
      if (!is_made_by<s.part>(f, *f.r.values[s.value], f.r.nodes[s.node])) return miss<Pc>(f);
    }
    if (!has_operands<s.count, s.other>(f.graph, *f.r.nodes[s.node])) return miss<Pc, true>(f);
    if constexpr (Frame::shape.parts[s.part].order == operand_order::associative &&
                  Frame::shape.view().operand_count(s.part) > 2) {
      if (!can_regroup(f.graph, *f.r.nodes[s.node])) return miss<Pc>(f);
    }
    return go_on_matched<Pc>(f);
  }
};

template <int Pc>
struct stepper<step_kind::operands, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    auto&& inputs = Frame::traits::inputs(f.graph, *f.r.nodes[s.node]);
    // Constant indices let the compiler keep the values in machine registers.
    if constexpr (s.count > 0) f.r.values[s.to].set(inputs[0]);
    if constexpr (s.count > 1) f.r.values[s.to + 1].set(inputs[1]);
    if constexpr (s.count > 2) f.r.values[s.to + 2].set(inputs[2]);
    if constexpr (s.count > 3) {
      for (unsigned i = 3; i < s.count; ++i) f.r.values[s.to + i].set(inputs[i]);
    }
    if constexpr (s.other > 0) {
      const auto last = static_cast<unsigned>(inputs.size()) - s.other;
      for (unsigned i = 0; i < s.other; ++i) f.r.values[s.to + s.count + i].set(inputs[last + i]);
    }
    return step_at<Frame, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::present, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    return is_absent(f.graph, *f.r.values[s.value]) ? miss<Pc>(f) : step_at<Frame, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::sibling, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    const auto& value = *f.r.values[s.value];
    if (is_absent(f.graph, value)) return miss<Pc>(f);
    std::optional<node_t<typename Frame::graph_type>> node = Frame::traits::producer(f.graph, value);
    if (!node) return miss<Pc>(f);
    auto&& outputs = Frame::traits::outputs(f.graph, *node);
    if (static_cast<std::size_t>(outputs.size()) <= s.count || !(outputs[s.count] == value)) return miss<Pc>(f);
    f.r.values[s.to].set(outputs[0]);
    return step_at<Frame, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::bind, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if constexpr (s.state == binding::bound) {
      return same(f) ? step_at<Frame, Pc + 1>::run(f) : miss<Pc>(f);
    } else if constexpr (s.state == binding::unbound) {
      return set(f) ? go_on_flagged<(Frame::steps.flagged[s.to] ? s.to : -1), Pc + 1>(f) : miss<Pc>(f);
    } else {
      const bool was_bound = f.r.flags[s.to];
      if (!(was_bound ? same(f) : set(f))) return miss<Pc>(f);
      f.r.flags[s.to] = true;
      if (step_at<Frame, Pc + 1>::run(f)) return true;
      f.r.flags[s.to] = was_bound;
      return false;
    }
  }

  template <class Frame>
  [[gnu::always_inline]] static bool set(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    constexpr part_kind kind = Frame::shape.parts[s.part].kind;
    if constexpr (kind == part_kind::attribute) {
      static_assert(host_with_attributes<typename Frame::graph_type>,
                    "npufuse: this reads attributes, so the host must meet host_with_attributes");
      f.r.nodes[s.to] = f.r.nodes[s.node];
    } else if constexpr (kind == part_kind::extent) {
      f.r.dims[s.to] = (*detail::type_of(f.graph, *f.r.values[s.value]).shape)[s.count];
    } else {
      if (is_absent(f.graph, *f.r.values[s.value])) return false;
      f.r.values[s.to] = f.r.values[s.value];
    }
    return true;
  }

  template <class Frame>
  [[gnu::always_inline]] static bool same(const Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    constexpr part name = Frame::shape.parts[s.part];
    if constexpr (name.kind == part_kind::attribute) {
      const auto& key = f.with.keys[name.index];
      return detail::attribute_of(f.graph, *f.r.nodes[s.node], key) ==
             detail::attribute_of(f.graph, *f.r.nodes[s.to], key);
    } else if constexpr (name.kind == part_kind::extent) {
      return provably_equal(f.r.dims[s.to], (*detail::type_of(f.graph, *f.r.values[s.value]).shape)[s.count]);
    } else {
      return *f.r.values[s.to] == *f.r.values[s.value];
    }
  }
};

template <int Pc>
struct stepper<step_kind::accept, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return f.accept(std::as_const(f.r));
  }
};

}  // namespace npufuse::detail
