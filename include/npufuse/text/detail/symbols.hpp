// The names that mean something in rule text: the language's own, and the ops that a text has declared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>
#include <utility>

#include <npufuse/core/host_operators.hpp>
#include <npufuse/pattern/expression.hpp>
#include <npufuse/text/detail/lexer.hpp>

namespace npufuse::detail {

enum class keyword_use : std::uint8_t {
  function,  // only before `(` or `<`; elsewhere the name is free
  alone,     // a pattern by itself
  number,
  order,    // declares ops, or stands before one
  numbers,  // declares names
  infix,    // a function with a syntax of its own
};

struct keyword {
  std::string_view name;
  keyword_use use;
  /// What it makes; for `order`, only the order counts.
  part made{};
  /// How many patterns a function takes.
  int fewest = 0;
  int most = 0;
  /// Whether `<n>` may follow it, to set the part's number.
  bool is_indexed = false;
};

inline constexpr int any_count = 1 << 16;

constexpr part test_part(test_kind test, std::string_view name) {
  return {.kind = part_kind::test,
          .test = test,
          .name = name,
          .holds_state = test != test_kind::constant,
          .reads_users = test == test_kind::used};
}

constexpr part operation_part(operation op) {
  return {.kind = part_kind::op, .meaning = op, .name = operations[static_cast<int>(op)].name};
}

/// Whether rule text writes it as a name before its operands.
constexpr bool is_text_function(operation op) {
  return op != operation::none && op != operation::neg && op != operation::list_of && op != operation::call &&
         facts_of(op).name[0] >= 'a' && facts_of(op).name[0] <= 'z';
}
/// The other functions are free as names of ops, since they are common ones.
constexpr bool is_function_everywhere(operation op) {
  return op != operation::none &&
         (op <= operation::width || op == operation::is_constant || is_fact(op) || op == operation::fold);
}

constexpr keyword function_keyword(std::string_view name, part_kind kind, int fewest, int most, int number = 0,
                                   bool is_indexed = false) {
  return {name, keyword_use::function, {.kind = kind, .name = name, .number = number}, fewest, most, is_indexed};
}

inline constexpr keyword keywords[] = {
    function_keyword("any_op", part_kind::op, 0, any_count),
    function_keyword("either", part_kind::either, 1, any_count),
    function_keyword("maybe", part_kind::maybe, 2, 2),
    function_keyword("through", part_kind::maybe, 2, 2, 1),
    function_keyword("optional", part_kind::optional, 1, 1),
    function_keyword("each", part_kind::each, 1, 1, 1, true),
    function_keyword("chain", part_kind::chain, 2, 2, 1, true),
    function_keyword("output", part_kind::output, 1, 1, -1, true),
    function_keyword("each_output", part_kind::output, 1, 1, iteration_index),
    function_keyword("any_output", part_kind::output, 1, 1, any_index),
    function_keyword("roots", part_kind::roots, 1, any_count),
    function_keyword("scoped", part_kind::scope, 1, 1, 1, true),
    function_keyword("shaped", part_kind::shape, 1, 1),
    function_keyword("list", part_kind::list, 0, 1),
    {"scalar", keyword_use::function, test_part(test_kind::scalar, "scalar")},
    {"splat", keyword_use::function, test_part(test_kind::splat, "splat")},
    {"typed", keyword_use::function, test_part(test_kind::typed, "typed"), 1, 1},
    {"ranked", keyword_use::function, test_part(test_kind::ranked, "ranked"), 1, 1},
    {"used", keyword_use::function, test_part(test_kind::used, "used"), 1, 1},
    {"_", keyword_use::alone, {.kind = part_kind::any, .name = "any"}},
    {"any", keyword_use::alone, {.kind = part_kind::any, .name = "any"}},
    {"link", keyword_use::alone, {.kind = part_kind::link, .name = "link"}},
    {"constant", keyword_use::alone, test_part(test_kind::constant, "constant")},
    {"any_zero", keyword_use::alone, test_part(test_kind::splat, "splat")},
    {"inf", keyword_use::number},
    {"nan", keyword_use::number},
    {"true", keyword_use::number},
    {"false", keyword_use::number},
    {"signed_min", keyword_use::number},
    {"signed_max", keyword_use::number},
    {"unsigned_max", keyword_use::number},
    {"numbers", keyword_use::numbers},
    {"num", keyword_use::infix, {.kind = part_kind::number}},
    {"or_poison", keyword_use::infix},
    {"update", keyword_use::infix, {.kind = part_kind::update}},
    {"commutative", keyword_use::order, {.order = operand_order::commutative}},
    {"associative", keyword_use::order, {.order = operand_order::associative}},
    {"ordered", keyword_use::order, {.order = operand_order::fixed}},
};

/// The words of `over`, the widest first.
inline constexpr std::pair<std::string_view, number_kinds> kind_names[] = {
    {"integers", infix::integers},           {"floats", floats},
    {"signed", number_kind::signed_integer}, {"unsigned", number_kind::unsigned_integer},
    {"signless", number_kind::signless},     {"bools", number_kind::boolean}};

/// One hash table for both, so that a name is looked up once.
class symbol_table {
 public:
  static constexpr std::size_t most_declared = 1000;

