// One block of MLIR as a graph, in place. Ops are named in full, as in "arith.mulf", or by a vocabulary.
//
//   for (const auto& m : nf::matches(nf::mlir_block(block), pattern)) m.root()->emitRemark("found");
//   nf::rewrite(nf::mlir_block(block, rewriter), rules);
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/adapters/detail/blocks.hpp>
#include <npufuse/adapters/detail/mlir/constant_creation.hpp>
#include <npufuse/adapters/detail/mlir/control_flow.hpp>
#include <npufuse/adapters/detail/mlir/creation.hpp>
#include <npufuse/adapters/detail/mlir/operators.hpp>
#include <npufuse/adapters/detail/mlir/prefetch.hpp>
#include <npufuse/adapters/detail/mlir/update.hpp>

namespace npufuse {

namespace detail {
struct mlir_access;
}

/// A cheap view. It and its copies share tables, so they belong to one thread.
class mlir_block {
 public:
  /// `block` must be in an op, or hold one.
  explicit mlir_block(mlir::Block& block, const npufuse::vocabulary& vocabulary = {})
      : mlir_block(block, (block.empty() ? block.getParentOp() : &block.front())->getContext(), vocabulary) {}
  /// Every edit goes through `rewriter`.
  mlir_block(mlir::Block& block, mlir::RewriterBase& rewriter, const npufuse::vocabulary& vocabulary = {})
      : mlir_block(block, rewriter.getContext(), vocabulary) {
    rewriter_ = &rewriter;
  }

  mlir::Block& block() const { return *block_; }

  /// A view of another block of the same context, which starts with the names and types that this one has looked up.
  mlir_block on(mlir::Block& other) const {
    mlir_block view = *this;
    view.block_ = &other;
    view.whole_ = nullptr;
    view.ordered_.reset();
    view.reachable_.reset();
    return view;
  }

  /// A view with that reach. With `dominating`, it must not be used after the control flow has changed.
  mlir_block with_reach(reach how_far) const {
    mlir_block view = *this;
    view.reaches_out_ = how_far == reach::dominating;
    return view;
  }

  /// A view whose rewrites stay out of nested regions, which saves a walk over the block to find them.
  mlir_block without_regions() const {
    mlir_block view = *this;
    view.descends_ = false;
    return view;
  }

 private:
  friend graph_traits<mlir_block>;
  friend detail::mlir_access;

  mlir_block(mlir::Block& block, mlir::MLIRContext* context, const npufuse::vocabulary& vocabulary)
      : block_(&block),
        respells_operands_(llvm::any_of(
            vocabulary.ops(),
            [](const op_spelling& one) { return !one.last_operand.empty() || !one.zero_operands.empty(); })),
        tables_(std::make_shared<detail::mlir_tables>(context, vocabulary)),
        rewriter_(&tables_->rewriter()) {}

  bool is_reachable() const {
    if (!reachable_) reachable_ = detail::is_reachable(block_);
    return *reachable_;
  }

  mlir::Block* block_;
  bool respells_operands_;
  bool descends_ = true;
  bool one_step_ = false;  // the driver is another's, and ours holds no handles from one rewrite to the next
  bool reaches_out_ = false;
  mutable std::optional<bool> ordered_;
  mutable std::optional<bool> reachable_;
  std::shared_ptr<detail::mlir_tables> tables_;
  mlir::RewriterBase* rewriter_;
  mlir::Region* whole_ = nullptr;  // its blocks count as bodies
};

template <>
inline constexpr bool detail::bodies_share_op_ids<mlir_block> = true;

template <>
struct graph_traits<mlir_block> {
  using node = mlir::Operation*;
  using value = mlir::Value;
  using op_id = mlir::OperationName;

  struct operand_list {
    node op;
    const mlir_block* graph;

    [[gnu::always_inline]] std::size_t size() const {
      if (graph->respells_operands_) [[unlikely]]
        return graph->tables_->operands_seen(op);
      return op->getNumOperands();
    }
    [[gnu::always_inline]] value operator[](std::size_t index) const {
      if (graph->respells_operands_ && index >= op->getNumOperands()) [[unlikely]] {
        return graph->tables_->last_operand(op);
      }
      return op->getOperand(static_cast<unsigned>(index));
    }
  };

  struct result_list {
    node op;

    std::size_t size() const { return op->getNumResults(); }
    value operator[](std::size_t index) const { return op->getResult(static_cast<unsigned>(index)); }
  };

