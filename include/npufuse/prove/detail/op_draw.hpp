// One random choice of all that a pattern leaves open at an op: the operands that have no value yet, and the
// attributes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/prove/detail/operand_types.hpp>
#include <npufuse/prove/detail/rule_case.hpp>
#include <npufuse/prove/detail/tensor_source.hpp>
#include <npufuse/rewrite/detail/rule_data.hpp>

namespace npufuse::detail::proving {

/// What the draws so far have settled.
struct drawn_values {
  /// For each piece of the pattern that has a value. An input has one too, on which its readers are tried.
  std::map<piece_id, tensor> tensors;
  std::map<std::string, attribute> attributes;
  std::map<std::string, std::int64_t> extents;
};

class op_draw {
 public:
  /// A usual draw keeps to the source's theme. Another also tries the shapes of weights, biases and axes.
  op_draw(const rule_case& one, const piece& op, const ir::op_definition& definition, tensor_source& source,
          drawn_values before, bool is_usual)
      : values(std::move(before)), case_(one), op_(op), types_(definition.name), source_(source) {
    draw_operands(is_usual);
    draw_attributes(definition);
  }

  drawn_values values;
  std::vector<named_attribute> attributes;

 private:
  const tensor* operand(std::size_t index) const {
    const auto found = index < op_.operands.size() ? values.tensors.find(op_.operands[index]) : values.tensors.end();
    return found != values.tensors.end() ? &found->second : nullptr;
  }

  element_type element_for(std::size_t index) const {
    using enum element_type;
    element_type usual = source_.element;
    for (std::size_t other = op_.operands.size(); other-- > 0;) {
      if (operand(other) == nullptr) continue;
      if (types_.are_tied(index, other)) return operand(other)->element();
      if (operand(other)->element() != boolean) usual = operand(other)->element();
    }
    for (const element_type element : {usual, float32, int64, boolean, int32, uint8}) {
      if (types_.allows(index, element)) return element;
    }
    return usual;
  }

  void draw_operands(bool is_usual) {
    const shape_style shared = source_.any_style();
    const bool shares_style = source_.one_in(2);
    for (std::size_t index = 0; index < op_.operands.size(); ++index) {
      const piece& wanted = case_.pieces[op_.operands[index]];
      if (operand(index) != nullptr || wanted.kind == piece_kind::absent) continue;
      const sizes first = operand(0) != nullptr ? operand(0)->shape() : source_.base();
      const bool stays_usual = is_usual || (index == 0 && !source_.one_in(4));
      const shape_style style = stays_usual ? source_.usual_style() : shares_style ? shared : source_.any_style();
      const element_type element = element_for(index);
      const bool is_list =
          index != 0 && (types_.is_standard() ? element == element_type::int64 && !types_.are_tied(0, index)
                                              : !is_usual && source_.one_in(3));
      values.tensors[op_.operands[index]] =
          is_list ? integer_list(wanted, first) : leaf(wanted, element, source_.shape(style, first));
    }
  }

  tensor integer_list(const piece& wanted, const sizes& first) {
    if (wanted.kind == piece_kind::literal)
      return filled(wanted.value, element_type::int64, source_.one_in(4) ? sizes{} : sizes{1});
    const sizes list = source_.integers(first);
    return tensor::from_integers(element_type::int64, {std::ssize(list)}, list);
  }

  /// With zeros if the literal does not fit, and the pattern then does not match.
  static tensor filled(const literal& value, element_type element, const sizes& shape) {
    const auto count = static_cast<std::size_t>(*element_count(shape));
    const number exact = value.as(*number_type_of(element)).value_or(number(*number_type_of(element)));
    if (is_floating(element)) return tensor::from_numbers(element, shape, std::vector(count, exact.to_double()));
    const number wide = resized(exact, {number_kind::signed_integer, 64}, exact.is_negative());
    return tensor::from_integers(element, shape, sizes(count, static_cast<std::int64_t>(wide.word(0))));
  }

  tensor leaf(const piece& wanted, element_type element, sizes shape) {
    const bool is_single =
        wanted.breadth == breadth::scalar || (wanted.breadth == breadth::uniform && !source_.one_in(4));
    if (wanted.is_constant() && is_single) shape = source_.one_in(6) ? sizes{1} : sizes{};
    if (wanted.is_constant() && wanted.breadth == breadth::splat && source_.one_in(3)) shape.insert(shape.begin(), 2);
    for (const value_test& test : wanted.tests) follow(test.at, element, shape);
    if (wanted.kind == piece_kind::literal) return filled(wanted.value, element, shape);
    return source_.constant(element, shape, wanted.is_constant() && wanted.breadth != breadth::any);
  }

  /// Makes a leaf pass a `typed`, `ranked` or `shaped`.
  void follow(int at, element_type& element, sizes& shape) {
    constexpr std::int64_t most_elements = 1 << 16;
    const pattern_data& pattern = case_.rule->pattern;
    const outline_view parts = pattern.view();
    const auto set_rank = [&](std::int64_t rank) {
      const auto wanted = static_cast<std::size_t>(std::clamp<std::int64_t>(rank, 0, 8));
      if (shape.size() != wanted) shape.assign(wanted, shape.empty() || wanted > 4 ? 2 : shape.back());
    };
    if (parts[at].test == test_kind::typed) {
      const std::vector<element_type>& allowed = pattern.value_of(at).elements;
      const element_type one = allowed[source_.below(allowed.size())];
      if (byte_size(one) != 0) element = source_.element = one;
    }
    if (parts[at].test == test_kind::ranked) set_rank(pattern.value_of(at).count);
    if (parts[at].kind != part_kind::shape) return;
    set_rank(parts.operand_count(at) - 1);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const int extent = parts.inner(at) + static_cast<int>(i);
      if (parts[extent].kind == part_kind::size) shape[i] = pattern.value_of(extent).count;
      if (parts[extent].kind == part_kind::extent)
        shape[i] = values.extents.try_emplace(std::string(parts[extent].name), shape[i]).first->second;
    }
    if (element_count(shape).value_or(INT64_MAX) > most_elements) shape.clear();
  }

  void draw_attributes(const ir::op_definition& definition) {
    const auto draw = [&](const std::string& key, bool is_wanted) {
      const ir::attribute_definition* const declared = definition.find(key);
      if (!is_wanted && !types_.requires_attribute(key)) return attribute{};
      return source_.value_for(key, declared != nullptr ? declared->fallback : attribute{}, types_.kind_of(key),
                               operand(0) != nullptr ? operand(0)->shape().size() : 0);
    };
    for (const setting& one : op_.settings) {
      const bool binds = one.how == setting::use::binds;
      if (binds && !values.attributes.contains(one.name))
        values.attributes[one.name] = draw(one.key, !source_.one_in(4));
      const attribute& value = binds ? values.attributes[one.name] : one.value;
      if (!value.is_absent()) attributes.push_back({one.key, value});
    }
    for (const ir::attribute_definition& declared : definition.attributes) {
      const setting* const given = op_.find(declared.name) != nullptr ? op_.find(declared.name) : op_.find("");
      if (given == nullptr || given->how != setting::use::waives || declared.internal) continue;
      const attribute value =
          draw(declared.name, source_.one_in(given->key.empty() ? definition.attributes.size() + 1 : 2));
      if (!value.is_absent()) attributes.push_back({declared.name, value});
    }
  }

  const rule_case& case_;
  const piece& op_;
  operand_types types_;
  tensor_source& source_;
};

}  // namespace npufuse::detail::proving
