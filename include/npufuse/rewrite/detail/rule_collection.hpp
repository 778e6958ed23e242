// Flattens a rule set, whatever it was joined from, into one list of data.
#pragma once

#include <deque>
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

  rule_collection() = default;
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
      rule_data& data = add_rule(source.options.name, source.options.priority, source.options.keeps.data(),
                                 parts_of<P>.items, replacement_parts<Made>);
      if constexpr (Source::has_guards) data.has_guards = true;
      if constexpr (!pattern<Made> && !std::same_as<Made, no_replacement>) data.has_function = true;
      if constexpr ((P::features & feature::state) != 0) data.pattern = data_of(source.expr);
      if constexpr (holds_values<Made>) data.replacement = data_of(source.replacement);
    }
  }

  /// As `add`, with the plan that the compiler has made.
  template <rule_source Rule>
  void add_planned(const Rule& rule) {
    add(rule);
    own_.back().code = &static_program<typename Rule::pattern_type>;
  }

 private:
  [[gnu::noinline]] rule_data& add_rule(std::string_view name, int priority, const bool* keeps, const part* pattern,
                                        const part* replacement) {
    index.add(own_.emplace_back(rule_data{name, priority, {pattern}, {replacement}, keeps}));
    return own_.back();
  }

  void add_parsed(parsed_rules parsed) {
    for (const rule_data& rule : *parsed) index.add(rule);
    parsed_.push_back(std::move(parsed));
  }

  std::deque<rule_data> own_;
  std::vector<parsed_rules> parsed_;
};

}  // namespace npufuse::detail
