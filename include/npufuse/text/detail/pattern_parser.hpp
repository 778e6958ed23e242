// Parses the two sides of a rule into parts, the same that a C++ expression has. It only checks the numbers, strings
// and types that parts hold, and notes where they stand: values.hpp reads them, at run time. Like the lexer, it keeps
// the statements on its common paths few. Operators and terms are in infix_parser.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <npufuse/core/element_type.hpp>
#include <npufuse/pattern/ops.hpp>
#include <npufuse/text/detail/attribute_syntax.hpp>
#include <npufuse/text/detail/symbols.hpp>

namespace npufuse::detail {

inline constexpr int most_parts = 512;  // in both sides of a rule together, and as many op names
inline constexpr int most_depth = 64;
inline constexpr int most_index = 1024;
inline constexpr std::uint64_t most_orders = std::uint64_t{1} << 20U;

/// Where a part was written.
struct part_source {
  const char* place = nullptr;
  const char* value = nullptr;  // the start of what it holds; null for nothing, and for a bare flag
  name_token name{};            // the name that it binds
  bool is_in_brackets = false;
};

/// Each function that parses returns false after an error.
class pattern_parser {
 public:
  constexpr explicit pattern_parser(std::string_view text) : in(text) {}

  lexer in;
  /// The pattern's parts, then those of the replacement and the clauses.
  part parts[most_parts]{};
  part_source sources[most_parts]{};
  int part_count = 0;
  /// Where the replacement starts; 0 while the pattern is being read, and if there is none.
  int replacement = 0;
  std::string_view op_names[most_parts]{};
  int op_name_count = 0;

 protected:
  symbol_table symbols_;
  /// The rule has only pieces whose every error the parser itself finds.
  bool is_plain_ = true;
  /// The pattern or the replacement has a function that may be out of its place, or a term that is not yet checked.
  bool has_infix_ = false;
  /// Some name is not the pattern's, and so must be that of a `let`.
  bool has_computed_ = false;

  constexpr void begin_rule() {
    part_count = replacement = op_name_count = op_variable_count_ = 0, orders_ = 1, is_plain_ = true,
    has_definitions_ = has_infix_ = has_computed_ = false;
  }

  /// A whole expression.
  constexpr bool value(int depth) { return value_from(part_count, depth); }
  constexpr bool term(int depth);

  constexpr bool value_from(int first, int depth) {
    return operand(depth) &&
           ((character::kinds.of[in.next] & character::starts_operator) == 0 || operators(first, 1, depth));
  }

  constexpr bool operand(int depth) {
    if (depth > most_depth || (character::kinds.of[in.next] & character::starts_name) == 0) return unnamed(depth);
    const char* const place = in.at;
    const name_token name = in.name();
    const symbol_table::symbol& known = symbols_.find(name);
    return is_in_term_ ? term_name(name, known, place, depth)
           : known.keyword >= 0 && !name.is_quoted && is_keyword_here(keywords[known.keyword])
               ? keyword_value(keywords[known.keyword], place, depth)
           : in.next == '(' ? (known.meaning == operation::none && op_variable_count_ == 0
                                   ? add_op_name(name) && op(1, known.order, place, depth)
                                   : uncommon_op(name, known, place, depth))
           : in.next == '\'' || in.next == '=' || has_definitions_ ? uncommon_name(name, place, depth)
           : replacement == 0 ? add_name(known.is_number ? part_kind::number : part_kind::variable, name, 0, place)
                              : matched_name(name, 0, place);
  }

  /// The first part of the pattern that binds a name which is not private; -1 if there is none.
  constexpr int binder_of(const name_token& name, int end) const {
    int at = 0;
    while (at != end && (sources[at].name.hash != name.hash || sources[at].name.text == nullptr ||
                         parts[at].number != 0 || !sources[at].name.equals(name)))
      ++at;
    return at == end ? -1 : at;
  }

  /// An integer from `least` to `most`.
  constexpr std::optional<std::int64_t> integer(std::int64_t least, std::int64_t most, const char* message) {
    const char* const place = in.at;
    if (!in.at_number()) return in.fail(message), std::nullopt;
    const number_token read = in.number();
    if (read.fits_int64() && read.to_int64() >= least && read.to_int64() <= most) return read.to_int64();
    return in.fail(message, place), std::nullopt;
  }

