// Rule text says what C++ says, prints as it parses, and is refused with a message that names the cause.
#include "support/catch.hpp"

#include <npufuse/rule_text.hpp>

#include "support/hosts.hpp"

namespace {

namespace nf = npufuse;
using nf::op, nf::rule;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto xs = nf::list<"xs">;
constexpr auto F = op<"F">;
constexpr auto Add = nf::commutative<"Add">;

std::string printed(std::string_view text) {
  const auto loaded = nf::load_rules(text);
  return loaded ? nf::to_string(*loaded) : loaded.error().message;
}

/// The C++ rule prints as `text`, which parses to the same parts and prints as itself.
void says(const nf::rule_source auto& written, std::string_view text) {
  CHECK(nf::to_string(written) == text);
  REQUIRE(printed(text) == text);
  nf::detail::rule_collection both;
  both.add(written);
  both.add(*nf::load_rules(text));
  const nf::detail::outline_view left = both.index.rules[0]->pattern.view();
  const nf::detail::outline_view right = both.index.rules[1]->pattern.view();
  std::vector<nf::detail::part> parts(left.parts, left.parts + left.end(0));
  parts.insert(parts.end(), right.parts, right.parts + right.end(0));
  CHECK(nf::detail::outline_view{parts.data()}.alike(0, left.end(0)));
  for (int at = 0; at < left.end(0); ++at) CHECK(left[at].features() == right[at].features());
}

/// The first line of the error, without its place.
std::string fault(std::string_view text) {
  const auto loaded = nf::load_rules(text);
  if (loaded) return "none";
  const std::string& message = loaded.error().message;
  const std::size_t start = message.find(": ") + 2;
  return message.substr(start, message.find('\n') - start);
}

std::string repeated(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

}  // namespace

TEST_CASE("text: ops, names and operand orders") {
  says(rule<"R">(F(F(x))).to(x), "R: F(F(x)) => x;");
  says(rule<"R">(Add(x, nf::associative<"Max">(x, y, nf::any))), "R: commutative Add(x, associative Max(x, y, _));");
  says(rule<"R">(op<"Relu", "ns::a.b">(nf::any_op(x), F())), "R: [Relu, ns::a.b](any_op(x), F());");
  constexpr auto gate = nf::named<"gate">(F(x));
  says(rule<"R">(F(gate, F(gate))).keep_escaping(gate).priority(-2).to(F(gate)),
       "R: F(gate = F(x), F(gate)) => F(gate) keep_escaping(gate) priority(-2);");
  says(rule<"R">(nf::either(F(nf::named<"c">(nf::scalar(0.5))), F(x, nf::named<"c">(nf::scalar(2))))),
       "R: either(F(c = scalar(0.5)), F(x, c = scalar(2)));");
  says(rule<"R">(F(F(x))).keep_escaping().to(x), "R: F(F(x)) => x keep_escaping();");
  says(rule<"R">(F(nf::scoped([](auto own) { return F(own(x), own(x)); }), x)), "R: F(scoped(F(x', x')), x);");
  says(rule<"2 `a`\n">(op<"either">(nf::var<"link">, nf::var<"é\\">)), "`2 \\`a\\`\\x0a`: `either`(`link`, `é\\\\`);");
}

TEST_CASE("text: choices, repetition and several roots") {
  says(rule<"R">(F(nf::either(x, F(x)), nf::maybe(F, y), nf::optional(nf::var<"z">))).to(F(nf::optional(nf::var<"z">))),
       "R: F(either(x, F(x)), maybe(F(link), y), optional(z)) => F(optional(z));");
  says(rule<"R">(F(nf::each<0>(nf::named(xs, F(nf::any))))).to(F(nf::each(xs))),
       "R: F(each<0>(list(xs, F(_)))) => F(each(list(xs)));");
  says(rule<"R">(nf::chain<2>(F(nf::link, xs), nf::through(F, x))),
       "R: chain<2>(F(link, list(xs)), through(F(link), x));");
  constexpr auto both = nf::named<"both">(op<"Both">(x));
  says(rule<"R">(nf::roots(F(x), nf::output<1>(op<"G">(x)))).to(nf::roots(both, nf::output<1>(both))),
       "R: roots(F(x), output<1>(G(x))) => roots(both = Both(x), output<1>(both));");
}

TEST_CASE("text: a tensor as an attribute's value") {
  using enum nf::element_type;
  const auto holds = [](const nf::tensor& value, const std::string& text) {
    const auto test = nf::attr<"value"> == value;
    const std::string whole = "R: F(x){value = " + text + "} => F(x){value = " + text + "};";
    says(rule<"R">(F(x).with(test)).to(F(x).with(test)), whole);
    nf::detail::rule_collection read;
    read.add(*nf::load_rules(whole));
    CHECK(read.index.rules[0]->pattern.value_of(2).expected == nf::attribute(value));
    CHECK(read.index.rules[0]->replacement.value_of(2).expected == nf::attribute(value));
  };
  holds(nf::tensor::from_numbers(float16, {1, 2}, {0.1, -0.0}), "float16[1, 2](0.0999755859375, -0.0)");
  holds(nf::tensor::scalar(float32, -std::numeric_limits<double>::infinity()), "float32[](-inf)");
  holds(nf::tensor::from_integers(int8, {2}, {-128, 127}), "int8[2](-128, 127)");
  holds(nf::tensor::scalar(uint64, ~std::uint64_t{0}), "uint64[](18446744073709551615)");
  holds(nf::tensor::from_integers(boolean, {2}, {0, 1}), "bool[2](0, 1)");
  holds(nf::tensor::from_integers(int64, {0}, {}), "int64[0]()");

  const auto fault_in = [](const std::string& value) { return fault("R: F(x){value = " + value + "};"); };
  for (const char* const misfit : {"int8[](128)", "int8[](-129)", "uint8[](-1)", "int32[](0.5)", "bool[](2)"})
    CHECK(fault_in(misfit) == "expected a number that the tensor's element type holds");
  CHECK(fault_in("float32[2](1)") == "a tensor has as many elements as the product of its dims");
  CHECK(fault_in("float32[-1](1)").starts_with("expected the size of a dim"));
  CHECK(fault_in("float32[0x100000000, 0x100000000]()").starts_with("expected the size of a dim"));
  CHECK(fault_in("float32[1]").starts_with("expected a tensor's elements"));
  CHECK(fault_in("string[0]()") == "a tensor of this element type cannot be written");
}

TEST_CASE("text: constants, types and attributes") {
  using enum nf::element_type;
  says(rule<"R">(F(nf::scalar(-1), nf::scalar(0.1), nf::scalar(-0.0), nf::scalar(UINT64_MAX), nf::scalar(INT64_MIN)))
           .to(F(nf::scalar(2.0))),
       "R: F(scalar(-1), scalar(0.1), scalar(-0.0), scalar(18446744073709551615), scalar(-9223372036854775808)) "
       "=> F(scalar(2.0));");
  says(rule<"R">(
           F(nf::constant, nf::scalar(), nf::scalar(1.5, 1e-3), nf::splat(0), nf::any_zero, nf::scalar(nf::any_zero))),
       "R: F(constant, scalar(), scalar(1.5, 0.001), splat(0), splat(any_zero), scalar(any_zero));");
  says(rule<"R">(F(nf::scalar(1.7976931348623157e308), nf::scalar(5e-324), nf::scalar(-HUGE_VAL))),
       "R: F(scalar(1.7976931348623157e+308), scalar(5e-324), scalar(-inf));");
  says(rule<"R">(F(nf::typed(x, float16, float32), nf::used(nf::ranked(y, 2), 1),
                   nf::shaped(x, nf::any, nf::extent<"K">, 64))),
       "R: F(typed(x, float16, float32), used(ranked(y, 2), 1), shaped(x, _, K, 64));");
  constexpr auto a = nf::attr<"axis", "a">;
  says(rule<"R">(F(x).with(a, nf::attr<"p"> == std::array{1, 0}, nf::attr<"s"> == "a\"b", nf::attr<"e"> == 1e-5,
                           nf::attr<"b"> == true, nf::waive<"w">, nf::waive_all))
           .to(F(x).with(a, nf::waive_all, nf::attr<"n"> == -1)),
       R"(R: F(x){axis = a, p = [1, 0], s = "a\"b", e = 1e-05, b, w = _, ...} => F(x){axis = a, n = -1};)");
}

