// LLVM IR as a graph, in place. Ops are named as in its assembly, "fmul" or "llvm.fma", or by a vocabulary.
//
//   for (const auto& m : nf::matches(nf::llvm_block(block), pattern)) m.root()->dump();
//   const nf::report report = nf::rewrite_function(function, rules);
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/Local.h>

#include <npufuse/adapters/detail/blocks.hpp>
#include <npufuse/adapters/detail/llvm/control_flow.hpp>
#include <npufuse/adapters/detail/llvm/operators.hpp>
#include <npufuse/adapters/detail/llvm/update.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/rewrite/driver.hpp>

namespace npufuse {

namespace detail {
struct llvm_access;
}

struct llvm_options {
  vocabulary words{};
  /// Lets a rule merge floating-point operations whose flags do not allow it. For rules that are exact.
  bool rules_keep_rounding = false;
  /// With `dominating`, a view remembers its function's control flow, so it must not be used after that has changed.
  npufuse::reach reach = reach::block;
};

/// A cheap view of one basic block, whose phis are its inputs. It and its copies share tables, so they belong to one
/// thread.
class llvm_block {
 public:
  explicit llvm_block(llvm::BasicBlock& block, const llvm_options& settings = {})
      : block_(&block),
        tables_(std::make_shared<detail::llvm_tables>(settings.words)),
        rules_keep_rounding_(settings.rules_keep_rounding) {
    if (settings.reach == reach::dominating) follow(block.getParent());
  }

  llvm::BasicBlock& block() const { return *block_; }

  /// A view of another block of the same context, which starts with the names and types that this one has looked up.
  llvm_block on(llvm::BasicBlock& other) const {
    llvm_block view = *this;
    view.block_ = &other;
    view.whole_ = nullptr;
    view.ordered_.reset();
    if (flow_) view.follow(other.getParent());
    return view;
  }

 private:
  friend graph_traits<llvm_block>;
  friend detail::llvm_access;

  void follow(llvm::Function* function) {
    if (!flow_ || flow_->function() != function) flow_ = std::make_shared<detail::llvm_control_flow>(function);
    looks_out_ = block_->getParent() != nullptr && flow_->is_reachable(block_);
  }

  llvm::BasicBlock* block_;
  std::shared_ptr<detail::llvm_tables> tables_;
  bool rules_keep_rounding_;
  std::shared_ptr<detail::llvm_control_flow> flow_;  // null unless the reach is `dominating`
  bool looks_out_ = false;                           // the reach is that, and the block is reachable
  mutable std::optional<bool> ordered_;
  llvm::Function* whole_ = nullptr;  // its reachable blocks count as bodies
};

struct detail::llvm_access {
  /// `hub` is an empty block that stands for the function.
  static llvm_block whole(llvm::BasicBlock& hub, llvm::Function& function, const llvm_options& settings) {
    llvm_block view(hub, settings);
    view.whole_ = &function;
    if (view.flow_) view.follow(&function);
    return view;
  }
};

template <>
inline constexpr bool detail::bodies_share_op_ids<llvm_block> = true;

template <>
struct graph_traits<llvm_block> {
  using node = llvm::Instruction*;
  using value = llvm::Value*;
  using op_id = unsigned;

  struct operand_list {
    const llvm::Use* first;
    std::size_t count;

    std::size_t size() const { return count; }
    value operator[](std::size_t index) const { return first[index]; }
  };

  /// An instruction is its own result. That of a store merely has no uses.
  struct result_list {
    node of;

    static std::size_t size() { return 1; }
    value operator[](std::size_t /*index*/) const { return of; }
  };

  struct reader_in {
    llvm::BasicBlock* block;

    node operator()(const llvm::Use& use) const { return node_in(block, use.getUser()).value_or(&block->back()); }
  };

  struct reader {
    node operator()(const llvm::Use& use) const { return llvm::cast<llvm::Instruction>(use.getUser()); }
  };

