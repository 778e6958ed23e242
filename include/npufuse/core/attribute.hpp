// The value of a node's attribute, in a form common to all hosts.
//
//   const attribute perm{std::vector<std::int64_t>{0, 2, 1}};
//   if (const auto* axes = perm.as_ints()) use(*axes);
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/tensor.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse {

/// A bool, number, string or tensor, or a list of integers, floats or strings; or else absent or unknown.
/// It is immutable, and copies share their contents.
class attribute {
 public:
  /// An attribute that is not set and has no default.
  attribute() = default;
  /// One that is or may be set, but cannot be read: a dump left it out, or it has a kind not listed here.
  static attribute unknown() {
    attribute made;
    made.kind_ = kind::unknown;
    return made;
  }

  template <std::same_as<bool> Bool>
  attribute(Bool flag) : kind_(kind::flag), integer_(flag ? 1 : 0) {}
  template <std::integral Int>
    requires(!std::same_as<Int, bool>)
  attribute(Int number) : kind_(kind::integer), integer_(static_cast<std::int64_t>(number)) {}
  template <std::floating_point Float>
  attribute(Float number) : kind_(kind::real), real_(static_cast<double>(number)) {}
  attribute(element_type element) : attribute(static_cast<std::int64_t>(element)) {}
  attribute(const char* text) : attribute(std::string(text)) {}
  attribute(std::string_view text) : attribute(std::string(text)) {}
  attribute(std::string text) { hold(kind::string).text = std::move(text); }
  attribute(std::vector<std::int64_t> list) { hold(kind::integers).integers = std::move(list); }
  attribute(std::vector<double> list) { hold(kind::reals).reals = std::move(list); }
  attribute(std::vector<std::string> list) { hold(kind::strings).texts = std::move(list); }
  attribute(tensor constant) { hold(kind::constant).constant = std::move(constant); }

  /// A case of a host's enum: it reads as `stored`, an integer or a string, and also equals the string `name`.
  static attribute enumerator(attribute stored, std::string name) {
    const auto contents = std::make_shared<attribute::contents>(stored.held_ ? *stored.held_ : attribute::contents{});
    contents->name = std::move(name);
    stored.held_ = contents;
    return stored;
  }

  bool is_absent() const { return kind_ == kind::absent; }
  bool is_unknown() const { return kind_ == kind::unknown; }
  bool is_bool() const { return kind_ == kind::flag; }

  /// A bool reads as 0 or 1, since most formats store it so.
  std::optional<std::int64_t> as_int() const {
    if (kind_ == kind::flag || kind_ == kind::integer) return integer_;
    return std::nullopt;
  }
  std::optional<double> as_float() const {
    if (kind_ == kind::real) return real_;
    return std::nullopt;
  }
  // Each of these is null for another kind, and lasts as long as this object's value.
  const std::string* as_string() const { return holds(kind::string) ? &held_->text : nullptr; }
  const std::vector<std::int64_t>* as_ints() const { return holds(kind::integers) ? &held_->integers : nullptr; }
  const std::vector<double>* as_floats() const { return holds(kind::reals) ? &held_->reals : nullptr; }
  const std::vector<std::string>* as_strings() const { return holds(kind::strings) ? &held_->texts : nullptr; }
  const tensor* as_tensor() const { return holds(kind::constant) ? &held_->constant : nullptr; }
  /// Empty unless it is an enumerator.
  std::string_view enumerator_name() const { return held_ ? held_->name : std::string_view{}; }
  /// Whether it is that string, or an enumerator of that name.
  bool is_text(std::string_view text) const {
    return (holds(kind::string) && held_->text == text) || (!text.empty() && enumerator_name() == text);
  }

  /// An unknown attribute equals nothing. Files store floats as float32, so a float also equals its rounding to that.
  friend bool operator==(const attribute& a, const attribute& b) {
    if (a.as_int() && b.as_int()) return a.integer_ == b.integer_;
    if (a.is_number() && b.is_number()) return same_number(a.number(), b.number());
    if ((a.as_string() && b.is_text(a.held_->text)) || (b.as_string() && a.is_text(b.held_->text))) return true;
    if (a.kind_ != b.kind_ || !a.held_ || !b.held_) return a.is_absent() && b.is_absent();
    if (a.kind_ == kind::constant) return a.held_->constant == b.held_->constant;
    const contents& left = *a.held_;
    const contents& right = *b.held_;
    bool same = left.reals.size() == right.reals.size();
    for (std::size_t i = 0; same && i < left.reals.size(); ++i) same = same_number(left.reals[i], right.reals[i]);
    return same && left.text == right.text && left.integers == right.integers && left.texts == right.texts;
  }

 private:
  // Not a std::variant, which would add a fifth to the time that it takes to compile a file with one pattern.
  enum class kind : std::uint8_t { absent, unknown, flag, integer, real, string, integers, reals, strings, constant };
  /// Only the member that `kind_` selects is used.
  struct contents {
    std::string text;
    std::vector<std::int64_t> integers;
    std::vector<double> reals;
    std::vector<std::string> texts;
    tensor constant;
    std::string name;  // of an enumerator, beside its integer or its text
  };

  [[gnu::noinline]] contents& hold(kind which) {
    kind_ = which;
    held_ = std::make_shared<contents>();
    return *held_;
  }
  bool holds(kind which) const { return kind_ == which && held_; }

  bool is_number() const { return as_int() || kind_ == kind::real; }
  double number() const { return kind_ == kind::real ? real_ : static_cast<double>(integer_); }
  // Underflow to zero and overflow to infinity are not roundings.
  static bool rounds_to(double wide, double narrow) {
    constexpr double most = std::numeric_limits<float>::max();
    return narrow != 0 && narrow >= -most && narrow <= most && static_cast<float>(wide) == narrow;
  }
  static bool same_number(double a, double b) { return a == b || rounds_to(a, b) || rounds_to(b, a); }

  kind kind_ = kind::absent;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::shared_ptr<contents> held_;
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
[[gnu::cold]] inline std::string to_string(const tensor& constant) {
  std::string text = to_string(constant.type());
  if (constant.size() > 8 || !constant.bytes()) return text;
  text += '[';
  for (std::size_t i = 0; const auto element = constant.exact_at(i); ++i) {
    text.append(i == 0 ? "" : ",").append(to_string(*element));
  }
  return text + "]";
}

/// As in `3`, `"tanh"`, `[0,2,1]`, `absent` or `unknown`. Safe to print.
[[gnu::cold]] inline std::string to_string(const attribute& value) {
  const auto integer_text = [](std::int64_t number) { return std::to_string(number); };
  if (const auto number = value.as_int()) {
    const std::string_view name = value.enumerator_name();
    return integer_text(*number) + (name.empty() ? "" : " (" + printable(name) + ")");
  }
  if (const auto number = value.as_float()) return detail::number_text(*number);
  if (const auto* text = value.as_string()) return detail::quoted(*text);
  if (const auto* list = value.as_ints()) return detail::list_text(*list, integer_text);
  if (const auto* list = value.as_floats()) return detail::list_text(*list, detail::number_text);
  if (const auto* list = value.as_strings()) return detail::list_text(*list, detail::quoted);
  if (const auto* constant = value.as_tensor()) return to_string(*constant);
  return value.is_absent() ? "absent" : "unknown";
}

}  // namespace npufuse
