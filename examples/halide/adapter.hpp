// All that npufuse needs to know of Halide's expressions.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <Halide.h>
#include <npufuse/core/host_operators.hpp>
#include <npufuse/tree/tree_traits.hpp>

namespace halide_ir {

using namespace Halide::Internal;
using Halide::Expr;
using Halide::Type;
using node = const BaseExprNode*;
using kind = IRNodeType;

/// Handles are plain pointers, since counting references takes atomic operations. This keeps the new nodes alive.
struct arena {
  std::vector<Expr> made;

  node keep(Expr e) { return made.emplace_back(std::move(e)).get(); }
};

/// The binary ops have no common base, so a table says where each keeps its operands and how it is made.
struct binary_op {
  Expr BaseExprNode::* operands[2];
  Expr (*make)(Expr, Expr);
};
template <std::derived_from<BaseExprNode>... Op>
inline constexpr binary_op table_of[] = {
    {{static_cast<Expr BaseExprNode::*>(&Op::a), static_cast<Expr BaseExprNode::*>(&Op::b)}, &Op::make}...};

constexpr bool is_binary(kind op) { return op >= kind::Add && op <= kind::Or; }
constexpr const binary_op& binary_of(kind op) {
  const auto index = static_cast<std::size_t>(op) - static_cast<std::size_t>(kind::Add);
  return table_of<Add, Sub, Mod, Mul, Div, Min, Max, EQ, NE, LT, LE, GT, GE, And, Or>[index];
}

/// Halide's own rules expect the operand with the later kind first, where the order is free.
inline bool should_commute(kind op, node a, node b) {
  return IRMatcher::commutative(op) && a->node_type < b->node_type;
}

inline Expr binary(kind op, node a, node b) {
  if (should_commute(op, a, b)) std::swap(a, b);
  return binary_of(op).make(a, b);
}

/// Halide's mutator knows the operands of every other kind of node. This one lists them, and can give new ones.
struct operand_visitor : IRMutator {
  std::span<const node> given;
  std::vector<node> found;

  using IRMutator::mutate;
  Expr mutate(const Expr& e) override {
    found.push_back(e.get());
    return given.empty() ? e : Expr(given[found.size() - 1]);
  }
};

struct operand_list {
  node self;

  [[gnu::always_inline]] std::size_t size() const {
    return is_binary(self->node_type) ? 2 : is_leaf() ? 0 : listed().size();
  }
  [[gnu::always_inline]] node operator[](std::size_t i) const {
    return is_binary(self->node_type) ? (self->*binary_of(self->node_type).operands[i]).get() : listed()[i];
  }

  [[gnu::always_inline]] bool is_leaf() const {
    return self->node_type <= kind::StringImm || self->node_type == kind::Variable;
  }
  [[gnu::cold]] std::vector<node> listed() const {
    operand_visitor visitor;
    self->mutate_expr(&visitor);
    return std::move(visitor.found);
  }
};

}  // namespace halide_ir

template <>
struct npufuse::tree_traits<halide_ir::arena> {
  using arena = halide_ir::arena;
  using node = halide_ir::node;
  using op_id = halide_ir::kind;

  static op_id find_op(const arena& /*a*/, std::string_view name) {
    // In the order of IRNodeType, from Add on.
    constexpr std::string_view names[] = {"Add", "Sub", "Mod", "Mul", "Div", "Min", "Max",    "EQ",   "NE",   "LT",
                                          "LE",  "GT",  "GE",  "And", "Or",  "Not", "Select", "Load", "Ramp", "Call"};
    for (std::size_t i = 0; i < std::size(names); ++i) {
      if (name.ends_with(names[i].back()) && name == names[i])
        return static_cast<op_id>(static_cast<std::size_t>(op_id::Add) + i);
    }
    return op_id::LetStmt;  // which no expression is
  }
  static op_id op(const arena& /*a*/, node n) { return n->node_type; }
  static halide_ir::operand_list operands(const arena& /*a*/, node n) { return {n}; }
  /// `graph_equal` is safe where subtrees are shared, but slow to start.
  static bool same_value(const arena& a, node x, node y) {
    return operands(a, x).is_leaf() ? halide_ir::equal(*x, *y) : halide_ir::graph_equal(*x, *y);
  }

  // These two only save time.
  static bool is_shared(const arena& /*a*/, node n) { return n->ref_count.atomic_get() > 1; }
  static std::size_t leaf_hash(const arena& /*a*/, node n) {
    using namespace halide_ir;
    if (n->node_type == op_id::IntImm) return static_cast<std::size_t>(static_cast<const IntImm*>(n)->value);
    if (n->node_type == op_id::UIntImm) return static_cast<const UIntImm*>(n)->value;
    if (n->node_type != op_id::Variable) return 0;
    // Halide's names, such as t12 and f.s0.x, differ mostly at the end.
    const std::string& name = static_cast<const Variable*>(n)->name;
    return name.empty() ? 0 : name.size() << 8U | static_cast<unsigned char>(name.back());
  }

  /// Since there is a `create`, this only rebuilds.
  static std::optional<node> make(arena& a, op_id op, std::span<const node> in, node like) {
    if (halide_ir::is_binary(op)) return a.keep(halide_ir::binary(op, in[0], in[1]));
    halide_ir::operand_visitor visitor;
    visitor.given = in;
    return a.keep(like->mutate_expr(&visitor));
  }

