// Random LLVM functions in which given rules are likely to fire. Each statement writes out the pattern of one rule,
// with random constants and flags and a few mistakes. Between its instructions a block may end, or a branch or a loop
// begin, and some of its inner values are read twice. Results go to calls of `@observe`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <random>
#include <string_view>
#include <vector>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/NoFolder.h>

#include <npufuse/adapters/llvm.hpp>

class random_functions {
 public:
  using rule = npufuse::detail::rule_data;

  random_functions(llvm::Module& module, std::uint32_t seed)
      : module_(module), ir_(module.getContext()), random_(seed) {}

  /// The rules' operators must be spelt for LLVM IR.
  llvm::Function* make(const std::vector<const rule*>& rules) {
    constexpr unsigned widths[] = {4, 8, 8, 8, 16, 32};
    wide_ = ir_.getIntNTy(widths[below(std::size(widths))]);
    narrow_ = ir_.getIntNTy(one_in(3) ? 1 : wide_->getIntegerBitWidth() / 2);
    std::vector<llvm::Type*> parameters;
    for (int i = 0; i < 3; ++i)
      parameters.insert(parameters.end(), {wide_, narrow_, ir_.getInt1Ty(), ir_.getFloatTy()});
    function_ = llvm::Function::Create(llvm::FunctionType::get(ir_.getVoidTy(), parameters, false),
                                       llvm::Function::ExternalLinkage, "f", module_);
    values_.clear();
    for (llvm::Argument& one : function_->args()) values_.push_back(&one);
    ir_.SetInsertPoint(new_block());
    for (const rule* const one : rules) write_statement(*one);
    ir_.CreateRetVoid();
    return function_;
  }

  /// Mostly one at an edge, or one that is related to the last.
  llvm::Constant* number(llvm::Type* type) {
    if (type->isFloatingPointTy()) {
      using limits = std::numeric_limits<float>;
      constexpr float edges[] = {
          0, 1, 2, 0.5F, 3, 0.1F, limits::max(), limits::denorm_min(), limits::infinity(), limits::quiet_NaN()};
      return llvm::ConstantFP::get(type, (one_in(2) ? 1 : -1) * edges[below(std::size(edges))]);
    }
    const unsigned width = type->getIntegerBitWidth();
    const std::uint64_t power = std::uint64_t{1} << below(width);
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    const std::uint64_t choices[] = {0,        1,         ~std::uint64_t{0}, sign,          sign - 1,     power,
                                     power,    power - 1, 0 - power,         below(width),  below(width), below(width),
                                     last_,    ~last_,    last_ + 1,         width - last_, width - 1,    random_(),
                                     random_()};
    last_ = choices[below(std::size(choices))];
    return llvm::ConstantInt::get(type, llvm::APInt(64, last_).zextOrTrunc(width));
  }

  bool one_in(std::size_t count) { return below(count) == 0; }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  using part = npufuse::detail::part;
  using part_kind = npufuse::detail::part_kind;
  using form = npufuse::detail::operator_form;

