// Computes a rule's terms for the match that the interpreter has found.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/number_queries.hpp>
#include <npufuse/pattern/print.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail {

/// On any other host a term has nothing to read, so the evaluator is not compiled for it.
template <class G>
concept can_compute_terms =
    host_with_numbers<G> || host_with_constants<G> || host_with_types<G> || host_with_attributes<G>;

/// False if the rule's pattern or clauses ask what the host cannot tell.
template <host G>
bool is_supported(const rule_data& rule) {
  const auto is_readable = [](const part& one) { return (one.features() & unreadable_features<G>) == 0; };
  const auto is_computable = [](const clause& one) { return can_compute_terms<G> || one.term.parts == nullptr; };
  return rule.problem.empty() &&
         std::all_of(rule.pattern.parts, rule.pattern.parts + rule.pattern.parts->size, is_readable) &&
         std::all_of(rule.clauses.begin(), rule.clauses.end(), is_computable);
}

/// What the dispatcher asks of `match_terms`. It is an interface so that a file whose rules have no terms compiles none
/// of their code.
template <host G>
class clause_terms {
 public:
  virtual ~clause_terms() = default;

  /// Starts on a match. It refers to all that it is given.
  virtual term_evaluator& begin(const G& graph, const rule_data& rule, const rule_code<G>& lambdas,
                                const bound_pattern<G>& pattern, const bindings<G>& found) = 0;
  /// Runs a clause that is a term. False if a condition does not hold, or a `let` is undefined.
  virtual bool passes(std::size_t index) = 0;
  /// As in `, with c1 = 12`: the values of the names in a clause that has failed, and why it is undefined if it is.
  virtual std::string values_in(std::size_t side) = 0;
  virtual std::string text_of(const pattern_data& term) const = 0;
};

template <host G>
class match_terms final : public clause_terms<G>, public term_names {
  using traits = graph_traits<G>;
  using value = value_t<G>;

 public:
  term_evaluator evaluator{*this, integer_rules_of<G>()};

  match_terms() = default;
  match_terms(const match_terms&) = delete;

  term_evaluator& begin(const G& graph, const rule_data& rule, const rule_code<G>& lambdas,
                        const bound_pattern<G>& pattern, const bindings<G>& found) override {
    graph_ = &graph;
    rule_ = &rule;
    lambdas_ = &lambdas;
    pattern_ = &pattern;
    found_ = &found;
    evaluator.computed.clear();
    return evaluator;
  }

  bool passes(std::size_t index) override {
    const std::string_view name = rule_->clauses[index].name;
    term_value made = compute(index);
    if (name.empty() ? made.as_truth() != true : !made) return false;
    if (!name.empty()) evaluator.computed.push_back({name, std::move(made)});
    return true;
  }

  std::string text_of([[maybe_unused]] const pattern_data& term) const override {
    if constexpr (can_compute_terms<G>) return printer(term)(0);
    return {};
  }

  /// The term at part `at` of a clause, or of the replacement if `side` is the number of clauses.
  term_value compute(std::size_t side, int at = 0, const std::optional<number_type>& wanted = std::nullopt) {
    side_ = side;
    if constexpr (can_compute_terms<G>) return evaluator.value(side_at(side), at, wanted);
    return {};
  }

  [[gnu::cold]] std::string values_in(std::size_t side) override {
    const outline_view parts = side_at(side).view();
    std::string text;
    for (int at = 0; at < parts.end(0); ++at) {
      const part& here = parts[at];
      const bool has_value = here.kind == part_kind::number || here.kind == part_kind::computed ||
                             here.kind == part_kind::attribute_value || here.kind == part_kind::extent ||
                             here.meaning == operation::width || here.meaning == operation::rank;
      const std::string name = has_value ? printer(side_at(side))(at) + " = " : "";
      if (has_value && text.find(" " + name) == std::string::npos)
        text.append(text.empty() ? ", with " : ", ").append(name).append(compute(side, at).text());
    }
    return compute(side) ? text : text + " (" + std::string(evaluator.problem()) + ")";
  }

  /// The value of a variable, named part or number; null if it is not bound.
  const value* value_of(const part& name) const {
    const int slot = slot_of(name);
    return slot < 0 ? nullptr : &*found_->values[static_cast<std::size_t>(slot)];
  }
  /// The node of an op variable, which must be bound.
  const node_t<G>& node_of(const part& name) const { return *found_->nodes[static_cast<std::size_t>(slot_of(name))]; }

  /// The op part at which the pattern first binds an op variable, and which of its ops the node has; -1 for none.
  std::pair<const part*, int> op_of(const part& name) const {
    const program& code = *pattern_->code;
    const int binder = code.slots[slot_of(name)].part;
    int at = binder;
    while (at == binder || !code.parts.contains(at, binder)) --at;
    const part& op = code.parts[at];
    for (int i = 0; i < op.op_count; ++i) {
      if (!(traits::op(*graph_, node_of(name)) == pattern_->ops[code.op_uses[op.index + i]])) continue;
      if (op.forms == nullptr || (facts_of(op.forms[i].meaning).fewest == code.parts.operand_count(at) &&
                                  has_form(*graph_, node_of(name), op.forms[i])))
        return {&op, i};
    }
    return {&op, -1};
  }

  bool is_bound(const part& name) const override {
    return slot_of(name) >= 0 && (name.kind != part_kind::attribute_value || !data_of(name).is_absent());
  }
  std::optional<number> number_of(const part& name) const override {
    const value* const found = value_of(name);
    return found != nullptr ? number_in(*graph_, *found, true) : std::nullopt;
  }
  std::optional<number_type> number_type_of(const part& name) const override {
    const value* const found = value_of(name);
    return found != nullptr ? lane_type(*graph_, *found) : std::nullopt;
  }
  std::optional<bool> have_same_type(const part& a, const part& b) const override {
    return detail::have_same_type(*graph_, *value_of(a), *value_of(b));
  }

