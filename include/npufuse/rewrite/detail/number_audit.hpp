// Checks the members that infix rules use against each other, on one graph. See conformance.hpp.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <string_view>

#include <npufuse/core/detail/arithmetic.hpp>
#include <npufuse/match/detail/number_queries.hpp>

namespace npufuse::detail {

/// `expect(kept, trait, promise)` notes a promise that is not kept.
template <host G, std::invocable<bool, std::string_view, std::string_view> Expect>
class number_audit {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  number_audit(const G& graph, Expect expect) : graph_(graph), expect_(expect) {}

  void check_table() {
    for (const operator_form& form : operators_of<G>()) {
      expect_(!form.kinds.empty() && (facts_of(form.meaning).takes_floats || !form.kinds.has(number_kind::floating)),
              "operators", "give each operator kinds of number that it applies to");
      expect_(form.key.empty() || host_with_attributes<G>, "operators",
              "name no attribute unless the host has `attribute_of`");
    }
  }

  void check_node(const node& one) {
    auto&& inputs = traits::inputs(graph_, one);
    for (std::size_t i = 0; i < static_cast<std::size_t>(inputs.size()); ++i) {
      if (is_absent<G>(graph_, inputs[i])) continue;
      check_value(inputs[i], one);
      if (!is_absent<G>(graph_, inputs[0])) check_pair(inputs[0], inputs[i]);
    }
    for (const operator_form& form : operators_of<G>()) {
      if (traits::find_op(graph_, form.op) == traits::op(graph_, one) && has_form(graph_, one, form))
        check_operator(one, form);
    }
  }

 private:
  void check_value(const value& one, [[maybe_unused]] const node& reader) {
    const std::optional<number> fixed = number_in(graph_, one);
    [[maybe_unused]] const std::optional<number_type> type = lane_type(graph_, one);
    if constexpr (host_with_number_types<G>)
      expect_(!fixed || fixed->type() == type, "number_type_of", "give the type of a constant's number");
    if constexpr (host_with_poison_lanes<G>) {
      expect_(!fixed || fixed == number_in(graph_, one, true), "number_or_poison_of",
              "agree with `number_of` where that gives a number");
    }
    if constexpr (host_with_known_bits<G>) {
      const std::optional<known_bits> bits = traits::known_bits_of(graph_, one, reader);
      if (!bits || !expect_(bits->zeros.type() == type && bits->ones.type() == type, "known_bits_of",
                            "give numbers of the value's type"))
        return;
      const auto overlap = [](const number& a, const number& b) {
        return compute(operation::bit_and, a, b) != number(a.type());
      };
      expect_(!overlap(bits->zeros, bits->ones), "known_bits_of", "give no bit as both 0 and 1");
      expect_(!fixed || fixed->type() != type ||
                  (!overlap(bits->zeros, *fixed) && !overlap(bits->ones, wrapping::complement(*fixed))),
              "known_bits_of", "agree with a constant's number");
    }
  }

  void check_pair([[maybe_unused]] const value& a, [[maybe_unused]] const value& b) {
    if constexpr (host_with_type_equality<G>) {
      const bool same = traits::same_type(graph_, a, b);
      expect_(traits::same_type(graph_, b, b) && same == traits::same_type(graph_, b, a) &&
                  (!same || lane_type(graph_, a) == lane_type(graph_, b)),
              "same_type", "be an equality, under which number types are equal");
    }
  }

  /// The types of a node that the table says is this operator.
  void check_operator(const node& one, const operator_form& form) {
    auto&& inputs = traits::inputs(graph_, one);
    const value model = inputs[form.typed_place()];
    const std::optional<number_type> type = lane_type(graph_, model);
    const std::optional<number_type> made = lane_type<G>(graph_, traits::outputs(graph_, one)[0]);
    if (made && !is_cast(form.meaning)) {
      expect_(is_comparison(form.meaning) ? made->width == 1 : made == type, "operators",
              "name ops whose result has one bit for a comparison, and else the operands' type");
    }
    if constexpr (host_with_types<G> && !operators_broadcast<G>) {
      if (facts_of(form.meaning).fewest != 2) return;
      const tensor_type first{.shape = traits::type_of(graph_, inputs[form.place_of(0)]).shape};
      const tensor_type second{.shape = traits::type_of(graph_, inputs[form.place_of(1)]).shape};
      expect_(!contradict(first, second), "broadcasts", "be true if an operator's operands can differ in shape");
    }
  }

  const G& graph_;
  Expect expect_;
};

}  // namespace npufuse::detail