  struct symbol {
    name_token name{};
    int keyword = -1;  // its place in `keywords`
    operand_order order = operand_order::fixed;
    operation meaning = operation::none;  // if it names a function
    bool is_op = false;                   // a declaration has made it the name of an op
    bool is_number = false;
  };

  constexpr symbol_table() {
    for (const keyword& word : keywords) add(token_of(word.name)).keyword = static_cast<int>(&word - keywords);
    for (std::size_t code = 0; code < std::size(operations); ++code) {
      const auto op = static_cast<operation>(code);
      if (is_text_function(op)) add(token_of(facts_of(op).name)).meaning = op;
    }
    own_count_ = count_;
  }

  /// For an unknown name, a symbol that is no keyword and has the fixed order.
  constexpr const symbol& find(const name_token& name) const {
    // Most names are unknown, and their first place is free.
    return places_[name.hash * multiplier >> 21U] == 0 ? symbols_[0] : symbols_[places_[place_of(name)]];
  }

  /// Declares a name with `numbers`, or with an operand order. False if there are too many.
  constexpr bool declare(const name_token& name, const keyword& word) {
    if (count_ >= most_declared + own_count_ && places_[place_of(name)] == 0) return false;
    symbol& made = add(name);
    word.use == keyword_use::numbers ? void(made.is_number = true)
                                     : void((made.is_op = true, made.order = word.made.order));
    return true;
  }

  constexpr std::span<const symbol> all() const { return {symbols_ + 1, symbols_ + count_}; }

 private:
  static constexpr std::size_t place_count = 2048;
  static constexpr std::uint32_t multiplier = 0x9e3779b1U;

  static constexpr name_token token_of(std::string_view text) {
    name_token name{text.data(), text.size()};
    for (const char letter : text) name.hash = name.hash * 31 + static_cast<unsigned char>(letter);
    return name;
  }

  constexpr std::size_t place_of(const name_token& name) const {
    std::size_t at = name.hash * multiplier >> 21U;
    while (places_[at] != 0 &&
           (symbols_[places_[at]].name.hash != name.hash || !symbols_[places_[at]].name.equals(name)))
      at = (at + 1) % place_count;
    return at;
  }

  constexpr symbol& add(const name_token& name) {
    std::uint16_t& place = places_[place_of(name)];
    if (place == 0) symbols_[place = count_++].name = name;
    return symbols_[place];
  }

  std::uint16_t places_[place_count]{};
  symbol symbols_[1 + std::size(keywords) + std::size(operations) + most_declared]{};
  std::uint16_t count_ = 1;
  std::uint16_t own_count_ = 0;
};

}  // namespace npufuse::detail
