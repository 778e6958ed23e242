// The parts of the engine that are the same for all rules on `ir::graph`. src/engine.cpp compiles them once.
#pragma once

#include <memory>
#include <optional>

#include <npufuse/ascend/detail/settings.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pass.hpp>

namespace npufuse::detail {

extern template class transaction<ir::graph>;
extern template pass<ir::graph, ascend::settings> pass_of_table(pass_info, std::shared_ptr<const void>,
                                                                rule_table<ir::graph>);
extern template report run_rules(ir::graph&, const rule_table<ir::graph>&, const rewrite_options<ir::graph>&,
                                 const void*, const std::optional<ir::node>&);
extern template void explain_rules(ir::graph&, const rule_table<ir::graph>&, const void*, nearest_misses&, bool);

}  // namespace npufuse::detail
