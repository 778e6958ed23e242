// A rule set's op and attribute names, looked up in one graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <npufuse/rewrite/detail/handle_table.hpp>
#include <npufuse/rewrite/detail/rule_facts.hpp>

namespace npufuse::detail {

/// The distinct op names of a rule set, numbered from 1, and each rule's ids and keys in the form its matcher reads.
template <host G>
class name_table {
  using op_id = op_id_t<G>;

 public:
  name_table(const G& graph, std::span<const rule_facts> rules) : graph_(graph), rules_(rules) {
    for (const rule_facts& rule : rules) {
      starts_.push_back({numbers_.size(), keys_.size()});
      for (const std::string_view name : rule.op_names) {
        numbers_.push_back(number_of_name(name));
        if (numbers_.back() > names_.size()) {
          names_.push_back(name);
          ids_.push_back(graph_traits<G>::find_op(graph, name));
        }
        rule_ids_.push_back(ids_[numbers_.back() - 1]);
      }
      for (const std::string_view key : rule.keys) keys_.push_back(attribute_key(graph, key));
    }
    index();
  }

  std::size_t size() const { return names_.size(); }
  const op_id& id(std::size_t number) const { return ids_[number - 1]; }

  /// The number of the op name at index `which` among those that part `op` of the rule accepts.
  std::size_t name_of(std::size_t rule, const part& op, int which) const {
    return numbers_[starts_[rule].ops + static_cast<std::size_t>(rules_[rule].op_uses[op.index + which])];
  }

  /// Calls `visit(number)` for each op that can be at the top of a rule's part; `of_node` is as in
  /// `outline_view::for_each_top`. False if the top can also be `any_op`, or a part that is no op.
  template <std::invocable<std::size_t> Visit>
  bool for_each_top_op(std::size_t rule, int at, bool of_node, Visit visit) const {
    const outline_view parts = rules_[rule].parts;
    bool named = true;
    parts.for_each_top(at, of_node, [&](int top) {
      named = named && parts[top].op_count != 0;
      for (int i = 0; i < parts[top].op_count; ++i) visit(number_of(id(name_of(rule, parts[top], i))));
    });
    return named;
  }

  /// The number of the first name with this id (a host may give two names one id); 0 if no rule names it.
  [[gnu::always_inline]] std::size_t number_of(const op_id& op) const { return numbering()(op); }

  /// `number_of` as a closure that copies the table's address and size, so that a loop need not reload them.
  [[gnu::always_inline]] auto numbering() const {
    if constexpr (is_number) {
      return [this, table = by_value_.data(), last = by_value_.size() - 1,
              is_dense = !has_large_values_](const op_id& op) __attribute__((always_inline)) -> std::size_t {
        if (is_dense) [[likely]]
          return table[std::min(static_cast<std::size_t>(op), last)];
        return look_up(op);
      };
    } else {
      return [this](const op_id& op) __attribute__((always_inline)) -> std::size_t { return this->look_up(op); };
    }
  }

  match_context<G> context_of(std::size_t rule, scratch<G>& memory, trace<G>* tracer = nullptr) const {
    return {&graph_, rule_ids_.data() + starts_[rule].ops, keys_.data() + starts_[rule].keys, &memory, tracer};
  }

  /// Looks up the op `name` again (all ops if it is empty) after a rewrite has created a node with the id `taken`. Also
  /// looks up the names that had `taken` as their id for "no such op". True if an id changed.
  bool refresh_op(std::string_view name, const op_id& taken) {
    bool changed = false;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!name.empty() && names_[i] != name && !(ids_[i] == taken)) continue;
      const op_id now = graph_traits<G>::find_op(graph_, names_[i]);
      changed = !(now == std::exchange(ids_[i], now)) || changed;
    }
    if (!changed) return false;
    for (std::size_t i = 0; i < numbers_.size(); ++i) rule_ids_[i] = id(numbers_[i]);
    index();
    return true;
  }

  void refresh_keys() {
    auto next = keys_.begin();
    for (const rule_facts& rule : rules_) {
      for (const std::string_view key : rule.keys) *next++ = attribute_key(graph_, key);
    }
  }

 private:
  static constexpr bool is_number = std::is_integral_v<op_id> || std::is_enum_v<op_id>;
  struct start {
    std::size_t ops;
    std::size_t keys;
  };

  /// The name's number, or `size() + 1` if new. Rules mostly share a name's storage, so addresses are compared first.
  std::size_t number_of_name(std::string_view name) const {
    const auto is_same_text = [&](std::string_view known) {
      return known.data() == name.data() && known.size() == name.size();
    };
    auto found = std::find_if(names_.begin(), names_.end(), is_same_text);
    if (found == names_.end()) found = std::find(names_.begin(), names_.end(), name);
    return static_cast<std::size_t>(found - names_.begin()) + 1;
  }

  std::size_t look_up(const op_id& op) const {
    if constexpr (hashable_in<op_id, G>) {
      return by_hash_[op];
    } else {
      const auto found = std::find(ids_.begin(), ids_.end(), op);
      return found == ids_.end() ? 0 : static_cast<std::size_t>(found - ids_.begin()) + 1;
    }
  }

  void index() {
    by_value_.assign(1, 0);  // the last entry stands for all larger ids
    has_large_values_ = false;
    if constexpr (hashable_in<op_id, G>) by_hash_.clear();
    for (std::size_t number = ids_.size(); number > 0; --number) {
      if constexpr (hashable_in<op_id, G>) by_hash_.set(id(number), number);
      if constexpr (is_number) {
        const auto place = static_cast<std::size_t>(id(number));
        has_large_values_ = has_large_values_ || place > 0xffff;
        if (place > 0xffff) continue;
        by_value_.resize(std::max(by_value_.size(), place + 2));
        by_value_[place] = static_cast<std::uint32_t>(number);
      }
    }
  }

  static auto make_hash_table() {
    if constexpr (hashable_in<op_id, G>) {
      return handle_table<G, op_id>{};
    } else {
      return false;
    }
  }

  const G& graph_;
  std::span<const rule_facts> rules_;
  std::vector<std::string_view> names_;
  std::vector<op_id> ids_;
  std::vector<start> starts_;
  std::vector<std::size_t> numbers_;
  std::vector<op_id> rule_ids_;
  std::vector<attribute_key_t<G>> keys_;
  std::vector<std::uint32_t> by_value_;
  bool has_large_values_ = false;
  decltype(make_hash_table()) by_hash_{};
};

}  // namespace npufuse::detail
