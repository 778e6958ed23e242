// Flattens a rule set, whatever it was joined from, into one list of data.
#pragma once

#include <forward_list>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/rewrite/detail/rule_index.hpp>
#include <npufuse/rewrite/rule.hpp>

namespace npufuse::detail {

template <class Made>
inline constexpr const part* replacement_parts = nullptr;
template <pattern Made>
inline constexpr const part* replacement_parts<Made> = parts_of<Made>.items;

template <class Made>
concept holds_values = pattern<Made> && (Made::features & feature::state) != 0;

/// The data of a set's rules. It keeps rules from text alive, but refers to C++ rules, which must outlive it.
class rule_collection {
 public:
  rule_index index;

  /// Keeps the rules as they were written.
  rule_collection() = default;
  /// Spells their operators for a host.
  explicit rule_collection(operator_table operators) : operators_(operators), spell_(&rule_collection::spell) {}
  rule_collection(const rule_collection&) = delete;

  template <rule_source Source>
  void add(const Source& source) {
    if constexpr (is_rule_set<Source>) {
      source.sources.apply([&](const auto&... each) {
        // Not a fold expression, of which clang takes at most 256 terms.
        [[maybe_unused]] const int in_order[] = {0, (add(each), 0)...};
      });
    } else if constexpr (is_prepared<Source>) {
      add(source_access::rules_of(source));
    } else if constexpr (is_rule_text<Source>) {
      add_parsed(source_access::rules_of(source));
    } else {
      using P = typename Source::pattern_type;
      using Made = typename Source::replacement_type;
      Source::check_whole();
      rule_data& data = start_rule(source.options.name, source.options.priority, source.options.keeps.data(),
                                   parts_of<P>.items, replacement_parts<Made>, source.options.over);
      if constexpr (Source::clause_count != 0) {
        source.guards.apply([&](const auto&... clauses) { (add_clause(data, clauses), ...); });
      }
      if constexpr (!pattern<Made> && !std::same_as<Made, no_replacement>) data.has_function = true;
      if constexpr (holds_values<P>) store_values(source.expr, values_for(data.pattern));
      if constexpr (holds_values<Made>) store_values(source.replacement, values_for(data.replacement));
    }
  }

  /// As `add`, with the plan that the compiler has made.
  template <rule_source Rule>
  void add_planned(const Rule& rule) {
    add(rule);
    own_.front().code = &static_program<typename Rule::pattern_type>;
  }

  template <pattern Body>
  static void add_clause(rule_data& rule, const labelled_clause<Body>& written) {
    [[maybe_unused]] pattern_data& term = start_clause(rule, {}, parts_of<Body>.items, written.label.view());
    if constexpr (holds_values<Body>) store_values(written.body, values_for(term));
  }

  /// Adds a copy of one rule's data. What that refers to must outlive the collection.
  rule_data& add_own(rule_data written) {
    rule_data& rule = own_.emplace_front(std::move(written));
    if (needs_spelling(rule)) (this->*spell_)(rule);
    index.add(rule);
    return rule;
  }

 private:
  bool needs_spelling(const rule_data& rule) const { return spell_ != nullptr && has_operators(rule.pattern.parts); }

  void spell(rule_data& rule) {
    const auto spelled = std::make_shared<const spelled_pattern>(rule.pattern.parts, operators_, rule.over);
    rule.pattern.parts = spelled->parts();
    rule.problem = spelled->problem();
    held_.push_back(spelled);
  }

  [[gnu::noinline]] rule_data& start_rule(std::string_view name, int priority, const bool* keeps, const part* pattern,
                                          const part* replacement, number_kinds over) {
    rule_data made{.name = name,
                   .priority = priority,
                   .pattern = {pattern},
                   .replacement = {replacement},
                   .keeps = keeps,
                   .over = over};
    made.updates = replacement != nullptr && replacement->kind == part_kind::update;
    return add_own(std::move(made));
  }

  [[gnu::noinline]] static part_value* values_for(pattern_data& side) {
    side.values.resize(static_cast<std::size_t>(side.parts->size));
    return side.values.data();
  }

  [[gnu::noinline]] static pattern_data& start_clause(rule_data& rule, std::string_view name, const part* term,
                                                      std::string_view label) {
    return rule.clauses.emplace_back(clause{name, {term}, label}).term;
  }
  template <class Predicate>
  static void add_clause(rule_data& rule, const guard<Predicate>& lambda) {
    start_clause(rule, {}, nullptr, lambda.label.view());
  }
  template <fixed_string Name, class Body>
  static void add_clause(rule_data& rule, const term_clause<Name, Body>& written) {
    [[maybe_unused]] pattern_data& term = start_clause(rule, Name.view(), replacement_parts<Body>, {});
    if constexpr (holds_values<Body>) store_values(written.body, values_for(term));
  }

  void add_parsed(parsed_rules parsed) {
    for (const rule_data& rule : *parsed) {
      needs_spelling(rule) ? void(add_own(rule)) : index.add(rule);
    }
    held_.push_back(std::move(parsed));
  }

  std::forward_list<rule_data> own_;  // the newest first
  operator_table operators_;
  void (rule_collection::*spell_)(rule_data&) = nullptr;  // a pointer, so that it is compiled only where it is set
  std::vector<std::shared_ptr<const void>> held_;         // loaded text, and spelt patterns
};

}  // namespace npufuse::detail