  /// A branch or a loop that the present statement has begun.
  struct region {
    llvm::BasicBlock* from;
    llvm::BasicBlock* exit;
    llvm::PHINode* counter;  // null for a branch
    llvm::PHINode* carried;
    std::size_t values_before;
  };

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(module_.getContext(), "", function_); }

  void observe(llvm::Value* value) {
    ir_.CreateCall(module_.getOrInsertFunction("observe", llvm::FunctionType::get(ir_.getVoidTy(), true)), {value});
  }

  /// A value that dominates the present place.
  llvm::Value* any_value(llvm::Type* type) {
    std::vector<llvm::Value*> fitting;
    for (llvm::Value* const one : values_) {
      if (one->getType() == type) fitting.push_back(one);
    }
    if (fitting.empty()) return ir_.CreateSExtOrTrunc(any_value(wide_), type);
    llvm::Value* const chosen = fitting[below(fitting.size())];
    // Some rules ask for known bits.
    return type->isIntegerTy() && one_in(6) ? ir_.CreateAnd(chosen, number(type)) : chosen;
  }

  void write_statement(const rule& from) {
    pattern_ = from.pattern;
    names_.clear();
    real_ = from.over.has(npufuse::number_kind::floating) && (from.over == npufuse::floats || one_in(2));
    const bool is_narrow = pattern_.parts->meaning == npufuse::detail::operation::trunc;
    type_ = gives_truth(0) || (!real_ && one_in(10)) ? ir_.getInt1Ty()
            : real_                                  ? ir_.getFloatTy()
            : is_narrow                              ? narrow_
                                                     : wide_;
    llvm::Value* result = write(0, type_);
    observe(result);
    for (; !open_.empty(); open_.pop_back()) result = close(open_.back(), result);
    values_.push_back(result);
  }

  void maybe_leave_block() {
    if (!one_in(4)) return;
    region begun{ir_.GetInsertBlock(), nullptr, nullptr, nullptr, values_.size()};
    llvm::BasicBlock* const next = new_block();
    const std::size_t kind = below(3);
    if (kind != 0) begun.exit = new_block();
    kind == 1 ? ir_.CreateCondBr(function_->getArg(2), next, begun.exit) : ir_.CreateBr(next);
    ir_.SetInsertPoint(next);
    if (kind == 2) {
      begun.counter = ir_.CreatePHI(ir_.getInt8Ty(), 2);
      begun.counter->addIncoming(ir_.getInt8(0), begun.from);
      begun.carried = ir_.CreatePHI(type_, 2);
      begun.carried->addIncoming(number(type_), begun.from);
      values_.insert(values_.end(), {begun.counter, begun.carried});
    }
    if (kind != 0) open_.push_back(begun);
  }

  /// Returns what stands for `result` after the region.
  llvm::Value* close(const region& begun, llvm::Value* result) {
    llvm::BasicBlock* const last = ir_.GetInsertBlock();
    values_.resize(begun.values_before);
    if (begun.counter != nullptr) {
      llvm::Value* const count = ir_.CreateNSWAdd(begun.counter, ir_.getInt8(1));
      begun.counter->addIncoming(count, last);
      begun.carried->addIncoming(result, last);
      ir_.CreateCondBr(ir_.CreateICmpSLT(count, ir_.getInt8(2)), begun.counter->getParent(), begun.exit);
      ir_.SetInsertPoint(begun.exit);
      return result;
    }
    ir_.CreateBr(begun.exit);
    ir_.SetInsertPoint(begun.exit);
    llvm::PHINode* const merged = ir_.CreatePHI(type_, 2);
    merged->addIncoming(result, last);
    merged->addIncoming(number(type_), begun.from);
    return merged;
  }

  bool gives_truth(int at) const {
    const npufuse::detail::outline_view parts = pattern_.view();
    if (parts.passes_through(at)) return gives_truth(at + 1);
    if (parts[at].kind != part_kind::op || parts[at].op_count == 0) return false;
    const std::string_view op = parts[at].ops[0];
    if (op.ends_with("cmp") || npufuse::detail::is_logical(parts[at].meaning)) return true;
    bool any = false;
    for (int i = op == "select" ? 1 : 0; !op.ends_with("ext") && i < parts.operand_count(at); ++i)
      any = any || gives_truth(parts.child(at, i));
    return any;
  }

  llvm::Value* write(int at, llvm::Type* type) {
    const part& here = pattern_.parts[at];
    if (one_in(40)) return one_in(2) ? any_value(type) : number(type);
    if (!here.binds()) return write_anew(at, type);
    if (const auto known = names_.find(here.name); known != names_.end() && known->second->getType() == type)
      return known->second;
    return names_[here.name] = write_anew(at, type);
  }

  llvm::Value* write_anew(int at, llvm::Type* type) {
    const part& here = pattern_.parts[at];
    if (here.kind == part_kind::op && here.op_count != 0) return write_op(at, type);
    if (pattern_.view().passes_through(at) || here.kind == part_kind::either) return write(at + 1, type);
    if (here.test == npufuse::detail::test_kind::literal) {
      const auto typed = pattern_.value_of(at).splat.expected.as(*npufuse::detail::read_number_type(type));
      if (typed) return npufuse::detail::write_number(*typed, type);
    }
    return here.kind == part_kind::number || here.kind == part_kind::test ? number(type) : any_value(type);
  }

  /// Null if no such op gives that type.
  llvm::Type* operand_type(std::string_view op, std::size_t index, llvm::Type* result) {
    llvm::Type* const truth = ir_.getInt1Ty();
    if (op == "select") return index == 0 ? truth : result;
    if (op.ends_with("cmp")) return result != truth ? nullptr : op == "fcmp" ? ir_.getFloatTy() : wide_;
    if (op == "freeze") return result;
    if (result->isFloatTy() != (op.starts_with('f') || op == "llvm.fabs" || op.ends_with("imum"))) return nullptr;
    if (op == "trunc")
      return result == narrow_ || result == truth ? wide_ : ir_.getIntNTy(2 * result->getIntegerBitWidth());
    if (op.ends_with("ext"))
      return result == truth ? nullptr : result == narrow_ ? truth : result == wide_ ? narrow_ : wide_;
    return index == 1 && (op == "llvm.abs" || op == "llvm.cttz" || op == "llvm.ctlz") ? truth : result;
  }

  llvm::Value* write_op(int at, llvm::Type* type) {
    const npufuse::detail::outline_view parts = pattern_.view();
    const std::size_t choice = choose_form(at);
    form chosen{.count = static_cast<std::uint8_t>(parts.operand_count(at)),
                .sources = {0, 1, 2, 3},
                .op = parts[at].ops[choice]};
    if (parts[at].forms != nullptr) chosen = parts[at].forms[choice];
    if (chosen.count == 0 || operand_type(chosen.op, 0, type) == nullptr) return any_value(type);
    std::vector<llvm::Value*> in;
    for (std::size_t i = 0; i < chosen.count; ++i) {
      llvm::Type* const wanted = operand_type(chosen.op, i, type);
      const std::int8_t source = chosen.sources[i];
      if (source < 0) {
        in.push_back(llvm::ConstantInt::getSigned(wanted, source == form::zero ? 0 : -1));
      } else {
        in.push_back(chosen.place_of(source) < i ? in[chosen.place_of(source)]
                                                 : write(parts.child(at, source), wanted));
      }
    }
    if (in.size() == 2 && in[0]->getType() == in[1]->getType() && one_in(chosen.commutes ? 2 : 20))
      std::swap(in[0], in[1]);
    maybe_leave_block();
    llvm::Instruction* const made = create(chosen, in, type);
    set_flags(at, made);
    if (at != 0 && one_in(4)) observe(made);
    return made;
  }

  /// The uses of one op variable agree.
  std::size_t choose_form(int at) {
    const auto count = static_cast<std::size_t>(pattern_.parts[at].op_count);
    if (pattern_.view().op_variable(at) < 0 || at == 0) {
      const std::size_t choice = below(count);
      return at == 0 ? first_choice_ = choice : choice;
    }
    return one_in(2) ? first_choice_ % count : below(count);
  }

  llvm::Instruction* create(const form& chosen, const std::vector<llvm::Value*>& in, llvm::Type* type) {
    using op = llvm::Instruction;
    llvm::Value* made = nullptr;
    unsigned opcode = 1;
    while (opcode < op::OtherOpsEnd && chosen.op != op::getOpcodeName(opcode)) ++opcode;
    if (chosen.op.starts_with("llvm.")) {
      made = ir_.CreateIntrinsic(type, llvm::Function::lookupIntrinsicID(chosen.op), in);
    } else if (opcode == op::ICmp || opcode == op::FCmp) {
      const auto predicates = opcode == op::ICmp ? llvm::CmpInst::ICmpPredicates() : llvm::CmpInst::FCmpPredicates();
      llvm::CmpInst::Predicate predicate = *(predicates.begin() + static_cast<int>(below(predicates.size())));
      for (const llvm::CmpInst::Predicate one : predicates) {
        if (llvm::CmpInst::getPredicateName(one) == llvm::StringRef(chosen.value)) predicate = one;
      }
      made = ir_.CreateCmp(predicate, in[0], in[1]);
    } else if (opcode == op::Select) {
      made = ir_.CreateSelect(in[0], in[1], in[2]);
    } else if (opcode == op::Freeze) {
      made = ir_.CreateFreeze(in[0]);
    } else {
      made = op::isCast(opcode) ? ir_.CreateCast(static_cast<op::CastOps>(opcode), in[0], type)
                                : ir_.CreateNAryOp(opcode, in);
    }
    return llvm::cast<llvm::Instruction>(made);
  }

  /// Only promises: with a permission such as `nsz`, more than one result would be right.
  void set_flags(int at, llvm::Instruction* made) {
    for (const std::string_view name : {"nsw", "nuw", "exact", "disjoint", "nneg", "nnan", "ninf"}) {
      const npufuse::detail::llvm_flag& flag = *npufuse::detail::find_llvm_flag(name);
      if (flag.applies(made)) flag.set(made, pattern_.view().covers(at, name) ? !one_in(6) : one_in(4));
    }
  }

  llvm::Module& module_;
  llvm::IRBuilder<llvm::NoFolder> ir_;
  std::mt19937 random_;
  std::uint64_t last_ = 0;

  llvm::Function* function_ = nullptr;
  llvm::Type* wide_ = nullptr;
  llvm::Type* narrow_ = nullptr;
  std::vector<llvm::Value*> values_;

  // Of the present statement.
  npufuse::detail::pattern_data pattern_;
  llvm::Type* type_ = nullptr;
  bool real_ = false;
  std::size_t first_choice_ = 0;
  std::map<std::string_view, llvm::Value*> names_;
  std::vector<region> open_;
};
