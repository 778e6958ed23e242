// One rule object on every host. Each holds x*y + z*x.
#include "support/catch.hpp"

#include <string>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/Dialect/Tosa/IR/TosaOps.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include <npufuse/adapters/llvm.hpp>
#include <npufuse/adapters/mlir.hpp>
#include <npufuse/adapters/tosa.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/ir/validate.hpp>

#include "../../examples/own_ir/adapter.hpp"
#include "mlir_version.hpp"

namespace nf = npufuse;

namespace {

constexpr auto a = nf::var<"a">;
constexpr auto b = nf::var<"b">;
constexpr auto c = nf::var<"c">;
constexpr auto Add = nf::commutative<"Add">;
constexpr auto Mul = nf::commutative<"Mul">;
constexpr auto factored = Mul(a, Add(b, c));
constexpr auto factor = nf::rule<"Factor">(Add(Mul(a, b), Mul(a, c))).to(factored);

template <nf::host_with_editing G>
void check_factoring(G& graph, const nf::value_t<G>& x) {
  CHECK(nf::matches(graph, factored).empty());
  CHECK(nf::rewrite(graph, factor).applied() == 1);
  const auto found = nf::matches(graph, factored);
  REQUIRE(std::ranges::distance(found) == 1);
  CHECK((found.front()[a] == x));
  CHECK(nf::matches(graph, factor.expr).empty());
}

}  // namespace

TEST_CASE("one rule runs on every host") {
  SECTION("the built-in graph") {
    nf::ir::graph graph;
    const auto x = graph.add_input("x");
    const auto left = graph.add("Mul", {x, graph.add_input("y")});
    graph.add_output(graph.add("Add", {left, graph.add("Mul", {graph.add_input("z"), x})}), "sum");
    check_factoring(graph, x);
    CHECK(nf::ir::validate(graph));
  }
  SECTION("MLIR") {
    mlir::MLIRContext context;
    context.loadDialect<mlir::tosa::TosaDialect>();
    const auto module = mlir::parseSourceString<mlir::ModuleOp>(mlir_version::with_own_tosa(R"(
        %x = "tosa.const"() {value = dense<2.0> : tensor<4x8xf32>} : () -> tensor<4x8xf32>
        %y = "tosa.const"() {value = dense<3.0> : tensor<1x8xf32>} : () -> tensor<1x8xf32>
        %z = "tosa.const"() {value = dense<5.0> : tensor<4x1xf32>} : () -> tensor<4x1xf32>
        %0 = tosa.mul %x, %y {shift = 0 : i8} : (tensor<4x8xf32>, tensor<1x8xf32>) -> tensor<4x8xf32>
        %1 = tosa.mul %z, %x {shift = 0 : i8} : (tensor<4x1xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>
        %2 = tosa.add %0, %1 : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x8xf32>)"),
                                                                &context);
    nf::mlir_block graph(*module.get().getBody(), nf::tosa_vocabulary());
    check_factoring(graph, graph.block().front().getResult(0));
    CHECK(mlir::succeeded(mlir::verify(module.get())));
  }
  SECTION("LLVM IR") {
    llvm::LLVMContext context;
    llvm::SMDiagnostic fault;
    const auto module = llvm::parseAssemblyString(R"(define float @f(float %x, float %y, float %z) {
        %p = fmul fast float %x, %y
        %q = fmul fast float %z, %x
        %s = fadd fast float %p, %q
        ret float %s })",
                                                  fault, context);
    llvm::Function& function = *module->getFunction("f");
    nf::llvm_block graph(function.front(), {.words = {{"Mul", "fmul"}, {"Add", "fadd"}}});
    check_factoring(graph, function.getArg(0));
    CHECK_FALSE(llvm::verifyModule(*module));
  }
  SECTION("the example IR") {
    calc::sheet graph;
    calc::cell* const x = graph.variable("x");
    const calc::cell* const shown = graph.make(
        calc::kind::show, {graph.make(calc::kind::add, {graph.make(calc::kind::multiply, {x, graph.variable("y")}),
                                                        graph.make(calc::kind::multiply, {graph.variable("z"), x})})});
    check_factoring(graph, x);
    CHECK(calc::formula(shown) == "show(multiply(x, add(y, z)))");
  }
}
