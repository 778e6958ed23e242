// Constants. Name one to read it: with `eps = nf::named<"eps">(nf::scalar())`, `m.constant(eps).number()`.
//
//   Mul(x, nf::scalar(0.5))             // exactly a half
//   Div(x, nf::scalar(1.41421, 1e-3))   // within a relative tolerance
//   Add(x, nf::splat(0))                // zeros of any shape: mind that they can broadcast x
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <npufuse/core/host_abilities.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/pattern/expression.hpp>

namespace npufuse {

namespace detail {

template <host G>
auto constant_of(const G& graph, const value_t<G>& value) {
  if constexpr (host_with_constants<G>) {
    return graph_traits<G>::constant_of(graph, value);
  } else {
    static_assert(never<G>, "npufuse: this reads constants, so the host must meet host_with_constants");
    return static_cast<const tensor*>(nullptr);
  }
}

struct expected_number {
  double number = 0;
  double tolerance = 0;

  bool accepts(element_type element, double found) const {
    const double margin = tolerance * (number < 0 ? -number : number);
    if (found == number || (found >= number - margin && found <= number + margin)) return true;
    // Also accept `number` rounded to the element type (1/3 in float16), unless it rounded to zero or infinity.
    if (!is_floating(element) || found == 0 || found - found != 0) return false;
    bool nearest = false;
    with_storage_type(element, [&]<class Stored>(Stored) {
      nearest = convert_number<double>(convert_number<Stored>(number)) == found;
    });
    return nearest;
  }

  std::string text() const { return number_text(number) + (tolerance == 0 ? "" : ", " + number_text(tolerance)); }
};

struct constant_test {
  static constexpr part info{.kind = part_kind::test, .name = "constant"};

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    return static_cast<bool>(detail::constant_of(graph, value));
  }
};

struct splat_test {
  static constexpr part info{.kind = part_kind::test, .name = "splat", .holds_state = true};
  expected_number expected;

  template <host G>
  bool accepts(const G& graph, const value_t<G>& value) const {
    const auto constant = detail::constant_of(graph, value);
    if (!constant || constant->size() <= 0) return false;
    for (std::size_t i = 0; std::cmp_less(i, constant->size()); ++i) {
      const auto found = constant->number_at(i);
      if (!found || !expected.accepts(constant->element(), *found)) return false;
    }
    return true;
  }
  std::string text() const { return expected.text(); }
};

struct scalar_test {
  static constexpr part info{.kind = part_kind::test, .name = "scalar", .holds_state = true};
  std::optional<expected_number> expected;

  /// `beside` holds all operands of the op that reads the constant. `own` is the one among them that leads to it:
  /// `value` itself, or the result of the wrappers around it.
  template <host G, array_of<value_t<G>> Operands>
  bool accepts(const G& graph, const value_t<G>& value, const value_t<G>& own, Operands beside) const {
    const auto constant = detail::constant_of(graph, value);
    const auto found = constant ? constant->number() : std::nullopt;
    if (!found || (expected && !expected->accepts(constant->element(), *found))) return false;
    const std::size_t rank = constant->shape().size();
    if (rank == 0) return true;
    if constexpr (host_with_types<G>) {
      for (std::size_t i = 0; i < static_cast<std::size_t>(beside.size()); ++i) {
        const value_t<G> other = beside[i];
        if (other == own || is_absent(graph, other)) continue;
        if (graph_traits<G>::type_of(graph, other).rank().value_or(0) >= rank) return true;
      }
    }
    return false;
  }
  std::string text() const { return expected ? expected->text() : ""; }
};

}  // namespace detail

/// Any constant, even one whose contents cannot be read.
inline constexpr detail::expression<detail::constant_test> constant{};

/// A constant with one element that cannot raise the rank of the result: it has rank 0, or another operand is known to
/// have at least its rank.
constexpr auto scalar() { return detail::compose(detail::scalar_test{}); }

/// Such a constant that equals `number` as its element type stores it, or lies within the relative `tolerance`.
constexpr auto scalar(double number, double tolerance = 0) {
  return detail::compose(detail::scalar_test{detail::expected_number{number, tolerance}});
}

/// A constant of any shape whose elements, one or more, are all `number` in that sense.
constexpr auto splat(double number, double tolerance = 0) {
  return detail::compose(detail::splat_test{{number, tolerance}});
}

}  // namespace npufuse