  /// The block's own iterator makes this cast in a call into MLIR's library.
  struct op_cursor {
    mlir::Block::iterator at;

    mlir::Operation& operator*() const { return static_cast<mlir::Operation&>(*at.getNodePtr()); }
    void operator++() { ++at; }
    friend bool operator==(const op_cursor&, const op_cursor&) = default;
  };

  struct reader_in {
    mlir::Block* block;

    node operator()(const mlir::OpOperand& use) const {
      if (use.getOwner()->getBlock() == block) return use.getOwner();
      mlir::Operation* const holder = block->findAncestorOpInBlock(*use.getOwner());
      return holder != nullptr ? holder : &block->back();
    }
  };

  struct reader {
    node operator()(const mlir::OpOperand& use) const { return use.getOwner(); }
  };

  static op_id find_op(const mlir_block& g, std::string_view name) { return g.tables_->find_op(name).name; }
  static result<> check_op(const mlir_block& g, std::string_view name) {
    const op_id id = find_op(g, name);
    return detail::can_exist(id) ? result<>{} : error{detail::unknown_mlir_op(id)};
  }
  static op_id op(const mlir_block& /*g*/, node n) { return n->getName(); }
  static auto nodes(const mlir_block& g) {
    return detail::handle_range<op_cursor, detail::address_of>{{g.block_->begin()}, {g.block_->end()}};
  }
  static operand_list inputs(const mlir_block& g, node n) { return {n, &g}; }
  static result_list outputs(const mlir_block& /*g*/, node n) { return {n}; }
  [[gnu::always_inline]] static std::optional<node> producer(const mlir_block& g, value v) {
    mlir::Operation* const source = defining_op(v);
    if (source != nullptr && source->getBlock() == g.block_) [[likely]]
      return source;
    if (g.reaches_out_ && source != nullptr && can_reach(g, source)) [[unlikely]]
      return source;
    return std::nullopt;
  }
  [[gnu::always_inline]] static op_id producer_op(const mlir_block& /*g*/, value v) {
    if (is_first_result(v)) [[likely]]
      return defining_op(v)->getName();
    return op_id::getFromOpaquePointer(nullptr);
  }

  static std::size_t hash(node n) { return reinterpret_cast<std::uintptr_t>(n); }
  static std::size_t hash(op_id id) { return reinterpret_cast<std::uintptr_t>(id.getAsOpaquePointer()); }

  static auto users(const mlir_block& g, value v) {
    return detail::handle_range<value::use_iterator, reader_in>{v.use_begin(), v.use_end(), {g.block_}};
  }
  static bool is_output(const mlir_block& /*g*/, value /*v*/) { return false; }
  static bool reaches_out(const mlir_block& g) { return g.reaches_out_; }
  static bool is_outer(const mlir_block& g, node n) { return n->getBlock() != g.block_; }
  static auto all_users(const mlir_block& /*g*/, value v) {
    return detail::handle_range<value::use_iterator, reader>{v.use_begin(), v.use_end()};
  }
  static bool is_cheap(const mlir_block& /*g*/, op_id id) {
    return llvm::is_contained<llvm::StringRef>({"arith", "index", "llvm"}, id.getDialectNamespace()) &&
           llvm::is_contained<llvm::StringRef>(
               {"addi",  "subi",  "andi",   "ori",        "xori",         "shli", "shrsi", "shrui",
                "extsi", "extui", "trunci", "index_cast", "index_castui", "cmpi", "add",   "sub",
                "and",   "or",    "xor",    "shl",        "shrs",         "shru", "ashr",  "lshr",
                "casts", "castu", "sext",   "zext",       "trunc",        "cmp",  "icmp"},
               id.stripDialect());
  }

  static const tensor* constant_of(const mlir_block& g, value v) { return g.tables_->constant_of(v); }
  static std::optional<number> number_of(const mlir_block& g, value v) { return g.tables_->number_of(v); }
  static const tensor_type& type_of(const mlir_block& g, value v) { return g.tables_->type_of(v.getType()); }

  static constexpr const auto& operators = detail::mlir_operators;
  static std::optional<number_type> number_type_of(const mlir_block& /*g*/, value v) {
    return detail::read_lane_type(v);
  }
  static bool same_type(const mlir_block& /*g*/, value a, value b) { return a.getType() == b.getType(); }
  static std::optional<known_bits> known_bits_of(const mlir_block& g, value v, node /*place*/) {
    const std::optional<number_type> type = detail::read_lane_type(v);
    if (!type || type->kind == number_kind::floating || type->is_target_sized) return std::nullopt;
    return detail::arith_known_bits(*g.tables_, v, *type);
  }
  static bool is_never_poison(const mlir_block& g, value v, node /*place*/) {
    return detail::arith_is_never_poison(*g.tables_, v);
  }

