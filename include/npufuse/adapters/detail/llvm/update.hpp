// Updates an LLVM instruction in place. A model of what it will be is built and checked as any new instruction is, and
// the draft copies from that when it is committed.
#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/adapters/detail/llvm/creation.hpp>

namespace npufuse::detail {

/// As rules name it.
inline std::string_view llvm_op_name(const llvm_tables& tables, const llvm::Instruction* n) {
  if (const op_spelling* const spelling = tables.reading_of(n)) return spelling->name;
  const unsigned id = llvm_op_of(n);
  if (id < llvm_first_intrinsic) return n->getOpcodeName();
  return llvm::Intrinsic::getBaseName(id - llvm_first_intrinsic);
}

/// Visits the rules' names of the instruction's parameter, and of the flags that it has.
template <std::invocable<std::string_view> Visit>
void for_each_llvm_attribute(const llvm_tables& tables, const llvm::Instruction* n, Visit visit) {
  const op_spelling* const spelling = tables.reading_of(n);
  const auto report = [&](std::string_view key) { visit(spelling != nullptr ? spelling->rule_key(key) : key); };
  if (!llvm_parameter_of(n).empty()) report(llvm_parameter_of(n));
  for (const llvm_flag& flag : llvm_flags()) {
    if (flag.applies(n) && flag.get(n)) report(flag.name);
  }
}

/// False if the instruction would not be valid; the draft then has the reason.
inline bool update_llvm_instruction(llvm_tables& tables, llvm::Instruction* root, llvm_creation::request changed) {
  const op_spelling* const spelling = tables.reading_of(root);
  const std::string_view parameter = llvm_parameter_of(root);
  const std::string_view parameter_name = spelling != nullptr ? spelling->rule_key(parameter) : parameter;
  const bool can_build = llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CastInst, llvm::CmpInst,
                                   llvm::SelectInst, llvm::FreezeInst, llvm::ExtractElementInst,
                                   llvm::InsertElementInst, llvm::ShuffleVectorInst, llvm::IntrinsicInst>(root);
  const auto fail = [&](const std::string& what) {
    tables.draft().fail(std::string(tables.vocabulary().host_name(changed.op)) + " " + what);
    return false;
  };
  std::vector<named_attribute> attributes;
  bool keeps_parameter = !parameter.empty();
  for (const named_attribute& entry : changed.attributes) {
    const bool is_parameter = entry.name == parameter_name;
    if (is_parameter && !can_build && entry.value != read_attribute(root, parameter))
      return fail("with another " + entry.name + ", which the adapter cannot change");
    keeps_parameter = keeps_parameter && !is_parameter;
    if (!entry.value.is_absent()) {
      attributes.push_back(entry);
    } else if (!is_parameter) {
      attributes.push_back({entry.name, false});
    }
  }
  if (keeps_parameter && can_build)
    attributes.push_back({std::string(parameter_name), read_attribute(root, parameter)});
  changed.attributes = attributes;
  // If the model replaced the root, it would inherit the root's promises where only an attribute changes.
  const new_result<llvm::Value*> like_root{nullptr, root};
  changed.results = {&like_root, 1};

  llvm_creation creation(tables, changed);
  llvm::Instruction* const model = can_build ? creation.instruction() : creation.copy_of(root);
  if (model == nullptr) return false;
  if (model->getType() != root->getType())
    return fail("of the type " + host_text(*model->getType()) + " in place of " + host_text(*root->getType()));
  tables.draft().note_update(root, model);
  return true;
}

}  // namespace npufuse::detail