  static op_id find_op(const llvm_block& g, std::string_view name) { return g.tables_->find_op(name).id; }
  static result<> check_op(const llvm_block& g, std::string_view name) {
    if (find_op(g, name) != detail::llvm_no_op) return {};
    return error{detail::unknown_llvm_op(g.tables_->vocabulary().host_name(name))};
  }
  static op_id op(const llvm_block& /*g*/, node n) { return detail::llvm_op_of(n); }
  static auto nodes(const llvm_block& g) {
    auto first = g.block_->begin();
    while (first != g.block_->end() && llvm::isa<llvm::PHINode>(*first)) ++first;
    return detail::handle_range<llvm::BasicBlock::iterator, detail::address_of>{first, g.block_->end()};
  }
  [[gnu::always_inline]] static operand_list inputs(const llvm_block& /*g*/, node n) {
    // For these the count and the place are constants, so a matcher's test of the count folds away.
    if (auto* const binary = llvm::dyn_cast<llvm::BinaryOperator>(n)) [[likely]]
      return {binary->op_begin(), 2};
    if (auto* const unary = llvm::dyn_cast<llvm::UnaryOperator>(n)) [[likely]]
      return {unary->op_begin(), 1};
    return any_inputs(n);
  }
  static result_list outputs(const llvm_block& /*g*/, node n) { return {n}; }
  [[gnu::always_inline]] static std::optional<node> producer(const llvm_block& g, value v) {
    auto* const n = llvm::dyn_cast<llvm::Instruction>(v);
    if (n != nullptr && (n->getParent() == g.block_ || g.looks_out_) && !llvm::isa<llvm::PHINode>(n)) [[likely]]
      return n;
    return std::nullopt;
  }
  [[gnu::always_inline]] static op_id producer_op(const llvm_block& /*g*/, value v) { return detail::llvm_op_of(v); }

  static auto users(const llvm_block& g, value v) {
    return detail::handle_range<llvm::Value::use_iterator, reader_in>{detail::first_use(v), v->use_end(), {g.block_}};
  }
  static bool is_output(const llvm_block& /*g*/, value /*v*/) { return false; }
  static bool reaches_out(const llvm_block& g) { return g.flow_ != nullptr; }
  static bool is_outer(const llvm_block& g, node n) { return n->getParent() != g.block_; }
  static auto all_users(const llvm_block& /*g*/, value v) {
    return detail::handle_range<llvm::Value::use_iterator, reader>{detail::first_use(v), v->use_end()};
  }
  static bool shares_loop(const llvm_block& g, node n) { return g.flow_->shares_loop(g.block_, n->getParent()); }
  static bool is_cheap(const llvm_block& /*g*/, op_id id) {
    using op = llvm::Instruction;
    return llvm::is_contained<unsigned>({op::Add, op::Sub, op::And, op::Or, op::Xor, op::Shl, op::LShr, op::AShr,
                                         op::Trunc, op::ZExt, op::SExt, op::ICmp},
                                        id - detail::llvm_first_opcode);
  }

  static const tensor* constant_of(const llvm_block& g, value v) { return g.tables_->constant_of(v); }
  static std::optional<number> number_of(const llvm_block& g, value v) { return g.tables_->number_of(v); }
  static const tensor_type& type_of(const llvm_block& g, value v) { return g.tables_->type_of(v->getType()); }

  static constexpr const auto& operators = detail::llvm_operators;
  static constexpr bool broadcasts = false;
  static std::optional<number_type> number_type_of(const llvm_block& /*g*/, value v) {
    return detail::read_number_type(v->getType());
  }
  static bool same_type(const llvm_block& /*g*/, value a, value b) { return a->getType() == b->getType(); }
  static std::optional<number> number_or_poison_of(const llvm_block& /*g*/, value v) {
    return detail::read_number_or_poison(v);
  }
  static std::optional<known_bits> known_bits_of(const llvm_block& /*g*/, value v, node place) {
    return detail::read_known_bits(v, place);
  }
  static bool is_never_poison(const llvm_block& /*g*/, value v, node place) {
    return llvm::isGuaranteedNotToBePoison(v, nullptr, place);
  }

  static attribute attribute_of(const llvm_block& g, node n, std::string_view name) {
    return detail::spelled_attribute(g.tables_->reading_of(n), name,
                                     [&](std::string_view key) { return g.tables_->attribute_of(n, key); });
  }

  /// Flags are not among them: an instruction without its flags is defined wherever it was with them.
  static void for_each_non_default(const llvm_block& g, node n, std::invocable<std::string_view> auto visit) {
    const std::string_view key = detail::llvm_parameter_of(n);
    if (key.empty()) return;
    const op_spelling* const spelling = g.tables_->reading_of(n);
    if (spelling == nullptr) {
      visit(key);
    } else if (!spelling->settles(key, g.tables_->attribute_of(n, key))) {
      visit(spelling->rule_key(key));
    }
  }

