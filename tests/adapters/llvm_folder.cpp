// What the tester and the prover take LLVM's instructions to mean, against LLVM's own constant folder.
#include "prove/rules.hpp"

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/ConstantFold.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/LLVMContext.h>

#include <npufuse/adapters/detail/ap_numbers.hpp>
#include <npufuse/prove/detail/cases.hpp>
#include <npufuse/prove/detail/search.hpp>
#include <npufuse/prove/options.hpp>

namespace {

namespace nf = npufuse;
namespace proving = nf::detail::proving;
using llvm::Constant;
using llvm::Instruction;
using constants = std::vector<Constant*>;

class folder_check {
 public:
  llvm::LLVMContext context;
  const llvm::DataLayout layout{""};

  std::vector<llvm::Type*> integers() {
    std::vector<llvm::Type*> types;
    for (const unsigned width : {1U, 3U, 8U, 33U, 64U, 200U}) types.push_back(llvm::Type::getIntNTy(context, width));
    return types;
  }
  std::vector<llvm::Type*> floats() {
    using llvm::Type;
    return {Type::getHalfTy(context),   Type::getBFloatTy(context),   Type::getFloatTy(context),
            Type::getDoubleTy(context), Type::getX86_FP80Ty(context), Type::getFP128Ty(context)};
  }

  /// `fold` gets the pattern's variables in order. The folder gives poison for undefined behaviour too.
  void compare(const std::string& pattern, const std::vector<llvm::Type*>& types,
               const std::function<Constant*(const constants&)>& fold, unsigned result_width = 0) {
    const proving::shared_rule_data set = prove_tests::parsed("R: r = " + pattern + " => r over(integers, floats);");
    const proving::rule_case one = proving::cases_of(*set.rules[0]).all.at(0);
    const proving::case_types classes(one);
    for (llvm::Type* const type : types) {
      proving::typing chosen;
      for (const proving::type_class& each : classes.classes)
        chosen.push_back(each.is_bool ? proving::bool_type : own_type(type));
      if (result_width != 0) chosen.back().width = result_width;
      const proving::claim stated = proving::claim_of(one, classes, chosen, {});
      REQUIRE(stated.applies == proving::formula::yes);
      for (int trial = 0; trial < 60; ++trial) compare_once(pattern, stated, type, fold);
    }
  }

 private:
  static nf::number_type own_type(llvm::Type* type) {
    return type->isIntegerTy() ? proving::integer_type(type->getIntegerBitWidth())
                               : *nf::detail::float_type_of(type->getFltSemantics());
  }

  Constant* constant_of(const nf::number& value, llvm::Type* type) {
    const llvm::APInt bits = nf::detail::bits_of(value);
    if (value.kind() != nf::number_kind::floating) return llvm::ConstantInt::get(context, bits);
    return llvm::ConstantFP::get(context, llvm::APFloat(type->getFltSemantics(), bits));
  }

  void compare_once(const std::string& pattern, const proving::claim& stated, llvm::Type* type,
                    const std::function<Constant*(const constants&)>& fold) {
    std::vector<nf::number> values = stated.steps.initial_values();
    std::vector<nf::number> drawn;
    constants operands;
    for (const proving::claim::input& input : stated.inputs) {
      drawn.push_back(values[input.value.bits] = random_.draw(input.value.type, drawn));
      operands.push_back(constant_of(drawn.back(), type));
      if (random_.below(10) != 0) continue;
      values[input.value.is_poison] = nf::number(proving::bool_type, 1);
      operands.back() = llvm::PoisonValue::get(operands.back()->getType());
    }
    for (proving::step_id step = 0; step < values.size(); ++step) stated.steps.run(std::array{step}, values);
    Constant* const wanted = fold(operands);
    const proving::named_value& result = stated.before.results[0];
    // At one bit the folder takes a divisor of -1 for 1, which undefined behaviour allows.
    if (result.type.width == 1 && !values[stated.before.is_undefined].is_zero()) return;
    const bool is_poison = !values[result.is_poison].is_zero() || !values[stated.before.is_undefined].is_zero();
    const bool agrees =
        wanted != nullptr && (is_poison                      ? llvm::isa<llvm::PoisonValue>(wanted)
                              : values[result.bits].is_nan() ? wanted->isNaN()
                                                             : wanted == constant_of(values[result.bits], type));
    if (!agrees) FAIL(pattern << ' ' << proving::counter_example(stated, values));
  }

