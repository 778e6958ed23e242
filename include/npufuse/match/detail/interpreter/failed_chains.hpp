// Remembers the links from which a `chain` has led to no match. Every node of a chain can be its root, so without this
// a chain of n nodes that matches nowhere would take n² steps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <npufuse/match/detail/handle_table.hpp>
#include <npufuse/match/detail/interpreter/bindings.hpp>

namespace npufuse::detail {

/// A failure is recorded with the bindings of the names that its steps mention, and holds again only with those.
template <host G>
class failed_chains {
 public:
  /// One name's binding. Which member is set depends on the kind of name.
  struct binding_copy {
    int slot;
    bool is_bound;
    lazy_slot<value_t<G>> value{};
    attribute held{};
    dim extent{};
  };
  struct failure {
    const step* chain;
    int last_step;      // the latest step that ran
    std::size_t time;   // the number of rewrites made until then
    bool unsettled;     // a distant rewrite could undo it
    trace<G> furthest;  // if the search is being explained
    std::vector<binding_copy> names{};
    std::size_t next = 0;  // one more than the index of another chain's failure at the same link
  };

  /// Null unless the chain is known to fail from `link` with the present bindings.
  const failure* find(const G& graph, const program& code, const step& chain, const value_t<G>& link,
                      const bindings<G>& now) const {
    const std::size_t at = index_of(chain, link);
    if (at == 0) return nullptr;
    const auto is_unchanged = [&](const binding_copy& then) {
      const binding_copy own = copy_of(graph, code, now, then.slot);
      if (!own.is_bound || !then.is_bound) return own.is_bound == then.is_bound;
      if (code.kind_of(own.slot) == part_kind::attribute) return own.held == then.held;
      return code.kind_of(own.slot) == part_kind::extent ? own.extent == then.extent : *own.value == *then.value;
    };
    const failure& known = failures_[at - 1];
    return std::all_of(known.names.begin(), known.names.end(), is_unchanged) ? &known : nullptr;
  }

  /// Records nothing if the steps that ran can depend on more than the link and the names.
  void add(const G& graph, const program& code, const value_t<G>& link, const bindings<G>& now, failure found) {
    if (!cacheable_in<value_t<G>, G>) return;
    const step& chain = *found.chain;
    for (const step* one = &chain + 1; one <= &code.steps[static_cast<std::size_t>(found.last_step)]; ++one) {
      if (reads_earlier_state(code, chain, *one)) return;
      if (one->kind != step_kind::bind && one->kind != step_kind::if_bound) continue;
      const bool may_be_bound = one->kind == step_kind::if_bound || one->state != binding::unbound;
      if (may_be_bound && !is_set_within(code, chain, *one)) found.names.push_back(copy_of(graph, code, now, one->to));
    }
    if (const std::size_t at = index_of(chain, link); at != 0) {
      found.next = failures_[at - 1].next;
      failures_[at - 1] = std::move(found);
      return;
    }
    found.next = latest_[link];
    failures_.push_back(std::move(found));
    latest_.set(link, failures_.size());
  }

  /// This value is new, and may have the handle of a link that was erased.
  void forget(const value_t<G>& made) {
    for (std::size_t at = latest_[made]; at != 0; at = failures_[at - 1].next) failures_[at - 1].chain = nullptr;
  }

  bool empty() const { return failures_.empty(); }
  void clear() {
    failures_.clear();
    latest_.clear();
  }

 private:
  std::size_t index_of(const step& chain, const value_t<G>& link) const {
    std::size_t at = latest_[link];
    while (at != 0 && failures_[at - 1].chain != &chain) at = failures_[at - 1].next;
    return at;
  }

  /// Whether a step between the chain's start and `reader` binds the name afresh, so that its value before the chain
  /// does not matter.
  static bool is_set_within(const program& code, const step& chain, const step& reader) {
    return code.flagged[reader.to] == 0 && std::any_of(&chain + 1, &reader, [&](const step& one) {
             return one.kind == step_kind::bind && one.to == reader.to && one.state == binding::unbound;
           });
  }

  /// Whether a step after the chain's first can see a register that was set before the chain began, other than by
  /// comparing a name. The planner hands out registers in the order of the steps, so their numbers tell.
  static bool reads_earlier_state(const program& code, const step& chain, const step& later) {
    using enum step_kind;
    if (later.kind == guard || later.kind == accept || later.kind == further_root) return true;
    if (later.kind == bind && code.parts[later.part].kind == part_kind::op_variable) return true;
    if (later.kind == yield) return later.counter < chain.counter;
    const auto is_set_since = [&](const auto& sets) { return std::any_of(&chain, &later, sets); };
    if (later.value >= 0 && later.value < code.slot_count) {  // the link of a wrapper
      const auto sets_link = [&](const step& one) {
        return one.kind == bind ? one.to == later.value
                                : one.kind == repeat && code.parts[one.part].slot == later.value;
      };
      if (!is_set_since(sets_link)) return true;
    }
    if (later.value >= code.slot_count && later.value < chain.to) return true;
    if (later.kind == test && (code.parts[later.part].may_broadcast() || code.parts[later.part].binds())) {
      return later.other >= 0 && later.other < chain.to;
    }
    // A step that takes a node from a register, and not from a value.
    const bool reads_node = later.node >= 0 && later.value < 0;
    return reads_node && !is_set_since([&](const step& one) {
             return (one.kind == op || one.kind == regroup) && one.node == later.node && one.value >= 0;
           });
  }

  static binding_copy copy_of(const G& graph, const program& code, const bindings<G>& now, int slot) {
    const auto at = static_cast<std::size_t>(slot);
    binding_copy copy{slot, code.flagged[slot] == 0 || now.flags[at] != 0};
    if (!copy.is_bound) return copy;
    const part& name = code.parts[code.slots[slot].part];
    if (name.kind == part_kind::attribute) copy.held = detail::attribute_of(graph, *now.nodes[at], name.key);
    copy.extent = now.dims[at];
    copy.value = now.values[at];
    return copy;
  }

  std::vector<failure> failures_;
  handle_table<G, value_t<G>> latest_;
};

}  // namespace npufuse::detail
