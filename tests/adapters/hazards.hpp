// The ways in which rewriting goes wrong, as tests that every adapted host runs. A host comes as a fixture that is made
// from `statements` and has `graph`, `variables` (x, y and z), `outputs()` and `is_valid()`.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite.hpp>
#include <npufuse/rewrite/conformance.hpp>

#include "support/catch.hpp"

namespace hazards {

namespace nf = npufuse;

inline constexpr auto a = nf::var<"a">;
inline constexpr auto b = nf::var<"b">;
inline constexpr auto c = nf::var<"c">;
inline constexpr auto Add = nf::commutative<"Add">;
inline constexpr auto Mul = nf::commutative<"Mul">;
inline constexpr auto Sub = nf::op<"Sub">;
inline constexpr auto Neg = nf::op<"Neg">;
inline constexpr auto Fma = nf::op<"Fma">;

inline constexpr auto double_negation = nf::rule<"DoubleNegation">(Neg(Neg(a))).to(a);
inline constexpr auto contract = nf::rule<"Contract">(Add(Mul(a, b), c)).to(Fma(a, b, c));
inline constexpr auto cancel = nf::rule<"Cancel">(Sub(Add(a, b), a)).to(b);
inline constexpr auto swap = nf::rule<"Swap">(Sub(a, b)).to(Sub(b, a));
inline constexpr auto unbuildable = nf::rule<"Unbuildable">(Neg(a)).to(nf::op<"NoSuchOp">(Add(a, a)));
/// Not an identity: it only makes each root's replacement need the other root's operands.
inline constexpr auto pair = nf::rule<"Pair">(nf::roots(Mul(a, b), Sub(a, c))).to(nf::roots(Fma(a, b, c), Add(b, c)));

struct statement {
  std::string name;
  std::string op;
  std::vector<std::string> inputs;
};

/// From text such as "p Neg x; q Add p y; - Out q". The last one lists the outputs.
inline std::vector<statement> statements(const std::string& text) {
  std::vector<statement> all;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line, ';');) {
    std::istringstream words(line);
    statement& next = all.emplace_back();
    words >> next.name >> next.op;
    for (std::string input; words >> input;) next.inputs.push_back(input);
  }
  return all;
}

/// To compare with, since a failed comparison shows the text and a failed `empty()` does not.
inline const std::string nothing;

inline std::string text_of(const std::vector<nf::broken_promise>& faults) {
  std::string text;
  for (const nf::broken_promise& fault : faults) text += nf::to_string(fault) + "\n";
  return text;
}

/// Each rule that was declined, with the reason.
inline std::string refusals(const nf::report& report) {
  std::string text;
  for (const nf::rule_report& rule : report.rules) {
    for (const auto& [reason, count] : rule.declined) text += rule.name + ": " + reason;
  }
  return text;
}

template <class Host>
struct program : Host {
  using graph_type = decltype(Host::graph);
  using traits = nf::graph_traits<graph_type>;

  explicit program(const std::string& text) : Host(statements(text)) {}

  std::size_t size() const { return nf::detail::collect<typename traits::node>(traits::nodes(this->graph)).size(); }

  std::string formula(const typename traits::value& value) const {
    if (const std::size_t place = nf::detail::place_in(this->variables, value); place < 3) return {"xyz"[place]};
    const auto node = *traits::producer(this->graph, value);
    std::string text;
    for (const char* name : {"Add", "Mul", "Sub", "Neg", "Fma"}) {
      if (traits::op(this->graph, node) == traits::find_op(this->graph, name)) text = name;
    }
    auto&& inputs = traits::inputs(this->graph, node);
    for (std::size_t i = 0; i < inputs.size(); ++i) text += (i == 0 ? "(" : ",") + formula(inputs[i]);
    return text + ")";
  }

  /// The outputs as formulas, once the host has accepted the graph.
  std::string result() const {
    CHECK(this->is_valid());
    CHECK(text_of(nf::check_reading(this->graph)) == nothing);
    std::string text;
    for (const auto& output : this->outputs()) text += (text.empty() ? "" : " ") + formula(output);
    return text;
  }
};

