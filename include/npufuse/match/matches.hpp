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
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <range/v3/range_fwd.hpp>

#include <npufuse/core/result.hpp>
#include <npufuse/match/detail/batch.hpp>
#include <npufuse/match/detail/lone_pattern.hpp>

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
  static constexpr bool owns_graph = !std::is_reference_v<Held>;

 public:
  using value_type = match<G, P>;
  using reference = value_type;
  using difference_type = std::ptrdiff_t;
  using iterator_concept = std::forward_iterator_tag;
  using iterator_category = std::input_iterator_tag;  // as for any iterator that returns by value

  match_iterator() = default;
  [[gnu::always_inline]] explicit match_iterator(const std::shared_ptr<state>& over)
      : search_(over.get()), at_(over->nodes.begin()) {
    if constexpr (owns_graph) owner_ = over;
    if constexpr (!inlinable<P>) {
      interpreted_ = std::make_shared<interpreted>(over->names.in(over->graph), over->expr, without_context);
    }
    *this = advanced(*this);
  }

  [[gnu::always_inline]] value_type operator*() const {
    if constexpr (owns_graph) return match_access::lasting<G, P>(current_, owner_);
    return match_access::lasting<G, P>(current_, nullptr);
  }
  match_iterator& operator++() {
    advance();
    return *this;
  }
  match_iterator operator++(int) {
    match_iterator before = *this;
    ++*this;
    return before;
  }
  friend bool operator==(const match_iterator& a, const match_iterator& b) {
    if (a.search_ == nullptr || b.search_ == nullptr) return a.search_ == b.search_;
    return *a.current_.root == *b.current_.root;
  }

 private:
  static constexpr bool filters_operands = inlinable<P> && starts_with_operand_ops<P>;
  /// Whether to filter roots in batches. An op index has filtered them already. With only their ops to test, a linked
  /// list is better walked between matches, which hides its cache misses.
  static constexpr bool in_batches = only_root_op<P> >= 0 && !host_with_op_index<G> &&
                                     (std::random_access_iterator<cursor> || filters_operands) &&
                                     std::is_default_constructible_v<node_t<G>>;
  static constexpr bool knows_root_op = in_batches || (only_root_op<P> >= 0 && host_with_op_index<G>);

  /// It works on a copy, since an iterator whose address has been passed to a function cannot stay in registers.
  [[gnu::noinline]] static match_iterator advanced(match_iterator from) {
    from.advance();
    return from;
  }

  /// Moves to the next match. The loops work on local copies, which stay in registers.
  [[gnu::always_inline]] void advance() {
    const match_context<G> with = search_->names.in(search_->graph);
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
    const auto keep = [&](const auto& found) __attribute__((always_inline)) {
      match_access::store<P>(current_, *with.graph, found);
      return true;
    };
    if constexpr (inlinable<P>) {
      return run_inlined<knows_root_op>(with, search_->expr, without_context, root, keep);
    } else {
      const bool matched = interpreted_->run(root, keep);
      if (!matched && interpreted_->gave_up()) search_->gave_up = true;
      return matched;
    }
  }

  /// The batches start small, so that a caller who stops at the first match has paid for little else.
  [[gnu::noinline]] bool read_ahead() {
    const auto end = search_->nodes.end();
    if (!(*at_ != end)) return false;
    const auto is_root = [&graph = search_->graph, op = search_->names.ops[only_root_op<P>]](const node_t<G>& node) {
      return graph_traits<G>::op(graph, node) == op;
    };
    ahead_.count = fill_batch(*at_, end, ahead_.stride, is_root, ahead_.roots);
    if constexpr (filters_operands) {
      const operand_filter<G, P> fits(search_->names.in(search_->graph));
      std::size_t kept = 0;
      for (const node_t<G>& root : std::span(ahead_.roots, ahead_.count)) {
        const bool is_kept = fits(root);
        ahead_.roots[kept] = root;
        kept += static_cast<std::size_t>(is_kept);
      }
      ahead_.count = kept;
    }
    ahead_.next = 0;
    ahead_.stride = std::min(2 * ahead_.stride, batch_size);
    return true;
  }

  using interpreted = interpreted_pattern<G, P, no_context>;

  struct lookahead {
    node_t<G> roots[batch_size]{};
    std::size_t count = 0;
    std::size_t next = 0;
    std::size_t stride = 1;
  };

  state* search_ = nullptr;
  std::optional<cursor> at_;
  match_access::bound_names<G, P> current_;
  [[no_unique_address]] std::conditional_t<in_batches, lookahead, std::false_type> ahead_;
  [[no_unique_address]] std::conditional_t<owns_graph, std::shared_ptr<const void>, std::true_type> owner_;
  /// Copies of an iterator share it, since it holds only caches between two roots.
  [[no_unique_address]] std::conditional_t<inlinable<P>, no_context, std::shared_ptr<interpreted>> interpreted_;
};

