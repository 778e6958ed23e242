// Stages a replacement apart from the graph. Nothing reaches the graph until the engine has checked all of it, so a
// rule may decline at any point.
//
//   .to([](const auto& m, auto& b) {
//     if (m[x] == m[y]) return b.decline("x is y");
//     const auto wide = b.op("Cast", {m[x]}, {{"to", nf::element_type::float32}});
//     return b.op("Hypot", {wide, m[y]});
//   })
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/core/host_numbers.hpp>

namespace npufuse {

template <class G>
class builder;

/// A value that is in the graph, a result of a staged node, or an absent input.
template <class G>
class operand {
 public:
  /// An absent input.
  operand() = default;
  operand(const value_t<G>& existing) : existing_(existing) {}
  /// Absent if empty, as `m.get(name)` may be.
  operand(const std::optional<value_t<G>>& existing) : existing_(existing) {}

  // These describe a staged result. On any other operand, such as that of `b.decline`, they change nothing.

  /// Another result of the same staged node, which then has at least that many. Any other operand has only result 0.
  operand output(std::size_t index) const {
    if (!is_staged()) return index == 0 ? *this : operand{};
    if (index != 0 && owner_->nodes_[node_].constant) return owner_->decline("a constant has only one result");
    auto& results = owner_->nodes_[node_].results;
    if (results.size() <= index) results.resize(index + 1);
    return {owner_, node_, static_cast<std::uint32_t>(index)};
  }
  /// States this staged result's type, in place of the one that the host would infer.
  operand typed(tensor_type type) const {
    if (is_staged()) owner_->nodes_[node_].results[result_].type = std::move(type);
    return *this;
  }
  /// States that this staged result has the type of a value in the graph.
  operand like(const value_t<G>& model) const {
    if (is_staged()) owner_->nodes_[node_].results[result_].like = model;
    return *this;
  }
  /// States that this staged result is an approximation, at most `bound` away from the exact value. A numerical check
  /// allows for that much here, and for what it leads to further on.
  operand within(double bound) const {
    if (is_staged()) owner_->nodes_[node_].results[result_].error_bound = bound;
    return *this;
  }
  /// Suggests a name for the staged node.
  operand named(std::string_view name) const {
    if (is_staged()) owner_->nodes_[node_].name = name;
    return *this;
  }

  const std::optional<value_t<G>>& existing() const { return existing_; }
  bool is_staged() const { return owner_ != nullptr; }
  /// For a staged result: the place of its node among the staged ones, and its own among that node's results.
  std::size_t node_index() const { return node_; }
  std::size_t result_index() const { return result_; }

  friend bool operator==(const operand&, const operand&) = default;

 private:
  friend builder<G>;
  operand(builder<G>* made_by, std::uint32_t node, std::uint32_t result)
      : owner_(made_by), node_(node), result_(result) {}

  std::optional<value_t<G>> existing_;
  builder<G>* owner_ = nullptr;
  std::uint32_t node_ = 0;
  std::uint32_t result_ = 0;
};

/// A node that a rule has asked for, as a `proposal` shows it.
template <class G>
struct staged_node {
  struct staged_result {
    std::optional<tensor_type> type;
    std::optional<value_t<G>> like;
    double error_bound = 0;
  };

  std::string op;  // empty for a constant
  std::optional<tensor> constant;
  std::vector<operand<G>> inputs;
  std::vector<named_attribute> attributes;
  std::vector<staged_result> results;
  std::string name;
  /// Whether the replacement depends on it. Only such nodes are created.
  bool needed = false;
  /// Set for a number that takes its type from its place. `constant` then shows it as an int64, uint64 or float64.
  std::optional<detail::new_number> literal{};

  /// Set if this is the root as an update will leave it. `changes` are then the attributes that the rule gave.
  bool is_update = false;
  std::vector<named_attribute> changes{};
};

namespace detail {

/// A braced list or a contiguous range, for the length of a call.
template <std::copy_constructible T>
struct arguments {
  std::span<const T> items;

  arguments() = default;
  arguments(std::initializer_list<T> list) : items(list.begin(), list.size()) {}
  template <std::convertible_to<std::span<const T>> Range>
  arguments(const Range& range) : items(range) {}
};

template <host_with_editing G>
class transaction;
struct builder_access;

}  // namespace detail

template <class G>
class builder {
 public:
  /// Stages a node, and returns its result 0. Absent attributes are left out.
  [[gnu::noinline]] operand<G> op(std::string_view type, detail::arguments<operand<G>> inputs,
                                  detail::arguments<named_attribute> attributes = {}) {
    staged_node<G>& node = stage();
    node.op = type;
    node.inputs.assign(inputs.items.begin(), inputs.items.end());
    while (!node.inputs.empty() && !node.inputs.back().existing() && !node.inputs.back().is_staged())
      node.inputs.pop_back();
    for (const named_attribute& entry : attributes.items) {
      if (!entry.value.is_absent()) node.attributes.push_back(entry);
    }
    return {this, count_ - 1, 0};
  }

