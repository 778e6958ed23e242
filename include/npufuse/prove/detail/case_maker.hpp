// Makes one case of a rule from its parts, asking for each choice.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/host_ops.hpp>
#include <npufuse/prove/detail/op_choices.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail::proving {

struct case_options {
  /// An op that one of these rules defines is replaced by what that rule makes. Each may use those before it.
  std::span<const rule_data* const> definitions{};
  /// Whether an order of operands is a choice too. It is where the rule only declares that the op commutes.
  bool tries_orders = true;
};

/// The op that the rule defines: its pattern is that op alone, on distinct variables. Empty for any other rule.
inline std::string_view defined_op(const rule_data& rule) {
  const outline_view parts = rule.pattern.view();
  if (parts[0].op_count != 1 || parts[0].meaning != operation::none || !rule.clauses.empty()) return {};
  for (int at = 1; at < parts.end(0); ++at) {
    if (parts[at].kind != part_kind::variable && parts[at].kind != part_kind::attribute) return {};
    for (int other = 1; other < at; ++other) {
      if (parts[other].name == parts[at].name) return {};
    }
  }
  return rule.replacement.parts != nullptr || rule.has_function ? parts[0].ops[0] : std::string_view{};
}

class case_maker {
 public:
  static constexpr std::size_t most_pieces = 2000;

  case_maker(const rule_data& rule, const case_options& options, const chooser& choose, rule_case& into)
      : rule_(rule), options_(options), choose_(choose), made_(into) {}

  /// False if the case would be too large.
  bool make() {
    made_.rule = &rule_;
    made_.roots = side(rule_.pattern);
    made_.pattern_end = made_.pieces.size();
    is_in_pattern_ = false;
    for (const clause& one : rule_.clauses) {
      if (one.term.parts == nullptr) {
        made_.has_lambda = true;
        continue;
      }
      data_ = &one.term;
      const piece_id value = term(0);
      made_.clauses.push_back({value, one.name.empty()});
      if (one.name.empty()) continue;
      values_[std::string(one.name)] =
          add({.kind = piece_kind::computed, .name = std::string(one.name), .is_in_term = true, .operands = {value}});
    }
    if (rule_.replacement.parts != nullptr) made_.results = side(rule_.replacement);
    return made_.pieces.size() < most_pieces;
  }

 private:
  using pieces = std::vector<piece_id>;

  outline_view parts() const { return data_->view(); }

  piece_id add(piece one) {
    one.is_in_term = one.is_in_term || is_in_term_;
    made_.pieces.push_back(std::move(one));
    return made_.pieces.size() - 1;
  }
  piece_id add_literal(const literal& value) { return add({.kind = piece_kind::literal, .value = value}); }
  std::string unnamed() const { return '_' + std::to_string(made_.pieces.size()); }

  /// A private name is made unique by the place of its scope.
  std::string name_at(int at) const {
    int scope = at;
    const part& here = parts()[at];
    if (here.number == 0) return std::string(here.name);
    while (scope > 0 && !(parts()[scope].kind == part_kind::scope && parts()[scope].number == here.number &&
                          parts().contains(scope, at)))
      --scope;
    return std::string(here.name) + '\'' + std::to_string(scope);
  }

  /// An optional root that is left out has no result either.
  pieces side(const pattern_data& data) {
    data_ = &data;
    if (parts()[parts().top()].kind != part_kind::roots) return {value(0)};
    made_.has_lambda = made_.has_lambda || parts().has_kind(0, part_kind::guard);
    pieces found;
    for (int i = 0; i < parts().root_count(); ++i) {
      const bool is_optional = parts()[parts().child(parts().top(), i)].kind == part_kind::optional;
      if (is_in_pattern_ && is_optional && choose_(2) != 0) absent_roots_.insert(i);
      if (!absent_roots_.contains(i)) found.push_back(value(parts().root(i)));
    }
    return found;
  }

