// Exact numbers, flags and refusals on LLVM IR. Some rules here only probe the adapter, and are no identities.
#include "support/catch.hpp"

#include <cstdint>
#include <limits>
#include <memory>
#include <string>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/ProfDataUtils.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/rule_text.hpp>

#include "hazards.hpp"
#include "llvm_function.hpp"

namespace {

namespace nf = npufuse;

using llvm_tests::function;

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto Add = nf::op<"add">;
constexpr auto Mul = nf::op<"mul">;
constexpr auto Cmp = nf::op<"icmp">;
constexpr auto Select = nf::op<"select">;
constexpr auto predicate = nf::attr<"predicate">;
constexpr auto nsw = nf::attr<"nsw">;

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

/// Whether the last operand of `line` matches.
bool meets(const auto& test, const std::string& type, const std::string& line) {
  const function ir(type, "%r = " + line);
  const nf::llvm_block view(ir.f->front());
  CHECK(hazards::text_of(nf::check_reading(view)) == hazards::nothing);
  return nf::match_at(view, &ir.f->front().front(), nf::any_op(x, test)).has_value();
}

/// The body after `freeze x` has become `replacement`.
std::string made(const auto& replacement, const std::string& type) {
  return function(type, "%r = freeze $ %x").after(nf::rule<"Make">(nf::op<"freeze">(x)).to(replacement));
}

}  // namespace

TEST_CASE("LLVM: a literal matches the same bits at any width") {
  for (const std::string type : {"i1", "i4", "i24", "i64", "i128", "i256"}) {
    CAPTURE(type);
    CHECK(meets(nf::splat(-1), type, "and $ %x, -1"));
    CHECK(meets(nf::scalar(1), type, "and $ %x, 1"));
    CHECK(meets(nf::splat(-1), "<3 x " + type + ">", "and $ %x, splat (" + type + " -1)"));
    CHECK(meets(nf::splat(1), "<vscale x 2 x " + type + ">", "and $ %x, splat (" + type + " 1)"));
    CHECK_FALSE(meets(nf::scalar(1), "<3 x " + type + ">", "and $ %x, splat (" + type + " 1)"));
  }
  CHECK(meets(nf::splat(255), "i8", "and $ %x, -1"));
  CHECK_FALSE(meets(nf::splat(255), "i4", "and $ %x, 15"));
  CHECK_FALSE(meets(nf::splat(lowest), "i64", "and $ %x, -9223372036854775807"));
  CHECK_FALSE(meets(nf::splat(1), "i128", "and $ %x, 18446744073709551617"));
  CHECK_FALSE(meets(nf::splat(-1), "i128", "and $ %x, 18446744073709551615"));
  CHECK(meets(nf::splat(0), "<4096 x i32>", "and $ %x, zeroinitializer"));
  for (const std::string lanes : {"<i8 0, i8 undef>", "<i8 0, i8 poison>", "<i8 0, i8 1>", "poison", "undef"}) {
    CHECK_FALSE(meets(nf::any_zero, "<2 x i8>", "and $ %x, " + lanes));
  }
  CHECK(meets(nf::constant, "<2 x i1>", "and $ %x, <i1 0, i1 1>"));
}

