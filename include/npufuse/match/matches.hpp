// Searching a graph. A search is structural: whether a match may be replaced is the rewriter's question.
//
//   for (const auto& m : nf::matches(graph, Mul(x, Sigmoid(x)))) use(m.root(), m[x]);
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <limits>
#include <memory>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include <range/v3/range_fwd.hpp>

#include <npufuse/core/result.hpp>
#include <npufuse/match/detail/batch.hpp>
#include <npufuse/match/detail/inlined/matcher.hpp>

namespace npufuse {

namespace detail {

/// `Held` is a reference to a borrowed graph, or an owned one.
template <class Held, pattern P>
struct search {
  using graph_type = std::remove_cvref_t<Held>;

  Held graph;
  P expr;
  resolved_names<graph_type> names{graph, outline_of<P>};
  decltype(candidates<P>(graph, names)) nodes = candidates<P>(graph, names);
  std::atomic<bool> gave_up = false;

  search(Held&& from, const P& expression) : graph(std::forward<Held>(from)), expr(expression) {}
};

template <class Held, pattern P>
class match_iterator {
  using state = search<Held, P>;
  using G = typename state::graph_type;
  using cursor = decltype(std::declval<state&>().nodes.begin());

 public:
  using value_type = match<G, P>;
  using reference = value_type;
  using difference_type = std::ptrdiff_t;
  using iterator_concept = std::forward_iterator_tag;
  using iterator_category = std::input_iterator_tag;  // as for any iterator that returns by value

  match_iterator() = default;
  explicit match_iterator(state& over) : search_(&over), at_(over.nodes.begin()) { settle(); }

  value_type operator*() const { return current_; }
  match_iterator& operator++() {
    settle();
    return *this;
  }
  match_iterator operator++(int) {
    match_iterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const match_iterator& a, const match_iterator& b) {
    if (a.search_ == nullptr || b.search_ == nullptr) return a.search_ == b.search_;
    return a.current_.root() == b.current_.root();
  }

 private:
  /// Whether to filter roots by op in batches. An op index has filtered them already, and a linked list is better
  /// walked between matches, which hides its cache misses.
  static constexpr bool in_batches = only_root_op<P> >= 0 && !host_with_op_index<G> &&
                                     std::random_access_iterator<cursor> && std::is_default_constructible_v<node_t<G>>;

  /// Moves to the next match. The loops work on local copies, which stay in registers.
  [[gnu::always_inline]] void settle() {
    match_context<G> with{&search_->graph, search_->names.ops.data(), search_->names.keys.data()};
    if constexpr (needs_scratch<P>) with.memory = &memory_;
    if constexpr (in_batches) {
      do {
        for (std::size_t next = ahead_.next, count = ahead_.count; next != count;) {
          if (!matches_at(with, ahead_.roots[next++])) continue;
          ahead_.next = next;
          return;
        }
      } while (read_ahead());
    } else {
      auto end = search_->nodes.end();
      for (cursor at = *at_; at != end; ++at) {
        if (!matches_at(with, *at)) continue;
        ++at;
        at_ = at;
        return;
      }
    }
    search_ = nullptr;
  }

  [[gnu::always_inline]] bool matches_at(const match_context<G>& with, const node_t<G>& root) {
    if constexpr (plan_of<P>.searches) memory_.effort = effort_limit;
    auto keep = [&](const registers<G, P>& found) __attribute__((always_inline)) {
      match_access::load(current_, *with.graph, found, with.memory);
      match_access::detach(current_);
      return true;
    };
    if (run_matcher<tuning::fast>(with, search_->expr, no_context{}, root, keep)) return true;
    if constexpr (plan_of<P>.searches) {
      if (memory_.gave_up()) search_->gave_up = true;
    }
    return false;
  }

  /// The batches start small, so that a caller who stops at the first match has paid for little else.
  [[gnu::noinline]] bool read_ahead() {
    const auto end = search_->nodes.end();
    if (!(*at_ != end)) return false;
    const auto is_root = [&graph = search_->graph, op = search_->names.ops[only_root_op<P>]](const node_t<G>& node) {
      return graph_traits<G>::op(graph, node) == op;
    };
    ahead_.count = fill_batch(*at_, end, ahead_.stride, is_root, ahead_.roots);
    ahead_.stride = std::min(2 * ahead_.stride, batch_size);
    ahead_.next = 0;
    return true;
  }

