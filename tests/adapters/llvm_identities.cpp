// Each identity fires on LLVM IR, at several widths and on vectors, and gives just the code that it should.
#include "support/catch.hpp"

#include <memory>
#include <string>

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <npufuse/adapters/llvm.hpp>

#include "identities.hpp"

namespace {

namespace nf = npufuse;
using identities::role;

/// `shape` is a vector type with `$` for its lanes, or only that.
std::string function_text(const identities::body& body, const std::string& lane, const std::string& shape) {
  const auto lane_of = [&](role type) { return type == role::tested ? lane : type == role::narrow ? "i5" : "i1"; };
  const auto type_of = [&](role type) { return std::string(shape).replace(shape.find('$'), 1, lane_of(type)); };
  const auto value = [&](const identities::operand& one) {
    return !one.is_constant ? "%" + one.text
           : shape == "$"   ? one.text
                            : "splat (" + lane_of(one.type) + " " + one.text + ")";
  };
  const auto typed = [&](const identities::operand& one) { return type_of(one.type) + " " + value(one); };
  const std::string tested = type_of(role::tested);
  std::string text = "define " + type_of(body.result.type) + " @f(" + tested + " %x, " + tested + " %y, " + tested +
                     " %z, " + type_of(role::narrow) + " %a, " + type_of(role::narrow) + " %b, " +
                     type_of(role::truth) + " %p, " + type_of(role::truth) + " noundef %q) {\n";
  for (const identities::statement& one : body.statements) {
    const bool is_call = one.op == "smin" || one.op == "smax" || one.op == "fshl";
    text += value(one.result) + " = " + (is_call ? "call " + tested + " @llvm." + one.op + "(" : one.op);
    for (const std::string& flag : one.flags) text += " " + flag;
    text += " " + typed(one.operands[0]);
    for (std::size_t i = 1; i < one.operands.size(); ++i) {
      text += ", " + (is_call || one.op == "select" ? typed(one.operands[i]) : value(one.operands[i]));
    }
    text += is_call ? ")\n" : one.operands.size() == 1 ? " to " + type_of(one.result.type) + "\n" : "\n";
  }
  return text + "ret " + typed(body.result) + "\n}";
}

/// The value as an expression, whatever the names and the order of its instructions.
std::string tree_of(const llvm::Value* value) {
  const auto* const n = llvm::dyn_cast<llvm::Instruction>(value);
  if (n == nullptr) return llvm::isa<llvm::Function>(value) ? value->getName().str() : nf::detail::host_text(*value);
  std::string text = n->getOpcodeName() + (" flags " + std::to_string(n->getRawSubclassOptionalData()));
  if (const auto* const test = llvm::dyn_cast<llvm::CmpInst>(n))
    text += " " + llvm::CmpInst::getPredicateName(test->getPredicate()).str();
  for (const llvm::Value* const operand : n->operand_values()) text += " (" + tree_of(operand) + ")";
  return text;
}

void check_on(const identities::example& one, const nf::loaded_rules& rule, const std::string& lane, unsigned width,
              const std::string& shape) {
  llvm::LLVMContext context;
  const auto parse = [&](const std::string& body) {
    const std::string text = function_text(identities::parse(body, width), lane, shape);
    llvm::SMDiagnostic fault;
    std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, fault, context);
    if (!module) FAIL(fault.getMessage().str() << " in " << text);
    return module;
  };
  const auto found = parse(one.before);
  const auto expected = parse(one.after);
  llvm::Function& function = *found->getFunction("f");
  CAPTURE(one.rule, lane, shape);
  const nf::report report = nf::rewrite_function(function, rule);
  CHECK(report.applied() == 1);
  CHECK_FALSE(llvm::verifyModule(*found, &llvm::errs()));
  CHECK(tree_of(&function.front().back()) == tree_of(&expected->getFunction("f")->front().back()));
  CHECK(function.front().size() == expected->getFunction("f")->front().size());
}

}  // namespace

TEST_CASE("each identity fires on LLVM IR, at any width and on vectors") {
  for (const identities::example& one : identities::examples()) {
    const nf::loaded_rules rule = identities::rule_named(one.rule);
    for (const std::string shape : {"$", "<3 x $>", "<vscale x 2 x $>"}) {
      if (one.type == identities::needs::floats) {
        for (const std::string lane : {"half", "bfloat", "float", "double"}) check_on(one, rule, lane, 0, shape);
        continue;
      }
      for (const unsigned width : {1U, 8U, 33U, 64U, 128U}) {
        if (width > 1 || one.type == identities::needs::any_width)
          check_on(one, rule, "i" + std::to_string(width), width, shape);
      }
    }
  }
}