TEST_CASE("LLVM: a float literal has a sign, and is rounded as LLVM rounds") {
  CHECK(meets(nf::splat(-0.0), "float", "fadd $ %x, -0.0"));
  CHECK_FALSE(meets(nf::splat(-0.0), "float", "fadd $ %x, 0.0"));
  CHECK(meets(nf::any_zero, "<2 x half>", "fadd $ %x, <half 0.0, half -0.0>"));
  CHECK(meets(nf::splat(2), "fp128", "fadd $ %x, 0xL00000000000000004000000000000000"));
  using llvm::APFloat;
  for (const llvm::fltSemantics* format :
       {&APFloat::IEEEhalf(), &APFloat::BFloat(), &APFloat::IEEEquad(), &APFloat::FloatTF32(),
        &APFloat::x87DoubleExtended(), &APFloat::Float8E5M2(), &APFloat::Float8E4M3()}) {
    for (const double real : {0.1, -3.0, -0.0, 1 + 0x1p-11 + 0x1p-30, 0x1.8p-16, 0x1p-1074, 239.0, 65519.0, 65520.0,
                              -std::numeric_limits<double>::infinity()}) {
      APFloat converted(real);
      bool is_inexact = false;
      converted.convert(*format, APFloat::rmNearestTiesToEven, &is_inexact);
      const bool fits = !is_inexact || converted.isFiniteNonZero();
      CAPTURE(real, APFloat::getSizeInBits(*format));
      CHECK((nf::detail::literal(real).as(*nf::detail::float_type_of(*format)) ==
             (fits ? nf::detail::to_number(converted) : std::nullopt)));
    }
  }
}

TEST_CASE("LLVM: a new number has the type that its place demands") {
  const auto is_zero = [](auto operand) { return Cmp(operand, nf::scalar(0)).with(predicate == "eq"); };
  CHECK(made(nf::scalar(-1), "i128") == "ret i128 -1");
  CHECK(made(nf::scalar(0), "<vscale x 4 x i24>") == "ret <vscale x 4 x i24> zeroinitializer");
  CHECK(made(Add(x, nf::scalar(0x5555555555555555)), "i64") == "%r = add i64 %x, 6148914691236517205");
  CHECK(made(nf::op<"fmul">(x, nf::scalar(1 + 0x1p-11 + 0x1p-30)), "half") == "%r = fmul half %x, 0xH3C01");
  CHECK(made(Select(is_zero(x), nf::scalar(300), nf::scalar(-1)), "<1 x i33>") ==
        "%1 = icmp eq <1 x i33> %x, zeroinitializer; %r = select <1 x i1> %1, " +
            std::string(LLVM_VERSION_MAJOR < 20 ? "<1 x i33> <i33 300>, <1 x i33> <i33 -1>"
                                                : "<1 x i33> splat (i33 300), <1 x i33> splat (i33 -1)"));
  CHECK(made(Add(Select(is_zero(x), nf::scalar(1), nf::scalar(2)), x), "i8") ==
        "%1 = icmp eq i8 %x, 0; %2 = select i1 %1, i8 1, i8 2; %r = add i8 %2, %x");
  CHECK(made(nf::op<"llvm.abs">(x, nf::scalar(0)), "i8") == "%r = call i8 @llvm.abs.i8(i8 %x, i1 false)");
  CHECK(made(nf::op<"llvm.fshl">(nf::scalar(1), x, nf::scalar(3)), "i24") ==
        "%r = call i24 @llvm.fshl.i24(i24 1, i24 %x, i24 3)");
  CHECK(made(nf::op<"llvm.powi">(x, nf::scalar(3)), "float") == "%r = call float @llvm.powi.f32.i32(float %x, i32 3)");
  CHECK(made(nf::op<"insertelement">(x, nf::scalar(0.5), nf::scalar(1)), "<2 x float>") ==
        "%r = insertelement <2 x float> %x, float 5.000000e-01, i64 1");
  constexpr auto one = nf::named<"one">(nf::scalar(1));
  CHECK(made(Select(one, one, x), "i8") == "%r = select i1 true, i8 1, i8 %x");
  CHECK(made(Add(x, nf::scalar(16)), "i4") == "a new scalar does not fit the element type");
  CHECK(made(nf::scalar(0), "ptr") == "the host cannot create the replacement");
}

TEST_CASE("LLVM: samesign is a promise") {
  if (LLVM_VERSION_MAJOR < 20) return;
  const std::string test = "%t = icmp samesign ult $ %x, %y; %r = freeze i1 %t";
  const auto after = [&](const std::string& rule) { return function("i8", test, "i1").after(*nf::load_rules(rule)); };
  CHECK(after("Arm: freeze(t = icmp(x, y){predicate = _}) => t;") == "%t = icmp ult i8 %x, %y; ret i1 %t");
  CHECK(after(R"(Signed: icmp(x, y){predicate = "ult", samesign} => icmp(x, y){predicate = "slt", samesign};)")
            .find("icmp samesign slt i8 %x, %y") != std::string::npos);
}

