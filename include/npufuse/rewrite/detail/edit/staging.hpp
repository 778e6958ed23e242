// Turns the builder's staged nodes into host nodes: finds which are needed, infers their types, then creates them.
#pragma once

#include <cstddef>
#include <forward_list>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/edit/number_places.hpp>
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
        held_types_.clear();
        held_constants_.clear();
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
      return &held_types_.emplace_front(traits::type_of(graph_, *model));
    }
  }

  /// Creates the needed nodes. `common` holds what all of them share: the place, the origins and the rule. If the host
  /// cannot make one, removes the others again and returns false. A host with drafts can also be told not to `keep`.
  bool create(const new_node<node, value>& common, std::span<const value> replaced, [[maybe_unused]] bool keep = true) {
    if constexpr (host_with_drafts<G>) traits::begin_draft(graph_, common.before);
    has_other_type_ = false;
    const bool complete = create_all(common, replaced) && keeps_types(replaced);
    if constexpr (host_with_drafts<G>) {
      created_.clear();
      if (complete && keep) {
        traits::commit_draft(graph_);
        for (const auto& [made, from] : drafted_) note_producer(made, *from);
      } else {
        traits::discard_draft(graph_);
      }
    } else if (!complete) {
      for (std::size_t made = created_.size(); made-- > 0;) traits::erase(graph_, created_[made].self);
      created_.clear();
    }
    return complete;
  }

  /// After `create` has failed: the number that did not fit the type of its place, if that was the cause.
  const new_number* misfit() const { return misfit_; }
  /// After `create` has failed: whether the cause was the type that the host gave to a result.
  bool has_other_type() const { return has_other_type_; }

  struct created_node {
    node self;
    const staged_node<G>* from;
  };
  /// An updated root is the last of them.
  std::span<const created_node> created() const { return created_.all(); }

  /// What takes over from the replaced value at `index`.
  [[gnu::always_inline]] value result_value(std::size_t index) const {
    if constexpr (host_with_new_numbers<G>) {
      if (result_numbers_[index]) return *result_numbers_[index];
    }
    return value_of(results_[index]);
  }

 private:
  struct drafted_value {
    value made;
    const staged_node<G>* from;
  };

  [[gnu::always_inline]] value value_of(const operand<G>& one) const {
    if (one.is_staged()) return values_[first_value_[one.node_index()] + one.result_index()];
    if constexpr (host_with_absent_inputs<G>) {
      if (!one.existing()) return traits::absent_input(graph_);
    }
    return *one.existing();
  }

  bool is_literal(const operand<G>& one) const {
    return host_with_new_numbers<G> && one.is_staged() && staged_[one.node_index()].literal;
  }

  [[gnu::always_inline]] const tensor* constant_of(const operand<G>& one) {
    if (is_literal(one)) return nullptr;
    if (one.is_staged()) return staged_[one.node_index()].constant ? &*staged_[one.node_index()].constant : nullptr;
    if constexpr (host_with_constants<G>) {
      if (!one.existing() || is_absent(graph_, *one.existing())) return nullptr;
      auto contents = traits::constant_of(graph_, *one.existing());
      if constexpr (std::is_pointer_v<decltype(contents)>) return contents;
      if (contents) return &held_constants_.emplace_front(*contents);
    }
    return nullptr;
  }

  /// A literal is created once for each use, since each place may demand another type.
  bool create_all(new_node<node, value> made, std::span<const value> replaced) {
    created_.clear();
    drafted_.clear();
    values_.clear();
    first_value_.clear();
    misfit_ = nullptr;
    const new_node<node, value> common = made;
    for (std::size_t i = 0; i < staged_.size(); ++i) {
      first_value_.push_back(values_.size());
      const staged_node<G>& one = staged_[i];
      if (!one.needed || one.literal) continue;
      if (!list_inputs(i, common, replaced)) return false;
      list_results(i, replaced);
      made.op = one.op;
      made.inputs = inputs_.all();
      made.attributes = one.is_update ? one.changes : one.attributes;
      made.results = wanted_.all();
      made.name = one.name;
      if (!create_one(one, made)) return false;
    }
    if constexpr (host_with_new_numbers<G>) {
      result_numbers_.clear();
      for (std::size_t i = 0; i < results_.size(); ++i) {
        std::optional<value>& held = result_numbers_.push_back({});
        if (!is_literal(results_[i])) continue;
        held = create_number(results_[i], {.like = replaced[i]}, common);
        if (!held) return false;
      }
    }
    return true;
  }

  /// On a host without inference, a new node's type is known only once it is made.
  bool keeps_types([[maybe_unused]] std::span<const value> replaced) {
    if constexpr (host_with_number_types<G>) {
      for (std::size_t i = 0; i < results_.size() && !has_other_type_; ++i)
        has_other_type_ = differ_in_lanes<G>(graph_, replaced[i], result_value(i));
    }
    return !has_other_type_;
  }

  bool list_inputs(std::size_t reader, [[maybe_unused]] const new_node<node, value>& common,
                   [[maybe_unused]] std::span<const value> replaced) {
    inputs_.clear();
    for (const operand<G>& input : staged_[reader].inputs) {
      if constexpr (host_with_new_numbers<G>) {
        if (is_literal(input)) {
          const auto known = [&](const operand<G>& one) -> std::optional<value> {
            if (is_literal(one) || (one.is_staged() && one.node_index() >= reader)) return std::nullopt;
            return is_absent(graph_, value_of(one)) ? std::nullopt : std::optional(value_of(one));
          };
          const auto& place = places_.of({staged_, results_, replaced}, reader, inputs_.size(), known);
          const std::optional<value> held = create_number(input, place, common);
          if (!held) return false;
          inputs_.push_back(*held);
          continue;
        }
      }
      inputs_.push_back(value_of(input));
    }
    return true;
  }

  std::optional<value> create_number(const operand<G>& one, const number_place<value>& place,
                                     const new_node<node, value>& common) {
    const staged_node<G>& from = staged_[one.node_index()];
    const std::optional<number_type> type = traits::number_type_at(graph_, place);
    if (!type) return std::nullopt;
    const std::optional<number> typed = from.literal->as(*type);
    if (!typed) {
      misfit_ = &*from.literal;
      return std::nullopt;
    }
    std::optional<value> held = traits::create_number(graph_, *typed, place, common);
    if (held) note_constant(*held, from);
    return held;
  }

  void note_producer(const value& made, const staged_node<G>& from) {
    if (const std::optional<node> source = traits::producer(graph_, made)) created_.push_back({*source, &from});
  }

  /// In a draft, a value has no producer in the graph yet.
  void note_constant(const value& made, const staged_node<G>& from) {
    if constexpr (host_with_drafts<G>) {
      drafted_.push_back({made, &from});
    } else {
      note_producer(made, from);
    }
  }

  void list_results(std::size_t index, std::span<const value> replaced) {
    const staged_node<G>& one = staged_[index];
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

  [[gnu::always_inline]] std::optional<node> create_or_update([[maybe_unused]] const staged_node<G>& one,
                                                              const new_node<node, value>& made) {
    if constexpr (host_with_updates<G>) {
      const node& root = made.origins[0];
      if (one.is_update) return traits::update(graph_, root, made) ? std::optional(root) : std::nullopt;
    }
    return traits::create(graph_, made);
  }

  bool create_one(const staged_node<G>& one, const new_node<node, value>& made) {
    if constexpr (host_with_new_constants<G>) {
      if (one.constant) {
        const std::optional<value> held = traits::create_constant(graph_, *one.constant, made);
        if (!held) return false;
        values_.push_back(*held);
        note_constant(*held, one);
        return true;
      }
    }
    const std::optional<node> self = create_or_update(one, made);
    if (!self) return false;
    created_.push_back({*self, &one});
    auto&& outputs = traits::outputs(graph_, *self);
    if (static_cast<std::size_t>(outputs.size()) < one.results.size()) return false;
    for (std::size_t i = 0; i < one.results.size(); ++i) values_.push_back(outputs[i]);
    if constexpr (host_with_drafts<G>) drafted_.push_back({outputs[0], &one});
    return true;
  }

  G& graph_;
  std::span<staged_node<G>> staged_;
  std::span<const operand<G>> results_;
  reused_list<value> reads_;

  tensor_type unknown_;
  reused_list<operand_info> infos_;
  std::forward_list<tensor_type> held_types_;  // keeps alive what a host returns by value
  std::forward_list<tensor> held_constants_;

  reused_list<value> inputs_;
  reused_list<new_result<value>> wanted_;
  reused_list<created_node> created_;
  reused_list<value> values_;
  reused_list<std::size_t> first_value_;
  reused_list<drafted_value> drafted_;
  number_places<G> places_;
  reused_list<std::optional<value>> result_numbers_;
  const new_number* misfit_ = nullptr;
  bool has_other_type_ = false;
};

}  // namespace npufuse::detail
