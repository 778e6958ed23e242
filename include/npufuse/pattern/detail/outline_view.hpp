// Queries, at compile or run time, on a pattern whose parts lie in an array in preorder. `at` is an index into it.
#pragma once

#include <string_view>

#include <npufuse/pattern/expression.hpp>

namespace npufuse::detail {

/// How many ops lie between a part and one of its names.
struct distance {
  int least = -1;  // -1 if some match does not bind the name, or the distance is unbounded
  int most = -1;

  constexpr bool known() const { return least >= 0; }
};

struct outline_view {
  const part* parts;

  constexpr const part& operator[](int at) const { return parts[at]; }
  /// One past the last part below `at`; so also the next sibling.
  constexpr int end(int at) const { return at + parts[at].size; }
  constexpr bool contains(int outer, int inner) const { return inner >= outer && inner < end(outer); }
  /// The second child: for a `maybe` or `chain`, the pattern inside the wrapper.
  constexpr int inner(int at) const { return end(at + 1); }

  /// Counts the children that are operands. They come before the attribute children.
  constexpr int operand_count(int at) const {
    int count = 0;
    for (int child = at + 1; child < end(at) && !parts[child].is_attribute(); child = end(child)) ++count;
    return count;
  }
  constexpr int child(int at, int index) const {
    int found = at + 1;
    for (; index > 0; --index) found = end(found);
    return found;
  }

  /// The child that names an op's variable; -1 if it has none.
  constexpr int op_variable(int op) const {
    for (int child = op + 1; child < end(op); child = end(child)) {
      if (parts[child].kind == part_kind::op_variable) return child;
    }
    return -1;
  }

  /// Whether the part matches the same value as its first child does.
  constexpr bool passes_through(int at) const {
    const part_kind kind = parts[at].kind;
    return parts[at].size > 1 && (kind == part_kind::named || kind == part_kind::list || kind == part_kind::test ||
                                  kind == part_kind::guard || kind == part_kind::shape || kind == part_kind::scope);
  }
  /// The first part, from `at` down, that does not pass through.
  constexpr int core(int at) const {
    while (passes_through(at)) ++at;
    return at;
  }

  /// The outermost part that is neither a guard nor a scope.
  constexpr int top() const {
    int at = 0;
    while (parts[at].kind == part_kind::guard || parts[at].kind == part_kind::scope) ++at;
    return at;
  }
  /// How many roots the whole pattern has.
  constexpr int root_count() const { return parts[top()].kind == part_kind::roots ? operand_count(top()) : 1; }
  /// The pattern of one of them, without its `optional`.
  constexpr int root(int index) const {
    const int at = parts[top()].kind == part_kind::roots ? child(top(), index) : top();
    return parts[at].kind == part_kind::optional ? at + 1 : at;
  }

  constexpr bool has_kind(int at, part_kind kind) const {
    for (int i = at; i < end(at); ++i) {
      if (parts[i].kind == kind) return true;
    }
    return false;
  }
  constexpr bool mentions(int at, int slot) const {
    for (int i = at; i < end(at); ++i) {
      if (parts[i].slot == slot) return true;
    }
    return false;
  }

  /// Whether an op tests, binds or waives this attribute.
  constexpr bool covers(int op, std::string_view key) const {
    if (parts[op].forms != nullptr && parts[op].key == key) return true;
    for (int child = op + 1; child < end(op); child = end(child)) {
      if (parts[child].is_attribute() && (parts[child].key.empty() || parts[child].key == key)) return true;
    }
    return false;
  }

  /// The first child that every match includes: skips a wrapper or repeated operand that may match zero times.
  constexpr int first_needed(int at) const {
    const part& here = parts[at];
    return (here.kind == part_kind::maybe || here.repeats()) && here.number == 0 ? inner(at) : at + 1;
  }

  /// Whether every match of the part binds the slot.
  constexpr bool certain(int at, int slot) const {
    const part& here = parts[at];
    if (here.binds() && here.slot == slot) return true;
    if (here.kind == part_kind::optional) return false;
    const bool needs_all = here.kind == part_kind::either;
    for (int child = first_needed(at); child < end(at); child = end(child)) {
      if (certain(child, slot) != needs_all) return !needs_all;
    }
    return needs_all;
  }