TEST_CASE("LLVM: a kept instruction loses the promises whose poison the match hid") {
  constexpr auto sum = nf::named<"sum">(Add(Mul(x, y), y));
  const std::string both = "%p = mul nuw $ %x, %y; %s = add nuw nsw $ %p, %y; ";
  const std::string hidden = both + "%r = select i1 %c, $ %x, $ %s";
  CHECK(function("i8", hidden).after(nf::rule<"Arm">(Select(z, x, sum)).to(sum)) ==
        "%p = mul i8 %x, %y; %s = add i8 %p, %y; ret i8 %s");
  CHECK(function("i8", both + "%r = freeze $ %s").after(nf::rule<"Thaw">(nf::op<"freeze">(sum)).to(Add(sum, x))) ==
        "%p = mul i8 %x, %y; %s = add i8 %p, %y; %r = add i8 %s, %x");
  CHECK(function("i8", both + "%r = or $ %s, %s").after(nf::rule<"Spread">(nf::op<"or">(sum, sum)).to(sum)) ==
        "%p = mul nuw i8 %x, %y; %s = add nuw nsw i8 %p, %y; ret i8 %s");

  // The product also reaches the condition, and the pattern requires the sum's nsw.
  constexpr auto product = nf::named<"product">(Mul(x, y));
  constexpr auto checked = nf::named<"checked">(Add(product, y).with(nsw == true));
  CHECK(function("i8", both + "%t = trunc $ %p to i1; %r = select i1 %t, $ %x, $ %s")
            .after(nf::rule<"Tested">(Select(nf::op<"trunc">(product), x, checked)).to(checked)) ==
        "%p = mul nuw i8 %x, %y; %s = add nsw i8 %p, %y; ret i8 %s");

  constexpr auto count = nf::named<"count">(nf::op<"llvm.ctpop">(x));
  CHECK(function("i8", "%n = call range(i8 1, 9) $ @llvm.ctpop.i8($ %x), !range !{i8 1, i8 9}; %r = freeze $ %n")
            .after(nf::rule<"Range">(nf::op<"freeze">(count)).to(count)) ==
        "%n = call i8 @llvm.ctpop.i8(i8 %x); ret i8 %n");
  CHECK(function("i8", hidden).after(nf::rule<"Refused">(Select(z, x, sum)).to(nf::op<"fneg">(sum))) ==
        "the host cannot create the replacement");
}

TEST_CASE("LLVM: the same operation keeps its flags and metadata") {
  constexpr auto exchange = [](auto op) { return nf::rule<"Exchange">(op(x, y)).to(op(y, x)); };
  CHECK(function("i8", "%r = add nuw nsw $ %x, %y").after(exchange(Add)) == "%r = add nuw nsw i8 %y, %x");
  CHECK(function("i8", "%r = sub nuw nsw $ %x, %y").after(exchange(nf::op<"sub">)) == "%r = sub i8 %y, %x");
  CHECK(function("float", "%r = fcmp nnan oeq $ %x, %y", "i1").after(exchange(nf::op<"fcmp">.with(predicate))) ==
        "%r = fcmp nnan oeq float %y, %x");
  CHECK(function("float", "%r = fcmp nnan olt $ %x, %y", "i1").after(exchange(nf::op<"fcmp">.with(predicate))) ==
        "%r = fcmp olt float %y, %x");
  CHECK(function("float", "%r = call ninf $ @llvm.maxnum.f32($ noundef %x, $ %y), !fpmath !{float 2.5}")
            .after(exchange(nf::op<"llvm.maxnum">)) ==
        "%r = call ninf float @llvm.maxnum.f32(float %y, float noundef %x), !fpmath !0");
  CHECK(function("i8", "%r = add nuw nsw $ %x, %y")
            .after(nf::rule<"Clear">(Add(x, y)).to(Add(x, y).with(nsw == false))) == "%r = add nuw i8 %x, %y");
}

