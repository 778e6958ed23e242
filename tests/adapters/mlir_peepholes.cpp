// Exact numbers, flags, attributes and refusals on MLIR. Some rules here only probe the adapter, and are no identities.
#include "support/catch.hpp"

#include <cstdint>
#include <string>
#include <vector>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include <npufuse/adapters/mlir.hpp>
#include <npufuse/adapters/tosa.hpp>
#include <npufuse/rule_text.hpp>

#include "hazards.hpp"
#include "mlir_edit_log.hpp"
#include "mlir_version.hpp"
#include "one_line.hpp"

namespace {

namespace nf = npufuse;

/// `@f(%arg0, %arg1, %arg2: i1)`, which returns the `%r` of `body`. `$` stands for `type`, and `;` ends a line.
struct function {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir_edit_log heard;
  mlir::IRRewriter rewriter{&context, &heard};
  std::string type;

  function(const std::string& of, const std::string& body, const std::string& result = "$") : type(of) {
    context.loadDialect<mlir::arith::ArithDialect, mlir::func::FuncDialect>();
    if (body.find("tosa.") != std::string::npos) context.loadDialect<mlir::tosa::TosaDialect>();
    if (body.find("llvm.") != std::string::npos) context.loadDialect<mlir::LLVM::LLVMDialect>();
    if (body.find("vector.") != std::string::npos) context.loadDialect<mlir::vector::VectorDialect>();
    const std::string text = one_line::expanded(
        "func.func @f(%x: $, %y: $, %c: i1) -> " + result + " {;" + body + ";return %r : " + result + "}", type);
    module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    REQUIRE(module.get().getOperation() != nullptr);
  }

  mlir::Block& block() const { return module.get().getBody()->front().getRegion(0).front(); }

  /// The ops but the `return` on one line, written as they are in `body`.
  std::string body() const {
    CHECK(mlir::succeeded(mlir::verify(module.get())));
    std::string text;
    for (mlir::Operation& op : block().without_terminator()) {
      const std::string line = nf::detail::host_text(op);
      text += (text.empty() ? "" : "; ") + line.substr(line.find("= ") + 2);
    }
    for (const auto& [from, to] :
         {std::pair<std::string, std::string>{type, "$"}, {"%arg0", "%x"}, {"%arg1", "%y"}, {"%arg2", "%c"}}) {
      const std::string whole = from == type ? ": " + from : from;
      for (auto at = text.find(whole); at != std::string::npos; at = text.find(whole)) {
        text.replace(at, whole.size(), from == type ? ": " + to : to);
      }
    }
    return text;
  }

  /// A refusal must change nothing, and reach no listener.
  template <class Context = int>
  std::string after(const auto& rules, const nf::vocabulary& vocabulary = {}, const Context& with = {}) {
    const std::string before = body();
    const nf::report report =
        nf::rewrite(nf::mlir_block(block(), rewriter, vocabulary), rules, {.max_rewrites = 1}, with);
    if (report.applied() != 0) return body();
    CHECK(body() == before);
    CHECK(heard.text == hazards::nothing);
    return one_line::refusal_in(report);
  }

  /// What the nearest miss found.
  std::string why_not(const auto& rules) {
    const auto misses = nf::explain(nf::mlir_block(block(), rewriter), rules);
    CHECK(heard.text == hazards::nothing);
    return misses.empty() ? "no miss" : misses[0].found;
  }
};

constexpr auto x = nf::var<"x">;
constexpr auto y = nf::var<"y">;
constexpr auto z = nf::var<"z">;
constexpr auto Add = nf::op<"arith.addi">;
constexpr auto Sub = nf::op<"arith.subi">;
constexpr auto Cmp = nf::op<"arith.cmpi">;
constexpr auto AddF = nf::op<"arith.addf">;
constexpr auto MulF = nf::op<"arith.mulf">;
constexpr auto Select = nf::op<"arith.select">;
constexpr auto predicate = nf::attr<"predicate">;
constexpr auto nsw = nf::attr<"nsw">;

constexpr auto cancel = nf::rule<"Cancel">(Sub(x, x)).to(nf::scalar(0));
const std::string cannot_create = "the host cannot create the replacement";

bool meets(const auto& test, const std::string& type, const std::string& constant) {
  const function ir(type, "%k = arith.constant " + constant + " : $; %r = arith.select %c, %x, %k : $");
  const nf::mlir_block view(ir.block());
  CHECK(hazards::text_of(nf::check_reading(view)) == hazards::nothing);
  return !nf::matches(view, Select(z, x, test)).empty();
}

}  // namespace

