// Which values of a case must have one type, and the ways to give them types.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/formula.hpp>
#include <npufuse/prove/detail/rule_case.hpp>

namespace npufuse::detail::proving {

constexpr number_type integer_type(std::uint32_t width) { return {number_kind::signless, width}; }
inline constexpr number_type half_type{number_kind::floating, 16, 5};
inline constexpr number_type bfloat_type{number_kind::floating, 16, 8};
inline constexpr number_type float_type{number_kind::floating, 32, 8};
inline constexpr number_type double_type{number_kind::floating, 64, 11};

/// Values that have one type.
struct type_class {
  number_kinds kinds = infix::integers | floats;
  bool is_bool = false;
  /// Whether an operator reads or gives them, and not only named ops.
  bool meets_operator = false;
};

/// A type for each class.
using typing = std::vector<number_type>;

class case_types {
 public:
  std::vector<type_class> classes;
  /// In each pair of classes, the first is narrower, as the operand of a `zext` is.
  std::vector<std::pair<std::size_t, std::size_t>> narrower;
  /// Whether signed and unsigned types can behave otherwise than signless ones, as they do under a bare `/`.
  bool sign_matters = false;

  /// The engine refuses a replacement whose types do not agree, so those of the replacement are joined as well.
  explicit case_types(const rule_case& one) : pieces_(one.pieces), leader_(one.pieces.size()) {
    std::iota(leader_.begin(), leader_.end(), 0);
    for (piece_id id = 0; id < pieces_.size(); ++id) join_operands(id);
    for (std::size_t i = 0; i < one.results.size(); ++i) join(one.roots[i], one.results[i]);
    for (const case_clause& clause : one.clauses) {
      if (clause.is_condition) join_compared_types(clause.term);
    }
    class_of_.resize(pieces_.size());
    for (piece_id id = 0; id < pieces_.size(); ++id) {
      if (!is_value(id)) continue;
      class_of_[id] = leader(id) == id ? classes.size() : class_of_[leader(id)];
      if (leader(id) == id) classes.emplace_back();
    }
    for (piece_id id = 0; id < pieces_.size(); ++id) constrain(id);
  }

  /// Whether the piece is a value of the graph, which has a class.
  bool is_value(piece_id id) const {
    const piece& here = pieces_[id];
    return !here.is_in_term && here.kind != piece_kind::absent && here.meaning != operation::type;
  }
  std::size_t class_of(piece_id id) const { return class_of_[id]; }
  bool is_bool(piece_id id) const { return is_value(id) && classes[class_of(id)].is_bool; }

  bool allows(std::size_t index, number_type type) const {
    return classes[index].is_bool ? type == bool_type : classes[index].kinds.has(type.kind);
  }

  struct typings {
    std::vector<typing> all;
    bool is_complete = true;
  };

  /// The typings from these signless and float types in which the last of them occurs. With no free class, the one
  /// typing counts as that of `bool_type`.
  typings typings_with(std::span<const number_type> types) const {
    constexpr std::size_t most_tried = 30000;
    std::vector<typing> choices;
    bool has_newest = false;
    for (std::size_t index = 0; index < classes.size(); ++index) {
      choices.push_back(choices_for(index, types));
      if (choices.back().empty()) return {};
      has_newest = has_newest || is_like(choices.back()[0], types.back());
    }
    typings found;
    std::vector<std::size_t> chosen(classes.size());
    typing one(classes.size());
    for (std::size_t tried = 0; has_newest && tried < most_tried; ++tried) {
      for (std::size_t index = 0; index < classes.size(); ++index) one[index] = choices[index][chosen[index]];
      if (uses(one, types.back()) && keeps_order(one)) found.all.push_back(one);
      std::size_t index = 0;
      while (index < chosen.size() && ++chosen[index] == choices[index].size()) chosen[index++] = 0;
      if (index == chosen.size()) return found;
    }
    found.is_complete = !has_newest;
    return found;
  }

