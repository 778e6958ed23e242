// Who reads and writes a storage: the memory of one value, which its views and in-place results share.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/core/host_storage.hpp>
#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

/// The storages that some node may write. It never misses one, and may hold some whose writers are gone.
template <host_with_overwrites G>
class written_storages {
  using traits = graph_traits<G>;
  using value = value_t<G>;

 public:
  explicit written_storages(const G& graph) : graph_(graph) {}

  [[gnu::always_inline]] bool any() {
    if constexpr (host_with_overwrite_hint<G>) {
      if (!traits::may_overwrite(graph_)) return false;
    }
    if (!is_surveyed_) survey();
    return any_;
  }

  bool may_hold(const value& storage) { return any() && (!hashable_in<value, G> || table_[storage] != 0); }

  /// Adds the storage of a value.
  void add(const value& written) {
    any_ = true;
    table_.set(detail::storage_of(graph_, written), 1);
  }

  /// After edits that this object was not told of.
  void forget() {
    is_surveyed_ = any_ = false;
    table_.clear();
  }

 private:
  [[gnu::noinline]] void survey() {
    is_surveyed_ = true;
    handle_table<G, value> added;  // with their aliases, so that a chain of writers is not followed back from each link
    for (const node_t<G> some : traits::nodes(graph_)) {
      for_each_overwritten(graph_, some, [&](const value& written) {
        if (added[written] == 0) add(written);
        added.set(written, 1);
      });
      if (!any_) continue;
      for_each_output(graph_, some, [&](const value& result) {
        if (added[traits::storage_of(graph_, result)] != 0) added.set(result, 1);
      });
    }
  }

  const G& graph_;
  handle_table<G, value> table_;
  bool is_surveyed_ = false;
  bool any_ = false;
};

/// The uses of one storage, as one match divides them. A use belongs to the *part* of the replaced value that it goes
/// through, and follows that value to its replacement. All others belong to the part `rest`.
template <host_with_overwrites G>
struct storage_uses {
  static constexpr auto rest = static_cast<std::size_t>(-1);

  struct use {
    std::optional<node_t<G>> user;  // empty for what sees the storage from outside the graph
    std::size_t part;
    bool writes;
    bool is_removed;  // the user is a matched node that the rewrite erases
  };

  value_t<G> storage;
  std::vector<use> all{};
};

/// Lists the uses of a storage when they are first asked for, in time linear in their number.
template <host_with_overwrites G>
class storage_use_finder {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  storage_use_finder(const G& graph, matched_set<G>& match) : graph_(graph), match_(match) {}

  /// For a new match.
  void clear() { found_.clear(); }

  /// Valid until `clear`.
  const storage_uses<G>& of(const value& storage) {
    for (const storage_uses<G>& known : found_) {
      if (known.storage == storage) return known;
    }
    storage_uses<G>& uses = found_.emplace_back(storage_uses<G>{storage});
    if (outlives_run(storage)) uses.all.push_back({std::nullopt, uses.rest, false, false});
    if (!match_.replaces(storage)) add_part(uses, storage, uses.rest);
    for (std::size_t i = 0; i < match_.replaced().size(); ++i) {
      if (detail::storage_of(graph_, match_.replaced()[i]) == storage) add_part(uses, match_.replaced()[i], i);
    }
    return uses;
  }

 private:
  /// An input, or the result of a node with no inputs, as a constant or a variable is.
  bool outlives_run(const value& storage) const {
    const std::optional<node> source = traits::producer(graph_, storage);
    return !source || detail::is_outer(graph_, *source) ||
           (traits::inputs(graph_, *source).size() == 0 && !match_.replaces(storage));
  }

  void add_part(storage_uses<G>& uses, const value& first, std::size_t part) {
    followed_.clear();
    pending_.assign(1, first);
    while (!pending_.empty()) {
      const value shared = pending_.back();
      pending_.pop_back();
      if (traits::is_output(graph_, shared)) uses.all.push_back({std::nullopt, part, false, false});
      for (const node user : traits::users(graph_, shared)) {
        bool writes = false;
        for_each_overwritten(graph_, user, [&](const value& written) { writes = writes || written == shared; });
        uses.all.push_back({user, part, writes, match_.is_removed(user)});
        if (followed_[user] != 0) continue;
        followed_.set(user, 1);
        for_each_output(graph_, user, [&](const value& result) {
          const value next = traits::storage_of(graph_, result);
          if (!match_.replaces(result) && (next == shared || detail::storage_of(graph_, next) == uses.storage))
            pending_.push_back(result);
        });
      }
    }
  }

  const G& graph_;
  matched_set<G>& match_;
  std::deque<storage_uses<G>> found_;
  std::vector<value> pending_;
  handle_table<G> followed_;
};

}  // namespace npufuse::detail
