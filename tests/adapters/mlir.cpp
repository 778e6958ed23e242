#include "support/catch.hpp"

#include <string>
#include <vector>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/IR/Threading.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Support/DebugStringHelper.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include <npufuse/adapters/mlir.hpp>
#include <npufuse/adapters/tosa.hpp>
#include <npufuse/ascend/passes/softmax_grad.hpp>
#include <npufuse/rule_text.hpp>

#include "hazards.hpp"
#include "mlir_version.hpp"

namespace {

using namespace hazards;

const nf::vocabulary floats{
    {"Add", "arith.addf"}, {"Mul", "arith.mulf"}, {"Sub", "arith.subf"}, {"Neg", "arith.negf"}, {"Fma", "math.fma"}};

struct source {
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::IRRewriter rewriter{&context};

  explicit source(const std::string& text) {
    context.allowUnregisteredDialects();
    context.loadDialect<mlir::arith::ArithDialect, mlir::func::FuncDialect, mlir::math::MathDialect,
                        mlir::memref::MemRefDialect, mlir::scf::SCFDialect, mlir::tosa::TosaDialect>();
    module = mlir::parseSourceString<mlir::ModuleOp>(mlir_version::with_own_tosa(text), &context, "in.mlir");
    REQUIRE(module.get().getOperation() != nullptr);
  }

  /// Of the first function.
  mlir::Region& region() const { return module.get().getBody()->front().getRegion(0); }
  mlir::Block& block() const { return region().front(); }
  bool is_valid() const { return mlir::succeeded(mlir::verify(module.get())); }

  /// The ops of the first block, verified, on one line.
  std::string body() const {
    CHECK(is_valid());
    std::string text;
    llvm::raw_string_ostream out(text);
    llvm::interleave(block().begin(), block().end(), [&](mlir::Operation& op) { op.print(out); }, [&] { out << "; "; });
    return text;
  }
  bool has(const std::string& text) const { return body().find(text) != std::string::npos; }

  template <nf::rule_source Rules>
  nf::report rewrite(const Rules& rules, const nf::vocabulary& words = floats) {
    return nf::rewrite_region(module->getBodyRegion(), rewriter, rules, words);
  }
};

/// `@f(%x, %y, %z)`, in which T stands for `type`.
std::string function_of(const std::string& type, const std::string& body) {
  std::string text = "func.func @f(%x: T, %y: T, %z: T) -> T {\n" + body + "\n}\n";
  for (std::size_t at = text.find('T'); at != std::string::npos; at = text.find('T', at)) text.replace(at, 1, type);
  return text;
}

struct arithmetic : source {
  nf::mlir_block graph{block(), floats};
  std::vector<mlir::Value> variables{block().args_begin(), block().args_end()};

  explicit arithmetic(const std::vector<statement>& statements) : source(assembly(statements)) {
    context.allowUnregisteredDialects(false);
  }

  static std::string assembly(const std::vector<statement>& statements) {
    const std::string types = llvm::join(std::vector<std::string>(statements.back().inputs.size(), "f32"), ", ");
    std::ostringstream text;
    text << "func.func @f(%x: f32, %y: f32, %z: f32) -> (" << types << ") {\n";
    for (const auto& [name, op, inputs] : statements) {
      op == "Out" ? text << "return" : text << '%' << name << " = " << floats.host_name(op);
      text << " %" << llvm::join(inputs, ", %") << " : " << (op == "Out" ? types + "}" : "f32\n");
    }
    return text.str();
  }

  std::vector<mlir::Value> outputs() const { return {block().back().operand_begin(), block().back().operand_end()}; }
};

struct diary : mlir::RewriterBase::Listener {
  std::string text;

  void note(const char* event, mlir::Operation* op) { text += event + op->getName().stripDialect().str() + " "; }
  void notifyOperationInserted(mlir::Operation* op, mlir::OpBuilder::InsertPoint /*previous*/) override {
    note("+", op);
  }
  void notifyOperationErased(mlir::Operation* op) override { note("-", op); }
  void notifyOperationModified(mlir::Operation* op) override { note("~", op); }
  using Listener::notifyOperationReplaced;
  void notifyOperationReplaced(mlir::Operation* op, mlir::ValueRange /*values*/) override { note("=", op); }
};

const std::string multiply_add = "%m = arith.mulf %x, %y : T\n%s = arith.addf %m, %z : T\nreturn %s : T";

}  // namespace

