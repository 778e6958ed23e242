// Infix rules on LLVM IR: where they must not fire, what they say, and that a set's filter loses none of their matches.
#include "support/catch.hpp"

#include <cstddef>
#include <iterator>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/rewrite/check_rules.hpp>
#include <npufuse/rewrite/conformance.hpp>
#include <npufuse/rewrite/explain.hpp>
#include <npufuse/rewrite/scan.hpp>
#include <npufuse/rule_text.hpp>

#include "identities.hpp"
#include "llvm_function.hpp"

namespace {

namespace nf = npufuse;
using llvm_tests::function;

nf::loaded_rules load(const std::string& text) {
  const auto rules = nf::load_rules("numbers c, d;" + text);
  if (!rules) FAIL(rules.error());
  return *rules;
}

std::string after(const std::string& rule, const std::string& type, const std::string& body,
                  const std::string& result = "$") {
  return function(type, body, result).after(rule.size() <= 3 ? identities::rule_named(rule) : load(rule));
}

}  // namespace

TEST_CASE("llvm: an infix rule declines where its terms, flags or types do not hold") {
  CHECK(after("A1", "float", "%r = fsub $ %x, %x") == "no match");
  CHECK(after("A10", "float", "%r = fadd $ %x, 0.0") == "no match");
  CHECK(after("B3", "i8", "%r = mul $ %x, 12") == "is_pow2(c1)");
  CHECK(after("B7", "i8", "%s = udiv $ %x, 16; %r = udiv $ %s, 17") == "!overflows_u(c1 * c2)");
  CHECK(after("B11", "float", "%r = fdiv $ %x, 3.0") == "exact_inverse(k)");
  CHECK(after("C4", "i8", "%s = shl $ %x, 8; %r = lshr $ %s, 8") ==
        "a term is undefined, as for a division by 0 or a shift by the whole width");
  CHECK(after("C4", "i8", "%s = shl $ %x, 2; %r = lshr $ %s, 3") == "no match");
  CHECK(after("C5", "i8", "%s = zext $ %x to i32; %r = trunc i32 %s to i16", "i16") == "type(t) == type(a)");
  CHECK(after("D1", "i8", "%s = mul nuw $ %x, %y; %r = sdiv $ %s, %y") == "no match");
  CHECK(after("D6", "i8", "%s = add nsw $ %x, 100; %r = add nsw $ %s, 100") == "!overflows_s(c1 + c2)");
  CHECK(after("E1", "i8", "%s = and $ %x, 9; %r = and $ %s, 7") == "known_zero(x & ~c1)");
  CHECK(after("E4", "i1", "%r = select i1 %c, $ %x, $ false") == "never_poison(q) && type(p) == type(q)");
  CHECK(after("F1", "i8", "%s = add $ %x, 1; %r = mul $ %s, 3") == "no match");
  CHECK(after("R: x == x => true;", "ptr", "%r = icmp eq $ %x, %x", "i1") == "no match");
  CHECK(after("R: ~op_var(o, comparisons)(x, y) => inverse(o)(x, y) over(floats);", "float",
              "%s = fcmp olt $ %x, %y; %r = xor i1 %s, true",
              "i1") == "an op variable holds no operator for this place");
}

TEST_CASE("llvm: terms hold for wide integers and all float formats") {
  CHECK(after("C6", "i256", "%s = trunc $ %x to i128; %r = zext i128 %s to $") ==
        "%r = and i256 %x, 340282366920938463463374607431768211455");
  CHECK(after("B11", "fp128", "%r = fdiv $ %x, 0xL00000000000000004001000000000000") ==
        "%r = fmul fp128 %x, 0xL00000000000000003FFD000000000000");
  CHECK(after("B11", "x86_fp80", "%r = fdiv $ %x, 0xK40018000000000000000") ==
        "%r = fmul x86_fp80 %x, 0xK3FFD8000000000000000");
}