TEST_CASE("MLIR: a literal matches the same bits at any width") {
  for (const std::string type : {"i1", "i4", "i24", "i64", "i128", "index"}) {
    CAPTURE(type);
    CHECK(meets(nf::splat(-1), type, "-1"));
    CHECK(meets(nf::scalar(1), type, "1"));
    CHECK(meets(nf::splat(-1), "vector<[4]x" + type + ">", "dense<-1>"));
    CHECK(meets(nf::splat(1), "tensor<32768x32768x" + type + ">", "dense<1>"));
  }
  CHECK_FALSE(meets(nf::splat(std::int64_t{1} << 60), "i64", "1152921504606846977"));
  CHECK_FALSE(meets(nf::splat(1), "tensor<2xi24>", "dense<[1, 2]>"));
  CHECK_FALSE(meets(nf::splat(1), "tensor<0xi8>", "dense<1>"));
  CHECK(meets(nf::splat(255), "tensor<2xui8>", "dense<255>"));
  CHECK_FALSE(meets(nf::splat(-1), "tensor<2xui8>", "dense<255>"));
  CHECK_FALSE(meets(nf::splat(255), "tensor<2xsi8>", "dense<-1>"));
  CHECK_FALSE(meets(nf::splat(-0.0), "f32", "0.0"));
  CHECK(meets(nf::splat(-0.0), "f80", "-0.0"));
  CHECK(meets(nf::any_zero, "vector<2xf16>", "dense<[0.0, -0.0]>"));
}

TEST_CASE("MLIR: a new number has the type that its place demands") {
  const std::string difference = "%r = arith.subi %x, %x : $";
  CHECK(function("i24", difference).after(cancel) == "arith.constant 0 : $");
  CHECK(function("vector<[4]xi128>", difference).after(cancel) == "arith.constant dense<0> : $");
  CHECK(function("tensor<2x3xi8>", difference).after(cancel) == "arith.constant dense<0> : $");
  CHECK(function("tensor<?xi8>", difference).after(cancel) == cannot_create);
  constexpr auto choose = nf::rule<"Choose">(Sub(x, x)).to(
      Select(Cmp(x, nf::scalar(0x5555555555555555)).with(predicate == "eq"), nf::scalar(1), nf::scalar(-1)));
  CHECK(
      function("i64", difference).after(choose) ==
      "arith.constant 6148914691236517205 : $; arith.cmpi eq, %x, %c6148914691236517205_i64 : $; arith.constant 1 : $; "
      "arith.constant -1 : $; arith.select %0, %c1_i64, %c-1_i64 : $");
  CHECK(function("i32", difference).after(choose) == "a new scalar does not fit the element type");

  // TOSA broadcasts, so there a dynamic shape is no obstacle, and a reduction's axis needs no constant.
  constexpr auto shift =
      nf::rule<"Shift">(nf::op<"Abs">(x))
          .to(nf::op<"Add">(nf::op<"Sub">(x, nf::op<"ReduceMax">(x, nf::scalar(1))), nf::scalar(0.5)));
  const std::string made =
      function("tensor<?x8xf32>", "%r = tosa.abs %x : ($) -> $").after(shift, nf::tosa_vocabulary());
  CHECK(made.starts_with("tosa.reduce_max %x {axis = 1 : i32}"));
  CHECK(made.find("dense<5.000000e-01> : tensor<1x1xf32>") != std::string::npos);
}

TEST_CASE("MLIR: a copied NaN keeps its bits") {
  static constexpr auto k = nf::named<"k">(nf::constant);
  constexpr auto copy =
      nf::rule<"Copy">(AddF(x, k)).to([](const auto& m, auto& b) { return b.constant(*m.constant(k)); });
  CHECK(function("f32", "%k = arith.constant 0x7F800001 : $; %r = arith.addf %x, %k : $").after(copy) ==
        "arith.constant 0x7F800001 : $");
}