  static const attribute& attribute_of(const mlir_block& g, node n, std::string_view name) {
    return detail::spelled_attribute(
        g.tables_->kind_of(n->getName()).spelling, name,
        [&](std::string_view key) -> const attribute& { return g.tables_->attribute_of(n, key); });
  }

  static void for_each_non_default(const mlir_block& g, node n, std::invocable<std::string_view> auto visit) {
    const auto& kind = g.tables_->kind_of(n->getName());
    if (kind.properties.empty() && g.tables_->has_no_loose_attributes(n) && n->getNumRegions() == 0) return;
    const auto report = [&](std::string_view key) {
      if (kind.spelling == nullptr) {
        visit(key);
      } else if (!kind.spelling->settles(key, g.tables_->attribute_of(n, key))) {
        visit(kind.spelling->rule_key(key));
      }
    };
    for (const auto& [key, fallback] : kind.properties) {
      const mlir::Attribute stored = g.tables_->stored_in(n, key);
      if (stored && stored != fallback) report(key.getValue());
    }
    for (const mlir::NamedAttribute entry : n->getRawDictionaryAttrs()) {
      const llvm::StringRef key = entry.getName();
      if (g.tables_->is_annotation(key)) continue;
      if (!llvm::is_contained(n->getName().getAttributeNames(), entry.getName())) report(key);
    }
    // A pattern cannot look into a region, so a rule has to say that it does not matter.
    if (n->getNumRegions() != 0) visit("regions");
  }

  static bool has_side_effects(const mlir_block& g, node n) {
    if (n->getNumSuccessors() != 0) return true;
    const auto& kind = g.tables_->kind_of(n->getName());
    if (kind.effects != nullptr && n->getNumRegions() == 0) {
      // With no region to look into, asking the op itself is the same and several times as quick.
      llvm::SmallVector<mlir::MemoryEffects::EffectInstance, 2> effects;
      kind.effects->getEffects(kind.effects, n, effects);
      if (effects.empty()) return false;
    } else if (mlir::isMemoryEffectFree(n)) {
      return false;
    }
    return kind.spelling == nullptr || !kind.spelling->pure;
  }

  static bool can_regroup(const mlir_block& g, node n) {
    detail::mlir_flag_fields& flags = g.tables_->kind_of(n->getName()).flags;
    constexpr detail::flag_set reassoc = detail::mlir_flag_named("reassoc");
    return (flags.possible() & reassoc) == 0 || (flags.read(n) & reassoc) != 0;
  }

  static std::string describe(const mlir_block& /*g*/, node n) {
    std::string text = n->getName().getStringRef().str();
    if (const auto place = n->getLoc()->findInstanceOf<mlir::FileLineColLoc>()) {
      text += " at " + place.getFilename().str() + ":" + std::to_string(place.getLine());
    }
    return text;
  }

  static bool can_replace(const mlir_block& g, value from, value to) {
    return from.getType() == to.getType() && !g.tables_->is_stand_in(to);
  }

  static std::string_view veto(const mlir_block& g, const auto& proposed) {
    if (g.reaches_out_ && !g.is_reachable()) return detail::unreachable_block;
    if (g.one_step_ && proposed.replaced.size() == 1) return {};
    if (!g.ordered_) g.ordered_ = is_ordered(g);
    return *g.ordered_ ? std::string_view{} : detail::unordered_block;
  }

  static bool spreads_poison(const mlir_block& /*g*/, node n, std::size_t operand) {
    return detail::mlir_spreads_poison(n, operand);
  }
  static void drop_promises(mlir_block& g, node n, std::span<const std::string_view> required) {
    detail::drop_mlir_promises(*g.tables_, *g.rewriter_, n, required);
  }

  static void begin_draft(mlir_block& g, node place) { g.tables_->draft().begin(place); }
  static void commit_draft(mlir_block& g) { g.tables_->draft().commit(*g.rewriter_); }
  static void discard_draft(mlir_block& g) { g.tables_->draft().discard(); }
  static std::string creation_error(const mlir_block& g) { return g.tables_->draft().error(); }

