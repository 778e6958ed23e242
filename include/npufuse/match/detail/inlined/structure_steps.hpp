// The steps that walk the graph and bind names. None of them makes a choice.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>

#include <npufuse/match/detail/inlined/frame.hpp>
#include <npufuse/pattern/types.hpp>

namespace npufuse::detail {

// These helpers take no frame, so that they are compiled once for all patterns.

/// False if the value has none. No `std::optional` on this path is const or copied, since g++ would then keep it in
/// memory.
template <host G>
[[gnu::always_inline]] inline bool load_producer(const G& graph, const value_t<G>& value, lazy_slot<node_t<G>>& into) {
  std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value);
  if (node) into.set(*node);
  return node.has_value();
}

/// The ops that one part accepts; any op if `Count` is 0.
template <host G, int Count>
struct op_choice {
  const op_id_t<G>* ids;
  const int* names;  // places in `ids`

  [[gnu::always_inline]] bool takes(const op_id_t<G>& found) const {
    if constexpr (Count == 1) return found == ids[names[0]];
    for (int i = 0; i < Count; ++i) {
      if (found == ids[names[i]]) return true;
    }
    return Count == 0;
  }

  /// Whether `value` is result 0 of a node with one of them; if so, the node goes into `made`.
  [[gnu::always_inline]] bool made(const G& graph, const value_t<G>& value, lazy_slot<node_t<G>>& made) const {
    if constexpr (asks_producer_op) {
      return takes(graph_traits<G>::producer_op(graph, value)) && load(graph, value, made);
    } else {
      return !is_absent(graph, value) && load_producer(graph, value, made) &&
             takes(graph_traits<G>::op(graph, *made)) && graph_traits<G>::outputs(graph, *made)[0] == value;
    }
  }

  /// The rest of `made`, for a value that has passed `may_have_made`.
  [[gnu::always_inline]] static bool load(const G& graph, const value_t<G>& value, lazy_slot<node_t<G>>& made) {
    if constexpr (asks_producer_op && numbers_nodes_as_values<G>) {
      made.set({value.id});
      return true;
    } else {
      return load_producer(graph, value, made);
    }
  }

  /// A quick filter that is true whenever `made` is. It has no branch if the host has `producer_op`.
  [[gnu::always_inline]] bool may_have_made(const G& graph, const value_t<G>& value) const {
    if constexpr (asks_producer_op) {
      return takes(graph_traits<G>::producer_op(graph, value));
    } else {
      lazy_slot<node_t<G>> unused;
      return made(graph, value, unused);
    }
  }

  static constexpr bool asks_producer_op = host_with_producer_ops<G> && Count != 0;
};

template <int Part, class Frame>
[[gnu::always_inline]] inline auto ops_of(const Frame& f) {
  constexpr part op = Frame::shape.parts[Part];
  return op_choice<typename Frame::graph_type, op.op_count>{f.with.ops,
                                                            Frame::shape.op_uses + (op.op_count == 0 ? 0 : op.index)};
}

template <int Pc>
struct stepper<step_kind::result, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    auto&& outputs = Frame::traits::outputs(f.graph, *f.r.nodes[s.node]);
    if (static_cast<std::size_t>(outputs.size()) <= s.count) return false;
    f.r.values[s.value].set(outputs[s.count]);
    return true;
  }
};

template <int Pc>
struct stepper<step_kind::op, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if constexpr (s.value >= 0) {
      if (!ops_of<s.part>(f).made(f.graph, *f.r.values[s.value], f.r.nodes[s.node])) return false;
    } else if constexpr (!Frame::knows_root_op) {
      if (!ops_of<s.part>(f).takes(Frame::traits::op(f.graph, *f.r.nodes[s.node]))) return false;
    }
    return has_operands(f.graph, *f.r.nodes[s.node], s.count, s.other);
  }

  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return passes(f) && flagged_step<Frame, Frame::steps.steps[Pc].flag, Pc + 1>::run(f);
  }
};

template <int Pc>
struct stepper<step_kind::operands, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    auto&& inputs = Frame::traits::inputs(f.graph, *f.r.nodes[s.node]);
    // Constant indices let the compiler keep the values in machine registers.
    if constexpr (s.count > 0) f.r.values[s.to].set(inputs[0]);
    if constexpr (s.count > 1) f.r.values[s.to + 1].set(inputs[1]);
    if constexpr (s.count > 2) f.r.values[s.to + 2].set(inputs[2]);
    if constexpr (s.count > 3) {
      for (unsigned i = 3; i < s.count; ++i) f.r.values[s.to + i].set(inputs[i]);
    }
    return true;
  }
};

template <int Pc>
struct stepper<step_kind::present, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    return !is_absent(f.graph, *f.r.values[s.value]);
  }
};

template <int Pc>
struct stepper<step_kind::sibling, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    const auto& value = *f.r.values[s.value];
    if (is_absent(f.graph, value)) return false;
    std::optional<node_t<typename Frame::graph_type>> node = Frame::traits::producer(f.graph, value);
    if (!node) return false;
    auto&& outputs = Frame::traits::outputs(f.graph, *node);
    if constexpr (s.count != any_index) {
      if (static_cast<std::size_t>(outputs.size()) <= s.count || !(outputs[s.count] == value)) return false;
    }
    f.r.values[s.to].set(outputs[0]);
    return true;
  }
};

template <int Pc>
struct stepper<step_kind::bind, Pc> {
  template <class Frame>
  [[gnu::always_inline]] static bool passes(Frame& f) {
    if constexpr (Frame::steps.steps[Pc].state == binding::bound) {
      return same(f);
    } else {
      return set(f);
    }
  }

  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    if constexpr (s.state == binding::unbound) {
      return passes(f) && flagged_step<Frame, s.to, Pc + 1>::run(f);
    } else {
      const bool was_bound = f.r.flags[s.to];
      if (!(was_bound ? same(f) : set(f))) return false;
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
      return detail::same_value(f.graph, *f.r.values[s.to], *f.r.values[s.value]);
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