  proving::number_source random_{11};
};

TEST_CASE("the checks' arithmetic is that of LLVM's constant folder") {
  folder_check check;
  for (unsigned opcode = Instruction::BinaryOpsBegin; opcode < Instruction::BinaryOpsEnd; ++opcode) {
    const std::string name = Instruction::getOpcodeName(opcode);
    check.compare(name + "(x, y)", name[0] == 'f' ? check.floats() : check.integers(), [&](const constants& in) {
      return llvm::ConstantFoldBinaryOpOperands(opcode, in[0], in[1], check.layout);
    });
  }
  namespace intrinsic = llvm::Intrinsic;
  for (const auto id : {intrinsic::smin, intrinsic::smax, intrinsic::umin, intrinsic::umax}) {
    check.compare(intrinsic::getBaseName(id).str() + "(x, y)", check.integers(), [&](const constants& in) {
      return llvm::ConstantFoldBinaryIntrinsic(id, in[0], in[1], in[0]->getType(), nullptr);
    });
  }
  check.compare("select(p, x, y)", check.integers(),
                [](const constants& in) { return llvm::ConstantFoldSelectInstruction(in[0], in[1], in[2]); });
}

TEST_CASE("the checks' comparisons and casts are those of LLVM's constant folder") {
  using llvm::CmpInst;
  folder_check check;
  const auto compare = [&](const std::string& op, CmpInst::Predicate predicate, const std::vector<llvm::Type*>& types) {
    check.compare(op + "(x, y){predicate = \"" + CmpInst::getPredicateName(predicate).str() + "\"}", types,
                  [&](const constants& in) {
                    return llvm::ConstantFoldCompareInstOperands(predicate, in[0], in[1], check.layout);
                  });
  };
  for (const CmpInst::Predicate predicate : llvm::ICmpInst::predicates()) compare("icmp", predicate, check.integers());
  for (const proving::predicate& listed : proving::float_predicates) {
    for (const CmpInst::Predicate predicate : llvm::FCmpInst::predicates()) {
      if (CmpInst::getPredicateName(predicate).str() == listed.name) compare("fcmp", predicate, check.floats());
    }
  }
  for (const unsigned opcode : {Instruction::ZExt, Instruction::SExt, Instruction::Trunc}) {
    const unsigned width = opcode == Instruction::Trunc ? 2 : 250;
    std::vector<llvm::Type*> types = check.integers();
    if (opcode == Instruction::Trunc) types.erase(types.begin());
    llvm::Type* const to = llvm::Type::getIntNTy(check.context, width);
    check.compare(
        Instruction::getOpcodeName(opcode) + std::string("(x)"), types,
        [&](const constants& in) { return llvm::ConstantFoldCastOperand(opcode, in[0], to, check.layout); }, width);
  }
}

// The folder ignores flags, so these go by the functions with which LLVM's passes test for overflow.
TEST_CASE("the checks break nsw and nuw where LLVM finds an overflow") {
  using llvm::APInt;
  using with_overflow = APInt (APInt::*)(const APInt&, bool&) const;
  folder_check check;
  for (const auto& one :
       std::initializer_list<std::pair<const char*, with_overflow>>{{"add(x, y){nsw}", &APInt::sadd_ov},
                                                                    {"add(x, y){nuw}", &APInt::uadd_ov},
                                                                    {"sub(x, y){nsw}", &APInt::ssub_ov},
                                                                    {"sub(x, y){nuw}", &APInt::usub_ov},
                                                                    {"mul(x, y){nsw}", &APInt::smul_ov},
                                                                    {"mul(x, y){nuw}", &APInt::umul_ov},
                                                                    {"shl(x, y){nsw}", &APInt::sshl_ov},
                                                                    {"shl(x, y){nuw}", &APInt::ushl_ov}}) {
    check.compare(one.first, check.integers(), [&](const constants& in) -> Constant* {
      Constant* const poison = llvm::PoisonValue::get(in[0]->getType());
      if (in[0] == poison || in[1] == poison) return poison;
      bool overflows = false;
      const APInt result = (in[0]->getUniqueInteger().*one.second)(in[1]->getUniqueInteger(), overflows);
      return overflows ? poison : llvm::ConstantInt::get(check.context, result);
    });
  }
}

}  // namespace
