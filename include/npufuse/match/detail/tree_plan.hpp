// A quicker form of the plan, for a pattern that is a tree of ops with at most two operands each, as most rules are.
// All the steps for one op become a single small one, of which there is only one kind, so running them costs few cache
// misses and mispredicted branches. It fills the same registers as the plan, and meets the matches in the same order.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <npufuse/match/detail/program.hpp>

namespace npufuse::detail {

/// Checks one op, and loads and binds its operands. Where there is nothing to compare or bind, `same_as` or `slot` is
/// the operand's own register; a lone operand counts as both.
struct alignas(16) tree_step {
  std::uint8_t value = 0;  // the register of the node's result; the root has none
  std::uint8_t node = 0;
  std::uint8_t op = 0;  // in the program's `op_names`
  std::uint8_t count = 0;
  std::array<std::uint8_t, 2> to{};
  std::array<std::uint8_t, 2> same_as{};
  std::array<std::uint8_t, 2> slot{};
  /// Sets of steps, with a bit for each: this one if its operands commute, and all up to the last whose order
  /// can change which node it meets.
  std::uint16_t choice = 0;
  std::uint16_t depends_on = 0;
};

class tree_plan {
 public:
  static constexpr std::size_t most_steps = 12;

  std::uint8_t size = 0;
  std::uint8_t registers = 0;
  bool has_checks = false;
  std::array<tree_step, most_steps> steps{};
  /// The plan's tests and guards, and its `accept`, to run once the whole tree fits.
  std::vector<step> checks;

  /// False if the pattern is no such tree.
  [[gnu::noinline]] bool make_from(const program& code) {
    if (code.registers > most_registers || code.matched.size() > most_steps) return false;
    registers = static_cast<std::uint8_t>(code.registers);
    draft made;
    for (const step& s : code.steps) {
      if (s.flag >= 0 || s.repeated || !take(code, s, made)) return false;
    }
    if (has_checks) checks.push_back(code.steps.back());
    bind_names(made);
    return size != 0;
  }

 private:
  static constexpr std::size_t most_registers = 64;

  struct draft {
    /// For each node register: its step, which waits until its operands are loaded.
    std::array<tree_step, most_registers> waiting{};
    /// For each value register: one more than the step that loads it, and than the slot that it is bound to.
    std::array<std::uint8_t, most_registers> loaded_by{};
    std::array<std::uint8_t, most_registers> bound_to{};
  };

  static std::uint8_t small(int number) { return static_cast<std::uint8_t>(number); }

  bool take(const program& code, const step& s, draft& made) {
    switch (s.kind) {
      case step_kind::op:
        return take_op(code, s, made);
      case step_kind::operands:
      case step_kind::swap: {
        tree_step& next = steps[size++] = made.waiting[small(s.node)];
        next.to = next.same_as = next.slot = {small(s.to), small(s.to + next.count - 1)};
        if (s.kind == step_kind::swap) next.choice = static_cast<std::uint16_t>(1U << (size - 1U));
        made.loaded_by[next.to[0]] = made.loaded_by[next.to[1]] = size;
        return true;
      }
      case step_kind::bind: {
        if (code.flagged[s.to] != 0) return false;
        const part_kind kind = code.parts[s.part].kind;
        if (kind == part_kind::attribute || kind == part_kind::extent || kind == part_kind::number) break;
        if (kind != part_kind::variable && kind != part_kind::named) return false;
        if (made.loaded_by[small(s.value)] == 0 || made.bound_to[small(s.value)] != 0) return false;
        made.bound_to[small(s.value)] = small(s.to + 1);
        return true;
      }
      case step_kind::present:
        return made.loaded_by[small(s.value)] != 0;
      case step_kind::accept:
        return true;
      case step_kind::result:
      case step_kind::test:
      case step_kind::rank:
      case step_kind::guard:
        break;
      default:
        return false;
    }
    has_checks = true;
    checks.push_back(s);
    return true;
  }

  bool take_op(const program& code, const step& s, draft& made) {
    const part& op = code.parts[s.part];
    if (op.op_count != 1 || s.count != s.other || s.count > 2 || s.count != code.parts.operand_count(s.part))
      return false;
    tree_step next{.node = small(s.node), .op = small(code.op_uses[op.index]), .count = small(s.count)};
    if (s.value >= 0) {
      next.value = small(s.value);
      const std::uint8_t reader = made.loaded_by[next.value];
      if (reader == 0) return false;
      const tree_step& above = steps[reader - 1U];
      next.depends_on = above.choice == 0 ? above.depends_on : static_cast<std::uint16_t>(2 * above.choice - 1);
    }
    (next.count == 0 ? steps[size++] : made.waiting[next.node]) = next;
    return true;
  }

  /// A name is set where these steps first meet it, which need not be where the plan does.
  void bind_names(const draft& made) {
    std::array<bool, most_registers> is_set{};
    for (tree_step& one : std::span(steps).first(size)) {
      for (std::size_t i = 0; i < one.count; ++i) {
        if (made.bound_to[one.to[i]] == 0) continue;
        const std::uint8_t slot = small(made.bound_to[one.to[i]] - 1);
        (is_set[slot] ? one.same_as : one.slot)[i] = slot;
        is_set[slot] = true;
      }
    }
  }
};

}  // namespace npufuse::detail