TEST_CASE("MLIR: an enum is tested and set by name or by number") {
  const auto flip = [](auto from, auto to) {
    return function("i32", "%r = arith.cmpi slt, %x, %y : $", "i1")
        .after(nf::rule<"Flip">(Cmp(x, y).with(predicate == from)).to(Cmp(y, x).with(predicate == to)));
  };
  CHECK(flip("slt", 4) == "arith.cmpi sgt, %y, %x : $");
  CHECK(flip(2, "sgt") == "arith.cmpi sgt, %y, %x : $");
  CHECK(flip("sle", 4) == "no match");

  constexpr auto Reduce = nf::op<"vector.reduction">;
  constexpr auto kind = nf::attr<"kind">;
  CHECK(function("vector<4xi1>", "%r = vector.reduction <mul>, %x : $ into i1", "i1")
            .after(nf::rule<"All">(Reduce(x).with(kind == "mul")).to(Reduce(x).with(kind == "and"))) ==
        "vector.reduction <and>, %x : $ into i1");

  const auto agrees = [](const char* op, unsigned last, auto name_of) {
    const auto names = nf::detail::mlir_enum_of(op).names;
    REQUIRE(names.size() == last + 1);
    for (unsigned i = 0; i <= last; ++i) CHECK(std::string(names[i]) == llvm::StringRef(name_of(i)).ltrim('_').str());
  };
  namespace arith = mlir::arith;
  namespace ll = mlir::LLVM;
  agrees("arith.cmpi", arith::getMaxEnumValForCmpIPredicate(),
         [](unsigned i) { return stringifyEnum(arith::CmpIPredicate{i}); });
  agrees("arith.cmpf", arith::getMaxEnumValForCmpFPredicate(),
         [](unsigned i) { return stringifyEnum(arith::CmpFPredicate{i}); });
  agrees("arith.truncf", arith::getMaxEnumValForRoundingMode(),
         [](unsigned i) { return stringifyEnum(arith::RoundingMode{i}); });
  agrees("llvm.icmp", ll::getMaxEnumValForICmpPredicate(),
         [](unsigned i) { return stringifyEnum(ll::ICmpPredicate{i}); });
  agrees("llvm.fcmp", ll::getMaxEnumValForFCmpPredicate(),
         [](unsigned i) { return stringifyEnum(ll::FCmpPredicate{i}); });
}

TEST_CASE("MLIR: a new op gets the permissions that all origins have, and only the promises that the rule states") {
  const auto factored = [](const std::string& inner, const std::string& outer, const auto& replacement) {
    return function("f32", "%p = arith.mulf %x, %y fastmath<" + inner + "> : $; %r = arith.addf %p, %x fastmath<" +
                               outer + "> : $")
        .after(nf::rule<"Factor">(AddF(MulF(x, y), x)).to(replacement));
  };
  CHECK(factored("fast", "fast", MulF(y, x)) == "arith.mulf %y, %x fastmath<reassoc,nsz,arcp,contract,afn> : $");
  CHECK(factored("reassoc,contract", "reassoc,nsz", MulF(y, x)) == "arith.mulf %y, %x fastmath<reassoc> : $");
  CHECK(factored("afn,nsz", "fast", MulF(y, x).with(nf::attr<"ninf"> == true, nf::attr<"afn"> == false)) ==
        "arith.mulf %y, %x fastmath<ninf,nsz> : $");

  constexpr auto stated = nf::rule<"Stated">(Sub(x, y).with(nf::attr<"nuw"> == true)).to(Add(x, y).with(nsw == true));
  CHECK(function("i8", "%r = arith.subi %x, %y overflow<nuw> : $").after(stated) ==
        "arith.addi %x, %y overflow<nsw> : $");
  CHECK(function("i8", "%r = arith.subi %x, %y overflow<nsw> : $").after(stated) == "no match");
}