template <class Held, pattern P>
class match_view : public std::ranges::view_interface<match_view<Held, P>>, public ::ranges::view_base {
 public:
  match_view() = default;
  match_view(Held&& graph, const P& expr)
      : search_(std::make_shared<search<Held, P>>(std::forward<Held>(graph), expr)) {}

  [[gnu::always_inline]] match_iterator<Held, P> begin() const {
    return search_ ? match_iterator<Held, P>(search_) : end();
  }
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

/// A graph that a call was given, as its matches need it: borrowed if it is an lvalue, and otherwise moved into shared
/// ownership, so that a match can outlive a temporary view.
template <host G>
struct held_graph {
  std::shared_ptr<const G> owner;
  const G& graph;

  explicit held_graph(const G& borrowed) : graph(borrowed) {}
  template <class Temporary>
    requires std::constructible_from<G, Temporary> && std::same_as<const Temporary, const G>
  explicit held_graph(Temporary&& temporary)
      : owner(std::make_shared<const G>(std::forward<Temporary>(temporary))), graph(*owner) {}
};

/// Calls `visit(match)` for the matches at one node until it returns true. False if the effort ran out.
template <host G, pattern P, std::copy_constructible Visit>
bool visit_matches(const held_graph<G>& held, const node_t<G>& root, const P& expr, std::ptrdiff_t effort,
                   Visit visit) {
  const resolved_names<G> names(held.graph, outline_of<P>);
  auto matcher = matcher_for(names.in(held.graph), expr, without_context);
  const auto accept = [&](const auto& found) {
    return visit(match_access::detached<P>(held.graph, found, held.owner));
  };
  matcher.run(root, accept, effort);
  return !matcher.gave_up();
}

template <class G, class Graph, class P>
auto first_match_at(Graph&& graph, const typename root_for<G>::type& root, const P& expr) {
  if constexpr (check_search<G, P>()) {
    std::optional<match<G, P>> first;
    const auto keep = [&](match<G, P> found) {
      first = std::move(found);
      return true;
    };
    constexpr std::ptrdiff_t no_limit = std::numeric_limits<std::ptrdiff_t>::max();
    visit_matches(held_graph<G>(std::forward<Graph>(graph)), root, expr, no_limit, keep);
    return first;
  }
}

template <class G, class Graph, class P>
auto distinct_matches_at(Graph&& graph, const typename root_for<G>::type& root, const P& expr) {
  if constexpr (check_search<G, P>()) {
    std::vector<match<G, P>> all;
    std::ptrdiff_t comparisons = 64 * effort_limit;
    const auto keep = [&](match<G, P> found) {
      if (std::find(all.begin(), all.end(), found) == all.end()) all.push_back(std::move(found));
      return (comparisons -= std::ssize(all)) < 0;
    };
    const bool complete = visit_matches(held_graph<G>(std::forward<Graph>(graph)), root, expr, effort_limit, keep);
    using outcome = result<std::vector<match<G, P>>>;
    return complete && comparisons >= 0 ? outcome(std::move(all)) : outcome(error{"the search ran out of effort"});
  }
}

/// An rvalue, as the type of a forwarding reference.
template <class Graph>
concept temporary = !std::is_reference_v<Graph>;

}  // namespace detail

/// The first binding at each root, lazily and in node order. The result is a common forward view, for range-for,
/// range-v3 and `std::ranges`. It borrows an lvalue graph, owns an rvalue, and copies the pattern; editing the graph
/// invalidates it.
template <class Graph, class P>
auto matches(Graph&& graph, const P& expr) {
  using G = std::remove_cvref_t<Graph>;
  if constexpr (detail::check_search<G, P>()) {
    using held = std::conditional_t<std::is_lvalue_reference_v<Graph>, const G&, std::remove_reference_t<Graph>>;
    return detail::match_view<held, P>(std::forward<Graph>(graph), expr);
  } else {
    return std::vector<int>{};
  }
}

/// The first binding at one node, if any. It looks up the pattern's names each time, and has no limit on its effort.
template <class G, class P>
auto match_at(const G& graph, const typename detail::root_for<G>::type& root, const P& expr) {
  return detail::first_match_at<G>(graph, root, expr);
}
/// The match keeps a temporary graph, such as a view, alive.
template <detail::temporary G, class P>
auto match_at(G&& graph, const typename detail::root_for<std::remove_const_t<G>>::type& root, const P& expr) {
  return detail::first_match_at<std::remove_const_t<G>>(std::forward<G>(graph), root, expr);
}

/// Every distinct binding at one node, in the order that the search meets them; an error if there are too many orders
/// to try. Takes time quadratic in the number of bindings.
template <class G, class P>
auto all_matches_at(const G& graph, const typename detail::root_for<G>::type& root, const P& expr) {
  return detail::distinct_matches_at<G>(graph, root, expr);
}
/// The matches keep a temporary graph alive.
template <detail::temporary G, class P>
auto all_matches_at(G&& graph, const typename detail::root_for<std::remove_const_t<G>>::type& root, const P& expr) {
  return detail::distinct_matches_at<std::remove_const_t<G>>(std::forward<G>(graph), root, expr);
}

}  // namespace npufuse