TEST_CASE("text: shorter spellings") {
  CHECK(printed("commutative Add, Mul; R: Add(x, Mul(x, ordered Add(x, y)));") ==
        "R: commutative Add(x, commutative Mul(x, Add(x, y)));");
  CHECK(printed("A: Add(x, y); commutative Add; B: Add(x, y);") == "A: Add(x, y);\nB: commutative Add(x, y);");
  CHECK(printed("R: F((x), any, 0x10, .5, constant()){nsw, to = float16, l = [1, 2.5]};") ==
        "R: F(x, _, 16, 0.5, `constant`()){nsw, to = 10, l = [1.0, 2.5]};");
  CHECK(printed("R: F(each(list(xs))) => G(each(xs));") == "R: F(each(list(xs))) => G(each(list(xs)));");
  CHECK(printed("// nothing\n").empty());
}

TEST_CASE("text: a lambda shows, and does not parse") {
  const auto always = [](const auto& /*m*/) { return true; };
  const std::string text = nf::to_string(rule<"R">(F(x)).when("always", always).to(x));
  CHECK(text == "R: F(x) => x if <lambda>;");
  CHECK_FALSE(nf::load_rules(text));
}

TEST_CASE("text: a file as people save it reads as any other") {
  const std::string clean = "// one\nA: F(x) => x;\n/* two */ B: G(x)\n  => x; // end";
  const auto with_line_ends = [&](std::string_view end) {
    std::string text;
    for (const char letter : clean) text += letter == '\n' ? std::string(end) : std::string(1, letter);
    return text;
  };
  for (const std::string& saved : {with_line_ends("\r\n"), with_line_ends("\r"), with_line_ends(" \t\n\n"),
                                   "\xef\xbb\xbf" + clean, "\xef\xbb\xbf\n\xef\xbb\xbf" + clean + "\n"}) {
    CHECK(printed(saved) == "A: F(x) => x;\nB: G(x) => x;");
  }
  const auto wrong = nf::load_rules("\xef\xbb\xbf// a\r\n\r\nR: F(x) => y;\r\n");
  CHECK((wrong.error().line == 3 && wrong.error().column == 12));
  CHECK(fault("R: F(x){mode = “edge”};").starts_with("this character is not ASCII"));
  CHECK(printed("R:\u00a0F(x)\u00a0=> x;") == "R: F(x) => x;");
  CHECK(fault("R: `F\t`(x);").starts_with("a control character in quotes"));
  CHECK(fault(std::string("\xff\xfeR\0", 4)) == "this is UTF-16; save the rules as UTF-8");
}

