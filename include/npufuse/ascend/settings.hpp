// The target and the choices that the Ascend passes read. It is the context of their pipeline.
#pragma once

#include <cstdint>
#include <optional>

#include <npufuse/ascend/soc.hpp>

namespace npufuse::ascend {

/// How much work the Conv3D filter gradient may have and still take the transposed form.
enum class conv_filter_rule : std::uint8_t { fixed, cores };

struct settings {
  /// Without one, a rule that needs a kernel declines.
  std::optional<ascend::soc> soc{};
  /// Make CANN's decisions, also where they give a wrong or unrunnable graph.
  bool cann_compatible = false;
  conv_filter_rule filter_rule = conv_filter_rule::fixed;
};

}  // namespace npufuse::ascend
