// Attributes, with the host's defaults applied. A rule must test, bind or waive each one that differs from its default.
//
//   constexpr auto axis = nf::attr<"axis">;
//   Softmax(x).with(axis)                               // binds; read it as m[axis]
//   ReduceSum(x, axes).with(nf::attr<"keepdims"> == 1)  // tests
//   Cast(x).with(nf::waive<"saturate">)                 // does not matter here
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/pattern/detail/label.hpp>
#include <npufuse/pattern/variables.hpp>

namespace npufuse {

/// Binds the attribute `Key` under `Name`, whether or not it is set. Every use of one name must meet equal values.
template <detail::fixed_string Key, detail::fixed_string Name = Key>
inline constexpr detail::expression<detail::binder<detail::part_kind::attribute, Name, Key>> attr{};

namespace detail {

template <fixed_string Key>
struct waiver {
  static constexpr part info{.kind = part_kind::waiver, .key = Key.view()};
};

template <class T>
concept integer_array = std::integral<typename T::value_type> && requires { std::tuple_size<T>::value; };

template <fixed_string Key, class T>
  requires std::convertible_to<T, attribute> || integer_array<T> || std::same_as<T, label>
struct attribute_test {
  static constexpr part info{.kind = part_kind::attribute_test, .key = Key.view(), .holds_state = true};
  T expected;

  // Strings and lists are compared in place, since making an `attribute` of one would allocate.
  bool accepts(const attribute& found) const {
    if constexpr (std::same_as<T, label>) {
      return found.is_text(expected.view());
    } else if constexpr (integer_array<T>) {
      const auto* list = found.as_ints();
      return list != nullptr && std::equal(list->begin(), list->end(), expected.begin(), expected.end(),
                                           [](auto a, auto b) { return std::cmp_equal(a, b); });
    } else {
      return found == value();
    }
  }

  attribute value() const {
    if constexpr (integer_array<T>) {
      return std::vector<std::int64_t>(expected.begin(), expected.end());
    } else if constexpr (std::same_as<T, label>) {
      return expected.view();
    } else {
      return expected;
    }
  }
};

/// Requires a number, bool, element type, string or `std::array` of integers. In a replacement, sets it.
template <fixed_string Name, fixed_string Key, int Level, std::copy_constructible T>
constexpr auto operator==(expression<binder<part_kind::attribute, Name, Key, Level>> /*attribute*/, T expected) {
  if constexpr (std::convertible_to<T, std::string_view>) {
    return compose(attribute_test<Key, label>{label(expected)});
  } else {
    return compose(attribute_test<Key, T>{expected});
  }
}

}  // namespace detail

/// Says that the rule is right whatever this attribute holds.
template <detail::fixed_string Key>
inline constexpr detail::expression<detail::waiver<Key>> waive{};

/// Says so of every attribute of the op, as a rule that copies them all can.
inline constexpr detail::expression<detail::waiver<"">> waive_all{};

}  // namespace npufuse
