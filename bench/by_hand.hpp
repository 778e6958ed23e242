// The matcher that a careful engineer would write for the workload's pattern. `Host` gives it each IR's own accessors:
// `mul(value)`, `sub(value)` and `neg(value)` return something false, or else something that `operand` takes.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>

namespace bench {

/// The ways to write it. Each is the fastest on some host, and the fastest is the yardstick.
struct style {
  bool selects = false;  // the root's operand order is an index, not a branch
  bool batches = false;  // the roots are first picked out of the list, with no branch

  std::string name() const { return std::string("hand") + (selects ? "_selecting" : "") + (batches ? "_batched" : ""); }
};

/// Calls `add.operator()<style>()` for each.
template <std::copy_constructible Add>
void for_each_style(Add add) {
  add.template operator()<style{false, false}>();
  add.template operator()<style{true, false}>();
  add.template operator()<style{false, true}>();
  add.template operator()<style{true, true}>();
}

/// Calls `visit(node)` for each node of a list that `is_root` accepts. `node_of` turns an entry into a pointer.
template <style How, class List, class NodeOf, class IsRoot, class Visit>
[[gnu::always_inline]] inline void for_each_root(List& list, NodeOf node_of, IsRoot is_root, Visit visit) {
  if constexpr (How.batches) {
    std::array<decltype(node_of(*list.begin())), 64> roots{};
    for (auto at = list.begin(), end = list.end(); at != end;) {
      std::size_t count = 0;
      for (std::size_t left = roots.size(); left != 0 && at != end; --left, ++at) {
        roots[count] = node_of(*at);
        count += static_cast<std::size_t>(is_root(node_of(*at)));
      }
      for (std::size_t i = 0; i < count; ++i) visit(roots[i]);
    }
  } else {
    for (auto& entry : list) {
      if (is_root(node_of(entry))) visit(node_of(entry));
    }
  }
}

/// Calls `found(scaled, sub, neg, product, k, y, g)` for the first binding at a root that is known to be a Mul.
template <style How, class Host, class Node, class Found>
[[gnu::always_inline]] inline bool match_by_hand(const Host& host, Node root, Found found) {
  auto left = host.operand(root, 0);
  auto right = host.operand(root, 1);
  if constexpr (How.selects) {
    const auto is = [](auto node) { return static_cast<unsigned>(static_cast<bool>(node)); };
    unsigned straight = is(host.mul(left)) & is(host.sub(right));
    if ((straight | (is(host.sub(left)) & is(host.mul(right)))) == 0) return false;
    asm("" : "+r"(straight));  // or g++ turns the indexing into a branch
    left = host.operand(root, straight ^ 1U);
    right = host.operand(root, straight);
  }
  // Only one operand can be the Sub, since the other must be a Mul.
  auto sub = host.sub(right);
  if (!sub) {
    sub = host.sub(left);
    if (!sub) return false;
    left = right;
  }
  auto neg = host.neg(host.operand(sub, 1));
  if (!neg) return false;
  auto scaled = host.mul(left);
  if (!scaled) return false;
  auto product = host.mul(host.operand(neg, 0));
  if (!product) return false;
  const auto g = host.operand(sub, 0);
  const auto first = host.operand(product, 0);
  const auto second = host.operand(product, 1);
  if (first != g && second != g) return false;
  const auto y = first == g ? second : first;
  const auto a = host.operand(scaled, 0);
  const auto b = host.operand(scaled, 1);
  if (a != y && b != y) return false;
  found(scaled, sub, neg, product, b == y ? a : b, y, g);
  return true;
}

}  // namespace bench