 private:
  static constexpr std::int64_t most_int64 = std::numeric_limits<std::int64_t>::max();

  constexpr bool fail_on_size() { return in.fail("a rule has at most 512 parts, counting a named part at each use"); }
  constexpr bool add(const part& made, const part_source& source) {
    return part_count != most_parts ? (parts[part_count] = made, sources[part_count++] = source, true) : fail_on_size();
  }
  constexpr bool add_name(part_kind kind, const name_token& name, int level, const char* place) {
    return add({.kind = kind, .name = {name.text, name.size}, .number = level}, {place, nullptr, name});
  }
  constexpr bool add_op_name(const name_token& name) {
    if (op_name_count == most_parts || name.size == 0)
      return in.fail(name.size == 0 ? "an op's name cannot be empty" : "a rule names at most 512 ops");
    return op_names[op_name_count++] = {name.text, name.size}, true;
  }
  constexpr bool close(int at) { return parts[at].size = part_count - at, true; }

  struct op_variable {
    name_token name{};
    int first = 0;  // in `op_names`
    int count = 0;
    bool has_operators = true;
    operand_order order = operand_order::fixed;
  };
  static constexpr int most_op_variables = 8;

  // In infix_parser.hpp.
  constexpr operation binary_operator() const;
  constexpr bool operators(int first, int least, int depth);
  constexpr bool enclose(int first, operation op, const char* place);
  constexpr bool finish_operator(int at, bool commutes);
  constexpr bool check_brackets(int first, int second);
  constexpr bool unnamed(int depth);
  constexpr bool flags(int at, int depth);
  constexpr bool function(operation op, const char* place, int depth);
  constexpr bool term_name(const name_token& name, const symbol_table::symbol& known, const char* place, int depth);
  constexpr const op_variable* find_op_variable(const name_token& name) const;
  constexpr bool define_op_variable(std::optional<operand_order> stated, const char* place, int depth);
  constexpr bool apply_op_variable(const op_variable& variable, const char* place, int depth,
                                   operation derived = operation::none);
  constexpr bool derived_comparison(operation op, const char* place, int depth);
  constexpr bool infix_keyword(const keyword& word, const char* place, int depth);
  constexpr bool update(const char* place, int depth);
  constexpr bool at_plain_attribute() const;

  /// A name before `(` that may be an op variable or a function.
  constexpr bool uncommon_op(const name_token& name, const symbol_table::symbol& known, const char* place, int depth) {
    if (const op_variable* const variable = find_op_variable(name)) return apply_op_variable(*variable, place, depth);
    if (is_function_everywhere(known.meaning) && !name.is_quoted && !known.is_op)
      return function(known.meaning, place, depth);
    return add_op_name(name) && op(1, known.order, place, depth);
  }

  /// The op's `names` have just been added.
  constexpr bool op(int names, operand_order order, const char* place, int depth) {
    const int at = part_count;
    int count = 0;
    if (!add({.kind = part_kind::op, .order = order, .ops = op_names + op_name_count - names, .op_count = names},
             {place}) ||
        !in.expect('(', "expected ( and the op's operands")) {
      return false;
    }
    for (bool more = in.next != ')'; more; more = in.next == ',' && in.skip(), ++count)
      if (!value(depth + 1)) return false;
    return in.expect(')', "expected , or ) after an operand") && (in.next != '{' || attributes(at, depth)) &&
           (order == operand_order::fixed || count_orders(at, count)) && (parts[at].size = part_count - at) != 0;
  }

  constexpr bool count_orders(int at, int operands) {
    const bool is_associative = parts[at].order == operand_order::associative;
    if (is_associative && (operands < 2 || parts[at].op_count != 1)) {
      return in.fail("an associative op has one name and at least two operands", sources[at].place);
    }
    for (int n = 2; replacement == 0 && n <= operands && orders_ <= most_orders; ++n)
      orders_ *= static_cast<std::uint64_t>(n);
    return orders_ <= most_orders ||
           in.fail("a pattern has at most 1048576 operand orders; write ordered before an op whose order is known",
                   sources[at].place);
  }

