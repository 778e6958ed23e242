// Updates in place, shared values and matches across blocks, on MLIR. Some rules here are no identities.
#include "support/catch.hpp"

#include <functional>
#include <string>
#include <vector>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/ControlFlow/IR/ControlFlow.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/SCF/IR/SCF.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include <npufuse/adapters/mlir.hpp>
#include <npufuse/rule_text.hpp>

#include "hazards.hpp"
#include "mlir_edit_log.hpp"
#include "mlir_version.hpp"
#include "one_line.hpp"

namespace {

namespace nf = npufuse;
using options = nf::rewrite_options<nf::mlir_block>;

const nf::mlir_options dominating{.reach = nf::reach::dominating};

/// `@f(%x, %y, %z, %c)`, which returns a value of `type`. `$` stands for that, and `;` ends a line.
struct function {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir_edit_log heard;
  mlir::IRRewriter rewriter{&context, &heard};

  explicit function(const std::string& body, const std::string& type = "i32") {
    context.loadDialect<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::func::FuncDialect,
                        mlir::scf::SCFDialect>();
    context.allowUnregisteredDialects();
    const std::string text = one_line::expanded("func.func @f(%x: $, %y: $, %z: $, %c: i1) -> $ {;" + body + "}", type);
    module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    REQUIRE(module.get().getOperation() != nullptr);
  }

  mlir::Region& region() const { return module.get().getBody()->front().getRegion(0); }

  /// The names of the ops, each before those that it holds.
  std::string ops() const {
    CHECK(mlir::succeeded(mlir::verify(module.get())));
    std::string text;
    region().walk<mlir::WalkOrder::PreOrder>(
        [&](mlir::Operation* op) { text += (text.empty() ? "" : " ") + op->getName().stripDialect().str(); });
    return text;
  }

  /// The ops, or why the first rule was refused.
  std::string outcome(const nf::report& report) const {
    if (report.rules[0].applied != 0) return ops();
    return one_line::refusal_in(report);
  }

  std::string after(const std::string& rules, const nf::mlir_options& settings, const options& chosen = {}) {
    return outcome(nf::rewrite_region(region(), rewriter, *nf::load_rules(rules), settings, chosen));
  }

  std::string after_greedy(const std::string& rules, const nf::mlir_options& settings, const options& chosen = {}) {
    mlir::RewritePatternSet patterns(&context);
    nf::add_rules(patterns, *nf::load_rules(rules), settings, 1, {}, chosen);
    const mlir::LogicalResult settled = mlir_version::apply_greedily(region(), std::move(patterns));
    CHECK(mlir::succeeded(settled));
    return ops();
  }
};

using builder = nf::builder<nf::mlir_block>;
using edit = std::function<nf::operand<nf::mlir_block>(builder&, mlir::Block&)>;

constexpr auto edit_last =
    nf::rule<"Edit">(nf::any_op(nf::each(nf::list<"xs">)).with(nf::waive_all))
        .to([](const auto& m, auto& b, const edit& with) { return with(b, *m.root()->getBlock()); });

/// The last op of `lines` after it was updated, and what a listener heard; or else why it was refused.
std::string updated(const std::string& lines, const edit& with, const std::string& type = "i32") {
  function ir(lines + "; return %x : $", type);
  mlir::Operation* const root = ir.region().front().back().getPrevNode();
  const std::string before = nf::detail::host_text(*ir.module->getOperation());
  const nf::report report =
      nf::rewrite_at(nf::mlir_block(ir.region().front(), ir.rewriter), root, nf::rules(edit_last), {}, with);
  CHECK(ir.region().front().back().getPrevNode() == root);
  if (report.applied() == 0) {
    CHECK(nf::detail::host_text(*ir.module->getOperation()) + ir.heard.text == before);
    return ir.outcome(report);
  }
  CHECK(mlir::succeeded(mlir::verify(ir.module.get())));
  const std::string text = nf::detail::host_text(*root);
  return ir.heard.text + text.substr(text.find("= "));
}

edit set_input(std::size_t index, unsigned argument, const std::vector<nf::named_attribute>& attributes = {}) {
  return [=](builder& b, mlir::Block& block) {
    return b.update({{index, mlir::Value(block.getArgument(argument))}}, attributes);
  };
}
edit set_attribute(const std::string& name, const nf::attribute& value) {
  return [=](builder& b, mlir::Block& /*block*/) { return b.update({}, {{name, value}}); };
}

const std::string absorb = "Absorb: arith.maxsi(arith.minsi(x, y), x) => x;";
const std::string least = "%s = arith.minsi %x, %y : $;";

/// `inside` makes `%r` in a loop's region.
std::string loop(const std::string& before, const std::string& inside) {
  return before + "%l = scf.for %i = %x to %y step %z iter_args(%a = %x) -> $ : $ {;" + inside +
         ";scf.yield %r : $;};return %l : $";
}

}  // namespace

TEST_CASE("mlir update: promises go unless restated, and a listener hears of one change") {
  const std::string sum = "%r = arith.addi %x, %y overflow<nsw, nuw> {my.note} : $";
  CHECK(updated(sum, set_input(1, 2)) == "~addi = arith.addi %arg0, %arg2 {my.note} : i32");
  CHECK(updated(sum, set_input(1, 2, {{"nuw", true}, {"my.note", {}}})) ==
        "~addi = arith.addi %arg0, %arg2 overflow<nuw> : i32");
  CHECK(updated("%r = arith.addf %x, %y fastmath<nnan,nsz> : $", set_input(1, 2), "f32") ==
        "~addf = arith.addf %arg0, %arg2 fastmath<nsz> : f32");
  CHECK(updated("%r = arith.addf %x, %y fastmath<nsz> : $", set_attribute("nsz", {}), "f32") ==
        "~addf = arith.addf %arg0, %arg1 : f32");
  CHECK(updated("%r = arith.cmpi slt, %x, %y : $", set_attribute("predicate", "uge")) ==
        "~cmpi = arith.cmpi uge, %arg0, %arg1 : i32");
  const edit three = [](builder& b, mlir::Block& /*block*/) {
    return b.update({{1, nf::detail::builder_access::number(b, {nf::detail::literal(3)})}});
  };
  CHECK(updated("%k = arith.constant 1 : $; %r = arith.andi %x, %k : $", three) ==
        "+constant ~andi -constant = arith.andi %arg0, %c3_i32 : i32");
  CHECK(updated("%k = arith.constant 3 : $; %r = arith.andi %x, %k : $", three) == "the update changes nothing");
}

