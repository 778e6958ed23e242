// The parts of the engine that are the same for all rules on `ir::graph`. src/engine.cpp compiles them once.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <npufuse/ascend/detail/settings.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pass.hpp>

namespace npufuse::detail {

extern template class transaction<ir::graph>;
extern template rule_strategy<ir::graph> set_strategy(std::size_t);
extern template editing_code<ir::graph> whole_editing_code();
extern template pass<ir::graph, ascend::settings> pass_of_rules(pass_info, const shared_rules<ir::graph>&);
extern template report run_rules(ir::graph&, const rule_list<ir::graph>&, const call_context<ir::graph>&,
                                 const rewrite_options<ir::graph>&, const std::optional<ir::node>&,
                                 const editing_code<ir::graph>&);
extern template std::vector<near_miss> explain_rules(ir::graph&, const rule_list<ir::graph>&,
                                                     const call_context<ir::graph>&, std::size_t,
                                                     const rewrite_options<ir::graph>&);
extern template class interpreter<ir::graph>;

}  // namespace npufuse::detail
