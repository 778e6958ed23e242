// A pattern as run-time data: its parts in preorder, and beside them the numbers, attributes and labels that they hold.
// A C++ expression and a line of rule text both come to this form, and all but the inlined matcher work on it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <npufuse/pattern/attributes.hpp>
#include <npufuse/pattern/constants.hpp>
#include <npufuse/pattern/detail/outline_view.hpp>
#include <npufuse/pattern/guards.hpp>
#include <npufuse/pattern/types.hpp>

namespace npufuse::detail {

/// What one part holds. Its kind says which member that is.
struct part_value {
  splat_test splat{};  // also of a literal
  scalar_test scalar{};
  std::int64_t count = 0;  // of `ranked` or `used`, or the size of a dim
  std::vector<element_type> elements{};
  attribute expected{};
  std::string label{};
};

struct pattern_data {
  /// Null for no pattern. The parts lie in static storage, or in the rules that were loaded from text.
  const part* parts = nullptr;
  /// One for each part; empty if no part holds anything.
  std::vector<part_value> values{};

  outline_view view() const { return {parts}; }
  const part_value& value_of(int at) const { return values[static_cast<std::size_t>(at)]; }
};

inline void store(const splat_test& test, part_value& into) { into.splat = test; }
inline void store(const scalar_test& test, part_value& into) { into.scalar = test; }
inline void store(const literal_head& number, part_value& into) { into.splat.expected = number.expected; }
inline void store(const rank_test& test, part_value& into) { into.count = static_cast<std::int64_t>(test.rank); }
inline void store(const use_test& test, part_value& into) { into.count = static_cast<std::int64_t>(test.count); }
inline void store(const fixed_size& dim, part_value& into) { into.count = dim.size; }
template <std::size_t Count>
void store(const element_test<Count>& test, part_value& into) {
  into.elements.assign(test.allowed.begin(), test.allowed.end());
}
template <fixed_string Key, std::copy_constructible T, fixed_string Name>
void store(const attribute_test<Key, T, Name>& test, part_value& into) {
  into.expected = test.value();
}
template <class Test>
void store(const data_constant<Test>& constant, part_value& into) {
  into.expected = constant.held.value();
}
template <std::copy_constructible Predicate>
void store(const guard<Predicate>& test, part_value& into) {
  into.label = test.label.view();
}

/// `into` is the value of the expression's first part.
template <head Head, pattern... Children>
void store_values(const expression<Head, Children...>& expr, part_value* into) {
  if constexpr (Head::info.holds_state && Head::info.meaning != operation::call) store(expr.head, *into);
  if constexpr (((Children::features | ... | 0U) & feature::state) != 0) {
    expr.children.apply([next = into + 1](const Children&... children) mutable {
      const auto store_child = [&]<class Child>(const Child& child) {
        if constexpr ((Child::features & feature::state) != 0) store_values(child, next);
        next += Child::size;
      };
      (store_child(children), ...);
    });
  }
}

template <pattern P>
pattern_data data_of(const P& expr) {
  pattern_data data{parts_of<P>.items};
  if constexpr ((P::features & feature::state) != 0) {
    data.values.resize(P::size);
    store_values(expr, data.values.data());
  }
  return data;
}

/// What a part holds, as the arguments of its function are written; empty if it holds nothing.
[[gnu::cold]] inline std::string value_text(const pattern_data& data, int at) {
  const part& here = data.parts[at];
  if (!here.holds_state) return {};
  const part_value& value = data.value_of(at);
  if (here.kind == part_kind::attribute_test || here.test == test_kind::data) return to_string(value.expected);
  if (here.kind == part_kind::guard) return detail::quoted(value.label);
  if (here.test == test_kind::splat || here.test == test_kind::literal) return value.splat.text();
  if (here.test == test_kind::scalar) return value.scalar.text();
  if (here.test != test_kind::typed) return std::to_string(value.count);
  std::string names;
  for (const element_type element : value.elements) names.append(names.empty() ? "" : ", ").append(to_string(element));
  return names;
}

}  // namespace npufuse::detail
