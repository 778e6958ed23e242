// One C++ pattern made ready for one graph. It runs on the inlined matcher if that can take it, and otherwise on the
// interpreter, from the same plan.
#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include <npufuse/match/detail/inlined/matcher.hpp>
#include <npufuse/match/detail/interpreter/steps.hpp>
#include <npufuse/match/detail/where_guards.hpp>

namespace npufuse::detail {

/// If this returns false the caller instantiates nothing more, so one mistake gives one error.
template <class P>
constexpr bool check_pattern() {
  static_assert(pattern<P>, "npufuse: this is not a pattern; an op needs its operands, as in Neg(x)");
  if constexpr (pattern<P>) return well_formed<P>;
  return false;
}

/// The same for a pattern that is about to run on a host.
template <class G, class P>
constexpr bool check_search() {
  if constexpr (check_host<G>() && check_pattern<P>()) return check_abilities<G, P::features>();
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
    const int name = shape.parts[top].op_count == 1 ? shape.op_uses[shape.parts[top].index] : -1;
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

/// Runs a pattern on the interpreter. It refers to all that it is given.
template <host G, pattern P, class Context>
class interpreted_pattern {
 public:
  interpreted_pattern(const match_context<G>& with, const P& expr, const Context& context)
      : data(data_of(expr)),
        bound_{&static_program<P>, data.values.data(), with.ops, with.keys, where_guards_of<G, P, Context>, &expr} {
    engine.begin(*with.graph, &context);
  }
  interpreted_pattern(const interpreted_pattern&) = delete;

  /// Calls `accept(registers)` for each match at `root` until it returns true.
  template <std::copy_constructible Accept>
  bool run(const node_t<G>& root, const Accept& accept, std::ptrdiff_t effort = effort_limit) {
    return engine.run(bound_, root, [&] { return accept(engine.found()); }, effort);
  }
  bool gave_up() const { return engine.gave_up(); }

  pattern_data data;
  interpreter<G> engine;

 private:
  bound_pattern<G> bound_;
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
