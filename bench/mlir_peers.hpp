// The workload as MLIR, and MLIR's own ways of matching and rewriting it, each in its fastest fair form.
#pragma once

#include <string>
#include <vector>

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Math/IR/Math.h>
#include <mlir/Dialect/PDL/IR/PDL.h>
#include <mlir/Dialect/PDLInterp/IR/PDLInterp.h>
#include <mlir/IR/PatternMatch.h>
#include <mlir/Parser/Parser.h>
#include <mlir/Rewrite/FrozenRewritePatternSet.h>
#include <mlir/Rewrite/PatternApplicator.h>

#include <npufuse/adapters/mlir.hpp>

#include "by_hand.hpp"
#include "harness.hpp"
#include "rule_sets.hpp"

namespace bench {

struct environment {
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  nf::vocabulary words{{"Mul", "arith.mulf"}, {"Add", "arith.addf"}, {"Sub", "arith.subf"}, {"Div", "arith.divf"},
                       {"Neg", "arith.negf"}, {"Abs", "math.absf"},  {"Fused", "math.fma"}};

  environment() {
    context.loadDialect<mlir::arith::ArithDialect, mlir::math::MathDialect, mlir::func::FuncDialect,
                        mlir::pdl::PDLDialect, mlir::pdl_interp::PDLInterpDialect>();
  }
};

struct program {
  environment& around;
  mlir::OwningOpRef<mlir::func::FuncOp> function;

  program(environment& in, const workload& work) : around(in) {
    mlir::OpBuilder builder(&in.context);
    const mlir::Location nowhere = builder.getUnknownLoc();
    const std::vector<mlir::Type> inputs(workload::inputs, builder.getF32Type());
    const std::vector<mlir::Type> outputs(work.outputs.size(), builder.getF32Type());
    function = mlir::func::FuncOp::create(nowhere, "f", builder.getFunctionType(inputs, outputs));
    builder.setInsertionPointToStart(function->addEntryBlock());
    std::vector<mlir::Value> values(block().args_begin(), block().args_end());
    for (const workload::node& node : work.nodes) {
      const mlir::Value a = values[node.a];
      const mlir::Value b = values[node.b];
      if (node.op == opcode::mul) values.push_back(builder.create<mlir::arith::MulFOp>(nowhere, a, b));
      if (node.op == opcode::add) values.push_back(builder.create<mlir::arith::AddFOp>(nowhere, a, b));
      if (node.op == opcode::sub) values.push_back(builder.create<mlir::arith::SubFOp>(nowhere, a, b));
      if (node.op == opcode::div) values.push_back(builder.create<mlir::arith::DivFOp>(nowhere, a, b));
      if (node.op == opcode::neg) values.push_back(builder.create<mlir::arith::NegFOp>(nowhere, a));
    }
    std::vector<mlir::Value> results;
    results.reserve(work.outputs.size());
    for (const std::uint32_t output : work.outputs) results.push_back(values[output]);
    builder.create<mlir::func::ReturnOp>(nowhere, results);
  }

  mlir::Block& block() { return function->front(); }
};

[[gnu::noinline]] inline tally by_pattern(program& p) {
  tally found;
  for (const auto& m : nf::matches(nf::mlir_block(p.block(), p.around.words), softmax_grad)) found.add(m.root());
  return found;
}

/// Compares name pointers, which is quicker than `isa`, and finds a value's op without the call that `getDefiningOp`
/// is.
struct accessors {
  mlir::OperationName mul_name, sub_name, neg_name;

  explicit accessors(mlir::MLIRContext* context)
      : mul_name("arith.mulf", context), sub_name("arith.subf", context), neg_name("arith.negf", context) {}

  static mlir::Operation* with(mlir::Value v, mlir::OperationName name) {
    if (v.getImpl()->getKind() != mlir::detail::ValueImpl::Kind::InlineOpResult) return nullptr;
    auto* const op = reinterpret_cast<mlir::Operation*>(static_cast<mlir::detail::InlineOpResult*>(v.getImpl()) + 1);
    return op->getName() == name ? op : nullptr;
  }
  mlir::Operation* mul(mlir::Value v) const { return with(v, mul_name); }
  mlir::Operation* sub(mlir::Value v) const { return with(v, sub_name); }
  mlir::Operation* neg(mlir::Value v) const { return with(v, neg_name); }
  static mlir::Value operand(mlir::Operation* op, unsigned index) { return op->getOperand(index); }

