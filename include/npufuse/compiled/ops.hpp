// The shipped op definitions and type inference, already compiled. Link npufuse::compiled.
//
//   ir::graph g(compiled::ops());
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <npufuse/ascend/soc.hpp>
#include <npufuse/core/element_type.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::compiled {

/// `ascend::all_ops`: a new set of the standard, neural-network and Ascend ops.
std::shared_ptr<const ir::op_set> ops();

/// `ir::infer_types`.
void infer_types(ir::graph& graph);

/// `ascend::can_run`.
bool can_run(const ascend::soc& chip, std::string_view op, element_type element = element_type::unknown);

/// `ascend::why_unsupported`.
std::optional<std::string> why_unsupported(const ascend::soc& chip, std::string_view op,
                                           element_type element = element_type::unknown);

}  // namespace npufuse::compiled
