// Finds what would go wrong with a rewrite because some node overwrites an operand. A rule is true of values that
// never change, so each node that remains must find in memory what it found before.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/edit/refusal.hpp>
#include <npufuse/rewrite/detail/edit/staged_storage.hpp>
#include <npufuse/rewrite/detail/edit/storage_uses.hpp>

namespace npufuse::detail {

/// What a match is to become.
template <host G>
struct planned_edit {
  /// The new nodes take the place of this node, or follow it if it stays.
  node_t<G> place;
  /// In their order: the nodes that move behind the new ones, or ahead of them if `moves_ahead`.
  std::span<const node_t<G>> displaced{};
  bool moves_ahead = false;
  std::span<const staged_node<G>> staged{};
  /// Empty for a back end's fused kernel, which leaves each replaced value in the memory that it has.
  std::span<const operand<G>> results{};
};

/// On a host without the ability there is nothing to check or to keep.
template <host_with_users G>
class overwrite_check {
 public:
  overwrite_check(const G& /*graph*/, topological_order<G>& /*order*/, matched_set<G>& /*match*/) {}
  void forget() {}
};

template <host_with_overwrites G>
class overwrite_check<G> {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;
  using use = typename storage_uses<G>::use;
  static constexpr std::size_t rest = storage_uses<G>::rest;

 public:
  /// It keeps the references.
  overwrite_check(const G& graph, topological_order<G>& order, matched_set<G>& match)
      : graph_(graph), order_(order), match_(match), written_(graph), uses_(graph, match), staged_(graph) {}

  /// After edits that this object was not told of.
  void forget() { written_.forget(); }

  /// False if neither the graph nor the replacement has a writer. `passes` need not be asked then.
  [[gnu::always_inline]] bool applies(std::span<const staged_node<G>> staged) {
    applies_ = written_.any() || staged_.has_writer(staged);
    return applies_;
  }

  [[gnu::noinline]] bool passes(const planned_edit<G>& edit) {
    edit_ = &edit;
    uses_.clear();
    staged_.assign(edit.staged);
    old_.clear();
    new_.clear();
    carries_writes_.clear();
    for (std::size_t i = 0; i < match_.replaced().size(); ++i) {
      old_.push_back(storage_of(match_.replaced()[i]));
      new_.push_back(edit.results.empty() ? operand<G>(old_[i]) : staged_.of(edit.results[i]));
      carries_writes_.push_back(written_.may_hold(old_[i]));
    }
    return check_moves() && check_reads() && check_lost_writes() && check_new_writes() && check_aliases();
  }

  /// After `passes` has failed: the hazard; and that with the node or value at fault.
  std::string_view reason() const { return reason_; }
  std::string explanation(const describer<G>& describe) const {
    if (culprit_) return std::string(reason_) + ": see " + describe.node(graph_, *culprit_);
    return std::string(reason_) + (storage_ ? ": see " + describe.value(graph_, *storage_) : "");
  }

  /// While the rewrite that passed is committed: each new node, and what takes over from each replaced value.
  [[gnu::always_inline]] void note_created(const node& made) {
    if (applies_) for_each_overwritten(graph_, made, [&](const value& written) { written_.add(written); });
  }
  [[gnu::always_inline]] void note_result(std::size_t index, const value& result) {
    if (applies_ && carries_writes_[index]) written_.add(result);
  }

 private:
  static constexpr std::string_view later_read = "an operand is overwritten before the replacement would read it";
  static constexpr std::string_view two_contents = "the match reads a value that was overwritten";
  static constexpr std::string_view new_alias = "the replacement would share memory that is overwritten later";
  static constexpr std::string_view lost_write = "a write in place would be lost";
  static constexpr std::string_view lost_alias = "the replaced value shares memory that is overwritten later";
  static constexpr std::string_view reordering = "fusing would reorder a write in place";
  static constexpr std::string_view new_write = "the replacement would overwrite a value that is still needed";

