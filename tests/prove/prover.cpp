// The SMT-LIB for a rule, against exhaustive evaluation; and what the prover makes of a solver's answers.
#include "rules.hpp"
#include "support/run.hpp"

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/prove/prove_rule.hpp>
#include <npufuse/text/print.hpp>

namespace {

namespace nf = npufuse;
namespace prove = nf::prove;
namespace proving = nf::detail::proving;
using prove_tests::has;
using prove_tests::parsed;

std::string run_z3(const std::string& script) {
  const support::workspace folder;
  folder.write("query", script);
  const int status = std::system(("z3 -smt2 '" + folder.path("query") + "' >'" + folder.path("answer") + "'").c_str());
  REQUIRE(WEXITSTATUS(status) <= 1);  // 1 for an error in the script, which the answer then shows
  return folder.read("answer");
}

/// A flag added or dropped, a condition dropped, a constant off by one, or another operator.
std::string mutated(std::string rule, proving::number_source& random) {
  static const std::vector<std::pair<std::string, std::string>> edits = {{";", "{nsw};"},
                                                                         {";", "{nuw};"},
                                                                         {"{nsw}", ""},
                                                                         {"{nuw}", "{nsw}"},
                                                                         {"{exact}", ""},
                                                                         {"{disjoint}", ""},
                                                                         {" if ", ""},
                                                                         {"fold(", "fold(1 + "},
                                                                         {" 0", " 1"},
                                                                         {" 1", " 2"},
                                                                         {"-1", "-2"},
                                                                         {" + ", " - "},
                                                                         {" & ", " | "},
                                                                         {" ^ ", " + "},
                                                                         {"lshr", "ashr"},
                                                                         {"slt", "sle"},
                                                                         {"ult", "slt"},
                                                                         {"udiv", "sdiv"},
                                                                         {"urem", "srem"},
                                                                         {"zext", "sext"},
                                                                         {"smin", "umin"},
                                                                         {"rotl", "rotr"},
                                                                         {"log2", "ctz"},
                                                                         {"log2", "clz"},
                                                                         {"log2", "popcount"},
                                                                         {"is_pow2", "is_mask"},
                                                                         {"overflows_u", "overflows_s"},
                                                                         {" * ", " << "},
                                                                         {"(x", "(abs(x) - x + x"}};
  for (int attempt = 0; attempt < 100; ++attempt) {
    const auto& [from, to] = edits[random.below(edits.size())];
    const std::size_t at = rule.find(from, random.below(2) * random.below(rule.size()));
    if (at == std::string::npos) continue;
    if (from == " if ") return rule.substr(0, at) + ';';
    if (from != ";") return rule.replace(at, from.size(), to);
    if (!has(rule, " if ")) return rule.replace(at, 1, ')' + to).replace(rule.find("=> "), 3, "=> (");
  }
  return rule;
}

/// For each query of `to_smtlib`, what trying all values says.
std::string exhaustive_answers(const nf::loaded_rules& rules, std::uint32_t width) {
  const proving::shared_rule_data set = rules;
  const proving::scalar_rule rule(*set.rules[0], {});
  std::vector<nf::number_type> types;
  while (types.size() < width) types.push_back(proving::integer_type(static_cast<std::uint32_t>(types.size()) + 1));
  proving::number_source unused(0);
  std::string answers;
  for (std::size_t which = 0; which < rule.types.size(); ++which) {
    for (const proving::typing& chosen : rule.types[which].typings_with(types).all) {
      const proving::claim stated = proving::claim_of(rule.cases.all[which], rule.types[which], chosen, {});
      if (stated.applies != proving::formula::no)
        answers += proving::claim_search(stated).run(SIZE_MAX, unused) ? "sat\n" : "unsat\n";
    }
  }
  return answers;
}

TEST_CASE("the solver and exhaustive evaluation agree on mutated rules") {
  proving::number_source random(3);
  std::istringstream lines(to_string(prove_tests::rule_file("identities.rules")));
  std::string script;
  std::string wanted;
  for (std::string line; std::getline(lines, line);) {
    for (std::uint32_t width = 1; width <= 3; ++width) {
      const std::string mutant = mutated(line, random);
      const auto rules = nf::load_rules(mutant);
      const auto queries = rules ? prove::to_smtlib(*rules, width) : rules.error();
      if (!queries) continue;
      const std::string label = mutant.substr(0, mutant.find(':')) + " at " + std::to_string(width);
      script += "(echo \"" + label + "\")\n" + *queries;
      wanted += label + '\n' + exhaustive_answers(*rules, width);
    }
  }
  CHECK(run_z3(script) == wanted);
  std::istringstream answers(wanted);
  int refuted = 0;
  int proved = 0;
  for (std::string line; std::getline(answers, line);)
    refuted += line == "sat" ? 1 : 0, proved += line == "unsat" ? 1 : 0;
  CHECK(refuted > 40);
  CHECK(proved > 40);
}

TEST_CASE("the solver computes each operation as the tester does") {
  using enum nf::detail::operation;
  proving::number_source random(5);
  std::string script;
  std::string wanted;
  for (const nf::number_type own : {proving::integer_type(13), proving::half_type}) {
    for (auto op = add; op <= exact_inverse; op = static_cast<nf::detail::operation>(static_cast<int>(op) + 1)) {
      const bool is_float = own.kind == nf::number_kind::floating;
      const bool is_computed =
          is_operator(op) ? !is_cast(op) && !is_logical(op) && op != select && op != rem && on_kind(op, own.kind) == op
                          : op == (is_float ? exact_inverse : log2);
      if (!is_computed) continue;
      // Inputs that are tied to constants, since the formula would fold the constants themselves.
      proving::formula f;
      proving::step_id is_tied = proving::formula::yes;
      proving::step_id differs = proving::formula::no;
      for (int trial = 0; trial < 8; ++trial) {
        const nf::number first = random.draw(own);
        const proving::step_id a = f.constant(first);
        const proving::step_id b = f.constant(random.draw(own, std::span(&first, 1)));
        const proving::step_id x = f.input(own);
        const proving::step_id y = f.input(own);
        const proving::partial folded = proving::encode_operator(f, op, own, a, b, {});
        const proving::partial stated = proving::encode_operator(f, op, own, x, y, {});
        is_tied = f.both(is_tied, f.both(f.same(x, a), f.same(y, b)));
        differs = f.either(differs, f.both(folded.defined, f.negate(f.same(folded.bits, stated.bits))));
      }
      const std::string label = std::string(facts_of(op).name) + " on " + proving::type_text(own);
      script += "(echo \"" + label + "\")" + *proving::formula_printer(f).assertion(f.both(is_tied, differs)) +
                "(check-sat)(reset)\n";
      wanted += label + "\nunsat\n";
    }
  }
  CHECK(run_z3(script) == wanted);
}

TEST_CASE("the prover refutes each wrong rule without the tester") {
  const prove::solver z3{.run = [](const std::string& script, double /*seconds*/) { return run_z3(script); }};
  const proving::shared_rule_data wrong = prove_tests::rule_file("wrong.rules");
  REQUIRE(wrong.rules.size() == 10);
  for (const nf::detail::rule_data* const data : wrong.rules) {
    const prove::options how;
    const proving::scalar_rule rule(*data, how);
    const prove::verdict found = proving::prover(rule, how, z3).run({std::string(data->name), prove::outcome::passed});
    INFO(to_string(found));
    CHECK(found.outcome == prove::outcome::refuted);
  }
}

TEST_CASE("only unsat counts towards a proof") {
  const auto verdict = [](const char* rule, std::optional<std::string> answer, const char* from_type = "BitVec") {
    const auto run = [&](const std::string& script, double /*seconds*/) {
      return has(script, from_type) ? answer : "unsat\n";
    };
    return to_string(
        prove::prove_rule(parsed(rule), {.run = run, .query_seconds = 2, .wide_seconds = 1000}, {.trials = 4}));
  };
  const char* const right = "R: x - x => 0;";
  CHECK(verdict(right, "unsat\n") == "R: proved at i1 to i64");
  CHECK(verdict(right, std::nullopt, "BitVec 32") == "R: proved at i1 to i31; other types were not decided in time");
  CHECK(has(verdict(right, std::nullopt, "BitVec 5"), "; at i5, the solver gave no answer in 2 s"));
  for (const std::optional<std::string>& answer :
       std::vector<std::optional<std::string>>{std::nullopt, "unknown\n", "", "(error \"x\")\nunsat\n"}) {
    CHECK(verdict(right, answer).starts_with("R: passed"));
  }
  CHECK(verdict(right, "sat\n((b2 #b0) (b3 #b0))") ==
        "R: undecided since the solver's counter-example does not replay");
  CHECK(verdict("R: x + c1 => x if c1 != c1;", "unsat\n")
            .starts_with("R: undecided since its conditions can never hold"));
  CHECK(has(verdict("R: chain(link + 0, x) => x;", "unsat\n"), "more cases than can be proved"));
}

TEST_CASE("names stay comments in SMT-LIB") {
  const auto script = prove::to_smtlib(parsed("`R\\x0a(exit)`: `x\\x0a(exit)|` + 0 => `x\\x0a(exit)|`;"), 8);
  REQUIRE(script);
  CHECK(run_z3(*script) == "unsat\n");
  CHECK(prove::to_smtlib(parsed("R: x + 256 => x;"), 8).error().message ==
        "R cannot be stated, since it applies to no type of 8 bits");
}

}  // namespace