TEST_CASE("llvm: a flag can be set by a term, and a new operator takes the type of its place") {
  const std::string add = "R: ((x + c){nsw} + d){nsw} => (x + fold(c + d)){nsw = !overflows_s(c + d)};";
  CHECK(after(add, "i8", "%s = add nsw $ %x, 1; %r = add nsw $ %s, 2") == "%r = add nsw i8 %x, 3");
  CHECK(after(add, "i8", "%s = add nsw $ %x, 100; %r = add nsw $ %s, 100") == "%r = add i8 %x, -56");
  CHECK(after("R: select(p, x + 1, x) => x + zext(p);", "i8", "%s = add $ %x, 1; %r = select i1 %c, $ %s, $ %x") ==
        "%1 = zext i1 %c to i8; %r = add i8 %x, %1");
  CHECK(after("R: x - y => abs(-x) + ctz(~y);", "i8", "%r = sub $ %x, %y") ==
        "%1 = sub i8 0, %x; %2 = call i8 @llvm.abs.i8(i8 %1, i1 false); %3 = xor i8 %y, -1; "
        "%4 = call i8 @llvm.cttz.i8(i8 %3, i1 false); %r = add i8 %2, %4");
  CHECK(after("R: !p || q => !(p && !q);", "i1", "%n = xor $ %x, true; %r = select i1 %n, $ true, $ %y") ==
        "%1 = xor i1 %y, true; %2 = select i1 %x, i1 %1, i1 false; %r = xor i1 %2, true");
  CHECK(after("R: freeze(x) + y => freeze(zext(x) + zext(y));", "i8", "%s = freeze $ %x; %r = add $ %s, %y") ==
        "a cast needs a type; write it as in zext(a, type(x))");
}

TEST_CASE("llvm: poison lanes match only on request, and never reach a replacement") {
  const std::string holed = "%r = sub $ %x, <i8 3, i8 poison>";
  CHECK(after("R: x - c => c + x;", "<2 x i8>", holed) == "no match");
  CHECK(after("R: x - or_poison(c) => c + x;", "<2 x i8>", holed) ==
        after("R: x - c => c + x;", "<2 x i8>", "%r = sub $ %x, <i8 3, i8 3>"));
  CHECK(after("R: x - or_poison(3) => x;", "<2 x i8>", holed) == "ret <2 x i8> %x");
  CHECK(after("R: x - or_poison(3) => x;", "<2 x i8>", "%r = sub $ %x, <i8 3, i8 undef>") == "no match");
  CHECK(after("R: x - or_poison(c) => x;", "<2 x i8>", "%r = sub $ %x, poison") == "no match");
}

TEST_CASE("llvm: an operator with no sign is an error that names the choices") {
  CHECK(after("R: x / 1 => x;", "i8", "%r = udiv $ %x, 1") == "signless integers have no /; write sdiv or udiv");
  CHECK(after("R: x - y => x >> y;", "i8", "%r = sub $ %x, %y") == "signless integers have no >>; write ashr or lshr");
  const function some("i8", "%r = sub $ %x, %y");
  const auto checked = [&](const std::string& rule) {
    const auto warnings = nf::check_rules(nf::llvm_block(some.f->front()), load(rule));
    return !warnings ? warnings.error().message : warnings->empty() ? "" : "warning: " + warnings->front();
  };
  CHECK(checked("R: min(x, y) => x;") == "in R, signless integers have no min; write smin or umin");
  CHECK(checked("R: x + c => x if c < 0;") == "in R, signless integers have no <; write slt or ult");
  CHECK(checked("R: x + c => fold(c % 2);") == "in R, signless integers have no %; write srem or urem");
  CHECK(checked("R: x + c => x if width(c) / 2 < 8; F: x / c => x if c < 0.0 over(floats);").empty());
  CHECK(checked("R: fmull(x, y) => x;") == "warning: in R, it names the unknown op fmull; did you mean fmul?");
}

TEST_CASE("llvm: an explanation names a comparison's predicate") {
  const function some("i8", "%p = icmp ult $ %x, %y; %r = select i1 %p, $ %x, $ %y");
  const auto misses = nf::explain(nf::llvm_block(some.f->front()), load("R: slt(x, y) => false;"));
  CHECK(misses.at(0).expected == "slt(x, y)");
  CHECK(misses.at(0).found.starts_with("predicate = "));
}

TEST_CASE("llvm: the adapter's numbers and facts conform") {
  const function some("<2 x i8>",
                      "%s = and $ %x, <i8 6, i8 6>; %t = lshr $ %s, <i8 1, i8 poison>; %p = icmp ult $ %s, %t; %r = "
                      "select <2 x i1> %p, $ %s, $ %y");
  for (const nf::broken_promise& fault : nf::check_reading(nf::llvm_block(some.f->front()))) FAIL(to_string(fault));
}

namespace {

class random_code {
 public:
  explicit random_code(unsigned seed) : random_(seed) {}

