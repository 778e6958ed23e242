// Finding the name that a user probably meant.
//
//   constexpr std::string_view known[] = {"triton", "mlir_dvm"};
//   nearest_name("Tritn", known);   // "triton"
//   did_you_mean("Tritn", known);   // "; did you mean triton?"
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/text.hpp>

namespace npufuse::detail {

constexpr char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_case, lower_case);
}

/// Insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`, ignoring case.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> above = older;
  std::vector<std::size_t> row = older;
  const auto same = [&](std::size_t i, std::size_t j) { return lower_case(a[i - 1]) == lower_case(b[j - 1]); };
  for (std::size_t j = 0; j <= b.size(); ++j) row[j] = j;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

template <class Names>
concept name_list = requires(const Names& names) {
  { *std::begin(names) } -> std::convertible_to<std::string_view>;
};

/// The candidate fewest edits from `name`, ignoring case; the first wins a tie. Only a candidate that shares half its
/// letters with `name`, or that contains it, counts.
template <name_list Names>
std::optional<std::string> nearest_name(std::string_view name, const Names& candidates) {
  std::optional<std::string> nearest;
  std::size_t least = std::string_view::npos;
  for (const auto& entry : candidates) {
    const std::string_view candidate = entry;
    if (name.size() > 2 * candidate.size()) continue;
    const std::size_t distance = edit_distance(name, candidate);
    const bool contains = name.size() >= 3 && !std::ranges::search(candidate, name, {}, lower_case, lower_case).empty();
    if (distance < least && (contains || 2 * distance <= std::max(name.size(), candidate.size()))) {
      least = distance;
      nearest = std::string(candidate);
    }
  }
  return nearest;
}

/// The end of an error message that suggests `nearest_name`; empty if nothing is near.
template <name_list Names>
std::string did_you_mean(std::string_view name, const Names& candidates) {
  const auto nearest = nearest_name(name, candidates);
  return nearest ? std::string("; did you mean ").append(printable(*nearest)).append("?") : std::string();
}

/// As in `a, b, c`, safe to show.
template <name_list Names>
std::string comma_separated(const Names& names) {
  std::string text;
  for (const auto& name : names) text.append(text.empty() ? "" : ", ").append(printable(name));
  return text;
}

}  // namespace npufuse::detail
