// The state of one attempt to match: registers on the stack, and what a search keeps between attempts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/match/detail/planner.hpp>

namespace npufuse::detail {

/// Holds a handle that may have no default constructor.
template <handle T>
struct lazy_slot {
  T item{};
  [[gnu::always_inline]] const T& operator*() const { return item; }
  [[gnu::always_inline]] void set(const T& next) { item = next; }
};
template <handle T>
  requires(!std::is_default_constructible_v<T>)
struct lazy_slot<T> {
  std::optional<T> item;
  const T& operator*() const { return *item; }
  void set(const T& next) { item = next; }
};

/// An array that may be empty.
template <std::default_initializable T, int Size>
using fixed_array = T[Size > 0 ? static_cast<std::size_t>(Size) : 1];

template <host G, pattern P>
struct registers {
  fixed_array<lazy_slot<value_t<G>>, plan_of<P>.values> values{};
  fixed_array<lazy_slot<node_t<G>>, plan_of<P>.nodes> nodes{};
  fixed_array<dim, outline_of<P>.view().has_kind(0, part_kind::extent) ? outline_of<P>.slot_count : 0> dims{};
  fixed_array<std::size_t, plan_of<P>.counters> counters{};
  fixed_array<bool, plan_of<P>.flags> flags{};
};

template <host G>
auto attribute_key([[maybe_unused]] const G& graph, std::string_view name) {
  if constexpr (host_with_attribute_keys<G>) {
    return graph_traits<G>::find_attribute_key(graph, name);
  } else {
    return name;
  }
}
template <host G>
using attribute_key_t = decltype(attribute_key(std::declval<const G&>(), {}));

template <host G, std::copy_constructible Key>
decltype(auto) attribute_of([[maybe_unused]] const G& graph, [[maybe_unused]] const node_t<G>& node,
                            [[maybe_unused]] const Key& key) {
  if constexpr (host_with_attributes<G>) {
    return graph_traits<G>::attribute_of(graph, node, key);
  } else {
    static_assert(never<G>, "npufuse: this reads attributes, so the host must meet host_with_attributes");
    return attribute{};
  }
}

/// The node whose result 0 is `value`, if there is one.
template <host G>
[[gnu::always_inline]] inline std::optional<node_t<G>> first_result_producer(const G& graph, const value_t<G>& value) {
  if (is_absent(graph, value)) return std::nullopt;
  const std::optional<node_t<G>> node = graph_traits<G>::producer(graph, value);
  if (node && graph_traits<G>::outputs(graph, *node)[0] == value) return node;
  return std::nullopt;
}

template <host G>
struct matched_node {
  node_t<G> node;
  int part;
};

/// How many operand orders, groupings and further roots the matcher may try at one root. Ordinary patterns need tens.
inline constexpr std::ptrdiff_t effort_limit = std::ptrdiff_t{1} << 20;

/// Memory that patterns with loops reuse from root to root.
template <host G>
struct scratch {
  /// One finished iteration of an `each` or `chain`, with what is needed to undo it.
  struct turn {
    lazy_slot<value_t<G>> input;
    std::size_t skipped;
    std::size_t trail;
    std::size_t appended;
    std::size_t saved_flags;
  };
  /// The candidates for a further root above a value with many users, cached so that each root need not list them.
  struct candidate_list {
    const void* step;
    value_t<G> anchor;
    std::vector<node_t<G>> nodes;
    std::size_t listed_at;
    std::size_t first_live = 0;
  };

  std::ptrdiff_t effort = effort_limit;
  std::vector<turn> turns;
  std::vector<char> saved_flags;
  std::vector<matched_node<G>> trail;
  std::vector<std::vector<value_t<G>>> lists;  // by slot
  std::vector<int> appended;                   // the slot of each list entry, oldest first
  std::vector<node_t<G>> candidates;
  std::vector<candidate_list> candidate_cache;
  /// Set by a rewriter, whose edits can outdate `candidate_cache`.
  bool (*erased_since)(const void* rewriter, const node_t<G>&, std::size_t time) = nullptr;
  const void* rewriter = nullptr;
  std::size_t time = 0;  // the number of rewrites so far
  /// Set when a guard, use count or further root failed: a distant rewrite could change that, so the root is retried.
  bool unsettled = false;
  /// Set when the attempt used a cached list that predates a rewrite, and so may lack new nodes.
  bool outdated = false;

  bool gave_up() const { return effort < 0; }
  bool spend() { return --effort >= 0; }