  /// Whether a class that is free to have another type has this one.
  bool uses(const typing& one, number_type type) const {
    bool has_free_class = false;
    for (std::size_t index = 0; index < classes.size(); ++index) {
      if (!classes[index].is_bool && is_like(one[index], type)) return true;
      has_free_class = has_free_class || !classes[index].is_bool;
    }
    return !has_free_class && type == bool_type;
  }

  /// A width of 0 stands for a type that is yet to be chosen.
  bool keeps_order(const typing& one) const {
    return std::all_of(narrower.begin(), narrower.end(), [&](const auto& pair) {
      return one[pair.second].width == 0 || one[pair.first].width < one[pair.second].width;
    });
  }

 private:
  static bool is_like(number_type a, number_type b) { return a.width == b.width && a.exponent_bits == b.exponent_bits; }

  /// The last type first. A signless type stands for the others of its width, unless the sign matters.
  typing choices_for(std::size_t index, std::span<const number_type> types) const {
    if (classes[index].is_bool) return {bool_type};
    typing choices;
    for (std::size_t i = types.size(); i-- > 0;) {
      const std::size_t before = choices.size();
      if (allows(index, types[i])) choices.push_back(types[i]);
      if (types[i].kind == number_kind::floating || (!sign_matters && choices.size() != before)) continue;
      for (const number_kind kind : {number_kind::signed_integer, number_kind::unsigned_integer}) {
        if (classes[index].kinds.has(kind)) choices.push_back({kind, types[i].width});
      }
    }
    return choices;
  }

  piece_id leader(piece_id id) const {
    while (leader_[id] != id) id = leader_[id];
    return id;
  }
  void join(piece_id a, piece_id b) {
    if (!is_value(a) || !is_value(b)) return;
    const auto [first, second] = std::minmax({leader(a), leader(b)});
    leader_[second] = first;
  }

  void join_operands(piece_id id) {
    const piece& op = pieces_[id];
    if (!is_operator(op.meaning) || op.is_in_term) return;
    if (is_cast(op.meaning)) {
      if (op.operands.size() == 2) join(id, pieces_[op.operands[1]].operands[0]);
      return;
    }
    for (std::size_t i = op.meaning == operation::select ? 1 : 0; i < op.operands.size(); ++i) {
      join(op.operands[i], is_comparison(op.meaning) ? op.operands[0] : id);
    }
  }

  /// This only saves trying the typings for which the condition is false.
  void join_compared_types(piece_id id) {
    const piece& term = pieces_[id];
    if (term.meaning != operation::eq) return;
    const piece& left = pieces_[term.operands[0]];
    const piece& right = pieces_[term.operands[1]];
    if (left.meaning == operation::type && right.meaning == operation::type) join(left.operands[0], right.operands[0]);
  }

  void constrain(piece_id id) {
    const piece& op = pieces_[id];
    const bool reads_sign = sign_of(op.meaning) == sign_use::of_type || op.meaning == operation::abs;
    sign_matters = sign_matters || (reads_sign && op.name.empty());
    if (!is_operator(op.meaning) || op.is_in_term) return;
    const piece_id operand = op.operands[op.meaning == operation::select ? 1 : 0];
    if (!is_value(operand) || !is_value(op.operands[0])) return;
    for (const piece_id value : {operand, id}) {
      type_class& own = classes[class_of(value)];
      own.meets_operator = true;
      own.is_bool = own.is_bool || is_logical(op.meaning) || (value == id && is_comparison(op.meaning));
      own.kinds.bits &= op.kinds.bits;
      if (!facts_of(op.meaning).takes_floats) own.kinds.bits &= infix::integers.bits;
    }
    if (op.meaning == operation::select) classes[class_of(op.operands[0])].is_bool = true;
    if (op.meaning == operation::trunc) narrower.emplace_back(class_of(id), class_of(operand));
    if (op.meaning == operation::zext || op.meaning == operation::sext)
      narrower.emplace_back(class_of(operand), class_of(id));
  }

  std::span<const piece> pieces_;
  std::vector<piece_id> leader_;
  std::vector<std::size_t> class_of_;
};

}  // namespace npufuse::detail::proving
