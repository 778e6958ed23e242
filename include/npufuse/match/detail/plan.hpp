// A plan: the steps that match one pattern, in order. Each step makes one check or one choice, and works on numbered
// registers. A choice calls the steps after it once for each option, so a failure backtracks to the latest open choice.
#pragma once

#include <cstdint>

#include <npufuse/pattern/detail/buffer.hpp>
#include <npufuse/pattern/detail/diagnostics.hpp>

namespace npufuse::detail {

enum class step_kind : std::uint8_t {
  result,        // value = result `count` of node
  op,            // node = value's producer (if value >= 0); check its op, and that it has `count` to `other` inputs
  operands,      // to... = the first `count` and last `other` inputs of node
  swap,          // to, to + 1 = the two inputs of node, in either order
  apply,         // to... = the `count` operands of the operator that node stands for, in each form and order that fits
  pick,          // to = one of the `count` values from `value` on that none of the `other` earlier picks took, trying
                 // position `node` first; it must not precede the pick of an identical operand, in counter `target`
  regroup,       // to... = the `count` values from `value` on, one of them replaced by its two operands
  cut,           // to... = the `count` inputs of node before an `each` that is not alone; then tries each length for it
                 // that leaves `other` inputs. Its start and length go into two counters, after those of the one before
  present,       // value is not an absent input
  bind,          // the part's name is value, node's attribute or a dim: set if unbound, compared if bound
  sibling,       // value is result `count` of a node, the one that its counter gives, or any; to = its result 0
  branch,        // try the next step; if that fails, go to target
  jump,          // go to target
  if_bound,      // if the part's name is bound, compare and go to target
  if_absent,     // if input `count` of node is absent go to target, else to = that input
  repeat,        // loop over the steps up to the matching yield, then go to target; to = each link of a chain from
                 // value on, or each input of node but the first `count` and last `other`, or if `count` is -1, each
                 // that the `cut` with the counter `other` gave. The counter after its own counts the iterations
  yield,         // ends one iteration of a repeat
  test,          // the part accepts node's attribute, dim `count` of value, or value; a scalar also gets its op's
                 // operands (node's inputs, or `count` values from `to` on), its own being register `other`
  rank,          // value has rank `count`
  mark,          // set the flag, for a guard that stands in one alternative only
  guard,         // the part's predicate holds
  further_root,  // node = root number `to`, found from one of the `count` anchors from `other` on
  accept,
};

enum class binding : std::uint8_t { unbound, possible, bound };

/// The `target` of a `cut`: which of its op's lists it is for.
enum cut_place : std::uint8_t { first_cut, middle_cut, last_cut };

/// `value`, `to` and `node` name registers. The first value registers are the slots.
struct step {
  step_kind kind = step_kind::accept;
  int part = -1;
  int value = -1;
  int node = -1;
  int to = -1;
  int count = 0;
  int other = 0;
  int target = -1;
  int counter = -1;  // a register for the choice that this step made
  int flag = -1;     // set while the path goes through this step
  binding state = binding::unbound;
  bool repeated = false;  // inside `each` or `chain`, so its node goes on the trail
  int progress = 0;       // how many steps lie before it on its path
};

/// A register that holds a matched node at the end; if it has a flag, only when that is set.
struct node_register {
  int node = 0;
  int part = 0;
  int flag = -1;
};

struct root_register {
  int node = 0;
  int result = 0;
  int flag = -1;  // for an optional root: set if it is there
};

/// A bound name from which to search for a further root, which lies `least` to `most` user edges above its value.
struct anchor {
  int slot = 0;
  int least = 0;
  int most = 0;
};

template <int Capacity>
struct plan {
  buffer<step, 6 * Capacity> steps;
  int step_count = 0;
  buffer<node_register, 2 * Capacity> matched;
  int matched_count = 0;
  buffer<root_register, Capacity> roots;
  int root_count = 0;
  buffer<anchor, 4 * Capacity> anchors;
  buffer<std::uint8_t, Capacity> flagged{};  // the slots whose flag tells whether they are bound
  int values = 0;
  int nodes = 0;
  int counters = 0;
  int flags = 0;
  /// How many copies of the last step there would be if every choice were written out.
  int copies = 1;
  bool searches = false;  // has operators, numbers or loops that can run long, so it needs the interpreter
  diagnostic problem;

  /// Whether a step makes no choice, and has nothing to undo if a later one fails.
  constexpr bool only_checks(int at) const {
    using enum step_kind;
    const step& s = steps[at];
    if (s.kind == op) return !s.repeated && s.flag < 0;
    if (s.kind == bind) return s.state == binding::bound || (s.state == binding::unbound && flagged[s.to] == 0);
    return s.kind == result || s.kind == operands || s.kind == present || s.kind == sibling || s.kind == test ||
           s.kind == rank || s.kind == guard;
  }
  /// How many such steps stand in a row from `at` on.
  constexpr int checks_from(int at) const {
    int count = 0;
    while (only_checks(at + count)) ++count;
    return count;
  }

  /// Whether each choice gets its own inlined copy of the later steps. That is fastest, but slow to compile if large.
  constexpr bool unrolled() const { return copies <= 8; }
};

}  // namespace npufuse::detail