TEST_CASE("mlir update: an op keeps its regions, and is verified before any edit") {
  const std::string counted = "%l = scf.for %i = %x to %y step %z iter_args(%a = %x) -> $ : $ {; scf.yield %i : $;}";
  const std::string changed = updated(counted, set_input(3, 1));
  CHECK((changed.starts_with("~for ") && changed.find("= %arg1) -> (i32)") != std::string::npos));
  CHECK(changed.find("scf.yield") != std::string::npos);
  const std::string invalid = "the host cannot create the replacement";
  CHECK(updated(counted, set_input(3, 3)) == invalid);
  CHECK(updated("%r = arith.addi %x, %y : $", set_input(1, 3)) == invalid);
  CHECK(updated("%r = arith.cmpi slt, %x, %y : $", set_attribute("predicate", {})) == invalid);
  CHECK(updated("%r = arith.cmpi slt, %x, %y : $", set_attribute("predicate", "slt")) == "the update changes nothing");
}

TEST_CASE("mlir reach: dominating blocks and enclosing regions match on request") {
  const std::string branch = least + "cf.br ^b; ^b:; %r = arith.maxsi %s, %x : $; return %r : $";
  CHECK(function(branch).after(absorb, {}) == "no match");
  CHECK(function(branch).after(absorb, dominating) == "br return");
  const std::string nested = loop(least, "%r = arith.maxsi %s, %x : $");
  CHECK(function(nested).after(absorb, dominating) == "for yield return");
  CHECK(function(nested).after_greedy(absorb, {}) == "minsi for maxsi yield return");
  CHECK(function(nested).after_greedy(absorb, dominating) == "for yield return");

  function ir(branch);
  const nf::mlir_block view = nf::mlir_block(ir.region().back()).with_reach(nf::reach::dominating);
  CHECK(hazards::text_of(nf::check_editing(nf::mlir_block(view), "arith.maxsi")) == hazards::nothing);
  CHECK(ir.outcome(nf::rewrite(nf::mlir_block(view), *nf::load_rules(absorb))) == "br return");
}

TEST_CASE("mlir reach: block arguments, unreachable blocks and graph regions stop a match") {
  CHECK(function(least + "cf.br ^b(%s : $); ^b(%q : $):; %r = arith.maxsi %q, %x : $; return %r : $")
            .after(absorb, dominating) == "no match");
  const std::string dead = "return %x : $; ^b:;";
  CHECK(function(dead + least + "%r = arith.maxsi %s, %x : $; return %r : $").after(absorb, dominating) ==
        "the block is unreachable");
  CHECK(function(dead + loop(least, "%r = arith.maxsi %s, %x : $")).after(absorb, dominating) == "no match");
  CHECK(
      function(least +
               R"("my.graph"() ({; %r = arith.maxsi %s, %x : $; "my.end"(%r) : ($) -> ();}) : () -> (); return %x : $)")
          .after(absorb, dominating) == "no match");
}

TEST_CASE("mlir reach: any other block may lie outside a loop") {
  const std::string body = loop(least, "%r = arith.muli %s, %a : $");
  const std::string pattern = "R: arith.muli(arith.minsi(x, y), z) => ";
  CHECK(function(body).after(pattern + "arith.divsi(x, z);", dominating) == "the loop would gain arith.divsi");
  CHECK(function(body).after(pattern + "arith.muli(x, z);", dominating) == "for muli yield return");
  CHECK(function(body).after(pattern + "arith.shli(z, 1);", dominating) == "for constant shli yield return");
}

TEST_CASE("mlir reach: a body may erase a root that was refused outside it, or free one") {
  const std::string body =
      loop(least + "%m = arith.maxsi %s, %x : $; %t = arith.xori %s, %m : $;", "%r = arith.ori %t, %a : $");
  const std::string rules =
      absorb + "Drop: arith.ori(arith.xori(x, y), z) => z; Never: arith.xori(x, y) => no.such(x){k = 1} ;";
  function ir(body);
  ir.context.allowUnregisteredDialects(false);
  const nf::mlir_block view = nf::mlir_block(ir.region().front()).with_reach(nf::reach::dominating);
  CHECK(ir.outcome(nf::rewrite(nf::mlir_block(view), *nf::load_rules(rules))) == "for yield return");
}

TEST_CASE("mlir sharing: MLIR's own driver follows the policy, and constants cost nothing") {
  const std::string body =
      "%k = arith.constant 5 : $; %s = arith.minsi %x, %k : $; %m = arith.maxsi %s, %y : $;"
      "%r = arith.divsi %m, %s : $; return %r : $";
  const std::string rule = "R: arith.maxsi(arith.minsi(x, 5), y) => arith.remsi(y, 7);";
  CHECK(function(body).after_greedy(rule, {}) == "constant minsi maxsi divsi return");
  CHECK(function(body).after_greedy(rule, {}, {.sharing = nf::sharing::unless_larger}) ==
        "constant constant minsi remsi divsi return");
}
