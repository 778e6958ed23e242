// The Ascend chips, by the names that CANN gives them.
//
//   const auto chip = ascend::parse_soc("ascend950pr_9599");
//   if (chip && chip->short_name == "Ascend950") use(chip->ai_cores);   // 36
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::ascend {

/// The names point to static text.
struct soc {
  /// The family, which is what passes compare.
  std::string_view short_name{};
  /// The part; the short name again if only the family was named.
  std::string_view full_name{};
  /// Both are 0 where the counts are not known.
  int ai_cores = 0;
  int vector_cores = 0;

  friend constexpr bool operator==(const soc&, const soc&) = default;
};

/// What CANN's passes ask the platform for, where they do not compare its name.
enum class ability : std::uint8_t {
  fixpipe,          ///< the instruction `Intrinsic_fix_pipe_l0c2out` exists
  bf16_bias_table,  ///< `Intrinsic_data_move_l12bt` takes bfloat16
  s8s4,             ///< `Intrinsic_mmad` multiplies int8 by int4
};

}  // namespace npufuse::ascend

namespace npufuse::detail {

/// Whether the chip's short name is one of `families`, which are separated by spaces.
constexpr bool is_one_of(const ascend::soc& chip, std::string_view families) {
  for (std::size_t start = 0, end = 0; start < families.size(); start = end + 1) {
    end = std::min(families.find(' ', start), families.size());
    if (families.substr(start, end - start) == chip.short_name) return true;
  }
  return false;
}

/// For each `ability`, the families that have it.
inline constexpr std::string_view socs_with_ability[] = {"Ascend310B Ascend910B Ascend910_93 Ascend950 Ascend350",
                                                         "Ascend950 Ascend350", ""};

}  // namespace npufuse::detail

namespace npufuse::ascend {

/// False too for a family whose instructions are not published.
constexpr bool has_ability(const soc& chip, ability wanted) {
  return npufuse::detail::is_one_of(chip, npufuse::detail::socs_with_ability[static_cast<std::size_t>(wanted)]);
}

}  // namespace npufuse::ascend

namespace npufuse::detail {

struct soc_row {
  std::string_view short_name;
  int ai_cores;
  int vector_cores;
  std::string_view full_names;  // separated by spaces
};

// A family's first row holds its bare name, and so the cores assumed for it. CANN also has a first-generation part
// whose full name is Ascend910B; people who write that name mean the Atlas A2 family, so the part is left out.
inline constexpr soc_row soc_rows[] = {
    {"Ascend310", 0, 0, "Ascend310"},
    {"Ascend310B", 1, 1, "Ascend310B Ascend310B1 Ascend310B2 Ascend310B3 Ascend310B4"},
    {"Ascend310P", 8, 7, "Ascend310P Ascend310P3 Ascend310P5 Ascend310P7"},
    {"Ascend310P", 10, 8, "Ascend310P1"},
    {"Ascend910", 32, 0, "Ascend910 Ascend910A Ascend910ProA Ascend910PremiumA"},
    {"Ascend910", 30, 0, "Ascend910ProB"},
    {"Ascend910B", 24, 48, "Ascend910B Ascend910B1 Ascend910B2 Ascend910B2C"},
    {"Ascend910B", 20, 40, "Ascend910B3 Ascend910B4 Ascend910B4-1"},
    {"Ascend910_93", 24, 48, "Ascend910_93 Ascend910_9381 Ascend910_9382 Ascend910_9391 Ascend910_9392"},
    {"Ascend910_93", 20, 40, "Ascend910_9362 Ascend910_9363 Ascend910_9372"},
    {"Ascend950", 32, 64,
     "Ascend950 Ascend950PR_9589 Ascend950PR_958b Ascend950DT_9581 Ascend950DT_9582 Ascend950DT_9583 Ascend950DT_9584 "
     "Ascend950DT_9585 Ascend950DT_9586 Ascend950DT_9587 Ascend950DT_9588 Ascend950DT_9581x Ascend950DT_9582x"},
    {"Ascend950", 36, 72,
     "Ascend950PR_9599 Ascend950DT_9591 Ascend950DT_9592 Ascend950DT_9595 Ascend950DT_9596 Ascend950DT_95A1 "
     "Ascend950DT_95A2"},
    {"Ascend950", 28, 56,
     "Ascend950PR_9579 Ascend950PR_957b Ascend950PR_957bx Ascend950PR_957c Ascend950PR_957d Ascend950DT_9571 "
     "Ascend950DT_9572 Ascend950DT_9573 Ascend950DT_9574 Ascend950DT_9575 Ascend950DT_9576 Ascend950DT_9577 "
     "Ascend950DT_9578"},
    {"Ascend950", 8, 16, "Ascend950DT_950x Ascend950DT_950y"},
    {"Ascend950", 4, 8, "Ascend950PR_950z"},
    {"Ascend350", 14, 28, "Ascend350 Ascend350_354f"},
    {"Ascend350", 16, 32, "Ascend350_355e"},
    {"KirinX90", 1, 1, "KirinX90"},
    {"Kirin9030", 1, 1, "Kirin9030"},
    {"MC62", 0, 0, "MC62"},
    {"MC62CM12A", 0, 0, "MC62CM12A"},
};

/// Ascend950 was first called Ascend910_95, and its parts Ascend910_95xx.
inline std::string former_name(const ascend::soc& chip) {
  const std::size_t number = chip.full_name.find('_');
  return std::string("Ascend910").append(number == std::string_view::npos ? "_95" : chip.full_name.substr(number));
}

}  // namespace npufuse::detail

namespace npufuse::ascend {

/// Every family and every part.
inline std::vector<soc> known_socs() {
  std::vector<soc> chips;
  for (const auto& row : npufuse::detail::soc_rows) {
    for (std::size_t start = 0; start < row.full_names.size(); start += chips.back().full_name.size() + 1) {
      const std::string_view rest = row.full_names.substr(start);
      chips.push_back({row.short_name, rest.substr(0, rest.find(' ')), row.ai_cores, row.vector_cores});
    }
  }
  return chips;
}

/// Takes a short, full or former name in any case. The error for another name suggests the nearest.
inline result<soc> parse_soc(std::string_view name) {
  using npufuse::detail::equal_ignoring_case;
  std::vector<std::string_view> names;
  std::vector<std::string_view> families;
  for (const soc& chip : known_socs()) {
    if (equal_ignoring_case(name, chip.full_name)) return chip;
    if (chip.short_name == "Ascend950" && equal_ignoring_case(name, npufuse::detail::former_name(chip))) return chip;
    names.push_back(chip.full_name);
    if (chip.full_name == chip.short_name) families.push_back(chip.short_name);
  }
  return error{"unknown SoC '" + printable(name) + "' (the families are " + detail::comma_separated(families) + ")" +
               detail::did_you_mean(name, names)};
}

}  // namespace npufuse::ascend