  static bool has_side_effects(const llvm_block& /*g*/, node n) {
    if (n->isBinaryOp() || n->isUnaryOp() || n->isCast()) return false;
    const auto* const call = llvm::dyn_cast<llvm::CallInst>(n);
    if (call != nullptr && (call->isConvergent() || call->isMustTailCall() || call->hasOperandBundles())) return true;
    return n->mayHaveSideEffects() || n->mayReadFromMemory() || n->isTerminator() || n->isEHPad() ||
           llvm::isa<llvm::AllocaInst>(n);
  }

  static bool can_regroup(const llvm_block& /*g*/, node n) {
    return !llvm::isa<llvm::FPMathOperator>(n) || (n->hasAllowReassoc() && n->hasNoSignedZeros());
  }

  static std::string describe(const llvm_block& /*g*/, node n) {
    return llvm::StringRef(detail::host_text(*n)).ltrim().str();
  }

  static bool can_replace(const llvm_block& /*g*/, value from, value to) { return from->getType() == to->getType(); }

  static std::string_view veto(const llvm_block& g, const auto& proposed) {
    if (g.flow_ && !g.looks_out_) return detail::unreachable_block;
    if (!g.ordered_) g.ordered_ = is_ordered(g);
    if (!*g.ordered_) return detail::unordered_block;
    const auto roundings = llvm::count_if(proposed.matched, rounds);
    if (roundings < 2 || g.rules_keep_rounding_) return {};
    if (llvm::all_of(proposed.matched, [&](node n) { return !rounds(n) || can_regroup(g, n); })) return {};
    const auto is_fused_multiply_add = [&](const auto& made) {
      const op_id id = made.needed && !made.constant ? find_op(g, made.op) : detail::llvm_no_op;
      return id == detail::llvm_first_intrinsic + llvm::Intrinsic::fma ||
             id == detail::llvm_first_intrinsic + llvm::Intrinsic::fmuladd;
    };
    const bool contracts = roundings == 2 && llvm::any_of(proposed.staged, is_fused_multiply_add) &&
                           llvm::all_of(proposed.matched, [](node n) { return !rounds(n) || n->hasAllowContract(); });
    return contracts ? "" : "the fast-math flags do not allow it";
  }

  static bool spreads_poison(const llvm_block& /*g*/, node n, std::size_t operand) {
    return detail::llvm_spreads_poison(n, operand);
  }
  static void drop_promises(llvm_block& g, node n, std::span<const std::string_view> required) {
    const op_spelling* const spelling = g.tables_->reading_of(n);
    detail::drop_llvm_promises(n, [&](std::string_view flag) {
      return llvm::is_contained(required, spelling != nullptr ? spelling->rule_key(flag) : flag);
    });
  }

  static void begin_draft(llvm_block& g, node place) { g.tables_->draft().begin(place); }
  static void commit_draft(llvm_block& g) { g.tables_->draft().commit(); }
  static void discard_draft(llvm_block& g) { g.tables_->draft().discard(); }
  static std::string creation_error(const llvm_block& g) { return g.tables_->draft().error(); }