  /// Calls `visit` with each part, an op or not, that can be the topmost in a match of `at`. With `of_node`, it also
  /// looks through `output`, which selects another value of the same node.
  template <std::invocable<int> Visit>
  constexpr void for_each_top(int at, bool of_node, const Visit& visit) const {
    at = core(at);
    const part_kind kind = parts[at].kind;
    const bool wraps = kind == part_kind::maybe || kind == part_kind::chain;
    if (kind == part_kind::either || (wraps && parts[at].number == 0)) {
      for (int child = at + 1; child < end(at); child = end(child)) for_each_top(child, of_node, visit);
    } else if (wraps || kind == part_kind::roots || (kind == part_kind::output && of_node)) {
      for_each_top(at + 1, of_node, visit);
    } else {
      visit(at);
    }
  }

  /// Whether every match of the part is a result of a node that an op matched.
  constexpr bool is_op(int at) const {
    bool all = true;
    for_each_top(at, true, [&](int first) { all = all && parts[first].kind == part_kind::op; });
    return all;
  }

  /// Which result of its node the part stands for; -1 if its alternatives disagree.
  constexpr int result_index(int at) const {
    int found = -2;
    for_each_top(at, false, [&](int first) {
      const int index = parts[first].kind == part_kind::output ? parts[first].number : 0;
      found = found == -2 || found == index ? index : -1;
    });
    return found;
  }

  constexpr distance distance_to(int at, int slot) const {
    const part& here = parts[at];
    if (here.binds() && here.slot == slot) return {0, 0};
    if (here.kind == part_kind::optional || (here.repeats() && here.number == 0)) return {};
    if (here.kind == part_kind::chain) return distance_to(at + 1, slot);
    if (here.kind == part_kind::maybe) {
      const distance below = distance_to(inner(at), slot);
      const distance wrapper = distance_to(at + 1, here.slot);
      return below.known() && wrapper.known() ? distance{below.least, below.most + wrapper.most} : distance{};
    }
    distance best;
    for (int child = at + 1; child < end(at); child = end(child)) {
      const distance found = distance_to(child, slot);
      if (here.kind == part_kind::either) {
        if (!found.known()) return {};
        best = {best.known() ? std::min(best.least, found.least) : found.least, std::max(best.most, found.most)};
      } else if (found.known() && (!best.known() || found.most < best.most)) {
        best = found;
      }
    }
    if (!best.known() || here.kind != part_kind::op) return best;
    return {best.least + 1, best.most + levels(at)};
  }

  /// The most nodes on a path down from the part, counting one iteration of each chain.
  constexpr int height(int at) const {
    const bool wraps = parts[at].kind == part_kind::maybe || parts[at].kind == part_kind::chain;
    int most = 0;
    for (int child = at + 1; child < end(at); child = end(child)) {
      most = wraps ? most + height(child) : std::max(most, height(child));
    }
    return most + (parts[at].kind == part_kind::op ? levels(at) : 0);
  }

  /// Whether two subtrees have the same structure and names, whatever numbers and predicates they hold.
  constexpr bool alike(int a, int b) const {
    if (parts[a].size != parts[b].size) return false;
    for (int i = 0; i < parts[a].size; ++i) {
      const part& left = parts[a + i];
      const part& right = parts[b + i];
      if (left.kind != right.kind || left.size != right.size || left.number != right.number ||
          left.order != right.order || left.op_count != right.op_count || left.name != right.name ||
          left.key != right.key || left.meaning != right.meaning || left.most != right.most ||
          left.takes_poison != right.takes_poison) {
        return false;
      }
      for (int op = 0; op < left.op_count; ++op) {
        if (left.ops[op] != right.ops[op]) return false;
      }
    }
    return true;
  }

  /// Whether two subtrees are interchangeable, so that trying them in the other order gives no new binding.
  constexpr bool twins(int a, int b) const {
    for (int i = a; i < end(a); ++i) {
      if (parts[i].holds_state || parts[i].kind == part_kind::scope) return false;
    }
    return alike(a, b);
  }

 private:
  constexpr int levels(int op) const {
    return parts[op].order == operand_order::associative ? operand_count(op) - 1 : 1;
  }
};

}  // namespace npufuse::detail
