// Makes the MLIR constant that a rule asks for, from a tensor or from a number, and adds it to the draft.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <npufuse/adapters/detail/mlir/inheritance.hpp>
#include <npufuse/adapters/detail/mlir/places.hpp>
#include <npufuse/adapters/detail/mlir/writing.hpp>

namespace npufuse::detail {

/// Each function is empty if MLIR cannot hold the constant; the draft then has the reason.
class mlir_constant_creation {
 public:
  mlir_constant_creation(mlir_tables& tables, mlir::RewriterBase& rewriter, const mlir_request& made)
      : tables_(tables), rewriter_(rewriter), made_(made) {}

  std::optional<mlir::Value> from_tensor(const tensor& contents) {
    const auto& wanted = made_.results[0];
    const mlir::Type model = wanted.like ? wanted.like->getType() : made_.origins[0]->getResult(0).getType();
    mlir::Type type = wanted.replaces ? model : write_type(rewriter_, contents.type(), model);
    // Ops such as arith's do not broadcast, so there a scalar takes the shape of the rest.
    const bool fills = wanted.like || made_.origins[0]->hasTrait<mlir::OpTrait::SameOperandsAndResultType>();
    if (!wanted.replaces && fills && contents.shape().empty()) {
      type = write_type(rewriter_, {contents.element()}, model);
    }
    const mlir::TypedAttr stored = write_constant(contents, type);
    if (stored) return materialize(stored, wanted.replaces ? *wanted.like : nullptr);
    return fail("a constant of the type " + to_string(contents.type()) + (type ? " as " + host_text(type) : ""));
  }

  std::optional<mlir::Value> from_number(const number& value, const mlir_place& place) {
    if (becomes_attribute(tables_, place)) {
      return tables_.stand_in_for(rewriter_.getI64IntegerAttr(static_cast<std::int64_t>(value.word(0))));
    }
    const mlir::Type type = type_at(tables_, place);
    const mlir::TypedAttr stored = write_number(value, type);
    if (stored) return materialize(stored, place.like.value_or(nullptr));
    return fail("a constant of the type " + host_text(type) + ", which is no vector or tensor of static shape");
  }

  /// A tensor of zeros at the start of the block, where no move can pass it. One that is there already serves.
  std::optional<mlir::Value> leading_zero(mlir::Type type) {
    constexpr int most_constants = 64;
    const mlir::TypedAttr stored = rewriter_.getZeroAttr(type);
    if (!stored) return fail("a zero of the type " + host_text(type));
    const auto holds_it = [&](mlir::Operation* one) { return tables_.held_by(one->getResult(0)) == stored; };
    for (mlir::Operation* const one : tables_.draft().leading()) {
      if (holds_it(one)) return one->getResult(0);
    }
    mlir::Operation* one = &made_.before->getBlock()->front();
    for (int seen = 0; seen < most_constants && one != made_.before; ++seen, one = one->getNextNode()) {
      if (!one->hasTrait<mlir::OpTrait::ConstantLike>()) break;
      if (holds_it(one) && !llvm::is_contained(made_.origins, one)) return one->getResult(0);
    }
    return materialize(stored, nullptr, true);
  }

 private:
  std::nullopt_t fail(std::string reason) {
    tables_.draft().fail(std::move(reason));
    return std::nullopt;
  }

  /// Asks the root's dialect for the op, and then `arith`. `replaced` may be null.
  std::optional<mlir::Value> materialize(mlir::TypedAttr stored, mlir::Value replaced, bool leads = false) {
    mlir_complaints complaints(tables_.context());
    complaints.listen();
    for (mlir::Dialect* dialect : {made_.origins[0]->getDialect(), tables_.context()->getLoadedDialect("arith")}) {
      if (dialect == nullptr) continue;
      mlir::Block scratch;
      auto builder = mlir::OpBuilder(tables_.context());
      builder.setInsertionPointToEnd(&scratch);
      mlir::Operation* const op =
          dialect->materializeConstant(builder, stored, stored.getType(), fused_location(tables_.context(), made_));
      const auto is_valid = [](mlir::Operation& one) { return mlir::succeeded(one.getName().verifyInvariants(&one)); };
      if (op == nullptr || !llvm::all_of(scratch, is_valid)) continue;
      mlir::Operation* const root = replaced ? replaced.getDefiningOp() : nullptr;
      if (root != nullptr && root->getNumResults() == 1) inherit_attributes(tables_, op, root, false);
      for (mlir::Operation& one : llvm::make_early_inc_range(scratch)) {
        one.remove();
        leads ? tables_.draft().add_leading(&one) : tables_.draft().add(&one, rewriter_, made_.before);
      }
      return op->getResult(0);
    }
    return fail("a constant of the type " + host_text(stored.getType()) +
                ", which neither the root's dialect nor arith can make" +
                (complaints.last().empty() ? "" : ": " + complaints.last()));
  }

  mlir_tables& tables_;
  mlir::RewriterBase& rewriter_;
  const mlir_request& made_;
};

}  // namespace npufuse::detail
