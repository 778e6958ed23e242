// The words for each kind of refusal, and the refusal that one attempt ends with.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <npufuse/match/detail/describe.hpp>
#include <npufuse/rewrite/report.hpp>

namespace npufuse::detail {

struct refusal_text {
  std::string_view reason;    // for a report
  std::string_view expected;  // for an explanation
};

constexpr refusal_text text_of(refusal_kind kind) {
  constexpr refusal_text texts[] = {
      {},
      {"the host lacks an ability that the rule needs",
       "a host that tells the attributes, constants, types and users that the rule reads"},
      {"the search ran out of effort", within_effort},
      {},
      {"the root has no result", "a root with a result to replace"},
      {"the roots lie in different blocks", "all roots in one block"},
      {"an attribute is not handled", "each attribute that is not at its default to be tested, bound or waived"},
      {"a matched node has side effects", "no side effects"},
      {"an inner value escapes", "no inner value to be read outside the match"},
      {"", "the rule to accept"},
      {"the replacement reads what it replaces", "a replacement that does not read what it replaces"},
      {"", "new nodes that cost no more than those freed, since an inner value is shared"},
      {"", "no more work in the root's loop, since a matched node lies outside it"},
      {"the replacement is invalid", "a valid replacement"},
      {"the replacement has another type", "a replacement of the same type"},
      {"the host cannot forward the value", "a value that can take over, as an input cannot from a named output"},
      {"the nodes are placed apart", "nodes that the host lets merge"},
      {"", "the rule to accept"},
      {"no new node can take the control edges", "a new node to take the control edges"},
      {"fusing would make a cycle", "no path that leaves the match and comes back"},
      {"fusing would reorder side effects", "no side effects among the nodes that must move"},
      {"", "no write in place to change what another node reads"},
      {"the check failed", "a replacement that passes the check"},
      {"the host cannot create the replacement", "nodes that the host can create"},
      {"", "the rule to accept"},
  };
  return texts[static_cast<std::size_t>(kind)];
}

/// Puts a host's handles into words. These are pointers, so that only a file that explains compiles them.
template <host G>
struct describer {
  std::string (*node)(const G&, const node_t<G>&);
  std::string (*value)(const G&, const value_t<G>&);
  std::string (*attribute)(const G&, const node_t<G>&, std::string_view key);
};
template <host G>
inline constexpr describer<G> describer_of{&describe_node<G>, &describe_value<G>, &describe_attribute<G>};

/// Why the binding that got furthest at one root was not applied.
struct refusal {
  refusal_kind kind = refusal_kind::none;
  std::size_t guards_passed = 0;
  std::string label;  // the failed guard's label, or the reason given to `decline` or by `veto`
  std::string found;  // filled in only for explanations

  /// Whether `other` comes from a later check than this refusal, and so should replace it.
  bool ranks_below(refusal_kind other, std::size_t guards = 0) const {
    return other > kind || (other == refusal_kind::guard && kind == other && guards > guards_passed);
  }
  std::string_view reason() const {
    const bool has_own = text_of(kind).reason.empty() || (kind == refusal_kind::unsupported && !label.empty());
    return has_own ? label : text_of(kind).reason;
  }
};

}  // namespace npufuse::detail
