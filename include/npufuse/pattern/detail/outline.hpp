// An outline is a pattern as plain data: its parts in preorder, a slot for each name, and its first error, if any.
#pragma once

#include <bit>
#include <cstdint>
#include <iterator>
#include <string_view>

#include <npufuse/pattern/detail/buffer.hpp>
#include <npufuse/pattern/detail/diagnostics.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>

namespace npufuse::detail {

/// Where one name's binding is kept.
struct slot {
  int part = 0;     // the part where the name first appears
  int scope = 0;    // the part in whose subtree the name is visible
  int repeat = -1;  // the `each` or `chain` that rebinds it on every iteration; -1 if none
};

/// The slot that `name` means at part `from`; -1 if there is none.
constexpr int find_slot(const part* parts, const slot* slots, int slot_count, const part& name, int from) {
  for (int i = 0; i < slot_count; ++i) {
    const part& first = parts[slots[i].part];
    if (first.binds() && first.kind != part_kind::link && first.number == name.number && first.name == name.name &&
        outline_view{parts}.contains(slots[i].scope, from)) {
      return i;
    }
  }
  return -1;
}

template <int Capacity>
struct outline {
  buffer<part, Capacity> parts;
  buffer<slot, Capacity> slots;
  int slot_count = 0;
  buffer<std::string_view, Capacity> op_names;  // distinct
  int op_name_count = 0;
  buffer<int, Capacity> op_uses{};  // for each op that a part names, its place in `op_names`
  buffer<std::string_view, Capacity> keys;
  int key_count = 0;
  diagnostic problem;

  constexpr outline_view view() const { return {std::data(parts)}; }
  constexpr part_kind kind_of(int slot) const { return parts[slots[slot].part].kind; }

  constexpr int find(const part& name, int from) const {
    return find_slot(std::data(parts), std::data(slots), slot_count, name, from);
  }

  /// Copies the parts of a pattern, and analyses them.
  constexpr explicit outline(const part* from) {
    for (int at = from->size; at-- > 0;) parts[at] = from[at];
    visit(0, {});
    if (problem.kind == pattern_error::two_meanings) find_cycle();
  }

 private:
  struct surroundings {
    int parent = -1;
    int link = -1;
    int repeat = -1;
    int copy = -1;  // the outermost named part around it that is a further use of its name
  };
  int op_use_count_ = 0;

  constexpr void note(pattern_error kind, int at) {
    if (problem.kind == pattern_error::none)
      problem = {kind, parts[at].op_count != 0 ? parts[at].ops[0] : parts[at].name, at};
  }

  static constexpr int intern(buffer<std::string_view, Capacity>& table, int& count, std::string_view text) {
    for (int i = 0; i < count; ++i) {
      if (table[i] == text) return i;
    }
    table[count] = text;
    return count++;
  }

  constexpr void visit(int at, surroundings around) {
    part& here = parts[at];
    check_place(at, around.parent);
    if (here.kind == part_kind::op) {
      here.index = op_use_count_;
      // An op variable lists operators until it is spelt for a host.
      const int count = here.meaning == operation::none || here.forms != nullptr ? here.op_count : 0;
      for (int i = 0; i < count; ++i) op_uses[op_use_count_++] = intern(op_names, op_name_count, here.ops[i]);
    } else if (here.kind == part_kind::attribute || here.kind == part_kind::attribute_test) {
      here.index = intern(keys, key_count, here.key);
    }
    const bool wraps = here.kind == part_kind::maybe || here.kind == part_kind::chain;
    if (wraps) {
      here.slot = slot_count;
      slots[slot_count++] = {at, at, here.kind == part_kind::chain ? at : around.repeat};
    } else if (here.kind == part_kind::link) {
      here.slot = around.link;
      if (around.link < 0) note(pattern_error::stray_link, at);
    } else if (here.binds()) {
      bind(at, around);
      if (around.copy < 0 && here.kind == part_kind::named && slots[here.slot].part != at) around.copy = at;
    } else if (here.kind == part_kind::output && here.number == iteration_index) {
      if (around.repeat < 0 || parts[around.repeat].kind != part_kind::each) note(pattern_error::stray_output, at);
    }
    for (int child = at + 1; child < view().end(at); child = view().end(child)) {
      const bool first = child == at + 1;
      visit(child,
            {at, wraps && first ? here.slot : around.link, here.repeats() && first ? at : around.repeat, around.copy});
    }
    if (wraps && !view().certain(at + 1, here.slot)) note(pattern_error::missing_link, at);
    for (int i = 0; here.repeats() && i < slot_count; ++i) {
      if (slots[i].repeat == at && kind_of(i) == part_kind::list && !view().certain(holder_of(i), i)) {
        note(pattern_error::uncertain_list, slots[i].part);
      }
    }
  }