  value storage_of(const value& some) const { return detail::storage_of(graph_, some); }
  bool precedes(const node& a, const node& b) { return order_.precedes(graph_, a, b); }
  bool is_between(const node& some, const node& a, const node& b) {
    return precedes(a, b) ? precedes(a, some) && !precedes(b, some) : precedes(b, some) && !precedes(a, some);
  }
  bool is_displaced(const node& some) {
    return std::binary_search(edit_->displaced.begin(), edit_->displaced.end(), some,
                              [&](const node& a, const node& b) { return precedes(a, b); });
  }
  /// For a use that remains: whether it will come after the new nodes.
  bool is_later(const use& one) {
    return !one.user || (is_displaced(*one.user) ? !edit_->moves_ahead : precedes(edit_->place, *one.user));
  }
  bool follows(const use& one, const node& some) { return !one.user || precedes(some, *one.user); }

  /// The first use of the storage that passes the test, or null.
  template <std::predicate<use> Test>
  const use* find_use(const value& storage, Test test) {
    const std::vector<use>& all = uses_.of(storage).all;
    const auto found = std::find_if(all.begin(), all.end(), test);
    return found == all.end() ? nullptr : &*found;
  }

  /// Whether no use of the storage passes the test. Otherwise notes the hazard.
  template <std::predicate<use> Test>
  bool no_use(const value& storage, std::string_view hazard, Test test) {
    const use* const found = find_use(storage, test);
    return found == nullptr || fail(hazard, found->user, storage);
  }

  /// Always false.
  bool fail(std::string_view hazard, const std::optional<node>& at, const std::optional<value>& storage) {
    reason_ = hazard;
    culprit_ = at;
    storage_ = storage;
    return false;
  }

  /// A displaced node may not pass a writer of a storage that it uses, nor any user of one that it writes.
  bool check_moves() {
    bool passed = true;
    for (const node& moved : edit_->displaced) {
      const auto check = [&](const value& used, bool writes) {
        const value storage = storage_of(used);
        passed = passed && (!written_.may_hold(storage) || no_use(storage, reordering, [&](const use& other) {
                   return other.user && (writes || other.writes) && !is_displaced(*other.user) &&
                          (is_between(*other.user, moved, edit_->place) || *other.user == edit_->place);
                 }));
      };
      for_each_input(graph_, moved, [&](const value& input) { check(input, false); });
      for_each_overwritten(graph_, moved, [&](const value& written) { check(written, true); });
      if constexpr (host_with_captures<G>) {
        for (const value captured : traits::captures_of(graph_, moved)) check(captured, false);
      }
    }
    return passed;
  }

  bool check_reads() {
    bool passed = true;
    for (const auto& one : match_.all()) {
      if (one.is_leftover) continue;
      for_each_input(graph_, one.self, [&](const value& input) { passed = passed && check_read(one.self, input); });
    }
    return passed;
  }

  /// The value must hold what the rule takes it to hold, from where the match makes or reads it up to the new nodes.
  bool check_read(const node& reader, const value& input) {
    const value storage = storage_of(input);
    if (!written_.may_hold(storage)) return true;
    std::optional<node> source = traits::producer(graph_, input);
    if (source && match_.find(*source) == nullptr) source.reset();
    const auto outdates_input = [&](const use& one) {
      if (!one.writes || !precedes(*one.user, reader)) return false;
      if (source) return precedes(*source, *one.user);
      return match_.find(*one.user) != nullptr || match_.is_constant(input);
    };
    const auto comes_between = [&](const use& one) {
      if (!one.writes || one.is_removed) return false;
      return *one.user == reader ? reads_from_before(reader, storage) : is_between(*one.user, reader, edit_->place);
    };
    return no_use(storage, two_contents, outdates_input) && no_use(storage, later_read, comes_between);
  }

  /// Whether the replacement reads the storage by a value that is older than `writer`, a matched node that stays.
  bool reads_from_before(const node& writer, const value& storage) {
    const auto is_older = [&](const operand<G>& one) {
      if (!one.existing() || !(staged_.of(one) == operand<G>(storage))) return false;
      const std::optional<node> source = traits::producer(graph_, *one.existing());
      return !source || precedes(*source, writer);
    };
    const auto reads_older = [&](const staged_node<G>& one) {
      return one.needed && std::any_of(one.inputs.begin(), one.inputs.end(), is_older);
    };
    return edit_->results.empty() || std::any_of(edit_->results.begin(), edit_->results.end(), is_older) ||
           std::any_of(edit_->staged.begin(), edit_->staged.end(), reads_older);
  }

