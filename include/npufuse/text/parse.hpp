// Rules from text, checked by the C++ compiler or loaded at run time. Both are accepted wherever rules are.
//
//   constexpr nf::rule_text algebra = R"(DoubleNegation: Neg(Neg(x)) => x;)";
//   const auto loaded = nf::load_rules(text, "my.rules");
//   if (!loaded) report(loaded.error().message);
#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <utility>

#include <npufuse/rewrite/rule.hpp>
#include <npufuse/text/detail/loader.hpp>

namespace npufuse {

/// Rule text that the compiler has checked: a mistake in it is a compile error. It is parsed into rules again by each
/// call that it is given to, so `prepare` it, or put it in a pass, if it is large and used often.
class rule_text {
 public:
  template <std::convertible_to<std::string_view> Text>
  consteval rule_text(const Text& text) : text_(text) {
    for (detail::parser read(text_); read.next_rule();) ++size_;
  }

  constexpr std::string_view text() const { return text_; }
  /// The number of rules.
  constexpr std::size_t size() const { return size_; }

 private:
  friend detail::source_access;

  detail::parsed_rules contents() const { return *detail::parse_rules(text_, {}); }

  std::string_view text_;
  std::size_t size_ = 0;
};

/// Rules that were parsed at run time. They own all that they need, never change, and are cheap to copy.
class loaded_rules {
 public:
  /// The number of rules.
  std::size_t size() const { return rules_->size(); }

 private:
  friend detail::source_access;
  friend result<loaded_rules> load_rules(std::string_view text, std::string_view origin);

  explicit loaded_rules(detail::parsed_rules rules) : rules_(std::move(rules)) {}
  detail::parsed_rules contents() const { return rules_; }

  detail::parsed_rules rules_;
};

/// Parses UTF-8 text. The error has the `line` and `column` of the first mistake, and its message shows that line.
/// `origin`, such as a file's path, starts the message.
inline result<loaded_rules> load_rules(std::string_view text, std::string_view origin = {}) {
  result<detail::parsed_rules> parsed = detail::parse_rules(text, origin);
  if (!parsed) return parsed.error();
  return loaded_rules(*std::move(parsed));
}

template <>
inline constexpr bool detail::is_rule_text<rule_text> = true;
template <>
inline constexpr bool detail::is_rule_text<loaded_rules> = true;

}  // namespace npufuse
