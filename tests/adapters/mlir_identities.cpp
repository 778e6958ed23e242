// Each identity whose ops Arith has fires there, at several widths and on vectors, and gives just the code that it
// should.
#include "support/catch.hpp"

#include <map>
#include <string>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

#include <npufuse/adapters/mlir.hpp>
#include <npufuse/rewrite/check_rules.hpp>
#include <npufuse/rewrite/conformance.hpp>

#include "identities.hpp"

namespace {

namespace nf = npufuse;
using identities::role;

/// `shape` is a shaped type with `$` for its lanes, or only that.
std::string function_text(const identities::body& body, const std::string& lane, const std::string& shape) {
  static const std::map<std::string, std::string> names = {
      {"add", "addi"},     {"sub", "subi"},   {"mul", "muli"},      {"and", "andi"},   {"or", "ori"},
      {"xor", "xori"},     {"shl", "shli"},   {"lshr", "shrui"},    {"ashr", "shrsi"}, {"udiv", "divui"},
      {"sdiv", "divsi"},   {"urem", "remui"}, {"smin", "minsi"},    {"smax", "maxsi"}, {"zext", "extui"},
      {"trunc", "trunci"}, {"icmp", "cmpi"},  {"select", "select"}, {"fadd", "addf"},  {"fsub", "subf"},
      {"fmul", "mulf"},    {"fdiv", "divf"}};
  const auto type_of = [&](role type) {
    return std::string(shape).replace(shape.find('$'), 1,
                                      type == role::tested   ? lane
                                      : type == role::narrow ? "i5"
                                                             : "i1");
  };
  const std::string tested = type_of(role::tested);
  std::string text = "func.func @f(%x: " + tested + ", %y: " + tested + ", %z: " + tested +
                     ", %a: " + type_of(role::narrow) + ", %b: " + type_of(role::narrow) +
                     ", %p: " + type_of(role::truth) + ", %q: " + type_of(role::truth) + " {llvm.noundef}) -> " +
                     type_of(body.result.type) + " {\n";
  int constants = 0;
  const auto value = [&](const identities::operand& one) {
    if (!one.is_constant) return "%" + one.text;
    std::string name = "%k" + std::to_string(++constants);
    text += name + " = arith.constant " + (shape == "$" ? one.text : "dense<" + one.text + ">") + " : " +
            type_of(one.type) + "\n";
    return name;
  };
  for (const identities::statement& one : body.statements) {
    std::string line =
        "%" + one.result.text + " = arith." + names.at(one.op) + (one.op == "icmp" ? " " + one.flags[0] + "," : "");
    for (const identities::operand& operand : one.operands)
      line += (&operand == one.operands.data() ? " " : ", ") + value(operand);
    if (one.op != "icmp" && !one.flags.empty())
      line += (one.op[0] == 'f' ? " fastmath<" : " overflow<") + llvm::join(one.flags, ", ") + ">";
    line += " : " + type_of(one.operands[0].type);
    if (one.op == "select" || one.operands.size() == 1)
      line += (one.op == "select" ? ", " : " to ") + type_of(one.result.type);
    text += line + "\n";
  }
  const std::string result = value(body.result);
  return text + "return " + result + " : " + type_of(body.result.type) + "\n}";
}

/// The value as an expression, whatever the order of its ops.
std::string tree_of(mlir::Value value) {
  mlir::Operation* const op = value.getDefiningOp();
  if (op == nullptr) return "argument " + std::to_string(mlir::cast<mlir::BlockArgument>(value).getArgNumber());
  std::string text = op->getName().getStringRef().str() + nf::detail::host_text(op->getAttrDictionary()) +
                     nf::detail::host_text(value.getType());
  for (const mlir::Value operand : op->getOperands()) text += " (" + tree_of(operand) + ")";
  return text;
}

struct arith {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};

  arith() { context.loadDialect<mlir::arith::ArithDialect, mlir::func::FuncDialect>(); }

  mlir::OwningOpRef<mlir::ModuleOp> parse(const std::string& body, const std::string& lane, unsigned width,
                                          const std::string& shape) {
    const std::string text = function_text(identities::parse(body, width), lane, shape);
    auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    if (!module) FAIL(text);
    return module;
  }
  static mlir::Block& block_of(mlir::ModuleOp module) { return module.getBody()->front().getRegion(0).front(); }

  void check(const identities::example& one, const nf::loaded_rules& rule, const std::string& lane, unsigned width,
             const std::string& shape) {
    const auto found = parse(one.before, lane, width, shape);
    const auto expected = parse(one.after, lane, width, shape);
    CAPTURE(one.rule, lane, shape);
    CHECK(nf::rewrite(nf::mlir_block(block_of(*found)), rule).applied() == 1);
    CHECK(mlir::succeeded(mlir::verify(*found)));
    CHECK(tree_of(block_of(*found).back().getOperand(0)) == tree_of(block_of(*expected).back().getOperand(0)));
  }
};

}  // namespace

TEST_CASE("each identity fires on Arith, at any width and on vectors and tensors") {
  arith host;
  for (const identities::example& one : identities::examples()) {
    if (!one.is_in_arith) continue;
    const nf::loaded_rules rule = identities::rule_named(one.rule);
    for (const std::string shape : {"$", "vector<3x$>", "tensor<2x2x$>"}) {
      if (one.type == identities::needs::floats) {
        for (const std::string lane : {"f16", "f32", "f64"}) host.check(one, rule, lane, 0, shape);
        continue;
      }
      for (const unsigned width : {1U, 8U, 33U, 64U, 128U}) {
        if (width > 1 || one.type == identities::needs::any_width)
          host.check(one, rule, "i" + std::to_string(width), width, shape);
      }
    }
  }
}

TEST_CASE("on Arith, index has no width, and a dynamic tensor takes no new number") {
  arith host;
  const auto applied = [&](const std::string& rule, const std::string& body, const std::string& lane,
                           const std::string& shape) {
    const auto module = host.parse(body, lane, 64, shape);
    return nf::rewrite(nf::mlir_block(arith::block_of(*module)), identities::rule_named(rule)).applied();
  };
  CHECK(applied("B1", "s add x 3; r add s 4", "index", "$") == 1);
  CHECK(applied("C3", "s shl x 3; r shl s 4", "index", "$") == 0);
  CHECK(applied("C1", "r add x MIN", "index", "$") == 0);
  CHECK(applied("A3", "s add y x; r sub s y", "i8", "tensor<?x$>") == 1);
  CHECK(applied("A1", "r sub x x", "i8", "tensor<?x$>") == 0);
}

TEST_CASE("the MLIR adapter's numbers and facts conform") {
  arith host;
  const auto module =
      host.parse("s and x 6; t zext a; u lshr t 1; p1 icmp.ult s u; r select p1 s 3", "i8", 8, "vector<3x$>");
  const nf::mlir_block block(arith::block_of(*module));
  for (const nf::broken_promise& fault : nf::check_reading(block)) FAIL(to_string(fault));
  CHECK(nf::check_rules(block, *nf::load_rules("R: x / y => x;")).error().message ==
        "in R, signless integers have no /; write sdiv or udiv");
}