template <class Host>
void check() {
  SECTION("the adapter keeps its promises") {
    program<Host> p("m Mul x y; n Mul m m; s Add n m; - Out s m");
    CHECK(text_of(nf::check_reading(p.graph, {"Mul", "Add"})) == nothing);
    CHECK(text_of(nf::check_editing(p.graph, "Mul")) == nothing);
    CHECK(p.result() == "Add(Mul(Mul(x,y),Mul(x,y)),Mul(x,y)) Mul(x,y)");
  }
  SECTION("a value that escapes blocks the rewrite, unless the rule keeps it") {
    program<Host> p("m Mul x y; s Add z m; - Out s m");
    CHECK(refusals(nf::rewrite(p.graph, contract)) == "Contract: an inner value escapes");
    CHECK(p.result() == "Add(z,Mul(x,y)) Mul(x,y)");
    CHECK(nf::rewrite(p.graph, contract.keep_escaping()).applied() == 1);
    CHECK(p.result() == "Fma(x,y,z) Mul(x,y)");
  }
  SECTION("a fusion that would make a cycle is refused") {
    program<Host> p("m Mul x y; u Neg m; s Sub x u; - Out s");
    CHECK(refusals(nf::rewrite(p.graph, pair)) == "Pair: fusing would make a cycle");
    CHECK(p.result() == "Sub(x,Neg(Mul(x,y)))");
  }
  SECTION("the cycle check sees earlier rewrites") {
    program<Host> p("m Mul x y; n Mul z y; u Neg n; v Neg m; s Sub x u; t Sub z v; - Out s t");
    const nf::report report = nf::rewrite(p.graph, pair);
    CHECK(report.applied() == 1);
    CHECK(refusals(report) == "Pair: fusing would make a cycle");
    CHECK_FALSE(p.result().empty());
  }
  SECTION("a reader between two roots moves behind their replacement") {
    program<Host> p("m Mul x y; u Neg m; w Neg z; s Sub x w; - Out u s");
    CHECK(nf::rewrite(p.graph, pair).applied() == 1);
    CHECK(p.result() == "Neg(Fma(x,y,Neg(z))) Add(y,Neg(z))");
  }
  SECTION("no match is applied to an erased node") {
    for (const nf::direction order : {nf::direction::forward, nf::direction::backward}) {
      program<Host> p("n Neg x; o Neg n; p Neg o; q Neg p; r Neg q; - Out r");
      CHECK(nf::rewrite(p.graph, double_negation, {.order = order}).applied() == 2);
      CHECK(p.result() == "Neg(x)");
    }
  }
  SECTION("a replacement that fails half way leaves no trace") {
    program<Host> p("n Neg x; - Out n");
    const std::size_t size = p.size();
    CHECK(refusals(nf::rewrite(p.graph, unbuildable)) == "Unbuildable: the host cannot create the replacement");
    CHECK(p.result() == "Neg(x)");
    CHECK(p.size() == size);
  }
  SECTION("rules that never settle are stopped") {
    program<Host> p("s Sub x y; - Out s");
    const nf::report report = nf::rewrite(p.graph, swap, {.budget = 9});
    CHECK(report.stopped == nf::stop_reason::did_not_settle);
    CHECK(report.unsettled_rules == std::vector<std::string>{"Swap"});
    CHECK(p.result() == (report.applied() % 2 == 0 ? "Sub(x,y)" : "Sub(y,x)"));
  }
  SECTION("a later failure reopens an operand order") {
    program<Host> p("s Add x y; d Sub s y; - Out d");
    CHECK(nf::rewrite(p.graph, cancel).applied() == 1);
    CHECK(p.result() == "x");
  }
  SECTION("of two partners, the same one is chosen every time") {
    const std::string text = "m Mul x y; s Sub x z; t Sub x y; - Out m s t";
    program<Host> first(text);
    program<Host> second(text);
    CHECK(nf::rewrite(first.graph, pair).applied() == 1);
    nf::rewrite(second.graph, pair);
    CHECK(first.result() == second.result());
  }
  SECTION("a result that is not there matches nothing") {
    const program<Host> p("n Neg x; o Neg n; - Out o");
    CHECK(nf::matches(p.graph, Neg(nf::output<1>(Neg(a)))).empty());
  }
  SECTION("a long chain, in which one value has very many users") {
    constexpr int length = 20'000;
    std::ostringstream text;
    text << "v0 Neg x;";
    for (int i = 0; i < length; ++i) text << 's' << i << " Add y v" << i << "; v" << i + 1 << " Sub s" << i << " y;";
    text << "- Out v" << length;
    program<Host> p(text.str());
    CHECK(nf::rewrite(p.graph, cancel).applied() == length);
    CHECK(p.result() == "Neg(x)");
  }
}

}  // namespace hazards