  static std::optional<node> create(llvm_block& g, const new_node<node, value>& made) {
    llvm::Instruction* const n = detail::llvm_creation(*g.tables_, made).instruction();
    return n != nullptr ? std::optional(n) : std::nullopt;
  }
  static bool update(llvm_block& g, node n, const new_node<node, value>& changed) {
    return detail::update_llvm_instruction(*g.tables_, n, changed);
  }
  static std::string_view op_name(const llvm_block& g, node n) { return detail::llvm_op_name(*g.tables_, n); }
  static void for_each_attribute(const llvm_block& g, node n, std::invocable<std::string_view> auto visit) {
    detail::for_each_llvm_attribute(*g.tables_, n, visit);
  }
  static std::optional<value> create_constant(llvm_block& g, const tensor& contents,
                                              const new_node<node, value>& made) {
    llvm::Value* const v = detail::llvm_creation(*g.tables_, made).constant(contents);
    return v != nullptr ? std::optional(v) : std::nullopt;
  }
  static std::optional<number_type> number_type_at(const llvm_block& g, const number_place<value>& place) {
    const llvm::Type* const type = type_at(g, place);
    const std::optional<number_type> found = type != nullptr ? detail::read_number_type(type) : std::nullopt;
    if (found) return found;
    if (!place.like && find_op(g, place.op) == detail::llvm_no_op) {
      g.tables_->draft().fail_on_unknown_op(g.tables_->vocabulary().host_name(place.op));
    } else {
      g.tables_->draft().fail(detail::untyped_number(place, type != nullptr ? detail::host_text(*type) : ""));
    }
    return std::nullopt;
  }
  static value create_number(llvm_block& g, const number& held, const number_place<value>& place,
                             const new_node<node, value>& /*made*/) {
    return detail::write_number(held, type_at(g, place));
  }
  static void replace(llvm_block& /*g*/, value from, value to) {
    if (llvm::isa<llvm::Instruction>(to) && !to->hasName()) to->takeName(from);
    from->replaceAllUsesWith(to);
  }
  static void erase(llvm_block& /*g*/, node n) {
    if (n->isUsedByMetadata()) llvm::salvageDebugInfo(*n);
    n->eraseFromParent();
  }
  [[gnu::always_inline]] static std::optional<node> next_node(const llvm_block& g, node n) {
    const auto next = std::next(n->getIterator());
    if (next == g.block_->end()) return std::nullopt;
    return &*next;
  }
  static void move_before(llvm_block& /*g*/, node n, node place) {
    n->moveBefore(*place->getParent(), place->getIterator());
  }

  static void for_each_body(llvm_block& g, std::invocable<llvm_block&> auto visit) {
    if (g.whole_ == nullptr || g.whole_->empty()) return;
    for (llvm::BasicBlock* const block : llvm::ReversePostOrderTraversal<llvm::Function*>(g.whole_)) {
      llvm_block body = g.on(*block);
      body.ordered_ = true;
      visit(body);
    }
  }

 private:
  static llvm::Type* type_at(const llvm_block& g, const number_place<value>& place) {
    return detail::llvm_place_typer(*g.tables_, g.block_->getContext()).type_at(place);
  }

  [[gnu::noinline, gnu::pure]] static operand_list any_inputs(node n) {
    const auto* const call = llvm::dyn_cast<llvm::CallInst>(n);
    return {n->getOperandList(), call != nullptr ? call->arg_size() : n->getNumOperands()};
  }

  [[gnu::always_inline]] static std::optional<node> node_in(const llvm::BasicBlock* block, value v) {
    auto* const n = llvm::dyn_cast<llvm::Instruction>(v);
    if (n != nullptr && n->getParent() == block && !llvm::isa<llvm::PHINode>(n)) [[likely]]
      return n;
    return std::nullopt;
  }

  /// Merging two such instructions changes the result's last bits.
  static bool rounds(node n) {
    if (n->isBinaryOp()) return n->getType()->isFPOrFPVectorTy();
    const auto* const call = llvm::dyn_cast<llvm::CallInst>(n);
    if (call == nullptr || !llvm::isa<llvm::FPMathOperator>(n)) return false;
    namespace id = llvm::Intrinsic;
    return !llvm::is_contained<id::ID>({id::fabs, id::copysign, id::minnum, id::maxnum, id::minimum, id::maximum,
                                        id::floor, id::ceil, id::trunc, id::round, id::roundeven, id::rint},
                                       call->getIntrinsicID());
  }

  static bool is_ordered(const llvm_block& g);
};

inline bool graph_traits<llvm_block>::is_ordered(const llvm_block& g) {
  if (g.block_->getParent() != nullptr && g.block_->isEntryBlock()) return true;
  return detail::defines_before_use(g, &g.block_->back(), [](node a, node b) { return a->comesBefore(b); });
}

/// `rewrite` for each reachable block, after those that dominate it. The control flow stays as it is.
template <rule_source Rules, class Context = detail::no_context>
report rewrite_function(llvm::Function& function, const Rules& rules, const llvm_options& settings = {},
                        const rewrite_options<llvm_block>& options = {}, const Context& context = {}) {
  const std::unique_ptr<llvm::BasicBlock> hub(llvm::BasicBlock::Create(function.getContext()));
  return npufuse::rewrite(detail::llvm_access::whole(*hub, function, settings), rules, options, context);
}

}  // namespace npufuse
