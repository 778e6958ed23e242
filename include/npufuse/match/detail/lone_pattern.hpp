// One C++ pattern made ready for one graph. It runs on the inlined matcher if that can take it, and otherwise on the
// interpreter, from the same plan.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

#include <npufuse/match/detail/inlined/matcher.hpp>
#include <npufuse/match/detail/interpreter/steps.hpp>
#include <npufuse/match/detail/spelled_pattern.hpp>
#include <npufuse/match/detail/where_guards.hpp>

namespace npufuse::detail {

/// If this returns false the caller instantiates nothing more, so one mistake gives one error.
template <class P>
constexpr bool check_pattern() {
  static_assert(pattern<P>, "npufuse: this is not a pattern; an op needs its operands, as in Neg(x)");
  if constexpr (pattern<P>) return well_formed<P>;
  return false;
}

/// For a side of a rule over integers: fails to compile if an operator needs a sign that the host's integers lack.
template <host G, pattern P, bool IsTerm = false>
constexpr bool check_signs() {
  if constexpr ((P::features & feature::own_sign) != 0) {
    static_assert(
        operator_without_sign(parts_of<P>.items, operators_of<G>(), infix::integers, IsTerm) == operation::none,
        "npufuse: the host's integers have no sign, so / % >> < <= > >= min and max do not apply; write sdiv "
        "or udiv, srem or urem, ashr or lshr, slt or ult, smin or umin, and so on");
  }
  return true;
}

/// The same for a pattern that is about to run on a host.
template <class G, class P>
constexpr bool check_search() {
  if constexpr (check_host<G>() && check_pattern<P>()) return check_abilities<G, P::features>() && check_signs<G, P>();
  return false;
}

/// A pattern's op and attribute names, looked up in one graph.
template <host G>
struct resolved_names {
  std::vector<op_id_t<G>> ops;
  std::vector<attribute_key_t<G>> keys;

  template <int Capacity>
  resolved_names(const G& graph, const outline<Capacity>& pattern) {
    ops.reserve(static_cast<std::size_t>(pattern.op_name_count));
    for (int i = 0; i < pattern.op_name_count; ++i) ops.push_back(graph_traits<G>::find_op(graph, pattern.op_names[i]));
    for (int i = 0; i < pattern.key_count; ++i) keys.push_back(attribute_key(graph, pattern.keys[i]));
  }

  match_context<G> in(const G& graph) const { return {&graph, ops.data(), keys.data()}; }
};

/// The place in `op_names` of the one op that a root can have; -1 if it can have several.
template <pattern P>
inline constexpr int only_root_op = [] {
  constexpr const auto& shape = outline_of<P>;
  int found = -2;
  shape.view().for_each_top(0, true, [&](int top) {
    const part& op = shape.parts[top];
    const int name = op.op_count == 1 && op.meaning == operation::none ? shape.op_uses[op.index] : -1;
    found = found == -2 || found == name ? name : -1;
  });
  return found;
}();

/// The nodes worth trying, in node order.
template <pattern P, host G>
decltype(auto) candidates(const G& graph, const resolved_names<G>& names) {
  if constexpr (host_with_op_index<G> && only_root_op<P> >= 0) {
    return graph_traits<G>::nodes_with_op(graph, names.ops[only_root_op<P>]);
  } else {
    return graph_traits<G>::nodes(graph);
  }
}

/// A pattern with operators is planned at run time, since its ops depend on the host.
template <host G>
struct spelled_program {
  spelled_pattern spelled;
  planned_pattern<G> planned{spelled.parts()};
  resolved_names<G> names;

  spelled_program(const G& graph, const part* written)
      : spelled(written, operators_of<G>(), infix::integers), names(graph, planned.shape) {}
};

/// Runs a pattern on the interpreter. It refers to all that it is given.
template <host G, pattern P, class Context>
class interpreted_pattern {
 public:
  interpreted_pattern(const match_context<G>& with, const P& expr, const Context& context)
      : data(data_of(expr)),
        bound_{nullptr, data.values.data(),           with.ops, with.keys, where_guards_of<G, P, Context>,
               &expr,   &interpreter<G>::run_involved} {
    if constexpr ((P::features & feature::operators) != 0) {
      const auto made = std::make_shared<const spelled_program<G>>(*with.graph, data.parts);
      data.parts = made->spelled.parts();
      bound_.code = &made->planned.code;
      bound_.ops = made->names.ops.data();
      spelled_ = made;
    } else {
      bound_.code = &static_program<P>;
    }
    engine.begin(*with.graph, &context);
  }
  interpreted_pattern(const interpreted_pattern&) = delete;

  /// Calls `accept(registers)` for each match at `root` until it returns true.
  template <std::copy_constructible Accept>
  bool run(const node_t<G>& root, const Accept& accept, std::ptrdiff_t effort = effort_limit) {
    return engine.run(bound_, root, [&] { return accept(engine.found()); }, effort);
  }
  bool gave_up() const { return engine.gave_up(); }
  const program& code() const { return *bound_.code; }

  pattern_data data;
  interpreter<G> engine;

 private:
  bound_pattern<G> bound_;
  std::shared_ptr<const void> spelled_;
};

/// The same on the inlined matcher, which never gives up.
template <host G, inlinable P, class Context>
struct inlined_pattern {
  match_context<G> with;
  const P& expr;
  const Context& context;

  template <std::copy_constructible Accept>
  [[gnu::always_inline]] bool run(const node_t<G>& root, const Accept& accept, std::ptrdiff_t /*effort*/ = 0) const {
    return run_inlined(with, expr, context, root, accept);
  }
  static constexpr bool gave_up() { return false; }
};

inline constexpr no_context without_context{};

template <host G, pattern P, class Context>
[[gnu::always_inline]] inline auto matcher_for(const match_context<G>& with, const P& expr, const Context& context) {
  if constexpr (inlinable<P>) {
    return inlined_pattern<G, P, Context>{with, expr, context};
  } else {
    return interpreted_pattern<G, P, Context>(with, expr, context);
  }
}

}  // namespace npufuse::detail