  piece_id term(int at) {
    const bool outer = std::exchange(is_in_term_, true);
    const piece_id made = value(at);
    is_in_term_ = outer;
    return made;
  }

  piece_id value(int at) {
    const part& here = parts()[at];
    if (made_.pieces.size() >= most_pieces) return 0;
    switch (here.kind) {
      case part_kind::variable:
      case part_kind::named:
      case part_kind::number:
      case part_kind::computed:
        return named(at);
      case part_kind::list:
        return is_in_term_ ? add({.kind = piece_kind::opaque, .name = name_at(at)}) : list_item(at);
      case part_kind::link:
        return link_;
      case part_kind::any:
        return add({.name = unnamed()});
      case part_kind::op:
        return op(at);
      case part_kind::update:
        return updated(at);
      case part_kind::either:
        return value(parts().child(at, static_cast<int>(choose_(static_cast<std::size_t>(parts().operand_count(at))))));
      case part_kind::maybe:
      case part_kind::chain:
        return wrapped(at);
      case part_kind::output: {
        const std::size_t result = here.number == iteration_index ? iteration_
                                   : here.number == any_index     ? choose_(2)
                                                                  : static_cast<std::size_t>(here.number);
        const piece_id node = value(at + 1);
        return result == 0 ? node : add({.kind = piece_kind::output, .result = result, .operands = {node}});
      }
      case part_kind::guard:
        made_.has_lambda = true;
        [[fallthrough]];
      case part_kind::scope:
        return value(at + 1);
      case part_kind::test:
      case part_kind::shape:
        return here.size == 1 ? constant(at) : tested(at);
      default:
        break;
    }
    const auto chosen = attributes_.find(name_at(at));
    if (chosen != attributes_.end() && chosen->second.is_bool())
      return add_literal(literal::truth(chosen->second == attribute(true)));
    return add({.kind = piece_kind::opaque, .name = name_at(at)});
  }

  piece_id named(int at) {
    const part& here = parts()[at];
    const std::string name = name_at(at);
    if (const auto found = values_.find(name); found != values_.end()) {
      if (here.kind != part_kind::computed || is_in_term_) return found->second;
      return add({.kind = piece_kind::op, .meaning = operation::fold, .operands = {found->second}});
    }
    const bool is_new_node = here.kind == part_kind::named && here.size > 1 && !is_in_term_;
    if (!is_in_pattern_ && !is_new_node) return add({.kind = piece_kind::absent});
    if (is_new_node) return values_[name] = value(at + 1);
    return values_[name] = add({.kind = here.kind == part_kind::number ? piece_kind::constant : piece_kind::variable,
                                .name = name,
                                .breadth = here.takes_poison ? breadth::poison_lanes : breadth::uniform});
  }

  piece_id list_item(int at) {
    const std::string name = name_at(at);
    const piece_id item = parts()[at].size > 1 ? value(at + 1) : add({.name = name + unnamed()});
    lists_[name].push_back(item);
    return item;
  }

  std::size_t repetitions(const part& here) {
    const int options = here.most == 0 ? 3 : std::min(3, here.most - here.number + 1);
    made_.is_sample = made_.is_sample || here.most != here.number + options - 1;
    return static_cast<std::size_t>(here.number) + choose_(static_cast<std::size_t>(options));
  }

  piece_id wrapped(int at) {
    const part& here = parts()[at];
    std::size_t count = here.kind == part_kind::chain ? repetitions(here) : here.number != 0 ? 1 : choose_(2);
    piece_id inside = value(parts().inner(at));
    for (; count > 0; --count) {
      const piece_id outer = std::exchange(link_, inside);
      inside = value(at + 1);
      link_ = outer;
    }
    return inside;
  }

