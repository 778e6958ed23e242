// The interpreter's step that finds a further root of `roots(...)`, by following the users of a value that it shares
// with the roots before it. Of several such values it takes one with few users. If all have many, it keeps the list of
// candidates for the next first root.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/match/detail/interpreter/interpreter.hpp>

namespace npufuse::detail {

/// Lists the nodes that can be the root at one part of the pattern.
template <host G>
class interpreter<G>::root_search {
 public:
  root_search(const interpreter& owner, int part, anchor from, std::vector<node>& found)
      : owner_(owner), graph_(*owner.graph_), parts_(owner.code().parts), part_(part), from_(from), found_(found) {}

  /// False if it would have to visit more users than `most_visits`.
  bool run(std::size_t most_visits) {
    visits_left_ = most_visits;
    const value& start = owner_.value_in(from_.slot);
    const std::optional<node> source = traits::producer(graph_, start);
    if (source && from_.least == 0) consider(*source);
    if (from_.most == 0) return true;
    // Under `output`, a name stands for result 0 but the way up starts at another result.
    return source && parts_.has_kind(part_, part_kind::output) ? climb_results(*source, 1) : climb(start, 1);
  }

 private:
  bool climb([[maybe_unused]] const value& from, [[maybe_unused]] int height) {
    if constexpr (host_with_users<G>) {
      for (const node user : traits::users(graph_, from)) {
        if (visits_left_-- == 0) return false;
        if (height >= from_.least) consider(user);
        if (height < from_.most && is_inside(user) && !climb_results(user, height + 1)) return false;
      }
    }
    return true;
  }

  bool climb_results(const node& from, int height) {
    auto&& outputs = traits::outputs(graph_, from);
    for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) {
      if (!climb(outputs[i], height)) return false;
    }
    return true;
  }

  /// Whether the node has any of the ops of this root's pattern.
  bool is_inside(const node& some) const {
    for (int at = part_; at < parts_.end(part_); ++at) {
      if (parts_[at].kind == part_kind::op && owner_.has_op(parts_[at], some)) return true;
    }
    return false;
  }

  void consider(const node& some) {
    bool fits = false;
    parts_.for_each_top(part_, true, [&](int top) {
      fits = fits || parts_[top].kind != part_kind::op || owner_.has_op(parts_[top], some);
    });
    if (fits) found_.push_back(some);
  }

  const interpreter& owner_;
  const G& graph_;
  outline_view parts_;
  int part_;
  anchor from_;
  std::vector<node>& found_;
  std::size_t visits_left_ = 0;
};

template <host G>
bool interpreter<G>::further_root(const step& s) {
  constexpr std::size_t many_users = 32;
  unsettled_ = true;
  const std::span anchors(code().anchors + s.other, static_cast<std::size_t>(s.count));
  const std::size_t base = listed_.size();
  for (const anchor from : anchors) {
    const bool has_few = root_search(*this, s.part, from, listed_).run(many_users);
    std::size_t next = base;
    const bool matched = has_few && try_roots(s, listed_, next, time);
    while (listed_.size() > base) listed_.pop_back();
    if (has_few) return matched || miss(s);
  }
  auto list = candidates_.take(s, value_in(s.value));
  if (!list) {
    list = {&s, value_in(s.value), time};
    root_search(*this, s.part, anchors[0], list->nodes).run(std::numeric_limits<std::size_t>::max());
  }
  outdated_ = outdated_ || list->listed_at != time;
  std::size_t tried = list->first_live;
  const bool matched = try_roots(s, list->nodes, tried, list->listed_at);
  candidates_.put(std::move(*list), tried);
  return matched || miss(s);
}

/// Tries the nodes from `next` on, and leaves `next` where it stopped.
template <host G>
bool interpreter<G>::try_roots(const step& s, const std::vector<node>& nodes, std::size_t& next,
                               std::size_t listed_at) {
  const std::span<const root_register> roots = code().roots;
  const root_register own = roots[static_cast<std::size_t>(s.to)];
  for (const std::size_t end = nodes.size(); next < end && spend(); ++next) {
    // The planner hands out registers in the order of the steps, so a lower one belongs to an earlier root.
    const auto is_taken_by = [&](root_register other) {
      return other.node < own.node && other.result == own.result && (other.flag < 0 || flag_at(other.flag) != 0) &&
             node_in(other.node) == nodes[next];
    };
    if (candidates_.erased_since(nodes[next], listed_at) || std::any_of(roots.begin(), roots.end(), is_taken_by))
      continue;
    node_at(s.node).set(nodes[next]);
    if (run_from(&s + 1)) return true;
  }
  return false;
}

}  // namespace npufuse::detail
