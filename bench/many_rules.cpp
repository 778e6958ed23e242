// Matching with 1 to 256 rules that share their root op, on the built-in graph.
#include "built_in.hpp"
#include "harness.hpp"
#include "rule_sets.hpp"

namespace bench {
namespace {

/// One type for all sets, so that a rule's matcher is compiled once.
struct count_roots {
  tally* found;
  void operator()(std::size_t /*rule*/, const auto& m) const { found->add(m.root().id); }
};

template <family Kind, std::size_t Count>
tally search(const nf::ir::graph& graph) {
  tally found;
  nf::for_each_match(graph, rule_set<Kind, Count>, count_roots{&found});
  return found;
}

tally reference(const nf::ir::graph& graph) {
  tally found;
  for (const auto& m : nf::matches(graph, softmax_grad)) found.add(m.root().id);
  return found;
}

/// With one node of each op that the rules name, none can be set aside, and all must be told apart by their shapes.
ir::graph with_every_op(ir::graph graph) {
  const ir::value x = graph.add_input();
  for (const std::string_view op : rare_ops)
    graph.add_output(sketch::is_unary(op) ? graph.add(op, {x}) : graph.add(op, {x, x}));
  return graph;
}

template <family Kind, std::size_t... Counts>
void add_benchmarks(const std::string& name, std::index_sequence<Counts...> /*counts*/) {
  const auto usual = shared([] { return built_in_graph(make_workload(usual_size)); });
  const auto hardest = shared([=] { return with_every_op(usual()); });
  (add_search(name + "/" + std::to_string(Counts), usual_size, usual, search<Kind, Counts>, reference), ...);
  (add_search(name + "_every_op/" + std::to_string(Counts), usual_size, hardest, search<Kind, Counts>, reference), ...);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  constexpr std::index_sequence<1, 4, 16, 64, 256> counts;
  bench::add_benchmarks<bench::family::same>("rules/same", counts);
  bench::add_benchmarks<bench::family::mixed>("rules/mixed", counts);
  return bench::run_all(argc, argv);
}
