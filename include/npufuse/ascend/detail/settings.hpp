// The types of ascend/settings.hpp, without the definition of `has_kernel`. That needs every pass, and a pass needs
// these types.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <npufuse/ascend/detail/op_support.hpp>
#include <npufuse/ascend/soc.hpp>

namespace npufuse::ascend {

/// How much work the Conv3D filter gradient may have and still take the transposed form.
enum class conv_filter_rule : std::uint8_t { fixed, cores };

/// The shapes of one Conv3D input gradient. The filter is DHWCN, and the other two are NDHWC.
struct conv_shapes {
  std::array<std::int64_t, 5> y;
  std::array<std::int64_t, 5> filter;
  std::array<std::int64_t, 5> out_backprop;
};

/// Those that CANN computes in NCDHW. The choice is about speed: both forms are right for any shapes.
inline constexpr conv_shapes cann_transposed_shapes[] = {
    {{256, 1, 8, 8, 512}, {1, 4, 4, 512, 1037}, {256, 1, 4, 4, 1037}},
    {{256, 1, 32, 32, 128}, {1, 4, 4, 128, 269}, {256, 1, 16, 16, 269}},
    {{256, 1, 8, 8, 1024}, {1, 4, 4, 1024, 1037}, {256, 1, 4, 4, 1037}},
    {{256, 1, 16, 16, 256}, {1, 4, 4, 256, 525}, {256, 1, 8, 8, 525}},
    {{256, 1, 64, 64, 64}, {1, 4, 4, 64, 141}, {256, 1, 32, 32, 141}},
    {{256, 1, 32, 32, 256}, {1, 4, 4, 256, 781}, {256, 1, 16, 16, 781}},
    {{256, 1, 64, 64, 128}, {1, 4, 4, 128, 397}, {256, 1, 32, 32, 397}},
    {{256, 1, 128, 128, 3}, {1, 4, 4, 3, 205}, {256, 1, 64, 64, 205}},
    {{256, 1, 16, 16, 512}, {1, 4, 4, 512, 1549}, {256, 1, 8, 8, 1549}},
    {{64, 1, 32, 32, 128}, {1, 5, 5, 128, 256}, {64, 1, 16, 16, 256}},
    {{64, 1, 64, 64, 32}, {1, 5, 5, 32, 128}, {64, 1, 32, 32, 128}},
};

/// The context of every Ascend rule.
struct settings {
  /// Without one, a rule that needs a kernel declines.
  std::optional<ascend::soc> soc{};
  /// Make CANN's decisions, also where they give a wrong or unrunnable graph.
  bool cann_compatible = false;
  conv_filter_rule filter_rule = conv_filter_rule::fixed;
  /// Where the Conv3D input gradient takes the transposed form. The table must outlive the run.
  std::span<const conv_shapes> transposed_shapes = cann_transposed_shapes;

  /// `can_run` for the chosen SoC; false without one. With `auto`, a call that lacks the definition fails to compile
  /// rather than to link.
  constexpr auto has_kernel(  // include <npufuse/ascend/settings.hpp> to call it
      std::string_view op, element_type element = element_type::unknown) const;
};

}  // namespace npufuse::ascend

namespace npufuse::detail {

/// `settings::has_kernel` for a shipped pass, which looks only at its own rows.
constexpr bool has_kernel(const ascend::settings& target, std::span<const op_support> rows, std::string_view op,
                          element_type element = element_type::unknown) {
  return target.soc && is_supported(rows, *target.soc, op, element);
}

}  // namespace npufuse::detail