  static std::optional<node> create(mlir_block& g, const new_node<node, value>& made) {
    mlir::Operation* const n = detail::mlir_creation(*g.tables_, *g.rewriter_, made).op();
    if (n == nullptr) return std::nullopt;
    g.tables_->draft().add(n, *g.rewriter_, made.before);
    return n;
  }
  static bool update(mlir_block& g, node n, const new_node<node, value>& changed) {
    return detail::mlir_update(*g.tables_, n, changed).stage();
  }
  static std::string_view op_name(const mlir_block& g, node n) {
    const op_spelling* const spelling = g.tables_->kind_of(n->getName()).spelling;
    return spelling != nullptr ? std::string_view(spelling->name) : std::string_view(n->getName().getStringRef());
  }
  static void for_each_attribute(const mlir_block& g, node n, std::invocable<std::string_view> auto visit) {
    detail::for_each_mlir_attribute(*g.tables_, n, visit);
  }
  static std::optional<value> create_constant(mlir_block& g, const tensor& contents,
                                              const new_node<node, value>& made) {
    return detail::mlir_constant_creation(*g.tables_, *g.rewriter_, made).from_tensor(contents);
  }
  static std::optional<number_type> number_type_at(const mlir_block& g, const number_place<value>& place) {
    return detail::mlir_number_type_at(*g.tables_, place);
  }
  static std::optional<value> create_number(mlir_block& g, const number& held, const number_place<value>& place,
                                            const new_node<node, value>& made) {
    return detail::mlir_constant_creation(*g.tables_, *g.rewriter_, made).from_number(held, place);
  }
  static void replace(mlir_block& g, value from, value to) {
    if (mlir::Operation* const source = from.getDefiningOp(); source != nullptr && source->getNumResults() == 1) {
      g.rewriter_->replaceAllOpUsesWith(source, to);
    } else {
      g.rewriter_->replaceAllUsesWith(from, to);
    }
  }
  static void erase(mlir_block& g, node n) { g.rewriter_->eraseOp(n); }
  [[gnu::always_inline]] static std::optional<node> next_node(const mlir_block& g, node n) {
    detail::prefetch_around(n);
    const auto next = std::next(n->getIterator());
    if (next == g.block_->end()) return std::nullopt;
    return static_cast<node>(next.getNodePtr());  // `&*next` is a call into MLIR's library
  }
  static void move_before(mlir_block& g, node n, node place) { g.rewriter_->moveOpBefore(n, place); }

  static void for_each_body(mlir_block& g, std::invocable<mlir_block&> auto visit) {
    const auto enter = [&](mlir::Region& region) {
      // One search for all the blocks spares each a search of its own.
      std::optional<llvm::df_iterator_default_set<mlir::Block*>> reached;
      if (g.reaches_out_ && !region.empty() && detail::is_reachable(&region.front()))
        reached = detail::reachable_blocks(region);
      for (mlir::Block& block : region) {
        mlir_block body = g.on(block);
        if (reached) body.reachable_ = reached->contains(&block);
        visit(body);
      }
    };
    if (g.whole_ != nullptr) enter(*g.whole_);
    if (!g.descends_) return;
    for (mlir::Operation& holder : *g.block_) llvm::for_each(holder.getRegions(), enter);
  }

 private:
  /// `getDefiningOp` is a call into MLIR's library, which a matcher would make for each operand. A first result lies
  /// right before its op, as the inline `Operation::getResult` has it, so the usual case needs no call.
  [[gnu::always_inline]] static node defining_op(value v) {
    if (!is_first_result(v)) [[unlikely]]
      return v.getDefiningOp();
    return reinterpret_cast<node>(static_cast<mlir::detail::InlineOpResult*>(v.getImpl()) + 1);
  }

  /// The kind of one of an op's first few results is its number.
  [[gnu::always_inline]] static bool is_first_result(value v) {
    return v.getImpl()->getKind() == mlir::detail::ValueImpl::Kind::InlineOpResult;
  }

  [[gnu::noinline]] static bool can_reach(const mlir_block& g, node outer) {
    return detail::has_dominance(g.block_) && detail::has_dominance(outer->getBlock()) && g.is_reachable();
  }

  static bool is_ordered(const mlir_block& g);
};

inline bool graph_traits<mlir_block>::is_ordered(const mlir_block& g) {
  mlir::Block& block = *g.block_;
  if (block.getParentOp() != nullptr && block.isEntryBlock() && !mlir::mayBeGraphRegion(*block.getParent()))
    return true;
  return detail::defines_before_use(g, &block.back(), [](node a, node b) { return a->isBeforeInBlock(b); });
}

}  // namespace npufuse
