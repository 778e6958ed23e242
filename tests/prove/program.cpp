// npufuse-rules as a user runs it, and through it the tester for tensor rules.
#include "rules.hpp"
#include "support/run.hpp"

#include <initializer_list>
#include <string>
#include <vector>

namespace {

using prove_tests::has;

support::finished run_rules(const std::string& text, std::vector<std::string> arguments = {},
                            const std::string& prelude = ":") {
  support::workspace folder;
  folder.program = NPUFUSE_RULES;
  folder.write("my.rules", text);
  folder.write("meanings.rules",
               "Double: my::Double(x) => Add(x, x); Soft: my::Soft(x){axis = a} => Softmax(my::Double(x)){axis = a};");
  arguments.insert(arguments.begin(), {"my.rules", "--trials", "200"});
  return folder.run(arguments, prelude);
}

/// Checks the rules in one run.
void expect_lines(const std::string& outcome, std::initializer_list<const char*> rules) {
  std::string text;
  std::vector<std::string> starts;
  for (const char* const rule : rules) {
    starts.push_back('R' + std::to_string(starts.size()) + ": ");
    text += starts.back() + rule + ";\n";
  }
  const std::string out = run_rules(text, {"--define", "meanings.rules"}).out;
  INFO(text << out);
  for (const std::string& start : starts) CHECK(has(out, start + outcome));
}

TEST_CASE("the exit status tells of refuted rules and loops, and of nothing else") {
  const support::finished quiet = run_rules("A: x - x => 0; B: y - y => 0; C: Foo(x) => x;");
  CHECK(quiet.status == 0);
  CHECK(quiet.out.starts_with("A: passed"));
  CHECK(has(quiet.out, "\nC: undecided since the op \"Foo\""));
  CHECK(quiet.out.ends_with("\nwarning: B says the same as A\n"));
  CHECK(quiet.err.empty());
  CHECK(run_rules("A: x - y => 0;").status == 3);
  CHECK(run_rules("A: x - x => 0;", {"--strict"}).status == 0);
  CHECK(run_rules("C: Foo(x) => x;", {"--strict"}).status == 3);
  CHECK(run_rules("A: x - x => 0;", {"--strict", "--prove", "--z3", "./missing"}).status == 3);
  CHECK(run_rules("A: F(x) => G(x); B: G(x) => F(x);").status == 3);
}

TEST_CASE("bad files and bad usage are reported") {
  const support::finished misspelt = run_rules("A: x - x => y;");
  CHECK(misspelt.status == 1);
  CHECK(has(misspelt.err, "my.rules:1:13"));
  CHECK(run_rules("", {"missing.rules"}).status == 1);
  CHECK(has(run_rules("").err, "holds no rules"));
  CHECK(run_rules("A: F(F(x)) => x;", {"--define", "my.rules"}).status == 1);
  CHECK(run_rules("", {"--proof"}).status == 2);
  CHECK(run_rules("", {"--seed", "99999999999999999999999"}).status == 2);
  CHECK(run_rules("", {"--prove", "--query-seconds", "0"}).status == 2);
}

TEST_CASE("Z3 proves a rule, and refutes one that the tester passes") {
  const std::string rare = "numbers c; Rare: x + c => x if c * 12345 == 54321 && width(x) == 16 || c == 0;";
  CHECK(run_rules(rare).out.starts_with("Rare: passed"));
  const support::finished found = run_rules("A: (x + y) - y => x;" + rare, {"--prove", "--wide-seconds", "600"});
  CHECK(found.out.starts_with("A: proved at i1 to i64\nRare: refuted with i16 x = "));
  CHECK(found.status == 3);
  CHECK(has(run_rules("A: x - x => 0;", {"--smtlib", "8"}).out, "(check-sat)"));
}

TEST_CASE("without a working Z3, rules are still tested") {
  const std::string rule = "A: x - x => 0;";
  const support::finished missing = run_rules(rule, {"--prove"}, "export PATH=/nonexistent");
  CHECK(missing.status == 0);
  CHECK(missing.out.starts_with("A: passed"));
  CHECK(has(missing.err, "Z3 cannot be run"));
  const auto with_script = [&](const std::string& body) {
    return run_rules(rule, {"--prove", "--z3", "./solver", "--query-seconds", "0.5"},
                     "printf '#!/bin/sh\\n" + body + "\\n' >solver && chmod +x solver")
        .out;
  };
  CHECK(has(with_script("exec sleep 100"), "at i1, the solver gave no answer in 0.5 s"));
  CHECK(with_script("echo unsat").starts_with("A: passed"));
}

TEST_CASE("right tensor rules pass with no model") {
  expect_lines(
      "passed",
      {"Neg(Neg(x)) => x", "commutative Mul(x, Tanh(Softplus(x))) => Mish(x)",
       "Div(Exp(x), ReduceSum(Exp(x), -1){keepdims = 1}) => Softmax(x){axis = -1}",
       "Log(Softmax(x){axis = a}) => LogSoftmax(x){axis = a}", "Add(Mul(x, y), Mul(x, z)) => Mul(x, Add(y, z))",
       "Concat(each(Neg(list(xs)))){axis = a} => Neg(Concat(each(xs)){axis = a})", "Not(Not(x)) => x",
       "Exp(x) * Exp(y) => Exp(x + y) over(floats)", "Relu(Reshape(x, s)) => Reshape(Relu(x), s)",
       "Where(Not(p), x, y) => Where(p, y, x)",
       "Transpose(MatMul(ranked(a, 2), ranked(b, 2))) => MatMul(Transpose(b), Transpose(a))",
       "my::Double(my::Double(x)) => Mul(x, 4)", "Softmax(Mul(x, 2)){axis = a} => my::Soft(x){axis = a}"});
}

TEST_CASE("wrong tensor rules are refuted, also those that fail only for some shapes or attributes") {
  expect_lines(
      "refuted",
      {"Mul(x, Sigmoid(x)) => Mish(x)", "Sub(Add(x, y), y) => x", "Mul(x, splat(1)) => x", "Sqrt(Mul(x, x)) => x",
       "Log(Softmax(x){axis = _}) => LogSoftmax(x)", "MatMul(x, y) => MatMul(y, x)", "commutative Sub(x, 0) => x",
       "Transpose(Transpose(x){perm = p}){perm = p} => x", "Mul(Div(x, 2), 2) => x",
       "Cast(Cast(x){to = _}){to = b} => Cast(x){to = b}", "Abs(typed(x, int8)) => x", "my::Double(x) => Mul(x, x)"});
  CHECK(has(run_rules("R: Sub(Add(x, y), y) => x;").out, "the replacement gives float32["));
}

}  // namespace