  /// `[Relu, Relu6](x)`. Its operands are in any order if those of all its ops are.
  constexpr bool op_choice(std::optional<operand_order> stated, const char* place, int depth) {
    is_plain_ = false;
    int names = 0;
    bool commutes = true;
    do {
      in.skip();
      if (!in.at_name()) return in.fail("expected an op's name, as in [Relu, Relu6](x)");
      const name_token name = in.name();
      commutes = commutes && symbols_.find(name).order != operand_order::fixed;
      names += add_op_name(name) ? 1 : 0;
    } while (in.next == ',');
    return in.expect(']', "expected , or ] after an op's name") &&
           op(names, stated.value_or(commutes ? operand_order::commutative : operand_order::fixed), place, depth);
  }

  /// The primes after a name: 0, or the level of the `scoped` that it is private to.
  constexpr int level() {
    int primes = 0;
    while (primes < most_depth && in.accept('\'')) ++primes;
    is_plain_ = is_plain_ && primes == 0;
    return primes;
  }

  /// A private name, the definition of a named part, or a name that may be one of those.
  constexpr bool uncommon_name(const name_token& name, const char* place, int depth) {
    const int primes = level();
    if (in.next == '=' && in.after_next() != '>' && in.after_next() != '=') {
      const int at = part_count;
      const int earlier = primes == 0 ? binder_of(name, at) : -1;
      // Another alternative may give the part other numbers.
      const bool is_redefined = earlier >= 0 && parts[earlier].kind == part_kind::named && parts[earlier].size != 0 &&
                                !(first_alternative_ < earlier && earlier < present_alternative_);
      if (is_redefined || (earlier >= 0 && replacement != 0)) {
        return in.fail("this name is already taken; to use its part again, write only the name", place);
      }
      is_plain_ = false;
      has_definitions_ = true;
      in.skip();
      // It has the size 0 until it is complete, so that it is not copied into itself.
      return add_name(part_kind::named, name, primes, place) && (parts[at].size = 0, value(depth + 1)) && close(at);
    }
    if (replacement != 0 && (primes != 0 || binder_of(name, parts[0].size) >= 0))
      return matched_name(name, primes, place);
    for (int at = part_count; primes == 0 && at-- > replacement;) {
      const part& earlier = parts[at];
      if (earlier.number != 0 || !earlier.binds() || !sources[at].name.equals(name)) continue;
      if (earlier.kind == part_kind::list || earlier.kind == part_kind::number)
        return add_name(earlier.kind, name, 0, place);
      if (earlier.kind == part_kind::named && earlier.size > 1) return copy(at, place, depth);
    }
    if (replacement != 0) return matched_name(name, 0, place);
    return add_name(symbols_.find(name).is_number ? part_kind::number : part_kind::variable, name, primes, place);
  }

  /// A further use of a named part repeats all of it, as it does in C++.
  constexpr bool copy(int from, const char* place, int depth) {
    const int first = part_count;
    int open_ends[most_depth + 2]{};  // of the copied parts around the present one
    int open = 0;
    for (int at = from; at < from + parts[from].size; ++at) {
      while (open > 0 && open_ends[open - 1] <= at) --open;
      if (depth + open > most_depth) return in.fail("a rule nests at most 64 deep, counting its named parts", place);
      open_ends[open++] = at + parts[at].size;
      if (!add(part(parts[at]), part_source(sources[at]))) return false;
    }
    sources[first].place = place;
    return true;
  }

  /// In a replacement, a name is whatever the pattern made it.
  constexpr bool matched_name(const name_token& name, int primes, const char* place) {
    const int first = primes == 0 ? binder_of(name, parts[0].size) : -1;
    if (primes != 0) return in.fail("this name is not bound by the pattern", place, name.view(), expected_name::bound);
    if (first < 0) return has_computed_ = true, add_name(part_kind::computed, name, 0, place);
    if (parts[first].kind == part_kind::attribute || parts[first].kind == part_kind::op_variable) {
      return in.fail(
          "this name is an attribute or an op, and not a value; write Op(x){axis = name}, fold(name) or name(x)",
          place);
    }
    return add_name(parts[first].kind, name, 0, place);
  }

  constexpr bool is_keyword_here(const keyword& word) const {
    if (word.use == keyword_use::function) return in.next == '(' || (in.next == '<' && word.is_indexed);
    if (word.use == keyword_use::infix || word.name == "ordered")
      return in.next == '(' || word.use == keyword_use::order;
    return in.next != '(' && word.use != keyword_use::numbers;
  }

