// Translates between one graph's op ids and the numbers that a rule set gives to op names. All other tables are kept
// in those numbers, so they stay good from one graph to the next.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/rule_index.hpp>

namespace npufuse::detail {

/// A host may give several names one id. They are then merged for good, under the number of one of them: on a later
/// graph that tells them apart, this lets more rules through to the interpreter, but loses no match.
template <host G>
class name_table {
  using traits = graph_traits<G>;
  using op_id = op_id_t<G>;

 public:
  [[gnu::cold]] explicit name_table(const rule_index& rules)
      : rules_(rules), merged_into_(rules.names.size()), roles_(rules.names.size()), asked_at_(rules.names.size()) {
    std::iota(merged_into_.begin(), merged_into_.end(), 0U);
    find_roles();
  }

  /// Starts on a graph. With `may_trust`, the caller says that op ids mean what they did on the last one. Once that has
  /// proved true for a while, a large set stops looking up all its names; `id` still checks each that a match rests on.
  void begin(const G& graph, bool may_trust) {
    graph_ = &graph;
    if (!may_trust || agreements_ < enough_agreements) return refresh();
    // One name is checked all the same, a different one each time, so that a broken promise is soon noticed.
    id(static_cast<std::uint32_t>(1 + ++stamp_ % ids_.size()));
  }

  /// Goes on to a graph that is known to have the same op ids as the last.
  void move_to(const G& graph) { graph_ = &graph; }

  /// Looks up every name again, as is needed once a rewrite has brought in an op that had no id.
  [[gnu::noinline]] void refresh() {
    ++stamp_;
    ++generation_;
    std::vector<op_id> fresh;
    fresh.reserve(rules_.names.size());
    for (std::size_t name = 1; name < rules_.names.size(); ++name) {
      fresh.push_back(traits::find_op(*graph_, rules_.names[name]));
      asked_at_[name] = stamp_;
    }
    if constexpr (std::is_scalar_v<op_id>) {
      if (!ids_.empty() && fresh == ids_) {
        // A host that lacks a name may learn it at any time.
        if (ids_can_be_fixed_ && ids_.size() > few_names && std::count(ids_.begin(), ids_.end(), unknown_id()) == 0)
          ++agreements_;
        return;
      }
      if (!ids_.empty()) ids_can_be_fixed_ = false;
    }
    agreements_ = 0;
    ids_ = std::move(fresh);
    if (!index(std::nullopt)) index(unknown_id());
  }

  /// Drops all that came from the graph. Call `begin` before the next use.
  void release() {
    ids_.clear();
    by_hash_.clear();
    agreements_ = 0;
  }

  /// Changes whenever an id that was handed out may no longer hold.
  std::size_t stamp() const { return stamp_; }
  /// Changes whenever `number_of` may give other answers.
  std::size_t generation() const { return generation_; }
  /// Changes whenever names are merged.
  std::size_t merges() const { return merges_; }

  /// This graph's id for a name. It may call `refresh`.
  op_id id(std::uint32_t name) {
    if constexpr (std::is_scalar_v<op_id>) {
      if (std::exchange(asked_at_[name], stamp_) != stamp_ &&
          traits::find_op(*graph_, rules_.names[name]) != ids_[name - 1])
        refresh();
    }
    return ids_[name - 1];
  }

  std::uint32_t merged_into(std::uint32_t name) const { return merged_into_[name]; }

  /// 0 if no rule names the op.
  [[gnu::always_inline]] std::uint32_t number_of(const op_id& op) const {
    if constexpr (is_number) {
      if (is_dense_) [[likely]]
        return by_value_[std::min(static_cast<std::size_t>(op), last_value_)];
    }
    if (const std::size_t found = by_hash_[op]; found != 0 || hashable_in<op_id, G>)
      return static_cast<std::uint32_t>(found);
    return search(op);
  }
  [[gnu::always_inline]] std::uint32_t number_at(const node_t<G>& node) const {
    return number_of(traits::op(*graph_, node));
  }