  /// The same with the values of a `list` as inputs.
  template <std::same_as<value_t<G>> Value>
  operand<G> op(std::string_view type, std::span<const Value> inputs,
                detail::arguments<named_attribute> attributes = {}) {
    const operand<G> made = op(type, {}, attributes);
    nodes_[made.node_].inputs.assign(inputs.begin(), inputs.end());
    return made;
  }

  /// Stages a change to some operands and attributes of the root, which keeps all else. An absent attribute is removed.
  /// The result must be the whole replacement of a rule with one root.
  operand<G> update(detail::arguments<std::pair<std::size_t, operand<G>>> inputs,
                    detail::arguments<named_attribute> attributes = {}) {
    if (!host_with_updates<G>) return decline("the host cannot update a node in place");
    if (update_) return decline("a replacement has only one update");
    update_ = count_;
    staged_node<G>& node = stage();
    node.is_update = true;
    updated_inputs_.clear();
    for (const auto& [index, input] : inputs.items) {
      updated_inputs_.push_back(index);
      node.inputs.push_back(input);
    }
    for (const named_attribute& entry : attributes.items) node.changes.push_back(entry);
    return {this, count_ - 1, 0};
  }

  operand<G> constant(tensor contents) {
    static_assert(host_with_new_constants<G>,
                  "npufuse: this replacement makes a constant, so the host must meet host_with_new_constants");
    staged_node<G>& node = stage();
    node.results[0].type = contents.type();
    node.constant = std::move(contents);
    return {this, count_ - 1, 0};
  }

  /// A constant with this number in every lane. Its place must demand the number's type.
  operand<G> number(const npufuse::number& value) {
    if constexpr (host_with_new_numbers<G>) {
      return new_number({{}, value});
    } else {
      const element_type element = detail::element_type_of(value.type());
      return element != element_type::unknown ? constant(detail::scalar_with_bits(element, value))
                                              : decline("no element type holds a new number");
    }
  }

  /// A value that is in the graph, as an operand, for a function whose other paths return one.
  operand<G> use(const value_t<G>& existing) const { return existing; }
  operand<G> absent() const { return {}; }

  /// Gives up this match, whatever is returned. The report counts it under `reason`.
  operand<G> decline(std::string_view reason) {
    if (!declined_) declined_ = reason;
    return {};
  }

 private:
  friend operand<G>;
  friend detail::builder_access;
  template <host_with_editing Other>
  friend class detail::transaction;

  // The nodes are reused from one rewrite to the next, so that staging rarely allocates.
  staged_node<G>& stage() {
    if (count_ == nodes_.size()) nodes_.emplace_back();
    staged_node<G>& node = nodes_[count_++];
    node.op.clear();
    node.constant.reset();
    node.literal.reset();
    node.inputs.clear();
    node.attributes.clear();
    node.results.clear();
    node.results.emplace_back();
    node.name.clear();
    node.needed = false;
    if (std::exchange(node.is_update, false)) node.changes.clear();
    return node;
  }
  operand<G> new_number(const detail::new_number& written) {
    staged_node<G>& node = stage();
    node.constant = written.to_tensor();
    node.literal = written;
    return {this, count_ - 1, 0};
  }
  std::span<staged_node<G>> staged() { return {nodes_.data(), count_}; }
  void clear() {
    count_ = 0;
    declined_.reset();
    is_rejected_ = is_unchecked_ = false;
    update_.reset();
  }

  std::vector<staged_node<G>> nodes_;
  std::uint32_t count_ = 0;
  std::optional<std::string> declined_;
  bool is_rejected_ = false;
  bool is_unchecked_ = false;
  std::optional<std::uint32_t> update_;  // its place among the nodes
  std::vector<std::size_t> updated_inputs_;
};

struct detail::builder_access {
  template <host G>
  static operand<G> number(builder<G>& into, const new_number& written) {
    return into.new_number(written);
  }
  /// For a rule that repeats another compiler's mistake: the new nodes need not be valid, and may overwrite what is
  /// still needed. Their types are not inferred.
  template <host G>
  static void leave_unchecked(builder<G>& into) {
    into.is_unchecked_ = true;
  }
  template <host G>
  static void reject(builder<G>& into, std::string reason) {
    if (!std::exchange(into.is_rejected_, true)) into.declined_ = std::move(reason);
  }
};

}  // namespace npufuse
