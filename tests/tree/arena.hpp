// A host of immutable trees over 32-bit integers, with every optional member that the tests need.
#pragma once

#include "support/catch.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rule_text.hpp>
#include <npufuse/simplify.hpp>

namespace trees {

using id = std::uint32_t;

struct arena {
  struct item {
    std::size_t op;
    std::vector<id> operands;
    std::vector<npufuse::named_attribute> attributes;
    std::size_t readers = 0;
  };

  /// An op's id is its place here, so it has none until a node has that op. A number's op is its digits.
  std::vector<std::string> ops;
  std::vector<item> items;
  bool compares_structure = true;
  bool tells_sharing = true;
  /// `make` and `create` put the operand with the later op first in an Add.
  bool sorts_operands = false;
  /// No further node can have this op.
  std::string refused_op;

  std::size_t find(std::string_view op) const {
    const auto at = std::find(ops.begin(), ops.end(), op);
    return at == ops.end() ? ~std::size_t{0} : static_cast<std::size_t>(at - ops.begin());
  }
  const std::string& op_of(id node) const { return ops[items[node].op]; }

  id add(std::string_view op, std::vector<id> operands = {}, std::vector<npufuse::named_attribute> attributes = {}) {
    if (find(op) >= ops.size()) ops.emplace_back(op);
    for (const id operand : operands) ++items[operand].readers;
    items.push_back({find(op), std::move(operands), std::move(attributes)});
    return static_cast<id>(items.size() - 1);
  }

  std::vector<id> sorted(std::string_view op, std::span<const id> operands) const {
    if (sorts_operands && op == "Add" && op_of(operands[0]) < op_of(operands[1])) return {operands[1], operands[0]};
    return {operands.begin(), operands.end()};
  }

  /// Reads `Add(x,Neg(2))`, with a new node for each word.
  id parse(std::string_view text) { return take(text); }

  std::string text(id node) const {
    std::string made = op_of(node);
    for (std::size_t i = 0; i < items[node].operands.size(); ++i)
      made.append(i == 0 ? "(" : ",").append(text(items[node].operands[i]));
    if (!items[node].operands.empty()) made += ')';
    for (const auto& [name, value] : items[node].attributes) made += '{' + name + '=' + to_string(value) + '}';
    return made;
  }

  bool same(id a, id b) const { return a == b || (compares_structure && text(a) == text(b)); }

 private:
  id take(std::string_view& rest) {
    const std::string_view op = rest.substr(0, rest.find_first_of("(,)"));
    rest.remove_prefix(op.size());
    std::vector<id> operands;
    if (rest.starts_with('(')) {
      while (!rest.starts_with(')')) operands.push_back(take(rest = rest.substr(1)));
      rest.remove_prefix(1);
    }
    return add(op, operands);
  }
};

inline npufuse::loaded_rules load(std::string_view text) {
  const auto loaded = npufuse::load_rules(text);
  if (!loaded) FAIL(loaded.error().message);
  return *loaded;
}

}  // namespace trees

template <>
struct npufuse::tree_traits<trees::arena> {
  using arena = trees::arena;
  using node = trees::id;
  using op_id = std::size_t;

  static op_id find_op(const arena& a, std::string_view name) { return a.find(name); }
  static op_id op(const arena& a, node n) { return a.items[n].op; }
  static const std::vector<node>& operands(const arena& a, node n) { return a.items[n].operands; }
  static std::optional<node> make(arena& a, op_id op, std::span<const node> operands, node like) {
    if (a.ops[op] == a.refused_op) return std::nullopt;
    return a.add(a.ops[op], a.sorted(a.ops[op], operands), a.items[like].attributes);
  }
  static bool same_value(const arena& a, node left, node right) { return a.same(left, right); }
  static bool is_shared(const arena& a, node n) { return !a.tells_sharing || a.items[n].readers > 1; }
  /// A poor one, so that unequal trees often have one hash.
  static std::size_t leaf_hash(const arena& a, node n) { return a.op_of(n).size(); }
  static std::string describe(const arena& a, node n) { return a.text(n); }

  static std::optional<node> create(arena& a, const new_node<node, node>& made) {
    if (made.op == a.refused_op) return std::nullopt;
    return a.add(made.op, a.sorted(made.op, made.inputs), {made.attributes.begin(), made.attributes.end()});
  }
  static std::string_view op_name(const arena& a, node n) { return a.op_of(n); }
  static attribute attribute_of(const arena& a, node n, std::string_view name) {
    for (const named_attribute& one : a.items[n].attributes) {
      if (one.name == name) return one.value;
    }
    return {};
  }
  static void for_each_attribute(const arena& a, node n, std::invocable<std::string_view> auto visit) {
    for (const named_attribute& one : a.items[n].attributes) visit(one.name);
  }
  static void for_each_non_default(const arena& a, node n, std::invocable<std::string_view> auto visit) {
    for_each_attribute(a, n, visit);
  }

  static constexpr number_type int32{number_kind::signed_integer, 32};
  static constexpr integer_rules integer_arithmetic{true, true, 32};
  static constexpr operator_spelling operators[] = {{"+", infix::integers, "Add"},
                                                    {"-", infix::integers, "Sub"},
                                                    {"*", infix::integers, "Mul"},
                                                    {"/", infix::integers, "Div"},
                                                    {"<<", infix::integers, "Shl"}};

  static number_type number_type_of(const arena& /*a*/, node /*n*/) { return int32; }
  static std::optional<number> number_of(const arena& a, node n) {
    if (a.op_of(n).find_first_not_of("-0123456789") != std::string::npos) return std::nullopt;
    return number(int32, static_cast<std::uint64_t>(std::stoll(a.op_of(n))));
  }
  static number_type number_type_at(arena& /*a*/, const number_place<node>& /*place*/) { return int32; }
  static node create_number(arena& a, const number& held, const number_place<node>& /*place*/,
                            const new_node<node, node>& /*made*/) {
    return a.add(to_string(held));
  }
};
