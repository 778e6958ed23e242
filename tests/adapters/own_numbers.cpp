// A host of one's own with exact numbers, drafts and promises, and the conformance check on it with one fault each.
#include "support/catch.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <npufuse/rule_text.hpp>

#include "../../examples/own_ir/adapter.hpp"
#include "hazards.hpp"

namespace nf = npufuse;

namespace {

enum class fault {
  none,
  wrong_bits,
  wrong_number,
  keeps_draft,
  silent,
  denies_op,
  drops_input,
  wrong_type,
  wrong_bits_known,
  unequal_types,
  adds_promise,
  keeps_promise,
  drops_key
};

/// The calculator's sheet, in which negation hides poison.
struct exact_sheet {
  calc::sheet sheet;
  fault has = fault::none;
  std::vector<calc::cell*> draft{};
  std::vector<calc::cell*> weakened{};
  bool negation_narrows = false;

  operator calc::sheet&() { return sheet; }
  operator const calc::sheet&() const { return sheet; }
};

}  // namespace

template <>
struct npufuse::graph_traits<exact_sheet> : graph_traits<calc::sheet> {
  using base = graph_traits<calc::sheet>;

  static result<> check_op(const exact_sheet& g, std::string_view name) {
    if (find_op(g, name) != no_op && g.has != fault::denies_op) return {};
    return error{"no " + std::string(name)};
  }
  static std::optional<number> number_of(const exact_sheet& g, value v) {
    const std::optional<number> held = npufuse::number_of(g.sheet, v);
    return held && g.has == fault::wrong_bits ? -*held : held;
  }

  static constexpr integer_rules integer_arithmetic{.is_euclidean = true, .divides_by_zero = true};
  static number_type number_type_of(const exact_sheet& g, value v) {
    const bool is_narrow = g.has == fault::wrong_type || (g.negation_narrows && v->what == calc::kind::negate);
    return *npufuse::number_type_of(is_narrow ? element_type::float32 : element_type::float64);
  }
  static bool same_type(const exact_sheet& g, value a, value b) {
    return g.has == fault::unequal_types ? a <= b : number_type_of(g, a) == number_type_of(g, b);
  }
  static constexpr operator_spelling operators[] = {
      {"-", floats, "Sub", "", "mode", "plain"}, {"*", floats, "Mul"}, {"neg", floats, "Neg"}};
  static attribute attribute_of(const exact_sheet& g, node n, std::string_view key) {
    const bool is_new = std::ranges::count(g.draft, n) != 0;
    if (key == "nsw") return g.has == (is_new ? fault::adds_promise : fault::keeps_promise);
    return key == "mode" && !(is_new && g.has == fault::drops_key) ? attribute("plain") : attribute();
  }
  static std::optional<known_bits> known_bits_of(const exact_sheet& g, value /*v*/, node /*place*/) {
    const number bit({number_kind::signless, 1});
    return g.has == fault::wrong_bits_known ? std::optional(known_bits{bit, bit}) : std::nullopt;
  }

  static void begin_draft(exact_sheet& g, node /*place*/) { g.draft.clear(); }
  static void commit_draft(exact_sheet& /*g*/) {}
  static void discard_draft(exact_sheet& g) {
    for (; !g.draft.empty() && g.has != fault::keeps_draft; g.draft.pop_back()) g.sheet.remove(g.draft.back());
  }
  static std::string creation_error(const exact_sheet& g) { return g.has == fault::silent ? "" : "no such cell"; }
  static std::optional<node> create(exact_sheet& g, new_node<node, value> made) {
    made.attributes = {};
    const std::optional<node> cell = base::create(g, made);
    if (cell) g.draft.push_back(*cell);
    return cell;
  }
  static number_type number_type_at(const exact_sheet& /*g*/, const number_place<value>& place) {
    CHECK(place.partner() != nullptr);
    return *npufuse::number_type_of(element_type::float64);
  }
  static value create_number(exact_sheet& g, const number& held, const number_place<value>& /*place*/,
                             const new_node<node, value>& /*made*/) {
    return g.draft.emplace_back(g.sheet.number(g.has == fault::wrong_number ? 0 : held.to_double()));
  }

  static bool spreads_poison(const exact_sheet& /*g*/, node n, std::size_t /*operand*/) {
    return n->what != calc::kind::negate;
  }
  static void drop_promises(exact_sheet& g, node n, std::span<const std::string_view> /*required*/) {
    g.weakened.push_back(n);
    if (g.has == fault::drops_input) n->operands.pop_back();
  }
};

using namespace hazards;

TEST_CASE("a host's own numbers, drafts and explanations are used") {
  exact_sheet g;
  calc::cell* const sum = g.sheet.make(calc::kind::add, {g.sheet.variable("x"), g.sheet.number(2)});
  const calc::cell* const shown = g.sheet.make(calc::kind::show, {sum});
  constexpr auto refused = nf::rule<"Refused">(Add(a, nf::scalar(2))).to(nf::op<"Pow">(Neg(a), nf::scalar(3)));
  CHECK(nf::explain(g, refused).at(0).found == "no such cell");
  CHECK(nf::rewrite(g, refused).applied() == 0);
  CHECK(g.sheet.cells().size() == 4);
  CHECK(to_string(nf::explain(g, nf::op<"Pow">(a, b)).at(0)) ==
        "at any node: expected ops that the host has, found no Pow");
  CHECK(nf::rewrite(g, nf::rule<"Fold">(Add(a, nf::splat(2))).to(Sub(a, Neg(nf::scalar(2))))).applied() == 1);
  CHECK(shown->operands[0]->operands[1]->operands[0]->number == 2);
}