  /// It checks for escapes, and nothing else.
  bool rewrite(mlir::Operation* root, mlir::RewriterBase& rewriter) const {
    bool done = false;
    match_by_hand<style{}>(
        *this, root, [&](auto scaled, auto difference, auto negated, auto product, auto kk, auto yy, auto gg) {
          const std::array inner{scaled, difference, negated, product};
          done = llvm::all_of(inner, [](mlir::Operation* op) { return op->hasOneUse(); });
          if (!done) return;
          rewriter.setInsertionPoint(root);
          rewriter.replaceOpWithNewOp<mlir::math::FmaOp>(root, root->getResult(0).getType(), gg, yy, kk);
          for (mlir::Operation* const op : inner) rewriter.eraseOp(op);
        });
    return done;
  }
};

struct native_pattern : mlir::RewritePattern {
  accessors host;

  explicit native_pattern(mlir::MLIRContext* context) : RewritePattern("arith.mulf", 1, context), host(context) {}
  mlir::LogicalResult matchAndRewrite(mlir::Operation* root, mlir::PatternRewriter& rewriter) const override {
    return mlir::success(host.rewrite(root, rewriter));
  }
};

/// One PDL pattern, which checks no types and no escapes. Bit `i` of `swaps` reverses the operands of the `i`th Mul.
class pdl_writer {
 public:
  pdl_writer(const nf::vocabulary& words, const sketch& shape, unsigned swaps)
      : words_(words), shape_(shape), swaps_(swaps) {}

  /// A pattern that never matches only needs some rewrite.
  std::string text(bool fuses) {
    write(0);
    const std::string rewrite =
        fuses ? "%new = operation \"math.fma\"(%v2, %v1, %v0 : !pdl.value, !pdl.value, !pdl.value) -> "
                "(%t0 : !pdl.type)\nreplace %o0 with %new\n" +
                    erasures_
              : "erase %o0\n";
    return "pdl.pattern : benefit(1) {\n" + body_ + "rewrite %o0 {\n" + rewrite + "}\n}\n";
  }

 private:
  std::string write(std::size_t at) {
    const sketch::part& here = shape_.parts[at];
    if (here.op.empty()) {
      std::string name = "%v" + std::to_string(here.variable);
      if (body_.find(name + " =") == std::string::npos) body_ += name + " = operand\n";
      return name;
    }
    const std::string n = std::to_string(at);
    if (at != 0) erasures_ += "erase %o" + n + '\n';
    std::string operands = write(here.operands[0]);
    if (!sketch::is_unary(here.op)) {
      const std::string second = write(here.operands[1]);
      const bool swapped = here.op == "Mul" && (std::exchange(swaps_, swaps_ >> 1U) & 1U) != 0;
      operands = swapped ? second + ", " + operands : operands + ", " + second;
    }
    operands += sketch::is_unary(here.op) ? " : !pdl.value" : " : !pdl.value, !pdl.value";
    body_ += "%t" + n + " = type\n%o" + n + " = operation \"" + std::string(words_.host_name(here.op)) + "\"(" +
             operands + ") -> (%t" + n + " : !pdl.type)\n";
    if (at != 0) body_ += "%r" + n + " = result 0 of %o" + n + '\n';
    return "%r" + n;
  }

  const nf::vocabulary& words_;
  const sketch& shape_;
  unsigned swaps_;
  std::string body_;
  std::string erasures_;
};

/// PDL has no commutative ops. Of the deep rules, it gets the eight orders of rule 0, but only one order of each other
/// rule.
class pdl_rules {
 public:
  pdl_rules(environment& in, std::size_t count) : pdl_rules(in, deep_rules(in, count)) {}
  pdl_rules(environment& in, const std::string& text)
      : frozen_(mlir::RewritePatternSet(
            mlir::PDLPatternModule(mlir::parseSourceString<mlir::ModuleOp>(text, &in.context)))),
        applicator_(frozen_),
        rewriter_(&in.context) {
    applicator_.applyDefaultCostModel();
  }

  tally match(mlir::Block& block) {
    tally found;
    for (mlir::Operation& root : block) {
      bool matched = false;
      const auto note = [&](const mlir::Pattern& /*pattern*/) { return !(matched = true); };
      (void)applicator_.matchAndRewrite(&root, rewriter_, note);
      if (matched) found.add(&root);
    }
    return found;
  }

  void rewrite(mlir::Block& block) {
    for (mlir::Operation& root : llvm::make_early_inc_range(block)) (void)applicator_.matchAndRewrite(&root, rewriter_);
  }

 private:
  struct plain_rewriter : mlir::PatternRewriter {
    explicit plain_rewriter(mlir::MLIRContext* context) : PatternRewriter(context) {}
  };

  static std::string deep_rules(environment& in, std::size_t count) {
    std::string text;
    for (unsigned swaps = 0; swaps < 8; ++swaps) text += pdl_writer(in.words, mixed_shape(0), swaps).text(true);
    for (std::size_t rule = 1; rule < count; ++rule) text += pdl_writer(in.words, mixed_shape(rule), 0).text(false);
    return text;
  }

  mlir::FrozenRewritePatternSet frozen_;
  mlir::PatternApplicator applicator_;
  plain_rewriter rewriter_;
};

}  // namespace bench