TEST_CASE("MLIR survives the hazards") { hazards::check<arithmetic>(); }

TEST_CASE("a listener hears of every edit, and the new op has its origins' locations") {
  source ir(function_of("f32", multiply_add));
  diary heard;
  ir.rewriter.setListener(&heard);
  ir.rewrite(contract);
  CHECK(heard.text == "+fma =addf ~return -addf -mulf ");
  CHECK(mlir::debugString(ir.block().front().getLoc()) == R"(loc(fused<"Contract">["in.mlir":3:6, "in.mlir":2:6]))");
}

TEST_CASE("rules run in nested regions and in every block, and uses there count") {
  source ir(function_of("f32", R"(
      %c = arith.constant true
      %n = arith.negf %x : T
      %same = arith.negf %n : T
      %m = arith.mulf %x, %y : T
      %s = arith.addf %m, %z : T
      %k = arith.mulf %y, %z : T
      %t = arith.addf %k, %z : T
      %r = scf.if %c -> T {
        %p = arith.mulf %same, %m : T
        %q = arith.addf %p, %s : T
        scf.yield %q : T
      } else {
        %across = arith.negf %t : T
        scf.yield %across : T
      }
      "test.jump"()[^next] : () -> ()
    ^next:
      %u = arith.mulf %r, %k : T
      %v = arith.addf %u, %same : T
      return %v : T)"));
  const nf::report report = ir.rewrite(nf::rules(contract, double_negation));
  CHECK(report.rules[0].applied == 2);
  CHECK(report.rules[0].declined.at("an inner value escapes") == 2);
  CHECK(report.rules[1].applied == 1);
  CHECK(ir.has("math.fma %arg0, %0, %1"));
  ir.module->walk([](mlir::Block* block) { CHECK(text_of(nf::check_reading(nf::mlir_block(*block))) == nothing); });
}

TEST_CASE("a constant from outside a region is seen in it") {
  source ir(function_of("tensor<4xf32>", R"(
      %two = arith.constant dense<2.0> : T
      %r = scf.execute_region -> T {
        %m = arith.divf %x, %two : T
        scf.yield %m : T
      }
      return %r : T)"));
  constexpr auto halve = nf::rule<"Halve">(nf::op<"arith.divf">(a, nf::splat(2))).to(Mul(a, nf::scalar(0.5)));
  CHECK(nf::rewrite(nf::mlir_block(ir.block(), floats).without_regions(), halve).applied() == 0);
  CHECK(nf::rewrite(nf::mlir_block(ir.block(), floats), halve).applied() == 1);
  CHECK(ir.has("arith.constant dense<5.000000e-01> : tensor<4xf32>"));
}

TEST_CASE("types, constants and attributes read as npufuse's") {
  const source ir(R"(func.func @f(%a: tensor<?x3xbf16>, %b: tensor<*xui8>, %c: vector<[4]xi1>, %d: memref<2xf32>) {
      %0 = arith.constant -3 : index
      %1 = arith.constant dense<[true, false, true]> : tensor<3xi1>
      %2 = arith.constant dense<[[1.5], [-2.0]]> : tensor<2x1xf16>
      %3 = arith.constant dense<7> : vector<2xi16>
      %4 = arith.constant dense_resource<elsewhere> : tensor<2xf32>
      "test.op"() {flag, i = -2 : i8, f = 0.5 : f32, s = "s", ints = array<i32: 1, 2>, floats = [1.0, 2.5],
                   other = #arith.fastmath<nsz>} : () -> ()
      return })");
  using traits = nf::graph_traits<nf::mlir_block>;
  const nf::mlir_block view(ir.block());
  std::string text;
  for (const mlir::Value argument : ir.block().getArguments()) text += to_string(traits::type_of(view, argument)) + " ";
  CHECK(text == "bfloat16[?,3] uint8[*] bool[?] ?[*] ");
  text.clear();
  for (const auto& m : nf::matches(view, nf::named<"k">(nf::op<"arith.constant">()))) {
    text += to_string(*m.constant(m.root()->getResult(0))) + " ";
  }
  CHECK(text == "int64[][-3] bool[3][1,0,1] float16[2,1][1.5,-2] int16[2][7,7] float32[2] ");
  text.clear();
  for (const char* key : {"flag", "i", "f", "s", "ints", "floats", "other", "missing"}) {
    text += to_string(traits::attribute_of(view, ir.block().back().getPrevNode(), key)) + " ";
  }
  CHECK(text == R"(1 -2 0.5 "s" [1,2] [1,2.5] "#arith.fastmath<nsz>" absent )");
}

TEST_CASE("ops with several results are matched and made") {
  constexpr auto wide = nf::named<"wide">(nf::op<"arith.mului_extended">(a, b));
  constexpr auto both = nf::named<"both">(nf::op<"arith.mulsi_extended">(a, b));
  constexpr auto to_signed =
      nf::rule<"Signed">(nf::roots(wide, nf::output<1>(wide))).to(nf::roots(both, nf::output<1>(both)));
  source ir(function_of("i32", "%l, %h = arith.mului_extended %x, %y : T\n%s = arith.subi %h, %l : T\nreturn %s : T"));
  CHECK(ir.rewrite(to_signed).applied() == 1);
  CHECK(
      ir.body() ==
      "%low, %high = arith.mulsi_extended %arg0, %arg1 : i32; %0 = arith.subi %high, %low : i32; func.return %0 : i32");
  CHECK(text_of(nf::check_editing(nf::mlir_block(ir.block()), "arith.mulsi_extended")) == nothing);
}

TEST_CASE("memory effects, unknown ops and regions stop a rewrite") {
  constexpr auto unwrap = nf::rule<"Unwrap">(Neg(nf::any_op(a))).to(a);
  const auto refusal = [&](const std::string& op, const nf::vocabulary& words) {
    source ir(
        function_of("f32", "%p = memref.alloc() : memref<T>\n%v = " + op + "\n%n = arith.negf %v : T\nreturn %n : T"));
    return refusals(ir.rewrite(unwrap, words));
  };
  const nf::vocabulary trusting = floats.with({{.name = "Op", .host = "test.op", .pure = true}});
  CHECK(refusal("memref.load %p[] : memref<T>", floats) == "Unwrap: a matched node has side effects");
  CHECK(refusal(R"("test.op"(%x) : (T) -> T)", floats) == "Unwrap: a matched node has side effects");
  CHECK(refusal(R"("test.op"(%x) {test.note = 1} : (T) -> T)", trusting) == nothing);
  CHECK(refusal(R"("test.op"(%x) {mode = 1} : (T) -> T)", trusting) == "Unwrap: an attribute is not handled");
  CHECK(refusal(R"("test.op"(%x) ({}) : (T) -> T)", trusting) == "Unwrap: an attribute is not handled");
  CHECK(refusal(R"("test.op"(%p) : (memref<T>) -> T)", trusting) == "Unwrap: the host cannot forward the value");

  source stores(function_of("f32",
                            "%p = memref.alloc() : memref<T>\n%m = arith.mulf %x, %y : T\nmemref.store %m, %p[] : "
                            "memref<T>\n%w = memref.load %p[] : memref<T>\n%s = arith.subf %x, %w : T\nreturn %s : T"));
  CHECK(refusals(stores.rewrite(pair)) == "Pair: fusing would reorder side effects");
}

TEST_CASE("a graph region is rewritten only if its ops are in order") {
  const std::string first = "%x = arith.constant 1.0 : f32\n%n = arith.negf %x : f32\n";
  const std::string second = "%o = arith.negf %n : f32\n";
  CHECK(source(first + second).rewrite(double_negation).applied() == 1);
  CHECK(refusals(source(second + first).rewrite(double_negation)) ==
        "DoubleNegation: the block has a use before its definition");
  CHECK(source("func.func private @declared()").rewrite(double_negation).rules.at(0).matched == 0);
}

TEST_CASE("fast-math flags decide on regrouping, and a permission that all origins have carries over") {
  const auto [inner, outer, regroups, kept] = GENERATE(table<std::string, std::string, bool, bool>(
      {{"none", "none", false, false}, {"nnan", "fast", false, false}, {"reassoc", "reassoc", true, true}}));
  source ir(function_of("f32", "%p = arith.mulf %x, %y fastmath<" + inner + "> : T\n%q = arith.mulf %p, %x fastmath<" +
                                   inner + "> : T\n%s = arith.addf %q, %z fastmath<" + outer + "> : T\nreturn %s : T"));
  CHECK(nf::matches(nf::mlir_block(ir.block()), nf::associative<"arith.mulf">(a, a, b)).empty() != regroups);
  ir.rewrite(contract);
  CHECK(ir.has(kept ? "math.fma %0, %arg0, %arg2 fastmath<reassoc> :" : "math.fma %0, %arg0, %arg2 :"));
}

TEST_CASE("a new op gets attributes and types in the forms that it wants, or is not made") {
  struct recipe {
    std::string op;
    std::size_t operands;
    std::vector<nf::named_attribute> attributes;
    std::string expected;
  };
  // The op is an inner one, so that its type has to be inferred.
  constexpr auto cook =
      nf::rule<"Cook">(nf::op<"tosa.pow">(a, b)).to([](const auto& m, auto& into, const recipe& wanted) {
        const std::vector<nf::operand<nf::mlir_block>> inputs{m[b], m[a]};
        return into.op("tosa.add",
                       {m[a], into.op(wanted.op, std::span(inputs).last(wanted.operands), wanted.attributes)});
      });
  const std::vector<recipe> since_tosa_1{
      {"Mul", 2, {}, "%0 : (tensor<1x4xf32>, tensor<3x4xf32>, tensor<1xi8>) -> tensor<3x4xf32>"},
      {"Neg", 1, {}, "%0, %0 : (tensor<3x4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<3x4xf32>"},
      {"tosa.clamp", 1, {{"min_val", 0.0}, {"max_val", 6.0}}, "max_val = 6.000000e+00 : f32"},
  };
  const std::vector<recipe> before_tosa_1{
      {"Mul", 2, {}, "{shift = 0 : i8} : (tensor<1x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>"},
      {"Mul", 2, {{"shift", 300}}, ""},
      {"tosa.clamp", 1, {{"min_int", 0}, {"max_int", 6}, {"min_fp", 0}, {"max_fp", 6.0}}, "max_int = 6 : i64"},
      {"tosa.slice",
       1,
       {{"start", std::vector<std::int64_t>{0, 0}}, {"size", std::vector<std::int64_t>{1, 4}}},
       "-> tensor<1x4xf32>"},
  };
  std::vector<recipe> recipes{
      {"tosa.reduce_max", 1, {{"axis", 1}}, "{axis = 1 : i32} : (tensor<3x4xf32>) -> tensor<3x1xf32>"},
      {"math.exp", 1, {{"fastmath", "#arith.fastmath<afn>"}}, "math.exp %arg0 fastmath<afn>"},
      {"tosa.reduce_max", 1, {}, ""},
      {"tosa.reduce_max", 1, {{"axis", "last"}}, ""},
      {"tosa.reduce_max", 1, {{"axis", 5}}, ""},
      {"Mul", 1, {}, ""},
      {"arith.addf", 2, {}, ""},
      {"tosa.no_such_op", 1, {}, ""},
  };
  llvm::append_range(recipes, mlir_version::has_tosa_1 ? since_tosa_1 : before_tosa_1);
  for (const recipe& wanted : recipes) {
    CAPTURE(wanted.op, wanted.expected);
    source ir(
        "func.func @f(%x: tensor<3x4xf32>, %y: tensor<1x4xf32>) -> tensor<3x4xf32> {\n%p = tosa.pow %x, %y : "
        "(tensor<3x4xf32>, tensor<1x4xf32>) -> tensor<3x4xf32>\nreturn %p : tensor<3x4xf32> }");
    int errors = 0;
    const mlir::ScopedDiagnosticHandler count(&ir.context, [&](mlir::Diagnostic& /*said*/) { ++errors; });
    const std::string before = ir.body();
    nf::rewrite_region(ir.region(), ir.rewriter, cook, nf::tosa_vocabulary(), {}, wanted);
    CAPTURE(ir.body());
    CHECK((wanted.expected.empty() ? ir.body() == before : ir.has(wanted.expected)));
    CHECK(errors == 0);
  }
}

TEST_CASE("the shipped softmax gradient fuses in TOSA") {
  const auto [axis, sum, shift, outcome] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"1", "tensor<4x1xf32>", "0", ""},
      {"0", "tensor<1x8xf32>", "0", "SoftmaxGradExt: strict: the axis is the last"},
      {"1", "tensor<4x1xf32>", "1", "SoftmaxGradExt: an attribute is not handled"},
  }));
  if (mlir_version::has_tosa_1 && shift != "0") return;  // it forbids a shift of floats
  source ir(function_of("tensor<4x8xf32>", "%0 = tosa.mul %x, %y {shift = " + shift +
                                               " : i8} : (T, T) -> T\n"
                                               "%1 = tosa.reduce_sum %0 {axis = " +
                                               axis + " : i32} : (T) -> " + sum +
                                               "\n"
                                               "%2 = tosa.sub %x, %1 : (T, " +
                                               sum +
                                               ") -> T\n"
                                               "%3 = tosa.mul %z, %y {shift = 0 : i8} : (T, T) -> T\n"
                                               "%4 = tosa.mul %3, %2 {shift = 0 : i8} : (T, T) -> T\nreturn %4 : T"));
  const nf::vocabulary words = nf::tosa_vocabulary().with({nf::tosa_custom("SoftmaxGradExt")});
  CHECK(text_of(nf::check_editing(nf::mlir_block(ir.block(), words), "ReduceSum")) == nothing);
  const nf::ascend::settings target{.soc = *nf::ascend::parse_soc("Ascend950")};
  CHECK(refusals(nf::rewrite_region(ir.region(), ir.rewriter, nf::ascend::softmax_grad::fuse_v1, words, {}, target)) ==
        outcome);
  CHECK(llvm::count_if(ir.block(), [](mlir::Operation& op) { return op.getNumOperands() != 0; }) ==
        (outcome.empty() ? 2 : 6));
  CHECK(
      ir.has(R"(tosa.custom %arg0, %arg1, %arg2 {axes = 1 : i64, domain_name = "npufuse", implementation_attrs = "", )"
             R"(keep_dims = true, operator_name = "SoftmaxGradExt"})") == outcome.empty());
}

