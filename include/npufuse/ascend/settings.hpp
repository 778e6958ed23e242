// The target and the choices that the Ascend passes read. It is the context of their pipeline.
//
//   passes.run(graph, {.soc = *ascend::parse_soc("Ascend950"), .filter_rule = ascend::conv_filter_rule::cores});
#pragma once

#include <string_view>

#include <npufuse/ascend/detail/settings.hpp>
#include <npufuse/ascend/op_support.hpp>

namespace npufuse::ascend {

constexpr auto settings::has_kernel(std::string_view op, element_type element) const {
  return soc && can_run(*soc, op, element);
}

}  // namespace npufuse::ascend
