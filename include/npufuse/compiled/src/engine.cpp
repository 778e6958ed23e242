// Instantiates what detail/engine.hpp declares.
#include <npufuse/compiled/detail/engine.hpp>

namespace npufuse::detail {

template class transaction<ir::graph>;
template rule_strategy<ir::graph> set_strategy(std::size_t);
template editing_code<ir::graph> whole_editing_code();
template pass<ir::graph, ascend::settings> pass_of_rules(pass_info, const shared_rules<ir::graph>&);
template report run_rules(ir::graph&, const rule_list<ir::graph>&, const call_context<ir::graph>&,
                          const rewrite_options<ir::graph>&, const std::optional<ir::node>&,
                          const editing_code<ir::graph>&);
template std::vector<near_miss> explain_rules(ir::graph&, const rule_list<ir::graph>&, const call_context<ir::graph>&,
                                              std::size_t, const rewrite_options<ir::graph>&);
template class interpreter<ir::graph>;

}  // namespace npufuse::detail
