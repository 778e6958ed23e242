// Turns the builder's staged nodes into host nodes: finds which are needed, infers their types, then creates them.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class staging {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  explicit staging(G& graph) : graph_(graph) {}

  /// Marks the nodes that `results` depend on, and lists the graph's values that they read. False if an operand is
  /// absent where it cannot be.
  bool begin(std::span<staged_node<G>> staged, std::span<const operand<G>> results) {
    staged_ = staged;
    results_ = results;
    reads_.clear();
    const auto need = [&](const operand<G>& one) __attribute__((always_inline)) {
      if (one.is_staged()) staged_[one.node_index()].needed = true;
      const bool exists = one.existing() && !is_absent(graph_, *one.existing());
      if (exists) reads_.push_back(*one.existing());
      return exists || one.is_staged();
    };
    bool complete = true;
    for (const operand<G>& one : results) complete = need(one) && complete;
    for (std::size_t i = staged.size(); i-- > 0;) {
      if (!staged[i].needed) continue;
      for (const operand<G>& input : staged[i].inputs)
        complete = (need(input) || host_with_absent_inputs<G>) && complete;
    }
    return complete;
  }

  std::span<const value> reads() const { return reads_.all(); }

  result<> infer_types() {
    if constexpr (host_with_inference<G>) {
      for (staged_node<G>& one : staged_) {
        if (!one.needed || one.constant) continue;
        infos_.clear();
        if (!held_types_.empty()) held_types_.clear();
        if (!held_constants_.empty()) held_constants_.clear();
        for (const operand<G>& input : one.inputs) infos_.push_back({type_of(input), constant_of(input)});
        auto types = traits::infer(graph_, one.op, infos_.all(), one.attributes, one.results.size());
        if (!types) return types.error();
        for (std::size_t i = 0; i < types->size() && i < one.results.size(); ++i) {
          if (!one.results[i].type && !one.results[i].like) one.results[i].type = std::move((*types)[i]);
        }
        for (auto& made : one.results) {
          if (!made.type && made.like) made.type = traits::type_of(graph_, *made.like);
        }
      }
    }
    return {};
  }

  /// Null for an absent input. Valid until the next `infer_types`.
  const tensor_type* type_of(const operand<G>& one)
    requires host_with_types<G>
  {
    std::optional<value> model = one.existing();
    if (one.is_staged()) {
      const auto& made = staged_[one.node_index()].results[one.result_index()];
      if (made.type || !made.like) return made.type ? &*made.type : &unknown_;
      model = made.like;
    }
    if (!model || is_absent(graph_, *model)) return nullptr;
    if constexpr (std::is_reference_v<decltype(traits::type_of(graph_, *model))>) {
      return &traits::type_of(graph_, *model);
    } else {
      if constexpr (!host_with_inference<G>) held_types_.clear();
      return &held_types_.emplace_back(traits::type_of(graph_, *model));
    }
  }

  /// Creates the needed nodes before `place`. If the host cannot make one, erases the others again and returns false.
  bool create(const node& place, std::span<const node> origins, std::span<const value> replaced,
              std::string_view rule) {
    created_.clear();
    values_.clear();
    first_value_.clear();
    for (std::size_t i = 0; i < staged_.size(); ++i) {
      first_value_.push_back(values_.size());
      if (!staged_[i].needed) continue;
      describe(i, replaced);
      const staged_node<G>& one = staged_[i];
      if (create_one(one, {one.op, inputs_.all(), one.attributes, wanted_.all(), place, origins, rule, one.name}))
        continue;
      for (std::size_t made = created_.size(); made-- > 0;) traits::erase(graph_, created_[made].self);
      created_.clear();
      return false;
    }
    return true;
  }

  struct created_node {
    node self;
    const staged_node<G>* from;
  };
  std::span<const created_node> created() const { return created_.all(); }

  [[gnu::always_inline]] value value_of(const operand<G>& one) const {
    if (one.is_staged()) return values_[first_value_[one.node_index()] + one.result_index()];
    if constexpr (host_with_absent_inputs<G>) {
      if (!one.existing()) return traits::absent_input(graph_);
    }
    return *one.existing();
  }

 private:
  [[gnu::always_inline]] const tensor* constant_of(const operand<G>& one) {
    if (one.is_staged()) return staged_[one.node_index()].constant ? &*staged_[one.node_index()].constant : nullptr;
    if constexpr (host_with_constants<G>) {
      if (!one.existing() || is_absent(graph_, *one.existing())) return nullptr;
      auto contents = traits::constant_of(graph_, *one.existing());
      if constexpr (std::is_pointer_v<decltype(contents)>) return contents;
      if (contents) return &held_constants_.emplace_back(*contents);
    }
    return nullptr;
  }

  void describe(std::size_t index, std::span<const value> replaced) {
    const staged_node<G>& one = staged_[index];
    inputs_.clear();
    for (const operand<G>& input : one.inputs) inputs_.push_back(value_of(input));
    wanted_.clear();
    for (const auto& made : one.results) {
      new_result<value>& wanted = wanted_.push_back({made.type ? &*made.type : nullptr, made.like});
      if (!made.like && !inputs_.empty() && !is_absent(graph_, inputs_[0])) wanted.like = inputs_[0];
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      if (!results_[i].is_staged() || results_[i].node_index() != index) continue;
      wanted_[results_[i].result_index()].like = replaced[i];
      wanted_[results_[i].result_index()].replaces = true;
    }
  }

  bool create_one(const staged_node<G>& one, const new_node<node, value>& made) {
    if constexpr (host_with_new_constants<G>) {
      if (one.constant) {
        const std::optional<value> held = traits::create_constant(graph_, *one.constant, made);
        if (!held) return false;
        values_.push_back(*held);
        if (const std::optional<node> source = traits::producer(graph_, *held)) created_.push_back({*source, &one});
        return true;
      }
    }
    const std::optional<node> self = traits::create(graph_, made);
    if (!self) return false;
    created_.push_back({*self, &one});
    auto&& outputs = traits::outputs(graph_, *self);
    if (static_cast<std::size_t>(outputs.size()) < one.results.size()) return false;
    for (std::size_t i = 0; i < one.results.size(); ++i) values_.push_back(outputs[i]);
    return true;
  }

  G& graph_;
  std::span<staged_node<G>> staged_;
  std::span<const operand<G>> results_;
  reused_list<value> reads_;

  tensor_type unknown_;
  reused_list<operand_info> infos_;
  std::deque<tensor_type> held_types_;  // keeps alive what a host returns by value
  std::deque<tensor> held_constants_;

  reused_list<value> inputs_;
  reused_list<new_result<value>> wanted_;
  reused_list<created_node> created_;
  reused_list<value> values_;
  reused_list<std::size_t> first_value_;
};

}  // namespace npufuse::detail