  operation operator_of(const part& name) const override {
    if (slot_of(name) < 0) return operation::none;
    const auto [op, index] = op_of(name);
    if (index >= 0 && op->forms != nullptr) return op->forms[index].meaning;
    for (const operator_form& form : operators_of<G>()) {
      const bool is_plain = form.count == facts_of(form.meaning).fewest && form.sources[0] == 0;
      if (is_plain && traits::find_op(*graph_, form.op) == traits::op(*graph_, node_of(name)) &&
          has_form(*graph_, node_of(name), form))
        return form.meaning;
    }
    return operation::none;
  }

  bool is_constant(const part& name) const override {
    if (number_of(name)) return true;
    if constexpr (host_with_constants<G>) return static_cast<bool>(traits::constant_of(*graph_, *value_of(name)));
    return false;
  }
  std::optional<bool> test_neighbours(operation test, const part& name,
                                      std::span<const std::string_view> ops) const override {
    if (test != operation::only_read_here) {
      const int slot = slot_of(name);
      const bool is_list = pattern_->code->kind_of(slot) == part_kind::list;
      const std::size_t count = is_list ? found_->lists[static_cast<std::size_t>(slot)].size() : 1;
      for (std::size_t i = 0; i < count; ++i) {
        const std::optional<node_t<G>> source =
            traits::producer(*graph_, is_list ? found_->lists[static_cast<std::size_t>(slot)][i] : *value_of(name));
        if ((source && has_op(*source, ops)) != (test == operation::made_by)) return false;
      }
      return true;
    }
    if constexpr (host_with_users<G>) {
      for (const node_t<G> user : traits::users(*graph_, *value_of(name))) {
        if (!is_matched(user) && !has_op(user, ops)) return false;
      }
      return true;
    }
    return std::nullopt;
  }
  std::optional<dims> shape_of([[maybe_unused]] const part& name) const override {
    if constexpr (host_with_types<G>) return traits::type_of(*graph_, *value_of(name)).shape;
    return std::nullopt;
  }

  attribute data_of(const part& name) const override {
    const int slot = slot_of(name);
    if (slot < 0) return attribute::unknown();
    const auto at = static_cast<std::size_t>(slot);
    const part& binder = pattern_->code->parts[pattern_->code->slots[slot].part];
    if (binder.kind == part_kind::attribute) return detail::attribute_of(*graph_, *found_->nodes[at], binder.key);
    if (binder.kind == part_kind::list) return found_->lists[at].size();
    if (binder.kind == part_kind::extent)
      return found_->dims[at].is_static() ? found_->dims[at].size() : attribute::unknown();
    if constexpr (host_with_constants<G>) {
      constexpr std::int64_t most_values = 1 << 16;
      const auto contents = traits::constant_of(*graph_, *found_->values[at]);
      if (!contents || contents->size() > most_values || contents->shape().size() > 1) return attribute::unknown();
      if (auto items = contents->integers()) return *std::move(items);
    }
    return attribute::unknown();
  }

  std::optional<known_bits> known_bits_of(const part& name) const override {
    const value* const found = value_of(name);
    if (found == nullptr) return std::nullopt;
    if (const std::optional<number> fixed = number_in(*graph_, *found)) return all_known(*fixed);
    if constexpr (host_with_known_bits<G>) return traits::known_bits_of(*graph_, *found, root());
    return std::nullopt;
  }
  bool is_never_poison(const part& name) const override {
    if (number_in(*graph_, *value_of(name))) return true;
    if constexpr (host_with_poison_facts<G>) return traits::is_never_poison(*graph_, *value_of(name), root());
    return false;
  }

  term_value call(const part& function, std::span<const term_value> arguments) const override {
    const auto read = [&](const part& name) { return *value_of(name); };
    return lambdas_->call(lambdas_->rule, side_, {static_cast<int>(&function - side_at(side_).parts), arguments, read});
  }

 private:
  const pattern_data& side_at(std::size_t side) const {
    return side < rule_->clauses.size() ? rule_->clauses[side].term : rule_->replacement;
  }
  const node_t<G>& root() const { return *found_->nodes[static_cast<std::size_t>(pattern_->code->slot_count)]; }

  bool has_op(const node_t<G>& some, std::span<const std::string_view> ops) const {
    for (const std::string_view name : ops) {
      if (traits::op(*graph_, some) == traits::find_op(*graph_, name)) return true;
    }
    return false;
  }

  bool is_matched(const node_t<G>& some) const {
    for (const node_register one : pattern_->code->matched) {
      const bool is_taken = one.flag < 0 || found_->flags[static_cast<std::size_t>(one.flag)] != 0;
      if (is_taken && *found_->nodes[static_cast<std::size_t>(one.node)] == some) return true;
    }
    return std::any_of(found_->trail.begin(), found_->trail.end(),
                       [&](const matched_node<G>& one) { return one.node == some; });
  }

  /// -1 if this match does not bind the name.
  int slot_of(const part& name) const {
    const program& code = *pattern_->code;
    const int slot = code.find(name);
    const bool is_set = slot < 0 || code.flagged[slot] == 0 || found_->flags[static_cast<std::size_t>(slot)] != 0;
    return is_set || code.kind_of(slot) == part_kind::list ? slot : -1;
  }

  const G* graph_ = nullptr;
  const rule_data* rule_ = nullptr;
  const rule_code<G>* lambdas_ = nullptr;
  const bound_pattern<G>* pattern_ = nullptr;
  const bindings<G>* found_ = nullptr;
  std::size_t side_ = 0;
};

}  // namespace npufuse::detail
