// Turns rule text into rules as data, at run time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/rule_data.hpp>
#include <npufuse/text/detail/error_message.hpp>
#include <npufuse/text/detail/values.hpp>

namespace npufuse::detail {

/// The rules of one text, and all that they refer to.
class rule_store {
 public:
  std::string text;
  std::vector<rule_data> rules;

  /// Adds the rule that the parser has just read from `text`.
  void add(const parser& read) {
    storage& own = storage_.emplace_back();
    own.parts.assign(read.parts, read.parts + read.part_count);
    own.op_names.assign(read.op_names, read.op_names + read.op_name_count);
    for (std::string_view& name : own.op_names) unescape(name);
    for (part& one : own.parts) {
      if (one.ops != nullptr) one.ops = own.op_names.data() + (one.ops - read.op_names);
      unescape(one.name);
      unescape(one.key);
    }
    rule_data& made = rules.emplace_back(rule_data{read.name.view(), read.priority, side(read, own, 0)});
    unescape(made.name);
    if (read.replacement != 0) made.replacement = side(read, own, read.replacement);
    made.updates = read.replacement != 0 && read.parts[read.replacement].kind == part_kind::update;
    made.over = read.over;
    for (int i = 0; i < read.clause_count; ++i) {
      const parser::clause_source& source = read.clauses[i];
      clause& added =
          made.clauses.emplace_back(clause{source.name.view(), side(read, own, source.term), source.label.view()});
      unescape(added.name);
      unescape(added.label);
    }
    if (read.keeps_any) {
      own.keeps = std::make_unique<bool[]>(static_cast<std::size_t>(read.parts[0].size));
      made.keeps = own.keeps.get();
      std::copy_n(read.keeps, read.parts[0].size, own.keeps.get());
    }
  }

 private:
  struct storage {
    std::vector<part> parts;
    std::vector<std::string_view> op_names;
    std::unique_ptr<bool[]> keeps;
  };

  void unescape(std::string_view& name) {
    if (name.find('\\') != std::string_view::npos) name = unescaped_.emplace_back(unescaped(name));
  }

  pattern_data side(const parser& read, const storage& own, int first) const {
    pattern_data made{own.parts.data() + first};
    for (int at = 0; at < made.parts->size; ++at) {
      if (!made.parts[at].holds_state) continue;
      made.values.resize(static_cast<std::size_t>(made.parts->size));
      made.values[static_cast<std::size_t>(at)] =
          read_value(made.parts[at], read.sources[first + at], text.data() + text.size());
    }
    return made;
  }

  std::deque<storage> storage_;
  std::deque<std::string> unescaped_;
};

inline result<parsed_rules> parse_rules(std::string_view text, std::string_view origin) {
  const auto store = std::make_shared<rule_store>();
  store->text = text.substr(0, most_text_bytes + 1);
  const auto read = std::make_unique<parser>(store->text);
  while (read->next_rule()) store->add(*read);
  if (read->in.error.message != nullptr) return error_of(*read, store->text, origin);
  return parsed_rules(store, &store->rules);
}

}  // namespace npufuse::detail
