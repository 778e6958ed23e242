// What one version of a standard ONNX op takes and gives.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/core/element_type.hpp>
#include <npufuse/core/result.hpp>

namespace npufuse::detail::onnx_io {

/// The element types of a node's inputs or results: unknown for one of any type, and empty for one that is absent.
using element_list = std::span<const std::optional<element_type>>;

struct signature {
  static constexpr std::size_t most_letters = 6;

  std::string_view op;
  /// It holds from this opset up to that of the op's next signature.
  int since;
  /// A letter for each: those with the same letter have the same type, and a capital is optional. A `.` has any type,
  /// and a `*` repeats what is before it. An op that the opset has withdrawn has no results.
  std::string_view inputs{};
  std::string_view results{};
  /// For `a`, `b` and so on: a bit for each element type that is allowed, by ONNX's number for it.
  std::array<std::uint32_t, most_letters> types{};
  /// Words such as `axis:i`, or `axis!i` if it is required. The kinds are `i`, `f`, `s` and `t` for an integer, a
  /// float, a string and a tensor, and capitals for lists.
  std::string_view attributes{};

  struct attribute_slot {
    std::string_view name;
    bool is_required;
    char kind;
  };

  /// The first attribute that `wanted` accepts.
  std::optional<attribute_slot> find_attribute(std::predicate<const attribute_slot&> auto wanted) const {
    for (std::string_view rest = attributes; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      const attribute_slot slot{word.substr(0, word.size() - 2), word[word.size() - 2] == '!', word.back()};
      if (wanted(slot)) return slot;
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
    return std::nullopt;
  }

  /// Whether a node may have these inputs and results. An error continues a sentence that names the op.
  result<> check(element_list given, element_list made) const {
    std::array<element_type, most_letters> bound{};
    const auto done = check(inputs, given, "input", bound);
    return done ? check(results, made, "result", bound) : done;
  }

 private:
  result<> check(std::string_view letters, element_list elements, std::string_view what,
                 std::array<element_type, most_letters>& bound) const {
    const bool repeats = letters.ends_with('*');
    if (repeats) letters.remove_suffix(1);
    for (std::size_t i = 0; i < std::max(letters.size(), elements.size()); ++i) {
      const auto place = [&] { return std::string(what).append(" ").append(std::to_string(i)); };
      const char letter = i < letters.size() ? letters[i] : repeats ? letters.back() : '\0';
      if (i >= elements.size() || !elements[i]) {
        if (std::islower(letter) != 0) return error{"needs its " + place()};
        continue;
      }
      if (letter == '\0') return error{"has no " + place()};
      const element_type element = *elements[i];
      if (letter == '.' || element == element_type::unknown) continue;
      const auto index = static_cast<std::size_t>(std::tolower(letter) - 'a');
      const auto bit = static_cast<unsigned>(element);
      const bool is_allowed = bit < 32 && (types[index] >> bit & 1U) != 0;
      if (!is_allowed || (bound[index] != element_type::unknown && bound[index] != element)) {
        return error{"cannot have " + std::string(to_string(element)) + " as its " + place()};
      }
      bound[index] = element;
    }
    return {};
  }
};

}  // namespace npufuse::detail::onnx_io