  piece_id constant(int at) {
    const part& here = parts()[at];
    if (here.test == test_kind::data) {
      const attribute& held = data_->value_of(at).expected;
      if (held.is_bool()) return add_literal(literal::truth(held == attribute(true)));
      return add({.kind = piece_kind::opaque, .name = to_string(held)});
    }
    piece made{.kind = piece_kind::constant, .breadth = breadth::any};
    if (here.test != test_kind::constant) {
      const part_value& held = data_->value_of(at);
      const std::optional<literal> expected =
          here.test == test_kind::scalar ? held.scalar.expected : held.splat.expected;
      made.kind = expected ? piece_kind::literal : piece_kind::constant;
      made.value = expected.value_or(literal{});
      made.breadth = here.takes_poison                ? breadth::poison_lanes
                     : here.test == test_kind::scalar ? breadth::scalar
                     : here.test == test_kind::splat  ? breadth::splat
                                                      : breadth::uniform;
    }
    if (made.kind == piece_kind::constant) made.name = unnamed();
    return add(std::move(made));
  }

  piece_id tested(int at) {
    std::string text = std::string(parts()[at].name) + ' ' + value_text(*data_, at);
    for (int extent = parts().inner(at); extent < parts().end(at); ++extent) {
      text.append(parts()[extent].name).append(value_text(*data_, extent)).append(" ");
    }
    const piece_id inner = value(at + 1);
    made_.pieces[inner].tests.push_back({at, std::move(text)});
    return inner;
  }

  pieces operands(int at) {
    pieces found;
    for (int child = at + 1; child < parts().end(at) && !parts()[child].is_attribute(); child = parts().end(child)) {
      const part& here = parts()[child];
      if (here.kind == part_kind::each && !is_in_pattern_) {
        const pieces& items = lists_[name_at(child + 1)];
        found.insert(found.end(), items.begin(), items.end());
      } else if (here.kind == part_kind::each) {
        for (std::size_t i = 0, count = repetitions(here); i < count; ++i) {
          iteration_ = i;
          found.push_back(value(child + 1));
        }
      } else if (here.kind == part_kind::optional) {
        const bool is_there = is_in_pattern_ ? choose_(2) == 0 : values_.contains(name_at(child + 1));
        found.push_back(is_there ? value(child + 1) : add({.kind = piece_kind::absent}));
      } else {
        found.push_back(value(child));
      }
    }
    while (parts()[at].meaning == operation::none && !found.empty() &&
           made_.pieces[found.back()].kind == piece_kind::absent)
      found.pop_back();
    return found;
  }

  piece_id op(int at) {
    const part& here = parts()[at];
    if (here.meaning == operation::has) {
      const std::string name = name_at(at + 1);
      if (parts()[at + 1].kind == part_kind::attribute_value) return add({.kind = piece_kind::opaque, .name = name});
      return add_literal(literal::truth(values_.contains(name) || lists_.contains(name)));
    }
    made_.has_lambda = made_.has_lambda || here.meaning == operation::call;
    const int variable = parts().op_variable(at);
    piece made = ops_.head(here, variable < 0 ? "" : name_at(variable));
    made.kind = piece_kind::op;
    made.operands =
        here.meaning == operation::fold || here.meaning == operation::type ? pieces{term(at + 1)} : operands(at);
    const operation_facts& facts = facts_of(made.meaning);
    const auto count = static_cast<int>(made.operands.size());
    if (count < facts.fewest || count > facts.most) made.meaning = operation::none;
    made.commutes = made.meaning == operation::none ? here.order != operand_order::fixed
                    : is_comparison(made.meaning)   ? here.meaning != operation::variable && here.number == 0
                                                    : facts.commutes && here.number == 0;
    add_settings(at, made);
    give_meaning(made);
    if (is_in_pattern_ && !made.name.empty() && made.commutes) regroup(made, here.order == operand_order::associative);
    return defined(std::move(made));
  }

