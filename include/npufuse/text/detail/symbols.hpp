// The names that mean something in rule text: the language's own, and the ops that a text has declared.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

#include <npufuse/pattern/expression.hpp>
#include <npufuse/text/detail/lexer.hpp>

namespace npufuse::detail {

enum class keyword_use : std::uint8_t {
  function,  // only before `(` or `<`; elsewhere the name is free
  alone,     // a pattern by itself
  number,
  order,  // declares ops, or stands before one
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
    {"commutative", keyword_use::order, {.order = operand_order::commutative}},
    {"associative", keyword_use::order, {.order = operand_order::associative}},
    {"ordered", keyword_use::order, {.order = operand_order::fixed}},
};

/// One hash table for both, so that a name is looked up once.
class symbol_table {
 public:
  static constexpr std::size_t most_declared = 1000;

  struct symbol {
    name_token name{};
    int keyword = -1;  // its place in `keywords`
    operand_order order = operand_order::fixed;
  };

  constexpr symbol_table() {
    for (const keyword& word : keywords) {
      name_token name{word.name.data(), word.name.size()};
      for (const char letter : word.name) name.hash = name.hash * 31 + static_cast<unsigned char>(letter);
      add(name).keyword = static_cast<int>(&word - keywords);
    }
  }

  /// For an unknown name, a symbol that is no keyword and has the fixed order.
  constexpr const symbol& find(const name_token& name) const { return symbols_[places_[place_of(name)]]; }

  /// False if there are too many.
  constexpr bool declare(const name_token& name, operand_order order) {
    if (count_ > most_declared + std::size(keywords) && places_[place_of(name)] == 0) return false;
    add(name).order = order;
    return true;
  }

  /// The declared names that are no keywords, in the order of their first declarations.
  constexpr std::span<const symbol> declared() const { return {symbols_ + 1 + std::size(keywords), symbols_ + count_}; }

 private:
  static constexpr std::size_t place_count = 2048;

  constexpr std::size_t place_of(const name_token& name) const {
    std::size_t at = name.hash * 0x9e3779b1U >> 21U;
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
  symbol symbols_[1 + std::size(keywords) + most_declared]{};
  std::uint16_t count_ = 1;
};

}  // namespace npufuse::detail