  /// Whether some rule can match the node in this `op_role`.
  [[gnu::always_inline]] bool has_role(const node_t<G>& node, std::uint8_t role) const {
    return (roles_[number_at(node)] & role) != 0;
  }
  [[gnu::always_inline]] bool is_root(const node_t<G>& node) const {
    return only_root_ != 0 ? traits::op(*graph_, node) == ids_[only_root_ - 1] : has_role(node, op_role::root);
  }
  /// The number of the one op that all roots have; 0 if there are several.
  std::uint32_t only_root() const { return only_root_; }

 private:
  static constexpr bool is_number = std::is_integral_v<op_id> || std::is_enum_v<op_id>;
  static constexpr std::size_t few_names = 32;
  static constexpr std::size_t enough_agreements = 16;
  static constexpr std::size_t most_dense = 1U << 16U;

  /// The id that the host gives to a name that it lacks.
  op_id unknown_id() const { return traits::find_op(*graph_, "npufuse.no_such_op"); }

  /// Fills the tables of `number_of`. Names may share an id because the host knows none of them, so this gives up at a
  /// shared id, and returns false, unless it is told which id such names have.
  bool index(const std::optional<op_id>& unknown) {
    by_hash_.clear();
    by_value_.assign(1, 0);  // the last entry stands for all larger ids
    last_value_ = 0;
    listed_.clear();
    if constexpr (is_number) {
      is_dense_ = std::all_of(ids_.begin(), ids_.end(),
                              [&](op_id one) { return one == unknown || static_cast<std::size_t>(one) < most_dense; });
      if (!is_dense_ && !unknown) return false;
    }
    for (std::uint32_t name = 1; name <= ids_.size(); ++name) {
      const op_id one = ids_[name - 1];
      if (unknown && one == *unknown) continue;
      const std::uint32_t earlier = number_of(one);
      if (earlier != 0 && earlier != merged_into_[name]) {
        if (!unknown) return false;
        merge(merged_into_[name], earlier);
        return index(unknown);
      }
      insert(one, name);
    }
    return true;
  }

  void insert(const op_id& op, std::uint32_t name) {
    if constexpr (is_number) {
      if (is_dense_) {
        last_value_ = std::max(last_value_, static_cast<std::size_t>(op) + 1);
        by_value_.resize(last_value_ + 1);
        by_value_[static_cast<std::size_t>(op)] = merged_into_[name];
        return;
      }
    }
    by_hash_.set(op, merged_into_[name]);
    if (!hashable_in<op_id, G>) listed_.push_back(name);
  }

  std::uint32_t search(const op_id& op) const {
    for (const std::uint32_t name : listed_) {
      if (ids_[name - 1] == op) return merged_into_[name];
    }
    return 0;
  }

  void merge(std::uint32_t from, std::uint32_t into) {
    std::replace(merged_into_.begin(), merged_into_.end(), from, into);
    ++merges_;
    find_roles();
  }

  void find_roles() {
    std::fill(roles_.begin(), roles_.end(), rules_.roles[0]);
    std::size_t root_names = 0;
    for (std::uint32_t name = 0; name < roles_.size(); ++name) {
      roles_[merged_into_[name]] |= rules_.roles[name];
      if ((rules_.roles[name] & op_role::root) != 0) only_root_ = root_names++ == 0 ? name : 0;
    }
  }

  const rule_index& rules_;
  const G* graph_ = nullptr;
  std::vector<std::uint32_t> merged_into_;
  std::vector<std::uint8_t> roles_;
  std::uint32_t only_root_ = 0;

  // Only ids from `find_op` are kept, since one that was read from a node may point into that node. They may point into
  // their graph too, so only scalar ones are compared with those of the next.
  std::vector<op_id> ids_;
  std::vector<std::size_t> asked_at_;  // for each name, the stamp when it was last looked up
  std::vector<std::uint32_t> by_value_;
  std::size_t last_value_ = 0;
  handle_table<G, op_id> by_hash_;
  std::vector<std::uint32_t> listed_;  // the names to search, for ids that have no hash
  bool is_dense_ = false;

  bool ids_can_be_fixed_ = !numbers_ops_per_graph<G>;
  std::size_t agreements_ = 0;  // how many refreshes in a row have found the same ids
  std::size_t stamp_ = 0;
  std::size_t generation_ = 0;
  std::size_t merges_ = 0;
};

}  // namespace npufuse::detail