TEST_CASE("MLIR: the same operation keeps its flags and attributes") {
  constexpr auto exchange = [](auto op) { return nf::rule<"Exchange">(op(x, y)).to(op(y, x)); };
  const std::string rest = " %x, %y overflow<nsw> {my.note} : $";
  CHECK(function("i8", "%r = arith.addi" + rest).after(exchange(Add)) ==
        "arith.addi %y, %x overflow<nsw> {my.note} : $");
  CHECK(function("i8", "%r = arith.subi" + rest).after(exchange(Sub)) == "arith.subi %y, %x : $");
  CHECK(function("i8", "%r = llvm.add" + rest).after(exchange(nf::op<"llvm.add">)) ==
        "llvm.add %y, %x overflow<nsw> {my.note} : $");
  CHECK(function("i8", "%k = arith.constant 5 : $; %r = arith.addi %k, %x overflow<nuw> : $")
            .after(nf::rule<"Five">(Add(nf::splat(5), x)).to(Add(x, nf::scalar(5)))) ==
        "arith.constant 5 : $; arith.addi %x, %c5_i8 overflow<nuw> : $");
}

TEST_CASE("MLIR: a kept op loses the promises whose poison the match hid, and the listener hears of it") {
  const auto take_arm = [](auto op) {
    const auto sum = nf::named<"sum">(op(x, y));
    return nf::rule<"Arm">(Select(z, x, sum)).to(sum);
  };
  const std::string choice = " : $; %r = arith.select %c, %x, %s : $";
  function ir("i8", "%s = arith.addi %x, %y overflow<nsw, nuw>" + choice);
  CHECK(ir.after(take_arm(Add.with(nsw == true))) == "arith.addi %x, %y overflow<nsw> : $");
  CHECK(ir.heard.text == "~addi ~return -select ");
  CHECK(function("i8", "%s = llvm.add %x, %y overflow<nsw>" + choice).after(take_arm(nf::op<"llvm.add">)) ==
        "llvm.add %x, %y : $");
  CHECK(function("f32", "%s = arith.addf %x, %y fastmath<nnan,nsz>" + choice).after(take_arm(AddF)) ==
        "arith.addf %x, %y fastmath<nsz> : $");
  constexpr auto sum = nf::named<"sum">(Add(x, y));
  CHECK(function("i8", "%s = arith.addi %x, %y overflow<nsw> : $; %r = arith.ori %s, %s : $")
            .after(nf::rule<"Spread">(nf::op<"arith.ori">(sum, sum)).to(sum)) == "arith.addi %x, %y overflow<nsw> : $");
}

TEST_CASE("MLIR: exact, disjoint, nneg and the promises of an address are flags too") {
  if (LLVM_VERSION_MAJOR < 22) return;
  const auto after = [](const std::string& type, const std::string& body, const std::string& rule) {
    return function(type, body).after(*nf::load_rules(rule));
  };
  const std::string choice = "; %r = arith.select %c, %x, %s : $";
  CHECK(after("i8", "%s = arith.shrui %x, %y exact : $" + choice,
              "Arm: arith.select(c, x, s = arith.shrui(x, y)) => s;") == "arith.shrui %x, %y : $");
  CHECK(after("i8", "%s = llvm.or disjoint %x, %y : $" + choice, "Arm: arith.select(c, x, s = llvm.or(x, y)) => s;") ==
        "llvm.or %x, %y : $");
  const std::string divide = "Divide: arith.shrui(x, y){exact} => arith.divui(x, y){exact};";
  CHECK(after("i8", "%r = arith.shrui %x, %y exact : $", divide) == "arith.divui %x, %y exact : $");
  CHECK(after("i8", "%r = arith.shrui %x, %y : $", divide).find("divui") == std::string::npos);
  CHECK(after("!llvm.ptr", "%s = llvm.getelementptr inbounds %x[1] : ($) -> $, i8" + choice,
              "Arm: arith.select(c, x, s = llvm.getelementptr(x){...}) => s;")
            .starts_with("llvm.getelementptr %x[1]"));
}

TEST_CASE("MLIR: only the attributes that describe the value pass to the op that replaces it") {
  const std::string line = R"(%r = arith.subi %x, %y {mhlo.sharding = "a", my.layout = 1, my.note = 2} : $)";
  constexpr auto expand = nf::rule<"Expand">(Sub(x, y)).to(Add(x, Add(y, y)));
  CHECK(function("i8", line).after(expand) == R"(arith.addi %y, %y : $; arith.addi %x, %0 {mhlo.sharding = "a"} : $)");
  CHECK(function("i8", line).after(expand, nf::vocabulary().with_value_attributes({"my.layout"}).with({})) ==
        "arith.addi %y, %y : $; arith.addi %x, %0 {my.layout = 1 : i64} : $");
  constexpr auto note = nf::attr<"my.note">;
  CHECK(function("i8", line).after(nf::rule<"Copy">(Sub(x, y).with(note)).to(Add(x, y).with(note))) ==
        R"(arith.addi %x, %y {mhlo.sharding = "a", my.note = 2 : i64} : $)");
  CHECK(function("i8", R"(%r = arith.subi %x, %x {sharding = "a"} : $)").after(cancel) ==
        R"(arith.constant {sharding = "a"} 0 : $)");
}

