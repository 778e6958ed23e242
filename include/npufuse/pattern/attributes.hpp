// Attributes, with the host's defaults applied. A rule must test, bind or waive each one that differs from its default.
//
//   constexpr auto axis = nf::attr<"axis">;
//   Softmax(x).with(axis)                               // binds; read it as m[axis]
//   ReduceSum(x, axes).with(nf::attr<"keepdims"> == 1)  // tests
//   Cast(x).with(nf::waive<"saturate">)                 // does not matter here
//   Softmax(x).with(axis = term)                        // in a replacement, computes it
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
  static constexpr part info = part{.kind = part_kind::waiver, .key = Key.view()};
};

template <class T>
concept integer_array = std::integral<typename T::value_type> && requires { std::tuple_size<T>::value; };

/// `Name` is that of the `attr` which was compared, for a test that stands in a term.
template <fixed_string Key, class T, fixed_string Name = Key>
  requires std::convertible_to<T, attribute> || integer_array<T> || std::same_as<T, label>
struct attribute_test {
  static constexpr part info = part{.kind = part_kind::attribute_test, .key = Key.view(), .holds_state = true};
  static constexpr auto compared = Name;
  T expected;

  /// For a flag, as in `nsw = term`.
  template <class Value>
  static constexpr auto assigned(const Value& value) {
    return attribute_setter<Key, Value>::make(value);
  }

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

template <fixed_string Key, fixed_string Name, std::copy_constructible T>
constexpr auto test_attribute(T expected) {
  if constexpr (std::convertible_to<T, std::string_view>) {
    return compose(attribute_test<Key, label, Name>{label(expected)});
  } else {
    return compose(attribute_test<Key, T, Name>{expected});
  }
}

template <class A, class B>
concept attribute_and_value = pattern<A> && A::head_type::info.kind == part_kind::attribute && !pattern<B>;

/// Requires a number, bool, element type, string or `std::array` of integers. In a replacement, sets it.
template <class A, class B>
  requires attribute_and_value<A, B>
constexpr auto operator==(A /*attribute*/, B expected) {
  constexpr part name = A::head_type::info;
  return test_attribute<fixed_string<name.key.size() + 1>(name.key), fixed_string<name.name.size() + 1>(name.name)>(
      expected);
}

/// In a term, reads the attribute that the pattern has bound to this name.
template <fixed_string Name>
inline constexpr expression<plain<part_kind::attribute_value, Name>> attribute_value{};

/// A value that is not a number, as a term holds it.
template <class Test>
struct data_constant {
  static constexpr part info = part{.kind = part_kind::test, .test = test_kind::data, .holds_state = true};
  Test held;
};

template <operation Meaning>
struct operation_head {
  static constexpr part info = part{.kind = part_kind::op, .meaning = Meaning, .name = facts_of(Meaning).name};
};

/// An attribute is no operand, so a term holds its value, or the comparison, in another form.
template <pattern P>
constexpr decltype(auto) as_term(const P& term) {
  using head = typename P::head_type;
  if constexpr (head::info.kind == part_kind::attribute) {
    return (attribute_value<fixed_string<head::info.name.size() + 1>(head::info.name)>);
  } else if constexpr (head::info.kind == part_kind::attribute_test) {
    return compose(operation_head<operation::eq>{}, attribute_value<head::compared>,
                   compose(data_constant<head>{term.head}));
  } else {
    return (term);
  }
}

template <fixed_string Key>
struct attribute_term {
  static constexpr part info = part{.kind = part_kind::attribute_term, .key = Key.view()};
};

template <fixed_string Key, class Value>
struct attribute_setter {
  static constexpr auto make(const Value& value) {
    if constexpr (pattern<Value>) {
      return compose(attribute_term<Key>{}, as_term(value));
    } else {
      return test_attribute<Key, Key>(value);
    }
  }
};

}  // namespace detail

/// Says that the rule is right whatever this attribute holds.
template <detail::fixed_string Key>
inline constexpr detail::expression<detail::waiver<Key>> waive{};

/// Says so of every attribute of the op, as a rule that copies them all can.
inline constexpr detail::expression<detail::waiver<"">> waive_all{};

/// In a replacement: gives the new node the name and all the attributes of the node that a named part matched, but for
/// those that are set or waived beside it.
template <detail::name Part>
constexpr auto attributes_of(const Part& /*part*/) {
  constexpr std::string_view name = Part::head_type::info.name;
  return detail::expression<
      detail::plain<detail::part_kind::attribute_copy, detail::fixed_string<name.size() + 1>(name)>>{};
}

}  // namespace npufuse