  void drop_appended(std::size_t keep) {
    for (; appended.size() > keep; appended.pop_back()) lists[static_cast<std::size_t>(appended.back())].pop_back();
  }
};

/// The furthest step at which an attempt failed, for explanations.
template <host G>
struct trace {
  const step* failed = nullptr;
  bool op_fits = false;  // at an op: only the number of operands was wrong
  std::optional<node_t<G>> node;
  std::optional<value_t<G>> value;
  std::optional<node_t<G>> earlier_node;  // what the name was already bound to
  std::optional<value_t<G>> earlier_value;
  dim earlier_dim;
};

/// What stays the same for all attempts of one pattern on one graph.
template <host G>
struct match_context {
  const G* graph = nullptr;
  const op_id_t<G>* ops = nullptr;  // by the outline's `op_names`
  const attribute_key_t<G>* keys = nullptr;
  scratch<G>* memory = nullptr;
  trace<G>* tracer = nullptr;
};

/// What a matcher is compiled for.
enum class tuning : std::uint8_t {
  fast,     // one straight piece of code
  compact,  // quick to compile, for a search at one node
  traced,   // compact, and it records how far it got
};

/// A base of every frame, so that the untraced `miss` is not instantiated for each frame type.
struct any_frame {};

/// `Accept` is called with the registers of each whole match, and returns true to stop there.
template <host G, pattern P, class Context, std::copy_constructible Accept, tuning Tuning>
struct frame : any_frame {
  using graph_type = G;
  using pattern_type = P;
  using traits = graph_traits<G>;
  static constexpr const auto& shape = outline_of<P>;
  static constexpr const auto& steps = plan_of<P>;
  static constexpr bool traced = Tuning == tuning::traced;
  static constexpr bool fast = Tuning == tuning::fast;
  static constexpr bool unrolled = fast && steps.unrolled();

  const G& graph;
  const match_context<G>& with;
  const P& expr;
  const Context& context;
  Accept accept;
  registers<G, P> r{};
};

/// `stepper<kind, Pc>::run(frame)` does step `Pc` and all after it, and is true if a match was accepted. When it is
/// false, the bindings are as it found them. A step that only checks has `passes(frame)`, which does that step alone.
template <step_kind Kind, int Pc>
struct stepper;

template <int Pc, class Offsets>
struct run_of_checks;

/// The code for step `Pc`. Consecutive checks are joined by `&&` and only choices nest, because compile time is
/// quadratic in the depth of inlining.
template <class Frame, int Pc>
using step_at = std::conditional_t<Frame::steps.only_checks(Pc),
                                   run_of_checks<Pc, std::make_integer_sequence<int, Frame::steps.checks_from(Pc)>>,
                                   stepper<Frame::steps.steps[Pc].kind, Pc>>;

template <int Pc, int... Offsets>
struct run_of_checks<Pc, std::integer_sequence<int, Offsets...>> {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    return (stepper<Frame::steps.steps[Pc + Offsets].kind, Pc + Offsets>::passes(f) && ...) &&
           step_at<Frame, Pc + int{sizeof...(Offsets)}>::run(f);
  }
};

template <int Pc>
struct called_step {
  template <class Frame>
  [[gnu::noinline]] static bool run(Frame& f) {
    return step_at<Frame, Pc>::run(f);
  }
};

template <int Flag, int Next>
struct flagging_step {
  template <class Frame>
  [[gnu::always_inline]] static bool run(Frame& f) {
    f.r.flags[Flag] = true;
    if (step_at<Frame, Next>::run(f)) return true;
    f.r.flags[Flag] = false;
    return false;
  }
};

/// Step `Next` with a flag set, if there is one. A type and not a function, since each level of inlining costs time.
template <class Frame, int Flag, int Next>
using flagged_step = std::conditional_t<(Flag >= 0), flagging_step<Flag, Next>, step_at<Frame, Next>>;

template <int Pc, class Frame>
void record_miss(Frame& f, bool op_fits) {
  constexpr const step& s = Frame::steps.steps[Pc];
  auto* const tracer = f.with.tracer;
  if (tracer == nullptr) return;
  if (tracer->failed != nullptr &&
      std::pair(tracer->failed->progress, tracer->op_fits) >= std::pair(s.progress, op_fits))
    return;
  *tracer = {};
  tracer->op_fits = op_fits;
  tracer->failed = &s;
  if constexpr (s.value >= 0) tracer->value = *f.r.values[s.value];
  if constexpr (s.node >= 0 && s.value < 0) tracer->node = *f.r.nodes[s.node];
  if constexpr (s.kind == step_kind::bind || s.kind == step_kind::if_bound) {
    constexpr part_kind kind = Frame::shape.parts[s.part].kind;
    if constexpr (kind == part_kind::attribute) {
      tracer->earlier_node = *f.r.nodes[s.to];
    } else if constexpr (kind == part_kind::extent) {
      tracer->earlier_dim = f.r.dims[s.to];
    } else if (s.state == binding::bound || (Frame::steps.flagged[s.to] && f.r.flags[s.to])) {
      tracer->earlier_value = *f.r.values[s.to];
    }
  }
}

/// Reports that step `Pc` has failed: records it if the frame is traced, and returns false.
template <int Pc, bool OpFits = false, class Frame>
  requires Frame::traced
bool miss(Frame& f) {
  record_miss<Pc>(f, OpFits);
  return false;
}
template <int Pc, bool OpFits = false>
[[gnu::always_inline]] inline bool miss(const any_frame& /*f*/) {
  return false;
}

}  // namespace npufuse::detail
