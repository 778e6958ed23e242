// Operators and terms in rule text: how they group, how they print, and the message for each mistake.
#include "support/catch.hpp"

#include <string>
#include <utility>

#include <npufuse/rule_text.hpp>

namespace {

namespace nf = npufuse;

/// The rule as it prints, without its name, or the error's column and cause.
std::string read(const std::string& rule) {
  const auto rules = nf::load_rules("numbers c, d;\nR: " + rule + ";");
  if (!rules) {
    const std::string& message = rules.error().message;
    const std::size_t start = message.find(": ") + 2;
    return std::to_string(rules.error().column - 3) + ": " + message.substr(start, message.find('\n') - start);
  }
  const std::string text = nf::to_string(*rules);
  const auto again = nf::load_rules(text);
  CHECK((again ? nf::to_string(*again) : again.error().message) == text);
  return text.substr(3, text.size() - 4);
}

}  // namespace

TEST_CASE("text: operators have C's precedence, and print with the brackets that a reader needs") {
  const auto [written, printed] = GENERATE(table<std::string, std::string>({
      {"a | b ^ x & y << z + u * v", "a | (b ^ (x & (y << (z + u * v))))"},
      {"a - b - x", "(a - b) - x"},
      {"a - (b - x)", "a - (b - x)"},
      {"a*b%x/y", "((a * b) % x) / y"},
      {"a < b == x >= y", "(a < b) == (x >= y)"},
      {"a < b & x < y || !p && q", "(a < b) & (x < y) || (!p && q)"},
      {"x-1 - -1 - -n - -inf - -(1)", "((((x - 1) - -1) - -n) - -inf) - -(1)"},
      {"- -x * ~(x + y)", "--x * ~(x + y)"},
      {"p ? x : q ? y + 1 : z", "select(p, x, select(q, y + 1, z))"},
      {"(s = x + y) * s", "(s = x + y) * s"},
      {"(-x){nsw} + (x + y){nuw, nsw} * sdiv(x, y){exact}", "(-x){nsw} + (x + y){nuw, nsw} * sdiv(x, y){exact}"},
      {"ordered(c + x) - or_poison(d) * or_poison(-1)", "ordered(num(c) + x) - or_poison(num(d)) * or_poison(-1)"},
      {"x/*divided*/ /y // by y\n=>x", "x / y => x"},
      {"`select`(shape(x), `log2`(x))", "`select`(shape(x), `log2`(x))"},
      {"x + y over(floats, unsigned, bools)", "x + y over(floats, unsigned, bools)"},
      {"zext(a) let n = 1 => zext(a, type(a)) + n", "zext(a) => zext(a, type(a)) + n let n = 1"},
      {"F(x){k = a} => update(k = a + 1, j = a, nsw, input<0> = -x)",
       "F(x){k = a} => update(k = a + 1, j = a, nsw, input<0> = -x)"},
      {"commutative op_var(o, Add, `select`)(x, y)", "commutative op_var(o, Add, `select`)(x, y)"},
      {"op_var(o, ~, neg, !)(x)", "op_var(o, ~, neg, !)(x)"},
  }));
  CHECK(read(written) == printed);
  CHECK(nf::to_string(*nf::load_rules("commutative min; R: min(x, y);")) == "R: commutative `min`(x, y);");
}

TEST_CASE("text: each mistake in a term has one message, at its place") {
  const auto [written, message] = GENERATE(table<std::string, std::string>({
      {"x + c => fold(x + c)",
       "15: a variable has no number to compute with; declare a constant with numbers, or ask known()"},
      {"x * c => x << log2(c)",
       "15: this is computed while matching, so it belongs inside fold(). An op of this name goes in backquotes"},
      {"x + fold(c)",
       "5: a pattern cannot compute; bind a number, and test it after if. An op of this name goes in backquotes"},
      {"F(x){k = a + 1}", "12: a pattern cannot compute; bind the attribute to a name, and test that after if"},
      {"x + c if n != 0 let n = c", "10: this name is read before its let"},
      {"x + c let n = n", "15: this name is read before its let"},
      {"x + c let c = 1", "11: this name is already taken, so let cannot set it"},
      {"x + c => x + sun let sum = c", "14: this name is not bound by the pattern; did you mean sum?"},
      {"x + c if d == 0", "10: this name is not bound by the pattern; it binds x, c"},
      {"x + y if !known_zero(x)",
       "11: a fact is false when it is not known, so only && and || may stand above it, and never !"},
      {"x + y let n = never_poison(x)",
       "15: a fact is false when it is not known, so only && and || may stand above it, and never !"},
      {"x & y == 0", "7: a comparison is used as a number; add brackets, as in (x & c) == 0"},
      {"x + c if c & 1 == 0", "16: a comparison is used as a number; add brackets, as in (x & c) == 0"},
      {"x + c if 0 < c < 8", "12: a comparison is used as a number; add brackets, as in (x & c) == 0"},
      {"x + c if c & 1", "12: a condition must be true or false; compare the number, as in c != 0"},
      {"x + c if is_pow(c)", "10: a term has no ops, and no function of this name; did you mean is_pow2?"},
      {"x + c if width(c + 1) == 8", "10: this function takes a name that the pattern binds"},
      {"x + c if overflows_s(c)",
       "10: overflows_s() and overflows_u() take a sum, difference, product, negation, left shift or quotient"},
      {"x + y => zext(x, 8)", "10: the second operand of a new cast is a type, as in zext(a, type(x))"},
      {"select(x, y)", "1: this function takes another number of operands; an op of this name goes in backquotes"},
      {"x + y => x{nsw}", "11: expected ; after the rule"},
      {"x + y => (x){nsw}", "13: only an op or operator has attributes, and none in a term, as in (x + y){nsw}"},
      {"x + y => -update(nsw)", "11: update() is the whole replacement of a rule with one root"},
      {"x + y over(float)", "12: expected floats, integers, signed, unsigned, signless or bools"},
      {"or_poison(x) + y", "1: or_poison() is for a num or a number"},
      {"x + num(x)", "5: one name stands for two things; rename one, and define a named part at its first use"},
      {"x + y => inverse(o)(x, y)", "18: expected an op variable, as in inverse(o)(x, y)"},
      {"each(x) + y", "1: each() and optional() must be direct operands of an op whose operands keep their order"},
      {"F(each_output(G(x)))", "3: each_output() belongs inside each()"},
      {"any_output(G(x))",
       "1: the alternatives of a root must all stand for the same result of their node, and not for any_output()"},
      {"F(x) if made_by(x, Add)", "9: the names of ops are strings here, as in made_by(x, \"Add\")"},
      {"F(x) => G(x){...x}", "14: ...name stands in a replacement, and takes a named op that every match binds"},
  }));
  CHECK(read(written) == message);
}

TEST_CASE("text: long and deep expressions are refused at the limits") {
  const auto repeated = [](const std::string& text, int count) {
    std::string all;
    for (int i = 0; i < count; ++i) all += text;
    return all;
  };
  CHECK(read("x" + repeated(" - x", 100000)).ends_with("a rule nests at most 64 deep"));
  CHECK(read(repeated("~", 100000) + "x").ends_with("a rule nests at most 64 deep"));
  CHECK(read(repeated("p ? x : ", 100000) + "x").ends_with("a rule nests at most 64 deep"));
  CHECK(read("x" + repeated(" + x", 21)).find("at most 1048576 operand orders") != std::string::npos);
  CHECK(read("x + c" + repeated(" if true", 65)).ends_with("a rule has at most 64 clauses with if or let"));
}
