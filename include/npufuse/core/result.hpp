// Errors as values, because LLVM-based hosts build without exceptions.
//
//   result<int> parse(std::string_view text) { if (text.empty()) return error{"text is empty"}; ... }
//   if (const auto n = parse(text)) use(*n); else report(n.error().message);
#pragma once

#include <cassert>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

namespace npufuse {

/// What went wrong, as one sentence that names the cause.
struct error {
  std::string message;
  /// For an error in rule text, where it is, counting from 1; otherwise 0.
  std::size_t line = 0;
  std::size_t column = 0;

  friend bool operator==(const error&, const error&) = default;

  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const error& failure) {
    return out << failure.message;
  }
};

/// A `T` or an error. Reading the side that is not there is a precondition violation.
template <class T = std::nullptr_t>
  requires std::is_object_v<T>  // true of an incomplete type, so a class can declare a factory that returns a result
class [[nodiscard]] result {
 public:
  /// Success, for the `result<>` that carries no value.
  result()
    requires std::same_as<T, std::nullptr_t>
      : value_(nullptr) {}

  template <class U = T>
    requires(std::convertible_to<U, T> && !std::same_as<std::remove_cvref_t<U>, result> &&
             !std::same_as<std::remove_cvref_t<U>, npufuse::error>)
  result(U&& value) : value_(std::forward<U>(value)) {}

  result(npufuse::error failure) : error_(std::move(failure)) {}

  explicit operator bool() const { return value_.has_value(); }

  T& operator*() & { return *value_; }
  const T& operator*() const& { return *value_; }
  T&& operator*() && { return *std::move(value_); }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }

  const npufuse::error& error() const {
    assert(!value_);
    return error_;
  }

 private:
  std::optional<T> value_;
  npufuse::error error_;
};

}  // namespace npufuse