TEST_CASE("text: a list under an operator prints as a list") {
  for (const char* text : {"R: Cat(each(-list(xs))) => Cat(each(list(xs)));", "R: Cat(each(list(xs, F(y)) + 1)) => y;"})
    CHECK(printed(text) == text);
}

TEST_CASE("text: an error gives its place, the line and a suggestion") {
  CHECK(nf::load_rules("A: F(x);\n\tB: F(`é`, gate) => gaet;\nC: F(x);", "my.rules").error().message ==
        "my.rules:2:21: this name is not bound by the pattern; did you mean gate?\n"
        "   B: F(`é`, gate) => gaet;\n"
        "                      ^");
  CHECK(printed("R: F(x) => x\n\n") == "line 1, column 13: expected ; after the rule\n  R: F(x) => x\n              ^");
  CHECK(printed("R: F(\x1b[2J);").find('\x1b') == std::string::npos);
  CHECK(printed("R: F(" + repeated("x, ", 200) + "$" + repeated(", x", 200) + ");").size() < 400);
}

TEST_CASE("text: each mistake is named") {
  const std::pair<const char*, const char*> cases[] = {
      {"R: F(x, y) => z;", "not bound by the pattern; it binds x, y"},
      {"F(x) => x;", "starts with its name and a colon"},
      {"comutative Add;", "did you mean commutative?"},
      {"A: F(x) => x\nB: F(x);", "expected ; before this rule"},
      {"R: F(x) -> x;", "expected => and a replacement"},
      {"R: F(x y);", "expected , or )"},
      {"R: F(x) => x prioity(1);", "did you mean priority?"},
      {"R: F(x) keep_escaping(y);", "not bound by the pattern"},
      {"R: typed(x, flaot32);", "did you mean float32?"},
      {"R: F(x){axis: 1};", "expected , or }"},
      {"R: F(x){l = [1, \"a\"]};", "only numbers or only strings"},
      {"R: F(x){n = 9223372036854775808};", "must fit int64"},
      {"R: F(x){s = \"a};", "not closed on its line"},
      {"R: F(`\\n`);", "an escape is"},
      {"/* R: F(x);", "comment is not closed"},
      {"R: F(18446744073709551616);", "at most 64 bits"},
      {"R: F(1.8e308);", "outside the range of a double"},
      {"R: F(2e-324);", "outside the range of a double"},
      {"R: F(1.0f);", "no suffix"},
      {"R: F(010);", "octal"},
      {"R: F(scalar(1, -1));", "tolerance is not negative"},
      {"R: output(F(x));", "output needs an index"},
      {"R: associative Add(x);", "at least two operands"},
      {"R: F(a = F(x), a = G(x));", "already taken"},
      {"R: F(a, a = G(x));", "one name stands for two things"},
      {"R: F(a = G(x)) => H(a = G(x));", "already taken"},
      {"R: F(x) => H(a = G(x), a = F(x));", "already taken"},
      {"R: F(x){...} => G(x){...};", "copies the attributes of a named part"},
      {"R: F(x) => G(x){axis = _};", "copies the attributes of a named part"},
      {"R: F(x) => G(x){a = 1, a = 2};", "set twice"},
      {"R: F(x) => scalar();", "needs a number"},
      {"R: F(x) => ``(x);", "name cannot be empty"},
      {"R: a = F(a);", "cyclic"},
      {"R: roots(F(x), F(y));", "disconnected"},
      {"R: F(roots(x, x));", "outermost"},
      {"R: F(x');", "inside scoped()"},
      {"R: F(link);", "link belongs"},
      {"R: maybe(Cast, x);", "maybe(Cast(link), x)"},
      {"R: F(list(xs));", "a list belongs"},
      {"R: commutative F(each(x));", "keep their order"},
      {"R: F(x, optional(y)) => y;", "only some alternatives"},
      {"R: roots(F(x), G(x)) => x;", "one result for each root"},
      {"R: F(x) => either(x, x);", "a replacement is made of"},
      {"R: F(x) => _;", "a replacement is made of"},
      {"R: F(x){k = a} => F(a);", "is an attribute or an op, and not a value"},
      {"R: F(each(list(xs))) => roots(each(xs));", "a replacement is made of"},
  };
  for (const auto& [text, expected] : cases) {
    INFO(text << " gives " << fault(text));
    CHECK(fault(text).find(expected) != std::string::npos);
  }
}