  /// Whether the match and its replacement both write the storage, and leave the same in it. They do if a replaced
  /// value and its replacement both lie there, or if the writer is the root of an update.
  bool keeps_write(const value& storage) {
    if (!edit_->results.empty() && !staged_.is_written(storage)) return false;
    const use* const writer = find_use(storage, [](const use& one) { return one.writes && one.is_removed; });
    if (writer == nullptr) return false;
    for (std::size_t i = 0; i < old_.size(); ++i) {
      if (old_[i] == storage && new_[i] == operand<G>(storage)) return true;
    }
    const auto is_update = [](const staged_node<G>& one) { return one.is_update; };
    return *writer->user == match_.all()[0].self && std::any_of(edit_->staged.begin(), edit_->staged.end(), is_update);
  }

  bool check_lost_writes() {
    bool passed = true;
    for (const auto& one : match_.all()) {
      if (one.stays) continue;
      for_each_overwritten(graph_, one.self, [&](const value& written) {
        passed = passed && check_lost_write(one.self, storage_of(written));
      });
    }
    return passed;
  }

  /// Nothing that remains may have seen the write, unless the replacement makes it too and in time.
  bool check_lost_write(const node& writer, const value& storage) {
    const bool is_kept = keeps_write(storage);
    return no_use(storage, lost_write, [&](const use& one) {
      if (one.is_removed) return false;
      if (one.part != rest) return precedes(*traits::producer(graph_, match_.replaced()[one.part]), writer);
      return is_kept ? follows(one, writer) != is_later(one) : follows(one, writer);
    });
  }

  bool check_new_writes() {
    for (const auto& write : staged_.writes()) {
      const std::optional<value>& storage = write.storage.existing();
      if (staged_.spoils_replacement(write, edit_->results)) return fail(new_write, std::nullopt, storage);
      const auto needs_it = [&](const use& one) { return one.part == rest && !one.is_removed && is_later(one); };
      if (storage && !keeps_write(*storage) && !no_use(*storage, new_write, needs_it)) return false;
    }
    return true;
  }

  /// The uses of a replaced value may leave one storage and join another only if no later write would tell.
  bool check_aliases() {
    for (std::size_t i = 0; i < old_.size(); ++i) {
      const auto writes_result = [&](const use& one) { return one.part == i && one.writes && !one.is_removed; };
      const use* const writer = carries_writes_[i] ? find_use(old_[i], writes_result) : nullptr;
      for (std::size_t other = 0; writer != nullptr && other < old_.size(); ++other) {
        if ((old_[other] == old_[i]) != (new_[other] == new_[i]))
          return fail(old_[other] == old_[i] ? lost_alias : new_alias, writer->user, old_[i]);
      }
      if (new_[i] == operand<G>(old_[i])) continue;
      const node root = *traits::producer(graph_, match_.replaced()[i]);
      const auto remains = [&](const use& one) { return one.part == rest && !one.is_removed && follows(one, root); };
      const auto tells = [&](const use& one) { return remains(one) && (one.writes || writer != nullptr); };
      if (carries_writes_[i] && !no_use(old_[i], lost_alias, tells)) return false;
      if (writer != nullptr && staged_.is_constant(new_[i])) return fail(new_alias, writer->user, old_[i]);
      // A storage that the replacement newly writes has no other use left, or the write would have been refused.
      const std::optional<value>& joined = new_[i].existing();
      if (!joined || (staged_.is_written(*joined) && !keeps_write(*joined))) continue;
      if (writer != nullptr) return fail(new_alias, writer->user, joined);
      const auto writes_later = [&](const use& one) {
        return one.writes && !one.is_removed && (follows(one, root) || is_later(one));
      };
      if (written_.may_hold(*joined) && !no_use(*joined, new_alias, writes_later)) return false;
    }
    return true;
  }

  const G& graph_;
  topological_order<G>& order_;
  matched_set<G>& match_;
  written_storages<G> written_;
  storage_use_finder<G> uses_;
  staged_storage<G> staged_;
  bool applies_ = false;

  const planned_edit<G>* edit_ = nullptr;
  std::vector<value> old_;  // for each replaced value, its storage; `new_`: that of its replacement
  std::vector<operand<G>> new_;
  std::vector<bool> carries_writes_;

  std::string_view reason_;
  std::optional<node> culprit_;
  std::optional<value> storage_;
};

}  // namespace npufuse::detail