  void regroup(piece& made, bool is_associative) {
    pieces& list = made.operands;
    for (std::size_t left = list.size(); options_.tries_orders && !facts_of(made.meaning).commutes && left > 1;
         --left) {
      std::swap(list[left - 1], list[left - 1 - choose_(left)]);
    }
    if (!is_associative || list.size() < 3) return;
    made_.is_sample = true;
    const pieces all = list;
    list = {all[0], all[1]};
    give_meaning(made);
    for (std::size_t i = 2; i < all.size(); ++i) list = {defined(made), all[i]};
  }

  void add_settings(int at, piece& into) {
    for (int child = at + 1; child < parts().end(at); child = parts().end(child)) {
      const part& here = parts()[child];
      if (!here.is_attribute() || (here.kind == part_kind::op_variable && !here.key.empty())) continue;
      if (here.kind == part_kind::attribute_copy) {
        made_.copies_attributes = true;
        continue;
      }
      setting made{.how = setting::use::waives, .key = std::string(here.key)};
      if (here.kind == part_kind::attribute_test) {
        made.how = setting::use::equals;
        made.value = data_->value_of(child).expected;
      } else if (here.kind == part_kind::attribute_term) {
        made.how = setting::use::computes;
        made.term = term(child + 1);
      } else if (here.kind == part_kind::attribute) {
        made.name = name_at(child);
        const std::vector<attribute> possible = possible_values(into, here.key);
        if (is_in_pattern_ && !possible.empty() && !attributes_.contains(made.name))
          attributes_[made.name] = possible[choose_(possible.size())];
        made.how = attributes_.contains(made.name) ? setting::use::equals : setting::use::binds;
        if (made.how == setting::use::equals) made.value = attributes_[made.name];
      }
      std::erase_if(into.settings, [&](const setting& one) { return !is_in_pattern_ && one.key == made.key; });
      into.settings.push_back(std::move(made));
    }
  }

  piece_id updated(int at) {
    piece made = made_.pieces[made_.roots[0]];
    made_.is_update = true;
    made.tests.clear();
    std::erase_if(made.settings, [](const setting& one) { return is_promise(one.key); });
    for (int child = at + 1; child < parts().end(at); child = parts().end(child)) {
      const auto index = static_cast<std::size_t>(parts()[child].number);
      if (parts()[child].kind != part_kind::input) continue;
      const piece_id operand = value(child + 1);
      if (index >= made.operands.size()) return add({.kind = piece_kind::absent});
      made.operands[index] = operand;
    }
    add_settings(at, made);
    give_meaning(made);
    return add(std::move(made));
  }

  /// Adds the op, or what its definition makes of it.
  piece_id defined(piece made) {
    for (std::size_t i = options_.definitions.size(); i-- > 0 && !made.name.empty() && made.settings.empty();) {
      const rule_data& definition = *options_.definitions[i];
      if (defined_op(definition) != made.name || definition.replacement.parts == nullptr ||
          std::cmp_not_equal(definition.pattern.parts->size, made.operands.size() + 1)) {
        continue;
      }
      const case_options earlier{options_.definitions.first(i)};
      case_maker body(definition, earlier, choose_, made_);
      body.is_in_pattern_ = false;
      for (std::size_t operand = 0; operand < made.operands.size(); ++operand) {
        body.values_[std::string(definition.pattern.parts[operand + 1].name)] = made.operands[operand];
      }
      return body.side(definition.replacement)[0];
    }
    return add(std::move(made));
  }

  const rule_data& rule_;
  const case_options& options_;
  const chooser& choose_;
  rule_case& made_;
  const pattern_data* data_ = nullptr;
  bool is_in_pattern_ = true;
  bool is_in_term_ = false;
  piece_id link_ = 0;
  std::size_t iteration_ = 0;  // of the innermost `each`
  std::set<int> absent_roots_;
  std::map<std::string, piece_id> values_;
  std::map<std::string, pieces> lists_;
  op_choices ops_{rule_.over, choose_};
  std::map<std::string, attribute> attributes_;  // those whose value is a choice
};

}  // namespace npufuse::detail::proving