  /// The part whose every match must bind a list: the inside of the nearest `optional` or repetition around it.
  constexpr int holder_of(int list) const {
    int at = slots[list].part;
    while (at != slots[list].repeat &&
           !(parts[at].kind == part_kind::optional && view().contains(at, slots[list].part)))
      --at;
    return at + 1;
  }

  constexpr void bind(int at, const surroundings& around) {
    part& here = parts[at];
    const int repeat = around.repeat;
    const bool is_list = here.kind == part_kind::list;
    here.slot = find(here, at);
    if (here.slot < 0) {
      int scope = here.number == 0 ? 0 : at;
      while (scope > 0 && !owns(scope, at)) --scope;
      if (here.number != 0 && !owns(scope, at)) note(pattern_error::private_name, at);
      here.slot = slot_count;
      slots[slot_count++] = {at, scope, is_list ? repeat : -1};
    }
    const int first = slots[here.slot].part;
    if (parts[first].kind != here.kind || parts[first].key != here.key ||
        (here.kind == part_kind::named && !view().alike(first, at))) {
      note(pattern_error::two_meanings, at);
    }
    // A named part that holds a whole repetition is matched once, as it is first written.
    const bool is_in_copy = around.copy >= 0 && repeat > around.copy;
    if (is_list && (repeat < 0 || (slots[here.slot].repeat != repeat && !is_in_copy)))
      note(pattern_error::stray_list, at);
  }

  constexpr bool owns(int scope, int at) const {
    return parts[scope].kind == part_kind::scope && parts[scope].number == parts[at].number &&
           view().contains(scope, at);
  }

  constexpr void check_place(int at, int parent) {
    const part& here = parts[at];
    const part above = parent < 0 ? part{} : parts[parent];
    const bool is_dim = above.kind == part_kind::shape && at != parent + 1;
    const bool sizes = here.kind == part_kind::extent || here.kind == part_kind::size;
    if (is_dim ? !sizes && here.kind != part_kind::any : sizes) note(pattern_error::stray_extent, at);
    if (here.is_attribute() && (above.kind != part_kind::op ||
                                (view().end(at) < view().end(parent) && !parts[view().end(at)].is_attribute()))) {
      note(pattern_error::stray_attribute, at);
    }
    if (here.kind == part_kind::roots) {
      for (int i = 0; i < at; ++i) {
        if (parts[i].kind != part_kind::guard && parts[i].kind != part_kind::scope)
          note(pattern_error::stray_roots, at);
      }
    }
    if (here.kind == part_kind::attribute_copy) note(pattern_error::stray_copy, at);
    if (here.kind != part_kind::each && here.kind != part_kind::optional) return;
    if (here.kind == part_kind::optional && above.kind == part_kind::roots && at != parent + 1) return;
    if (above.kind != part_kind::op || above.order != operand_order::fixed || above.meaning != operation::none)
      return note(pattern_error::stray_operand, at);
    for (int other = parent + 1; other < at; other = view().end(other)) {
      const bool varies = parts[other].kind == part_kind::each || parts[other].kind == part_kind::optional;
      if (varies && parts[other].kind != here.kind) note(pattern_error::operand_mix, parent);
    }
  }

  // A cycle also shows as a name with two meanings. If there is one, report the cycle: it is the clearer error.
  constexpr void find_cycle() {
    for (int slot = 0; slot < slot_count; ++slot) {
      buffer<std::uint8_t, Capacity> seen{};
      if (leads_to(slot, slot, seen)) {
        problem = {pattern_error::cyclic, parts[slots[slot].part].name, slots[slot].part};
        return;
      }
    }
  }

  constexpr bool leads_to(int from, int target, buffer<std::uint8_t, Capacity>& seen) const {
    if (seen[from] != 0) return false;
    seen[from] = 1;
    for (int at = 0; at < parts[0].size; ++at) {
      if (parts[at].kind != part_kind::named || parts[at].slot != from) continue;
      for (int below = at + 1; below < view().end(at); ++below) {
        const int slot = parts[below].slot;
        if (slot == target || (slot >= 0 && leads_to(slot, target, seen))) return true;
      }
    }
    return false;
  }
};

/// Rounded up, so that patterns of about one size share their instantiations.
template <pattern P>
inline constexpr int capacity_for =
    static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::max({P::size, P::op_names, 16}))));

template <pattern P>
inline constexpr outline<capacity_for<P>> outline_of(parts_of<P>.items);

}  // namespace npufuse::detail