TEST_CASE("a product with a shift is no plain Mul, and an update keeps a shift of zero") {
  const auto product = [](const std::string& shift) {
    return function_of("tensor<4xi32>",
                       "%p = tosa.mul %x, %y {shift = " + shift + " : i8} : (T, T) -> T\nreturn %p : T");
  };
  const auto sum = *nf::load_rules("Sum: Mul(a, b) => Add(a, b);");
  CHECK(source(product("0")).rewrite(sum, nf::tosa_vocabulary()).applied() == 1);
  CHECK(source(product("1")).rewrite(sum, nf::tosa_vocabulary()).applied() == 0);
  source ir(product("0"));
  CHECK(ir.rewrite(*nf::load_rules("Square: Mul(a, b) => update(input<1> = a);"), nf::tosa_vocabulary()).applied() ==
        1);
  CHECK(ir.has("tosa.mul %arg0, %arg0"));
}

TEST_CASE("rules run in MLIR's greedy driver, beside a native pattern and on several threads") {
  constexpr int functions = 16;
  std::string text;
  for (int i = 0; i < functions; ++i) {
    text += "module {" + function_of("f32", R"(
        %m = arith.divf %x, %y : T
        %s = arith.addf %m, %z : T
        %p = arith.mulf %s, %y : T
        %u = arith.negf %p : T
        %w = arith.negf %z : T
        %d = arith.subf %s, %w : T
        %r = arith.remf %u, %d : T
        return %r : T)") +
            "}";
  }
  source ir(text);
  mlir::RewritePatternSet patterns(&ir.context);
  nf::add_rules(patterns, nf::rules(contract, pair), floats);
  patterns.add(+[](mlir::arith::DivFOp op, mlir::PatternRewriter& rewriter) {
    rewriter.replaceOpWithNewOp<mlir::arith::MulFOp>(op, op.getLhs(), op.getRhs());
    return mlir::success();
  });
  const mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  CHECK(mlir::succeeded(mlir::failableParallelForEach(&ir.context, *ir.module->getBody(), [&](mlir::Operation& inner) {
    return mlir_version::apply_greedily(&inner, frozen);
  })));
  CHECK(ir.is_valid());
  int fused = 0;
  ir.module->walk([&](mlir::math::FmaOp /*op*/) { ++fused; });
  CHECK(fused == 2 * functions);
}