  /// Halide aborts on operands of the wrong types, so they are checked first.
  static std::optional<node> create(arena& a, const new_node<node, node>& made) {
    using namespace halide_ir;
    const op_id op = find_op(a, made.op);
    const std::span<const node> in = made.inputs;
    const bool is_pair = in.size() >= 2 && in.back()->type == in[in.size() - 2]->type;
    const bool is_truth = !in.empty() && in[0]->type.is_bool();
    const std::string* const name = made.attributes.size() == 1 ? made.attributes[0].value.as_string() : nullptr;
    Expr e;
    if (op == op_id::Call && name != nullptr && in.size() == (*name == "bitwise_not" ? 1 : 2) &&
        (name->starts_with("bitwise_") || name->starts_with("shift_")) && in[0]->type == in.back()->type) {
      e = Call::make(in[0]->type, *name, {in.begin(), in.end()}, Call::PureIntrinsic);
    } else if (!made.attributes.empty()) {
      return std::nullopt;
    } else if (is_binary(op) && in.size() == 2 && is_pair && (op < op_id::And || is_truth)) {
      e = binary(op, in[0], in[1]);
    } else if (op == op_id::Not && in.size() == 1 && is_truth) {
      e = Not::make(in[0]);
    } else if (op == op_id::Select && in.size() == 3 && is_pair && is_truth &&
               (in[0]->type.is_scalar() || in[0]->type.lanes() == in[1]->type.lanes())) {
      e = Select::make(in[0], in[1], in[2]);
    }
    if (!e.defined() || (made.results[0].replaces && e.type() != made.origins[0]->type)) return std::nullopt;
    return a.keep(std::move(e));
  }
  static bool same_type(const arena& /*a*/, node x, node y) { return x->type == y->type; }

  // For infix rules. Shifts and bitwise operators are calls of intrinsics, which the attribute "name" tells apart.
  static constexpr number_kinds whole = number_kinds(number_kind::signed_integer) | number_kind::unsigned_integer;
  static constexpr number_kinds all = infix::integers | floats;
  static constexpr number_kinds truths = number_kind::boolean;
  // clang-format off
  static constexpr operator_spelling operators[] = {
      {"+", whole | floats, "Add"}, {"-", whole | floats, "Sub"}, {"*", whole | floats, "Mul"},
      {"/", whole | floats, "Div"}, {"%", whole, "Mod"}, {"min", whole, "Min"}, {"max", whole, "Max"},
      {"==", all, "EQ"}, {"!=", all, "NE"}, {"<", all, "LT"}, {"<=", all, "LE"}, {">", all, "GT"}, {">=", all, "GE"},
      {"&&", truths, "And"}, {"||", truths, "Or"}, {"!", truths, "Not"}, {"select", all, "Select"},
      {"&", whole, "Call", "", "name", "bitwise_and"}, {"|", whole, "Call", "", "name", "bitwise_or"},
      {"^", whole, "Call", "", "name", "bitwise_xor"}, {"~", whole, "Call", "", "name", "bitwise_not"},
      {"<<", whole, "Call", "", "name", "shift_left"}, {">>", whole, "Call", "", "name", "shift_right"}};
  // clang-format on
  static constexpr integer_rules integer_arithmetic{
      .is_euclidean = true, .divides_by_zero = true, .no_signed_overflow_from = 32};

  static attribute attribute_of(const arena& /*a*/, node n, std::string_view key) {
    const auto* const call = n->node_type == op_id::Call ? static_cast<const halide_ir::Call*>(n) : nullptr;
    return call != nullptr && call->is_intrinsic() && key == "name" ? attribute(call->name) : attribute();
  }

  static std::optional<number_type> number_type_of(const arena& /*a*/, node n) { return lanes_of(n->type); }
  static std::optional<number> number_of(const arena& a, node n) {
    using namespace halide_ir;
    if (n->node_type == op_id::Broadcast) return number_of(a, static_cast<const Broadcast*>(n)->value.get());
    const std::optional<number_type> type = n->node_type <= op_id::FloatImm ? lanes_of(n->type) : std::nullopt;
    if (!type) return std::nullopt;
    if (n->type.is_int()) return number(*type, static_cast<std::uint64_t>(static_cast<const IntImm*>(n)->value));
    if (n->type.is_uint()) return number(*type, static_cast<const UIntImm*>(n)->value);
    const double real = static_cast<const FloatImm*>(n)->value;
    if (type->width == 32) return number(*type, std::bit_cast<std::uint32_t>(static_cast<float>(real)));
    return number(*type, std::bit_cast<std::uint64_t>(real));
  }
  static std::optional<number_type> number_type_at(arena& /*a*/, const number_place<node>& place) {
    return lanes_of(type_at(place));
  }
  static node create_number(arena& a, const number& held, const number_place<node>& place,
                            const new_node<node, node>& /*made*/) {
    const Halide::Type type = type_at(place);
    return a.keep(type.is_float() ? halide_ir::make_const(type, held.to_double())
                                  : halide_ir::make_const(type, held.word(0)));
  }

  static std::string describe(const arena& /*a*/, node n) {
    std::ostringstream text;
    text << Halide::Expr(n);
    return text.str();
  }

 private:
  static std::optional<number_type> lanes_of(Halide::Type type) {
    const auto width = static_cast<std::uint32_t>(type.bits());
    if (type.is_bool()) return number_type{number_kind::boolean, 1};
    if (type.is_int()) return number_type{number_kind::signed_integer, width};
    if (type.is_uint()) return number_type{number_kind::unsigned_integer, width};
    if (!type.is_float() || width < 32) return std::nullopt;
    return number_type{number_kind::floating, width, width == 32 ? 8U : 11U};
  }

  /// A select's condition has a type of its own.
  static Halide::Type type_at(const number_place<node>& place) {
    if (place.like) return (*place.like)->type;
    if (place.op == "Select" && place.index == 0) return Halide::Bool();
    for (std::size_t i = place.op == "Select" ? 1 : 0; i < place.operands.size(); ++i) {
      if (place.operands[i]) return (*place.operands[i])->type;
    }
    return type_at(*place.result);
  }
};
