// Instantiates what detail/engine.hpp declares.
#include <npufuse/compiled/detail/engine.hpp>

namespace npufuse::detail {

template class transaction<ir::graph>;
template pass<ir::graph, ascend::settings> pass_of_table(pass_info, std::shared_ptr<const void>, rule_table<ir::graph>);
template report run_rules(ir::graph&, const rule_table<ir::graph>&, const rewrite_options<ir::graph>&, const void*,
                          const std::optional<ir::node>&);
template void explain_rules(ir::graph&, const rule_table<ir::graph>&, const void*, nearest_misses&, bool);

}  // namespace npufuse::detail
