// The step that finds a further root, by climbing from a value that it shares with the roots before it.
#pragma once

#include <algorithm>
#include <cstddef>

#include <npufuse/match/structure_steps.hpp>

namespace npufuse::detail {

template <int Pc>
struct stepper<step_kind::partner, Pc> {
  template <class Frame, class G = typename Frame::graph_type>
  static bool run(Frame& f) {
    static_assert(host_with_users<G>, "npufuse: roots() climbs to users, so the host must meet host_with_users");
    if constexpr (host_with_users<G>) {
      constexpr step s = Frame::steps.steps[Pc];
      scratch<G>& memory = *f.with.memory;
      memory.unsettled = true;
      const value_t<G> anchor = *f.r.values[s.value];
      const void* const key = &Frame::steps.steps[Pc];
      const auto is_ours = [&](const auto& list) { return list.step == key && list.anchor == anchor; };
      auto known = std::find_if(memory.wide.begin(), memory.wide.end(), is_ours);
      if (known == memory.wide.end()) {
        const std::size_t base = memory.partners.size();
        const std::size_t visited = climb_from(f, anchor);
        if (visited < many) {
          const bool found = try_each(f, memory.partners, base, memory.time);
          while (memory.partners.size() > base) memory.partners.pop_back();
          return found || miss<Pc>(f);
        }
        if (memory.wide.size() >= most_lists) memory.wide.erase(memory.wide.begin());
        const auto first = memory.partners.begin() + static_cast<std::ptrdiff_t>(base);
        known = memory.wide.insert(memory.wide.end(), {key, anchor, {first, memory.partners.end()}, memory.time});
        memory.partners.erase(first, memory.partners.end());
      }
      // Taken out while in use, because a further root may add to the lists.
      auto list = std::move(*known);
      memory.wide.erase(known);
      while (list.first_live < list.nodes.size() && is_gone(memory, list.nodes[list.first_live], list.listed_at)) {
        ++list.first_live;
      }
      const bool found = try_each(f, list.nodes, list.first_live, list.listed_at);
      memory.wide.push_back(std::move(list));
      return found || miss<Pc>(f);
    }
    return false;
  }

 private:
  static constexpr std::size_t many = 128;
  static constexpr std::size_t most_lists = 32;

  template <host G>
  static bool is_gone(const scratch<G>& memory, const node_t<G>& node, std::size_t listed_at) {
    return listed_at != memory.time && memory.erased_since(memory.rewriter, node, listed_at);
  }

  template <class Frame, class Node>
  static bool try_each(Frame& f, const std::vector<Node>& nodes, std::size_t first, std::size_t listed_at) {
    constexpr step s = Frame::steps.steps[Pc];
    for (const std::size_t end = nodes.size(); first < end && f.with.memory->spend(); ++first) {
      if (is_gone(*f.with.memory, nodes[first], listed_at) || is_earlier_root(f, nodes[first])) continue;
      f.r.nodes[s.node].set(nodes[first]);
      if (step_at<Frame, Pc + 1>::run(f)) return true;
    }
    return false;
  }

  template <class Frame, class Node>
  static bool is_earlier_root(const Frame& f, const Node& node) {
    constexpr root_register own = Frame::steps.roots[Frame::steps.steps[Pc].to];
    // Registers are given out in the order of the steps.
    return std::any_of(Frame::steps.roots, Frame::steps.roots + Frame::steps.root_count, [&](root_register other) {
      return other.node < own.node && other.result == own.result && *f.r.nodes[other.node] == node;
    });
  }

  /// Lists the candidates, and returns how many nodes it looked at.
  template <class Frame, class G = typename Frame::graph_type>
  static std::size_t climb_from(Frame& f, const value_t<G>& anchor) {
    if constexpr (Frame::steps.steps[Pc].count == 0) {
      if (const std::optional<node_t<G>> node = Frame::traits::producer(f.graph, anchor)) consider(f, *node);
    }
    return climb(f, anchor, 1);
  }

  template <class Frame, class G = typename Frame::graph_type>
  static std::size_t climb(Frame& f, const value_t<G>& value, int height) {
    constexpr step s = Frame::steps.steps[Pc];
    std::size_t visited = 0;
    if (height > s.other) return visited;
    for (const node_t<G> user : Frame::traits::users(f.graph, value)) {
      ++visited;
      if (height >= s.count) consider(f, user);
      if (height == s.other || !is_inside(f, user)) continue;
      auto&& outputs = Frame::traits::outputs(f.graph, user);
      for (std::size_t i = 0; i < static_cast<std::size_t>(outputs.size()); ++i)
        visited += climb(f, outputs[i], height + 1);
    }
    return visited;
  }

  template <class Frame, class Node>
  static bool has_op_of(const Frame& f, const Node& node, int at) {
    const part& op = Frame::shape.parts[at];
    const auto* const first = Frame::shape.op_uses + op.index;
    return op.op_count == 0 || std::any_of(first, first + op.op_count, [&](int name) {
             return Frame::traits::op(f.graph, node) == f.with.ops[name];
           });
  }

  /// Whether the node has any of the ops of this root's pattern.
  template <class Frame, class Node>
  static bool is_inside(const Frame& f, const Node& node) {
    constexpr int root = Frame::steps.steps[Pc].part;
    for (int at = root; at < Frame::shape.view().end(root); ++at) {
      if (Frame::shape.parts[at].kind == part_kind::op && has_op_of(f, node, at)) return true;
    }
    return false;
  }

  template <class Frame, class Node>
  static void consider(Frame& f, const Node& node) {
    bool fits = false;
    Frame::shape.view().for_each_top(Frame::steps.steps[Pc].part, true, [&](int top) {
      fits = fits || Frame::shape.parts[top].kind != part_kind::op || has_op_of(f, node, top);
    });
    if (fits) f.with.memory->partners.push_back(node);
  }
};

}  // namespace npufuse::detail