TEST_CASE("LLVM: disjoint is a flag, and a node that stays for another reader limits permissions") {
  constexpr auto disjoint = nf::op<"or">.with(nf::attr<"disjoint"> == true);
  constexpr auto keep = nf::rule<"Keep">(disjoint(x, y)).to(disjoint(x, x));
  CHECK(function("i8", "%r = or disjoint $ %x, %y").after(keep) == "%r = or disjoint i8 %x, %x");
  CHECK(function("i8", "%r = or $ %x, %y").after(keep) == "no match");

  constexpr auto fuse = nf::rule<"Fuse">(nf::op<"fadd">(nf::op<"fmul">(x, y), z)).to(nf::op<"llvm.fma">(x, y, z));
  CHECK(function("float", "%p = fmul contract $ %x, %y; %s = fadd fast $ %p, %y; %r = fdiv $ %s, %p")
            .after(fuse.keep_escaping())
            .find("%s = call contract float") != std::string::npos);
}

TEST_CASE("LLVM: branch weights follow the arms of a select") {
  const auto weights = [](const auto& replacement) {
    function ir("i8",
                R"(%n = xor i1 %c, true; %r = select i1 %n, $ %x, $ %y, !prof !{!"branch_weights", i32 1, i32 99})");
    ir.after(nf::rule<"Not">(Select(nf::op<"xor">(z, nf::splat(1)), x, y)).to(replacement));
    std::uint64_t yes = 0;
    std::uint64_t no = 0;
    llvm::extractBranchWeights(ir.f->front().front(), yes, no);
    return std::to_string(yes) + ":" + std::to_string(no);
  };
  CHECK(weights(Select(z, y, x)) == "99:1");
  CHECK(weights(Select(z, x, y)) == "1:99");
  CHECK(weights(Select(z, x, x)) == "0:0");
}

TEST_CASE("LLVM: an explanation names what the host does not know, and leaves no trace") {
  const auto why_not = [](const auto& replacement) {
    return function("i8", "%r = add $ %x, %y").why_not(nf::rule<"Bad">(Add(x, y)).to(replacement));
  };
  CHECK(why_not(nf::op<"shll">(x, nf::scalar(1))) == "the unknown op shll; did you mean shl?");
  CHECK(why_not(nf::op<"smax">(x, y)) == "the unknown op smax; did you mean llvm.smax?");
  CHECK(why_not(Cmp(x, y).with(predicate == "sltt")) == R"(icmp with the unknown predicate "sltt"; did you mean slt?)");
  CHECK(why_not(Mul(x, y).with(nf::attr<"nsww"> == true)) == "mul with the unknown attribute nsww; did you mean nsw?");
  CHECK(why_not(nf::op<"xor">(x, y).with(nsw == true)) == "xor with the flag nsw, which it cannot have");
  CHECK(why_not(nf::op<"fadd">(nf::op<"llvm.smax">(x, y), y)) == "fadd of (i8, i8) giving i8");
  CHECK(why_not(nf::op<"zext">(nf::scalar(1))) == "a number as operand 0 of zext, where nothing settles its type");
  CHECK(why_not(Mul(x, nf::scalar(256))) == "a new scalar does not fit the element type: 256");
  CHECK(why_not(nf::op<"llvm.smax">(x, y)) == "no miss");

  function ir("i24", "%r = add $ %x, 7");
  CHECK(ir.why_not(nf::rule<"Typo">(nf::op<"addd">(x, y)).to(x)) == "the unknown op addd; did you mean add?");
  CHECK(ir.why_not(Add(nf::op<"llvm.smx">(x, y), y)).starts_with("the unknown op llvm.smx; did you mean llvm.smax?"));
  CHECK(ir.why_not(Add(x, nf::splat(1))) == "the constant 7");
}