  struct lookahead {
    node_t<G> roots[batch_size]{};
    std::size_t count = 0;
    std::size_t next = 0;
    std::size_t stride = 1;
  };

  state* search_ = nullptr;
  std::optional<cursor> at_;
  value_type current_;
  [[no_unique_address]] std::conditional_t<in_batches, lookahead, std::false_type> ahead_;
  [[no_unique_address]] std::conditional_t<needs_scratch<P>, scratch<G>, no_context> memory_;
};

template <class Held, pattern P>
class match_view : public std::ranges::view_interface<match_view<Held, P>>, public ::ranges::view_base {
 public:
  match_view() = default;
  match_view(Held&& graph, const P& expr)
      : search_(std::make_shared<search<Held, P>>(std::forward<Held>(graph), expr)) {}

  match_iterator<Held, P> begin() const { return search_ ? match_iterator<Held, P>(*search_) : end(); }
  match_iterator<Held, P> end() const { return {}; }

  /// Whether the search, as far as it has gone, left a root undecided because it had too many orders to try.
  bool gave_up() const { return search_ && search_->gave_up; }

 private:
  std::shared_ptr<search<Held, P>> search_;
};

/// The host's node type. Without traits it accepts any argument, so that the user gets the error from `check_host`.
template <class G>
struct root_for {
  struct type {
    type(const auto& /*anything*/) {}
  };
};
template <host G>
struct root_for<G> {
  using type = node_t<G>;
};

/// Calls `visit(match)` for the matches at one node until it returns true. False if the effort ran out.
template <host G, pattern P, std::copy_constructible Visit>
bool visit_matches(const G& graph, const node_t<G>& root, const P& expr, std::ptrdiff_t effort, Visit visit) {
  const resolved_names<G> names(graph, outline_of<P>);
  scratch<G> memory;
  memory.effort = effort;
  run_matcher<tuning::compact>(names.in(graph, memory), expr, no_context{}, root, [&](const registers<G, P>& found) {
    match<G, P> made = match_access::make(graph, found, &memory);
    match_access::detach(made);
    return visit(std::move(made));
  });
  return !memory.gave_up();
}

}  // namespace detail

/// The first binding at each root, lazily and in node order. The result is a common forward view, for range-for,
/// range-v3 and `std::ranges`. It borrows an lvalue graph, owns an rvalue, and copies the pattern; editing the graph
/// invalidates it.
template <class Graph, class P>
auto matches(Graph&& graph, const P& expr) {
  using G = std::remove_cvref_t<Graph>;
  if constexpr (detail::check_host<G>() && detail::check_pattern<P>()) {
    using held = std::conditional_t<std::is_lvalue_reference_v<Graph>, const G&, std::remove_reference_t<Graph>>;
    return detail::match_view<held, P>(std::forward<Graph>(graph), expr);
  } else {
    return std::vector<int>{};
  }
}

/// The first binding at one node, if any. It looks up the pattern's names each time, and has no limit on its effort.
template <class G, class P>
auto match_at(const G& graph, const typename detail::root_for<G>::type& root, const P& expr) {
  if constexpr (detail::check_host<G>() && detail::check_pattern<P>()) {
    std::optional<match<G, P>> first;
    detail::visit_matches(graph, root, expr, std::numeric_limits<std::ptrdiff_t>::max(), [&](match<G, P> found) {
      first = std::move(found);
      return true;
    });
    return first;
  }
}

/// Every distinct binding at one node, in the order that the search meets them; an error if there are too many orders
/// to try. Takes time quadratic in the number of bindings.
template <class G, class P>
auto all_matches_at(const G& graph, const typename detail::root_for<G>::type& root, const P& expr) {
  if constexpr (detail::check_host<G>() && detail::check_pattern<P>()) {
    std::vector<match<G, P>> all;
    std::ptrdiff_t comparisons = 64 * detail::effort_limit;
    const bool complete = detail::visit_matches(graph, root, expr, detail::effort_limit, [&](match<G, P> found) {
      if (std::find(all.begin(), all.end(), found) == all.end()) all.push_back(std::move(found));
      return (comparisons -= std::ssize(all)) < 0;
    });
    using outcome = result<std::vector<match<G, P>>>;
    return complete && comparisons >= 0 ? outcome(std::move(all)) : outcome(error{"the search ran out of effort"});
  }
}

}  // namespace npufuse