  constexpr bool keyword_value(const keyword& word, const char* place, int depth) {
    if (word.use == keyword_use::number) return add(test_part(test_kind::literal, "literal"), {place, place});
    if (word.use == keyword_use::infix || (word.use == keyword_use::order && in.next == '('))
      return infix_keyword(word, place, depth);
    if (word.use == keyword_use::order) {
      if (in.at_word("op_var"))
        return in.name(), in.next == '(' ? define_op_variable(word.made.order, place, depth) : in.fail("expected (");
      if (in.next == '[') return op_choice(word.made.order, place, depth);
      if (!in.at_name()) return in.fail("expected an op after this word, as in commutative Add(x, y)", place);
      return add_op_name(in.name()) && op(1, word.made.order, place, depth);
    }
    const part_kind kind = word.made.kind;
    const bool is_test = kind == part_kind::test || kind == part_kind::any || kind == part_kind::op;
    is_plain_ = is_plain_ && ((is_test && replacement == 0) || word.made.test == test_kind::scalar);
    if (kind == part_kind::op) return op(0, operand_order::fixed, place, depth);
    const int at = part_count;
    if (!add(word.made, {place, word.use == keyword_use::alone ? place : nullptr})) return false;
    return word.use == keyword_use::alone || (index(at) && arguments(word, at, depth) && close(at));
  }

  constexpr bool index(int at) {
    if (!in.accept('<')) return parts[at].number != -1 || in.fail("output needs an index, as in output<1>(Split(x))");
    const auto read = integer(parts[at].kind == part_kind::scope ? 1 : 0, most_index, "expected a count up to 1024");
    parts[at].number = static_cast<int>(read.value_or(0));
    if (read && parts[at].repeats() && in.accept(',')) {
      const auto most =
          integer(std::max(parts[at].number, 1), most_index, "expected a limit from the first count up to 1024");
      parts[at].most = static_cast<int>(most.value_or(0));
    }
    return read && in.expect('>', "expected >");
  }

  constexpr bool arguments(const keyword& word, int at, int depth) {
    if (!in.expect('(', "expected (")) return false;
    if (word.made.kind == part_kind::list) {
      if (!in.at_name()) return in.fail("expected the list's name, as in list(xs) or list(xs, Neg(_))");
      sources[at].name = in.name();
      parts[at].name = sources[at].name.view();
      parts[at].number = level();
      has_definitions_ = true;
      return (!in.accept(',') || value(depth + 1)) && in.expect(')', "expected )");
    }
    // Only one alternative is taken at a time, so the one with the most operand orders counts.
    const std::uint64_t orders_before = orders_;
    std::uint64_t most = orders_;
    const int outer_first = first_alternative_;
    const int outer_present = present_alternative_;
    for (int count = 0; count < word.most && (count < word.fewest || in.next == ','); ++count) {
      if (count > 0 && !in.expect(',', "expected , and a second pattern, as in maybe(Cast(link), x)")) return false;
      if (word.made.kind == part_kind::either) {
        orders_ = orders_before;
        first_alternative_ = outer_present == 0 ? at : outer_first;
        present_alternative_ = part_count;
      }
      if (!value(depth + 1)) return false;
      orders_ = most = most < orders_ ? orders_ : most;
    }
    first_alternative_ = outer_first;
    present_alternative_ = outer_present;
    return further_arguments(at) && in.expect(')', "expected )");
  }

  /// What follows a function's patterns.
  constexpr bool further_arguments(int at) {
    const test_kind test = parts[at].test;
    if (parts[at].kind == part_kind::shape) {
      while (in.accept(',')) dim();
    } else if (test == test_kind::scalar || test == test_kind::splat) {
      if (test == test_kind::scalar && in.next == ')')
        return replacement == 0 || in.fail("a new scalar needs a number");
      sources[at].value = in.at;
      if (in.looks_at("any_zero")) return in.skip(8);
      in.number();
      if (const char* const place = in.at; in.accept(',') && in.number().is_negative)
        in.fail("a tolerance is not negative", place);
    } else if (test != test_kind::none) {
      in.expect(',', "expected , and what to test for, as in ranked(x, 2) or typed(x, float32)");
      sources[at].value = in.at;
      if (test != test_kind::typed) return integer(0, most_int64, "expected a count").has_value();
      for (bool more = true; more; more = in.accept(',')) {
        const char* const place = in.at;
        const std::string_view name = in.at_name() ? in.name().view() : std::string_view();
        if (!element_named(name)) in.fail("expected an element type", place, name, expected_name::element_type);
      }
    }
    return in.error.message == nullptr;
  }