TEST_CASE("infix rules run on a host of one's own, and terms follow its rules of division") {
  exact_sheet g;
  calc::cell* const x = g.sheet.variable("x");
  calc::cell* const inner = g.sheet.make(calc::kind::multiply, {g.sheet.number(3), x});
  const calc::cell* const shown =
      g.sheet.make(calc::kind::show, {g.sheet.make(calc::kind::multiply, {inner, g.sheet.number(0.5)})});
  const auto rules =
      nf::load_rules("numbers c, d; R: (x * c) * d => -x * fold(-(c * d)) if -7 / 2 == -4 && 1 / 0 == 0 over(floats);");
  CHECK(nf::rewrite(g, *rules).applied() == 1);
  CHECK(calc::formula(shown) == "show(multiply(negate(x), -1.5))");
}

TEST_CASE("a rewrite keeps the number type on a host that has no `type_of`") {
  const auto [rule, applies] = GENERATE(table<std::string, bool>({{"Neg(x) => x", false},
                                                                  {"Neg(x) => Mul(x, x)", false},
                                                                  {"Add(x, y) => Neg(x)", false},
                                                                  {"Add(x, y) => Mul(x, y)", true}}));
  exact_sheet g;
  g.negation_narrows = true;
  calc::cell* const x = g.sheet.variable("x");
  g.sheet.make(calc::kind::show, {g.sheet.make(calc::kind::negate, {x}), g.sheet.make(calc::kind::add, {x, x})});
  const nf::report done = nf::rewrite(g, *nf::load_rules("R: " + rule + ';'));
  CHECK(done.applied() == (applies ? 1 : 0));
  if (!applies) CHECK(done.rules.at(0).refusals.at(0).kind == nf::refusal_kind::type);
  CHECK(g.sheet.cells().size() == 4);
}

TEST_CASE("check_rules warns of the operators and facts that a host lacks") {
  const auto warning = [](const std::string& rule) {
    const auto warnings = nf::check_rules(calc::sheet{}, *nf::load_rules("R: " + rule + ';'));
    return warnings->empty() ? "" : warnings->front();
  };
  CHECK(warning("max(x, x) => x over(floats)") == "in R, the host has no op for max");
  CHECK(warning("x + x => abs(x) over(floats)") == "in R, the host has no op for abs");
  CHECK(warning("x + y => x if known_zero(y)") == "in R, known_zero needs the host's known_bits_of");
  CHECK(warning("x * num(c) => -x * fold(abs(c)) if c < 0.0 over(floats)").empty());
}

TEST_CASE("with several roots, a kept node's poison must have reached the root that now reads it") {
  constexpr auto product = nf::named<"product">(Mul(a, b));
  constexpr auto both = nf::roots(Sub(product, a), Neg(product));
  const auto weakened = [](const auto& rule) {
    exact_sheet g;
    calc::cell* const x = g.sheet.variable("x");
    calc::cell* const kept = g.sheet.make(calc::kind::multiply, {x, g.sheet.variable("y")});
    g.sheet.make(calc::kind::show,
                 {g.sheet.make(calc::kind::subtract, {kept, x}), g.sheet.make(calc::kind::negate, {kept})});
    CHECK(nf::rewrite(g, rule).applied() == 1);
    return g.weakened == std::vector{kept};
  };
  CHECK_FALSE(weakened(nf::rule<"First">(both).to(nf::roots(Add(product, a), Add(a, b)))));
  CHECK(weakened(nf::rule<"Second">(both).to(nf::roots(Add(a, b), Add(product, a)))));
}

TEST_CASE("the conformance check covers numbers, drafts and promises") {
  const auto [has, expected] = GENERATE(table<fault, std::string>({
      {fault::none, ""},
      {fault::wrong_bits, "number_of must agree with `constant_of`"},
      {fault::wrong_number, "create_number must return a value that holds the number"},
      {fault::keeps_draft, "discard_draft must leave the nodes as they were"},
      {fault::silent, "creation_error must say why `create` gave nothing"},
      {fault::denies_op, "check_op must accept an op that the graph has"},
      {fault::wrong_type, "number_type_of must give the type of a constant's number"},
      {fault::wrong_bits_known, "known_bits_of must give numbers of the value's type"},
      {fault::unequal_types, "same_type must be an equality, under which number types are equal"},
      {fault::adds_promise, "create must add no flag such as `nsw` of its own accord"},
      {fault::keeps_promise, "drop_promises must clear the flags that are not required"},
      {fault::drops_key, "create must set the attributes named"},
      {fault::drops_input, "drop_promises must keep the node, its op and its inputs"},
  }));
  exact_sheet g{{}, has};
  g.sheet.make(calc::kind::show, {g.sheet.make(calc::kind::subtract, {g.sheet.variable("x"), g.sheet.number(2)})});
  const std::string found = text_of(nf::check_editing(g, "Sub"));
  CHECK(found.substr(0, found.find(", but")) == expected);
}
