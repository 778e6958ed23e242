// The value of a node's attribute, in a form common to all hosts.
//
//   const attribute perm{std::vector<std::int64_t>{0, 2, 1}};
//   if (const auto* axes = perm.as_ints()) use(*axes);
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <npufuse/core/tensor.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse {

/// A bool, number, string or tensor, or a list of integers, floats or strings; or else absent or unknown.
class attribute {
 public:
  /// An attribute that is not set and has no default.
  attribute() = default;
  /// One that is or may be set, but cannot be read: a dump left it out, or it has a kind not listed here.
  static attribute unknown() {
    attribute made;
    made.value_.emplace<unreadable>();
    return made;
  }

  template <std::same_as<bool> Bool>
  attribute(Bool flag) : value_(flag) {}
  template <std::integral Int>
    requires(!std::same_as<Int, bool>)
  attribute(Int number) : value_(static_cast<std::int64_t>(number)) {}
  template <std::floating_point Float>
  attribute(Float number) : value_(static_cast<double>(number)) {}
  attribute(element_type element) : value_(static_cast<std::int64_t>(element)) {}
  attribute(const char* text) : value_(std::string(text)) {}
  attribute(std::string_view text) : value_(std::string(text)) {}
  attribute(std::string text) : value_(std::move(text)) {}
  attribute(std::vector<std::int64_t> list) : value_(std::move(list)) {}
  attribute(std::vector<double> list) : value_(std::move(list)) {}
  attribute(std::vector<std::string> list) : value_(std::move(list)) {}
  attribute(tensor constant) : value_(std::move(constant)) {}

  bool is_absent() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_unknown() const { return std::holds_alternative<unreadable>(value_); }
  bool is_bool() const { return std::holds_alternative<bool>(value_); }

  /// A bool reads as 0 or 1, since most formats store it so.
  std::optional<std::int64_t> as_int() const {
    if (const auto* flag = std::get_if<bool>(&value_)) return *flag ? 1 : 0;
    if (const auto* number = std::get_if<std::int64_t>(&value_)) return *number;
    return std::nullopt;
  }
  std::optional<double> as_float() const {
    if (const auto* number = std::get_if<double>(&value_)) return *number;
    return std::nullopt;
  }
  // Each of these is null for another kind, and points into this object.
  const std::string* as_string() const { return std::get_if<std::string>(&value_); }
  const std::vector<std::int64_t>* as_ints() const { return std::get_if<std::vector<std::int64_t>>(&value_); }
  const std::vector<double>* as_floats() const { return std::get_if<std::vector<double>>(&value_); }
  const std::vector<std::string>* as_strings() const { return std::get_if<std::vector<std::string>>(&value_); }
  const tensor* as_tensor() const { return std::get_if<tensor>(&value_); }

  /// An unknown attribute equals nothing. Files store floats as float32, so a float also equals its rounding to that.
  friend bool operator==(const attribute& a, const attribute& b) {
    if (a.as_int() && b.as_int()) return a.as_int() == b.as_int();
    const auto left = a.as_number();
    const auto right = b.as_number();
    if (left && right) return same_number(*left, *right);
    if (a.as_floats() && b.as_floats()) return std::ranges::equal(*a.as_floats(), *b.as_floats(), same_number);
    return a.value_ == b.value_;
  }

 private:
  struct unreadable {
    friend bool operator==(unreadable, unreadable) { return false; }
  };

  std::optional<double> as_number() const { return as_int() ? static_cast<double>(*as_int()) : as_float(); }
  // Underflow to zero and overflow to infinity are not roundings.
  static bool rounds_to(double wide, double narrow) {
    return narrow != 0 && !std::isinf(narrow) && static_cast<float>(wide) == narrow;
  }
  static bool same_number(double a, double b) { return a == b || rounds_to(a, b) || rounds_to(b, a); }

  std::variant<std::monostate, unreadable, bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
               std::vector<double>, std::vector<std::string>, tensor>
      value_;
};

/// One entry in the attributes of a node.
struct named_attribute {
  std::string name;
  attribute value;
};

namespace detail {

inline const attribute absent_attribute{};

template <class Item, std::invocable<const Item&> Show>
std::string list_text(const std::vector<Item>& items, Show show) {
  std::string text = "[";
  for (const Item& item : items) text.append(text.size() == 1 ? "" : ",").append(show(item));
  return text + "]";
}

inline std::string quoted(std::string_view text) { return std::string("\"").append(printable(text)).append("\""); }

}  // namespace detail

/// The attribute called `name`, or an absent one.
inline const attribute& find_attribute(std::span<const named_attribute> attributes, std::string_view name) {
  for (const named_attribute& entry : attributes) {
    if (entry.name == name) return entry.value;
  }
  return detail::absent_attribute;
}

/// The type, and the values if there are at most eight.
inline std::string to_string(const tensor& constant) {
  const auto numbers = constant.size() <= 8 ? constant.numbers() : std::nullopt;
  return to_string(constant.type()) + (numbers ? detail::list_text(*numbers, detail::number_text) : "");
}

/// As in `3`, `"tanh"`, `[0,2,1]`, `absent` or `unknown`. Safe to print.
inline std::string to_string(const attribute& value) {
  const auto integer_text = [](std::int64_t number) { return std::to_string(number); };
  if (const auto number = value.as_int()) return integer_text(*number);
  if (const auto number = value.as_float()) return detail::number_text(*number);
  if (const auto* text = value.as_string()) return detail::quoted(*text);
  if (const auto* list = value.as_ints()) return detail::list_text(*list, integer_text);
  if (const auto* list = value.as_floats()) return detail::list_text(*list, detail::number_text);
  if (const auto* list = value.as_strings()) return detail::list_text(*list, detail::quoted);
  if (const auto* constant = value.as_tensor()) return to_string(*constant);
  return value.is_absent() ? "absent" : "unknown";
}

}  // namespace npufuse