TEST_CASE("MLIR: a refusal edits nothing, and an explanation names its culprit") {
  const auto why_not = [](const auto& replacement) {
    function ir("i32", "%r = arith.subi %x, %y : $");
    const auto rule = nf::rule<"Bad">(Sub(x, y)).to(replacement);
    CHECK(ir.after(rule) == cannot_create);
    return ir.why_not(rule);
  };
  CHECK(why_not(AddF(Add(x, nf::scalar(3)), y))
            .starts_with("arith.addf of (i32, i32), which is invalid: 'arith.addf' op operand #0"));
  CHECK(why_not(nf::op<"arith.shlii">(x, nf::scalar(1))) == "the unknown op arith.shlii; did you mean arith.shli?");
  CHECK(why_not(Cmp(x, y).with(predicate == "sltt")) ==
        R"(arith.cmpi with the unknown predicate "sltt"; did you mean slt?)");
  CHECK(why_not(Add(x, y).with(nf::attr<"nsww"> == true)) ==
        "arith.addi with the unknown flag nsww; did you mean nsw?");
  CHECK(why_not(nf::op<"arith.xori">(x, y).with(nsw == true)) == "arith.xori with the flag nsw, which it cannot have");
  CHECK(function("i32", "%r = arith.subi %x, %y : $")
            .why_not(nf::op<"math.absi">(x))
            .starts_with("the unknown op math.absi, whose dialect is not loaded"));
}

TEST_CASE("MLIR: TOSA's inference sees no argument that it would index or divide by unchecked") {
  using integers = std::vector<std::int64_t>;
  struct recipe {
    std::string op;
    std::vector<nf::named_attribute> attributes;
    integers constant{};
  };
  constexpr auto cook = nf::rule<"Cook">(nf::op<"Abs">(x)).to([](const auto& m, auto& b, const recipe& wanted) {
    std::vector<nf::operand<nf::mlir_block>> inputs{m[x]};
    if (!wanted.constant.empty()) {
      inputs.push_back(b.constant(
          nf::tensor::from_integers(nf::element_type::int32, {std::ssize(wanted.constant)}, wanted.constant)));
    }
    return b.op("Sub", {m[x], b.op(wanted.op, inputs, wanted.attributes)});
  });
  std::vector<recipe> recipes{{"tosa.transpose", {}, {0, -100000000}},
                              {"tosa.transpose", {{"perms", integers{0, -100000000}}}},
                              {"tosa.pad", {}, {0}},
                              {"tosa.tile", {{"multiples", integers{1}}}},
                              {"tosa.reshape", {{"new_shape", integers{0, -1}}}}};
  for (const std::int64_t axis : {-100000000, -1, 2, 100000000}) {
    recipes.push_back({"ReduceSum", {}, {axis}});
    for (const char* op : {"tosa.concat", "tosa.argmax", "tosa.reverse"}) recipes.push_back({op, {{"axis", axis}}});
  }
  const auto outcome = [&](const recipe& wanted) {
    return function("tensor<8x8xf32>", "%r = tosa.abs %x : ($) -> $").after(cook, nf::tosa_vocabulary(), wanted);
  };
  for (const recipe& wanted : recipes) {
    CAPTURE(wanted.op);
    CHECK(outcome(wanted) == cannot_create);
  }
  const recipe transpose = mlir_version::has_tosa_1 ? recipe{"tosa.transpose", {{"perms", integers{1, 0}}}}
                                                    : recipe{"tosa.transpose", {}, {1, 0}};
  CHECK(outcome(transpose).find("tosa.transpose") != std::string::npos);
  CHECK(outcome({"tosa.reverse", {{"axis", 1}}}).starts_with("tosa.reverse"));
}