  constexpr bool dim() {
    const char* const place = in.at;
    if (!in.at_name()) {
      return integer(-most_int64 - 1, most_int64, "a dim is a whole number, a name or _") &&
             add({.kind = part_kind::size, .holds_state = true}, {place, place});
    }
    const name_token name = in.name();
    if (is_wildcard(name)) return add({.kind = part_kind::any, .name = "any"}, {place});
    return add_name(part_kind::extent, name, level(), place);
  }

  static constexpr bool is_wildcard(const name_token& name) {
    return !name.is_quoted && (name.view() == "_" || name.view() == "any");
  }

  /// `{keepdims = 1, axis = a, saturate = _, nsw, ...}`
  constexpr bool attributes(int op, int depth) {
    for (bool more = in.skip() && in.next != '}'; more; more = in.accept(',')) {
      const char* const place = in.at;
      if (in.next == '.' && in.looks_at("...")) {
        in.skip(3) && (in.at_name() ? copy_attributes(place) : waiver({}, -1, place));
      } else if (in.at_name()) {
        attribute(in.name().view(), op, place, depth);
      } else {
        in.fail("expected an attribute, as in {axis = 1}");
      }
    }
    if (in.at_operator() || in.next == '(')
      return in.fail("a pattern cannot compute; bind the attribute to a name, and test that after if");
    return in.expect('}', "expected , or } after an attribute, as in {axis = 1, keepdims = 0}");
  }

  constexpr bool copy_attributes(const char* place) {
    is_plain_ = false;
    return add({.kind = part_kind::attribute_copy, .name = in.name().view()}, {place});
  }

  /// In a replacement, it keeps one attribute out of those that `op` has copied so far.
  constexpr bool waiver(std::string_view key, int op, const char* place) {
    bool is_allowed = replacement == 0;
    for (int at = op + 1; op >= 0 && at < part_count; at += parts[at].size)
      is_allowed = is_allowed || parts[at].kind == part_kind::attribute_copy;
    if (is_allowed) return add({.kind = part_kind::waiver, .key = key}, {place});
    return in.fail("a replacement copies the attributes of a named part, as in old = Op(x){...} => New(x){...old}",
                   place);
  }

  constexpr bool attribute(std::string_view key, int op, const char* place, int depth) {
    for (int at = op + 1; replacement != 0 && at < part_count; at += parts[at].size) {
      if (parts[at].is_attribute() && parts[at].key == key) return in.fail("this attribute is set twice", place);
    }
    if (key.empty()) return in.fail("an attribute's name is not empty", place);
    const part test{.kind = part_kind::attribute_test, .key = key, .holds_state = true};
    if (!in.accept('=')) return add(test, {place});
    const char* const value = in.at;
    if (const int at = part_count; replacement != 0 && !at_plain_attribute()) {
      return has_infix_ = true,
             add({.kind = part_kind::attribute_term, .key = key}, {place}) && term(depth + 1) && close(at);
    }
    if (!in.at_name())
      return (in.next == '[' ? check_attribute_list(in) : check_attribute_item(in)) && add(test, {place, value});
    const name_token name = in.name();
    if (is_wildcard(name)) return waiver(key, op, place);
    if (!name.is_quoted && is_attribute_value(name.view())) {
      const std::optional<element_type> element = in.next == '[' ? element_named(name.view()) : std::nullopt;
      return (!element || check_tensor(in, *element, value)) && add(test, {place, value});
    }
    is_plain_ = false;
    return add({.kind = part_kind::attribute, .name = name.view(), .key = key, .number = level()},
               {value, nullptr, name});
  }

 private:
  std::uint64_t orders_ = 1;
  // Inside an `either`: the outermost one's part, and the first part of the innermost one's present alternative.
  int first_alternative_ = 0;
  int present_alternative_ = 0;
  bool has_definitions_ = false;  // of named parts, lists or numbers
  bool is_in_term_ = false;
  op_variable op_variables_[most_op_variables]{};
  int op_variable_count_ = 0;
};

}  // namespace npufuse::detail
