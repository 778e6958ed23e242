// Variables, named parts and wildcards.
//
//   constexpr auto x = nf::var<"x">;
//   constexpr auto gate = nf::named<"gate">(Sigmoid(x));
//   constexpr auto swish = Mul(x, gate);
#pragma once

#include <npufuse/pattern/expression.hpp>

namespace npufuse {

namespace detail {

/// Makes `attr<Key> = value`; defined in attributes.hpp.
template <fixed_string Key, class Value>
struct attribute_setter;

/// `Level` is 0 for a name that the whole pattern shares, and otherwise that of the scope which owns it.
template <part_kind Kind, fixed_string Name, fixed_string Key = "", int Level = 0>
struct binder {
  static constexpr part info = part{.kind = Kind, .name = Name.view(), .key = Key.view(), .number = Level};
  template <int Other>
  using at_level = binder<Kind, Name, Key, Other>;

  template <class Value>
    requires(Kind == part_kind::attribute)
  static constexpr auto assigned(const Value& value) {
    return attribute_setter<Key, Value>::make(value);
  }
};

/// A pattern that binds a name, and so can be looked up in a match.
template <class T>
concept name = pattern<T> && T::head_type::info.binds();

}  // namespace detail

/// Any value. Every use of one name must meet the same value; different names may meet one value.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::binder<detail::part_kind::variable, Name>> var{};

/// A constant with one number in all its lanes. Every use of one name must meet the same number. `m[c]` is the value,
/// `m.number(c)` is the number, and a term computes with that.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::binder<detail::part_kind::number, Name>> num{};

/// A name that a rule's `let` sets.
template <detail::fixed_string Name>
inline constexpr detail::expression<detail::plain<detail::part_kind::computed, Name>> computed{};

/// Any value, unnamed; in `shaped`, any dim.
inline constexpr detail::expression<detail::plain<detail::part_kind::any, "any">> any{};

/// Names the value that `part` matches. Used twice, it is one value; an unnamed part written twice may be two.
template <detail::fixed_string Name>
constexpr auto named(auto part) {
  return detail::compose(detail::binder<detail::part_kind::named, Name>{}, part);
}

}  // namespace npufuse
