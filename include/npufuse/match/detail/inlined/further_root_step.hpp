// The step that finds a further root of `roots(...)`, by following users up from a value that it shares with the
// earlier roots (an anchor). It prefers an anchor with few users; if all have many, it caches the candidates.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/match/detail/inlined/structure_steps.hpp>

namespace npufuse::detail {

/// Lists the nodes that can be the root `Part`, in the scratch memory's `candidates`.
template <int Part, class Frame>
class candidate_search {
  using G = typename Frame::graph_type;
  using traits = graph_traits<G>;

 public:
  candidate_search(Frame& f, anchor from, std::size_t most_visits) : f_(f), from_(from), visits_left_(most_visits) {}

  /// False if that takes too many visits.
  bool run() {
    const value_t<G>& value = *f_.r.values[from_.slot];
    const std::optional<node_t<G>> node = traits::producer(f_.graph, value);
    if (node && from_.least == 0) consider(*node);
    if (from_.most == 0) return true;
    // Under `output`, a name is bound to result 0, but the path to the root starts at another result.
    constexpr bool changes_result = parts.has_kind(Part, part_kind::output);
    return changes_result && node ? climb_results(*node, 1) : climb(value, 1);
  }

 private:
  static constexpr outline_view parts = Frame::shape.view();

  bool climb(const value_t<G>& value, int height) {
    for (const node_t<G> user : traits::users(f_.graph, value)) {
      if (visits_left_-- == 0) return false;
      if (height >= from_.least) consider(user);
      if (height < from_.most && is_inside(user) && !climb_results(user, height + 1)) return false;
    }
    return true;
  }

  bool climb_results(const node_t<G>& node, int height) {
    auto&& outputs = traits::outputs(f_.graph, node);
    for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i) {
      if (!climb(outputs[i], height)) return false;
    }
    return true;
  }

  bool has_op_of(const node_t<G>& node, int at) const {
    const auto* const first = Frame::shape.op_uses + parts[at].index;
    return parts[at].op_count == 0 || std::any_of(first, first + parts[at].op_count, [&](int name) {
             return traits::op(f_.graph, node) == f_.with.ops[name];
           });
  }

  /// Whether the node has any of the ops of this root's pattern.
  bool is_inside(const node_t<G>& node) const {
    for (int at = Part; at < parts.end(Part); ++at) {
      if (parts[at].kind == part_kind::op && has_op_of(node, at)) return true;
    }
    return false;
  }

  void consider(const node_t<G>& node) {
    bool fits = false;
    parts.for_each_top(Part, true,
                       [&](int top) { fits = fits || parts[top].kind != part_kind::op || has_op_of(node, top); });
    if (fits) f_.with.memory->candidates.push_back(node);
  }

  Frame& f_;
  anchor from_;
  std::size_t visits_left_;
};

template <int Pc>
struct stepper<step_kind::further_root, Pc> {
  template <class Frame, class G = typename Frame::graph_type>
  static bool run(Frame& f) {
    static_assert(host_with_users<G>, "npufuse: roots() climbs to users, so the host must meet host_with_users");
    if constexpr (host_with_users<G>) {
      constexpr step s = Frame::steps.steps[Pc];
      scratch<G>& memory = *f.with.memory;
      memory.unsettled = true;
      const std::size_t base = memory.candidates.size();
      for (const anchor from : std::span(Frame::steps.anchors).subspan(s.other, s.count)) {
        const bool few = candidate_search<s.part, Frame>(f, from, many).run();
        std::size_t next = base;
        const bool found = few && try_each(f, memory.candidates, next, memory.time);
        while (memory.candidates.size() > base) memory.candidates.pop_back();
        if (few) return found || miss<Pc>(f);
      }
      return try_cached(f) || miss<Pc>(f);
    }
    return false;
  }

 private:
  static constexpr std::size_t many = 32;
  static constexpr std::size_t most_lists = 256;

  template <class Frame, class G = typename Frame::graph_type>
  static bool try_cached(Frame& f) {
    scratch<G>& memory = *f.with.memory;
    // The list leaves the cache while in use, because a later root's step may add to the cache.
    auto list = take_list(f);
    memory.outdated = memory.outdated || list.listed_at != memory.time;
    std::size_t tried = list.first_live;
    const bool found = try_each(f, list.nodes, tried, list.listed_at);
    // Drop the erased nodes among those just tried, so that the next search does not visit them again.
    const auto kept = std::remove_if(list.nodes.rend() - static_cast<std::ptrdiff_t>(tried),
                                     list.nodes.rend() - static_cast<std::ptrdiff_t>(list.first_live),
                                     [&](const node_t<G>& node) { return is_gone(memory, node, list.listed_at); });
    list.first_live = static_cast<std::size_t>(list.nodes.rend() - kept);
    if (memory.candidate_cache.size() >= most_lists) memory.candidate_cache.erase(memory.candidate_cache.begin());
    memory.candidate_cache.push_back(std::move(list));
    return found;
  }

  template <class Frame, class G = typename Frame::graph_type>
  static typename scratch<G>::candidate_list take_list(Frame& f) {
    constexpr step s = Frame::steps.steps[Pc];
    scratch<G>& memory = *f.with.memory;
    typename scratch<G>::candidate_list list{&Frame::steps.steps[Pc], *f.r.values[s.value], {}, memory.time};
    const auto known =
        std::find_if(memory.candidate_cache.begin(), memory.candidate_cache.end(),
                     [&](const auto& other) { return other.step == list.step && other.anchor == list.anchor; });
    if (known != memory.candidate_cache.end()) {
      list = std::move(*known);
      memory.candidate_cache.erase(known);
    } else {
      list.nodes.swap(memory.candidates);
      candidate_search<s.part, Frame>(f, Frame::steps.anchors[s.other], std::numeric_limits<std::size_t>::max()).run();
      list.nodes.swap(memory.candidates);
    }
    return list;
  }

  template <host G>
  static bool is_gone(const scratch<G>& memory, const node_t<G>& node, std::size_t listed_at) {
    return listed_at != memory.time && memory.erased_since(memory.rewriter, node, listed_at);
  }

  /// Tries the nodes from `next` on, and leaves `next` where it stopped.
  template <class Frame, class Node>
  static bool try_each(Frame& f, const std::vector<Node>& nodes, std::size_t& next, std::size_t listed_at) {
    constexpr step s = Frame::steps.steps[Pc];
    for (const std::size_t end = nodes.size(); next < end && f.with.memory->spend(); ++next) {
      if (is_gone(*f.with.memory, nodes[next], listed_at) || is_earlier_root(f, nodes[next])) continue;
      f.r.nodes[s.node].set(nodes[next]);
      if (step_at<Frame, Pc + 1>::run(f)) return true;
    }
    return false;
  }

  template <class Frame, class Node>
  static bool is_earlier_root(const Frame& f, const Node& node) {
    constexpr root_register own = Frame::steps.roots[Frame::steps.steps[Pc].to];
    // Registers are allocated in step order, so a lower one belongs to a root that is already matched.
    return std::any_of(Frame::steps.roots, Frame::steps.roots + Frame::steps.root_count, [&](root_register other) {
      return other.node < own.node && other.result == own.result && *f.r.nodes[other.node] == node;
    });
  }
};

}  // namespace npufuse::detail
