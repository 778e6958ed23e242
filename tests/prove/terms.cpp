// The formula for a term must give what the engine's evaluator gives, on seeded random terms.
#include "rules.hpp"

#include <array>
#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <npufuse/match/detail/terms/lists.hpp>
#include <npufuse/prove/test_rule.hpp>

namespace {

namespace nf = npufuse;
namespace proving = nf::detail::proving;
using nf::number;
using nf::number_kind;
using nf::number_type;

class term_writer {
 public:
  proving::number_source random{7};
  bool is_float = false;

  std::string number_term(int depth) {
    if (depth == 0 || random.below(5) == 0) {
      if (random.below(2) == 0) return pick({"c1", "c2"});
      return is_float ? pick({"1.0", "-0.0", "3", "0.1", "inf"})
                      : pick({"0", "1", "(-1)", "3", "200", "width(c1)", "signed_min", "unsigned_max"});
    }
    const std::string a = number_term(depth - 1);
    const std::string b = number_term(depth - 1);
    const std::size_t form = random.below(8);
    if (form == 0) return "select(" + condition(depth - 1) + ", " + a + ", " + b + ')';
    if (form == 1)
      return (is_float ? pick({"-", "abs"}) : pick({"-", "~", "abs", "log2", "popcount", "ctz", "clz"})) + '(' + a +
             ')';
    if (is_float)
      return form == 2 ? pick({"min(", "max("}) + a + ", " + b + ')'
                       : '(' + a + pick({" + ", " - ", " * ", " / ", " % "}) + b + ')';
    if (form == 2) return "trunc(" + pick({"zext(", "sext("}) + a + ", 16) * 3)";
    if (form < 5) return pick({"sdiv(", "urem(", "ashr(", "lshr(", "rotl(", "smin(", "max("}) + a + ", " + b + ')';
    return '(' + a + pick({" + ", " - ", " * ", " & ", " ^ ", " << ", " / ", " % ", " >> "}) + b + ')';
  }

  std::string condition(int depth) {
    const std::size_t form = random.below(depth == 0 ? 4 : 6);
    if (form == 5) return "!(" + condition(depth - 1) + ')';
    if (form == 4) return '(' + condition(depth - 1) + pick({" && ", " || "}) + condition(depth - 1) + ')';
    const std::string a = number_term(depth);
    if (form == 0) return (is_float ? pick({"is_nan(", "exact_inverse("}) : pick({"is_pow2(", "is_mask("})) + a + ')';
    const std::string b = number_term(depth);
    if (form == 1 && !is_float)
      return pick({"overflows_s(", "overflows_u("}) + a + pick({" + ", " - ", " * ", " << "}) + b + ')';
    if (form == 2 && !is_float) return pick({"slt(", "uge("}) + a + ", " + b + ')';
    return '(' + a + pick({" == ", " != ", " < ", " >= "}) + b + ')';
  }

 private:
  std::string pick(std::initializer_list<const char*> options) { return options.begin()[random.below(options.size())]; }
};

/// `c1` and `c2`, for the evaluator.
struct two_numbers : nf::detail::term_names {
  std::vector<number> values;

  bool is_bound(const nf::detail::part& /*name*/) const override { return true; }
  std::optional<number> number_of(const nf::detail::part& name) const override {
    return values[name.name == "c1" ? 0 : 1];
  }
  std::optional<number_type> number_type_of(const nf::detail::part& /*name*/) const override {
    return values[0].type();
  }
  std::optional<bool> have_same_type(const nf::detail::part& /*a*/, const nf::detail::part& /*b*/) const override {
    return true;
  }
  nf::detail::operation operator_of(const nf::detail::part& /*name*/) const override { return {}; }
};

TEST_CASE("a term's formula agrees with the engine's evaluator") {
  const std::array<number_type, 5> types{{{number_kind::signless, 8},
                                          {number_kind::signed_integer, 8},
                                          {number_kind::unsigned_integer, 8},
                                          {number_kind::signless, 3},
                                          proving::half_type}};
  term_writer writer;
  int defined = 0;
  int undefined = 0;
  for (std::size_t trial = 0; trial < 400; ++trial) {
    const number_type type = types[trial % types.size()];
    const nf::integer_rules rules = trial % 3 == 0 ? nf::integer_rules{true, true, 8} : nf::integer_rules{};
    writer.is_float = type.kind == number_kind::floating;
    const std::string term =
        "select(" + writer.condition(1) + ", " + writer.number_term(2) + ", " + writer.number_term(1) + ')';
    const proving::shared_rule_data set =
        prove_tests::parsed("R: c1 + c2 => fold(" + term + ") over(integers, floats);");
    const proving::rule_case one = proving::cases_of(*set.rules[0]).all.at(0);
    const proving::claim stated = proving::claim_of(one, proving::case_types(one), {type}, rules);
    REQUIRE(stated.obstacle.empty());
    std::vector<number> values = stated.steps.initial_values();
    for (int draw = 0; draw < 10; ++draw) {
      two_numbers names;
      for (const proving::claim::input& input : stated.inputs) {
        names.values.push_back(writer.random.draw(type, names.values));
        values[input.value.bits] = nf::detail::resized(names.values.back(), values[input.value.bits].type(), false);
      }
      for (proving::step_id step = 0; step < values.size(); ++step) stated.steps.run(std::array{step}, values);
      const std::optional<number> wanted =
          nf::detail::term_evaluator(names, rules).value(set.rules[0]->replacement, 0, type).as(type);
      const std::optional<number> found =
          values[stated.applies].is_zero()
              ? std::nullopt
              : std::optional(nf::detail::resized(values[stated.after.results[0].bits], type, false));
      ++(wanted ? defined : undefined);
      if (found != wanted)
        FAIL(term << " at " << proving::type_text(type) << " with " << to_string(names.values[0]) << " and "
                  << to_string(names.values[1]) << " gives " << (found ? to_string(*found) : "nothing"));
    }
  }
  CHECK(defined > 1000);
  CHECK(undefined > 500);
}

}  // namespace