TEST_CASE("text: the limits") {
  const auto nested = [](int depth) { return "R: " + repeated("F(", depth) + "x" + repeated(")", depth) + ";"; };
  CHECK(fault(nested(64)) == "none");
  CHECK(fault(nested(65)) == "a rule nests at most 64 deep");
  CHECK(fault("R: " + repeated("(", 100'000)) == "a rule nests at most 64 deep");
  CHECK(fault("R: F(x" + repeated(", x", 510) + ");") == "none");
  CHECK(fault("R: F(x" + repeated(", x", 511) + ");").starts_with("a rule has at most 512 parts"));
  std::string doubling = "R: F(a0 = F(x)";
  for (int i = 1; i < 40; ++i) {
    const std::string earlier = "a" + std::to_string(i - 1);
    doubling += ", a" + std::to_string(i) + " = F(" + earlier + ", " + earlier + ")";
  }
  CHECK(fault(doubling + ");").starts_with("a rule has at most 512 parts"));
  CHECK(fault("R: commutative F(x" + repeated(", x", 8) + ");") == "none");
  CHECK(fault("R: commutative F(x" + repeated(", x", 9) + ");")
            .starts_with("a pattern has at most 1048576 operand orders"));
  CHECK(fault("commutative F; R: " + repeated("F(x, ", 21) + "x" + repeated(")", 21) + ";")
            .starts_with("a pattern has at most"));
  CHECK(fault("commutative F; R: either(x" + repeated(", F(x, y)", 30) + ");") == "none");
  std::string declared = "commutative F0";
  for (int i = 1; i < 1000; ++i) declared += ", F" + std::to_string(i);
  CHECK(fault(declared + ";") == "none");
  CHECK(fault(declared + ", G;") == "a text declares at most 1000 names");
  CHECK(fault(std::string((16U << 20U) + 1, ' ')).starts_with("rule text has at most 16 MiB"));
}

TEST_CASE("text: checked, loaded, C++ and prepared rules go together") {
  static constexpr nf::rule_text checked = "commutative Mul; Square: Mul(x, x) => Square(x);";
  static_assert(checked.size() == 1);
  const auto all = nf::rules(checked, *nf::load_rules(std::string("Twice: Neg(Neg(x)) => x;")),
                             rule<"Abs">(op<"Abs">(op<"Square">(x))).to(op<"Square">(x)));
  const auto fresh = [] {
    return support::minimal_editable_host(support::parse("a = Neg x; b = Neg a; c = Mul b x; d = Abs c; out d"));
  };
  const auto prepared = nf::prepare(fresh(), all);
  const auto result_of = [&](const auto& run) {
    auto graph = fresh();
    run(graph);
    return summary(graph.plain);
  };
  const std::string expected = "d=Square(x) #1";
  CHECK(result_of([&](auto& graph) { nf::rewrite(graph, all); }) == expected);
  CHECK(result_of([&](auto& graph) { nf::rewrite(graph, prepared); }) == expected);
  CHECK(result_of([&](auto& graph) {
          nf::make_pass<support::minimal_editable_host>({"P"}, prepared).run(graph, {}, {}).operator*();
        }) == expected);
  CHECK(nf::to_string(nf::rules(prepared)) == nf::to_string(all));
}

TEST_CASE("text: a match is read by name, and a copy of it lasts") {
  const support::minimal_host graph(support::parse("a = Neg p; b = Neg q; c = Cat a b; out c"));
  std::vector<nf::detail::named_match<support::minimal_host>> kept;
  nf::for_each_match(graph, *nf::load_rules("R: top = Cat(each(Neg(list(xs)))); S: either(Neg(x), Abs(y));"),
                     [&](std::size_t /*rule*/, const auto& m) { kept.push_back(m); });
  REQUIRE(kept.size() == 3);
  CHECK((kept[0].has(x) && !kept[0].has(y) && !kept[0].get("nothing") && kept[0][x] == kept[0]["x"]));
  REQUIRE(kept[2][xs].size() == 2);
  CHECK((kept[2][xs][0] == kept[0][x] && kept[2][xs][1] == kept[1][x] && kept[2].node("top") == kept[2].root()));
}

TEST_CASE("text: a rule that the host cannot serve is reported") {
  support::minimal_editable_host graph(support::parse("a = Neg x; out a"));
  const auto rules = *nf::load_rules("Typed: Neg(ranked(x, 2)) => x; Bare: Neg(x); Number: Neg(x) => Sub(0, x);");
  CHECK_FALSE(nf::for_each_match(graph, rules, [](std::size_t /*rule*/, const auto& /*m*/) {}));
  const nf::report report = nf::rewrite(graph, rules);
  CHECK(report.applied() == 0);
  CHECK(report.rules[0].refusals.at(0).kind == nf::refusal_kind::unsupported);
  CHECK(report.rules[1].refusals.at(0).reason == "a replacement, after =>");
  CHECK(report.rules[2].refusals.at(0).reason == "the host cannot make a constant");
}

TEST_CASE("text: a rule that doubles its operands stops") {
  support::minimal_editable_host graph(support::parse("a = Sum x; out a"));
  for (int i = 0; i < 40'000; ++i) graph.plain.nodes[0].inputs.push_back(1);
  const auto doubles = *nf::load_rules("R: Sum(each(list(xs))) => Sum(each(xs), each(xs));");
  CHECK(nf::rewrite(graph, doubles, {.max_rewrites = 1}).rules[0].refusals.at(0).kind == nf::refusal_kind::declined);
}
