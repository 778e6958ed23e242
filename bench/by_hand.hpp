// The matcher that a careful engineer would write for the workload's pattern. `Host` gives it each IR's own accessors:
// `mul(value)`, `sub(value)` and `neg(value)` return something false, or else something that `operand` takes.
#pragma once

#include <cstdint>

namespace bench {

/// How the root's operand order is found. Each is the faster on some hosts, and the faster one is the yardstick.
enum class style : std::uint8_t { branching, selecting };

/// Calls `found(scaled, sub, neg, product, k, y, g)` for the first binding at a root that is known to be a Mul.
template <style How, class Host, class Node, class Found>
[[gnu::always_inline]] inline bool match_by_hand(const Host& host, Node root, Found found) {
  auto left = host.operand(root, 0);
  auto right = host.operand(root, 1);
  if constexpr (How == style::selecting) {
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