  std::string pattern(int depth, bool is_truth) {
    if (depth == 0 || (depth < 3 && below(4) == 0))
      return is_truth ? pick({"p", "q", "false"}) : pick({"x", "x", "y", "z", "c", "d", "0", "1", "-1"});
    const auto number = [&] { return pattern(depth - 1, false); };
    const auto truth = [&] { return pattern(depth - 1, true); };
    std::string made;
    const auto call = [&](const std::string& name, const auto& operand) {
      return made.append(name + "(").append(operand()).append(", ").append(operand()).append(")");
    };
    const auto infix = [&](const std::string& sign, const auto& operand) {
      return made.append("(").append(operand()).append(sign).append(operand()).append(")");
    };
    if (is_truth)
      return below(4) == 0   ? infix(pick({" && ", " || ", " & "}), truth)
             : below(3) == 0 ? infix(" == ", number)
                             : call(pick({"ult", "ugt", "sle"}), number);
    if (below(4) == 0) return made.append(pick({"~(", "-(", "abs("})).append(number()).append(")");
    if (below(8) == 0)
      return made.append("select(").append(truth()).append(", ").append(number()).append(", ").append(number()).append(
          ")");
    return below(5) == 0 ? call(pick({"rotl", "smin", "lshr"}), number) : infix(pick({" + ", " - ", " ^ "}), number);
  }

  std::string body(int size) {
    std::vector<std::string> numbers{"%x", "%y"};
    std::vector<std::string> truths{"%c"};
    const auto recent = [&](const std::vector<std::string>& all) {
      return all[all.size() - 1 - below(std::min<std::size_t>(all.size(), 3))];
    };
    const auto number = [&] { return below(4) == 0 ? pick({"0", "1", "-1"}) : recent(numbers); };
    const auto truth = [&] { return below(3) == 0 ? pick({"true", "false"}) : recent(truths); };
    std::string text;
    for (int i = 0; i < size; ++i) {
      const std::string made =
          pick({"add $ N, N", "sub $ N, N", "sub $ 0, N", "xor $ N, N", "xor $ -1, N", "lshr $ N, N",
                "select i1 T, $ N, $ N", "call $ @llvm.smin.i8($ N, $ N)", "call $ @llvm.fshl.i8($ N, $ N, $ N)",
                "call $ @llvm.abs.i8($ N, i1 true)", "icmp ult $ N, N", "icmp ugt $ N, N", "icmp sge $ N, N",
                "icmp eq $ N, N", "and i1 T, T", "select i1 T, i1 T, i1 T"});
      const std::string name = "%v" + std::to_string(i);
      text += name + " = ";
      for (const char letter : made)
        text += letter == 'N' ? number() : letter == 'T' ? truth() : std::string(1, letter);
      text += ";";
      (made.starts_with("icmp") || made.ends_with("T") ? truths : numbers).push_back(name);
    }
    return text + "%r = freeze $ %x";
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  std::string pick(std::initializer_list<const char*> words) { return std::data(words)[below(words.size())]; }

  std::mt19937 random_;
};

}  // namespace

TEST_CASE(
    "llvm: a set of random infix rules finds just what the interpreter finds when it tries each rule at each node") {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    random_code draw(seed);
    std::string text;
    for (int i = 0; i < 200; ++i) text += "R: " + draw.pattern(3, i % 3 == 0) + ";";
    const nf::loaded_rules rules = load(text);
    const function some("i8", draw.body(300));
    const nf::llvm_block block(some.f->front());

    std::set<std::pair<std::size_t, llvm::Instruction*>> expected;
    nf::detail::rule_list<nf::llvm_block> list(nf::detail::set_strategy<nf::llvm_block>());
    list.add(rules);
    const std::vector<nf::detail::rule_code<nf::llvm_block>> no_lambdas(rules.size());
    nf::detail::dispatcher<nf::llvm_block> tables(list.index, nf::detail::set_strategy<nf::llvm_block>());
    tables.begin(block, {no_lambdas, nullptr}, false);
    for (llvm::Instruction& root : some.f->front()) {
      for (std::size_t rule = 0; rule < rules.size(); ++rule) {
        if (tables.matcher.run(tables.ready(rule).pattern, &root, [] { return true; })) expected.emplace(rule, &root);
      }
    }
    CHECK(expected.size() > 50);

    const auto prepared = nf::prepare(block, rules);
    for (int round = 0; round < 2; ++round) {
      std::set<std::pair<std::size_t, llvm::Instruction*>> found;
      CHECK(
          nf::for_each_match(block, prepared, [&](std::size_t rule, const auto& m) { found.emplace(rule, m.root()); }));
      CHECK(found == expected);
    }
  }
}