TEST_CASE("a rule whose root can be any op is offered every op, and MLIR hears why it declined") {
  struct objections : mlir::RewriterBase::Listener {
    std::string text;
    void notifyMatchFailure(mlir::Location place, llvm::function_ref<void(mlir::Diagnostic&)> explain) override {
      mlir::Diagnostic said(place, mlir::DiagnosticSeverity::Remark);
      explain(said);
      text = said.str();
    }
  } heard;
  source ir(
      function_of("f32", "%n = arith.negf %x : T\n%e = math.exp %n : T\n%s = arith.subf %e, %n : T\nreturn %s : T"));
  mlir::RewritePatternSet patterns(&ir.context);
  nf::add_rules(patterns, nf::rule<"Skip">(nf::any_op(Neg(a))).to(a), floats);
  const mlir::FrozenRewritePatternSet frozen(std::move(patterns));
  CHECK(mlir::succeeded(mlir_version::apply_greedily(ir.region(), frozen, &heard)));
  CHECK(heard.text == "an inner value escapes");
}

TEST_CASE("a vocabulary renames attributes, and turns a constant operand into one") {
  constexpr auto ReduceSum = nf::op<"ReduceSum">;
  constexpr auto axes = nf::named<"axes">(nf::constant);
  constexpr auto sink = nf::rule<"Sink">(ReduceSum(Neg(a), axes)).to(Neg(ReduceSum(a, axes)));
  constexpr auto to_max = nf::rule<"ToMax">(ReduceSum(a, axes)).to(nf::op<"Max">(a).with(nf::attr<"dim"> == 1));
  const std::string text = R"(func.func @f(%x: tensor<3x4xf32>) -> tensor<3x1xf32> {
      %n = tosa.negate %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
      %s = tosa.reduce_sum %n {axis = 1 : i32} : (tensor<3x4xf32>) -> tensor<3x1xf32>
      return %s : tensor<3x1xf32> })";
  source ir(text);
  CHECK(ir.rewrite(sink, nf::tosa_vocabulary()).applied() == 1);
  CHECK(ir.has("tosa.reduce_sum %arg0 {axis = 1 : i32} : (tensor<3x4xf32>) -> tensor<3x1xf32>; " +
               std::string(mlir_version::has_tosa_1 ? "%2 = tosa.negate %1, %0, %0" : "%1 = tosa.negate %0")));

  const nf::vocabulary words{*nf::tosa_vocabulary().find("ReduceSum"),
                             {.name = "Max", .host = "tosa.reduce_max", .renamed = {{"dim", "axis"}}}};
  CHECK(ir.rewrite(to_max, words).applied() == 1);
  CHECK(ir.has("tosa.reduce_max %arg0 {axis = 1 : i32}"));
  CHECK(text_of(nf::check_editing(nf::mlir_block(ir.block(), words), "Max")) == nothing);
}

TEST_CASE("locations do not pile up along a run of rewrites") {
  constexpr int length = 100;
  std::ostringstream text;
  text << "v0 Neg x;";
  for (int i = 0; i < length; ++i) text << 'v' << i + 1 << " Neg v" << i << ';';
  text << "- Out v" << length;
  program<arithmetic> ir(text.str());
  CHECK(nf::rewrite(ir.graph, nf::rule<"Once">(Neg(Neg(a))).to(Neg(a))).applied() == length);
  CHECK(mlir::cast<mlir::FusedLoc>(ir.block().front().getLoc()).getLocations().size() == 32);
}
