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

template <std::size_t... Counts>
void add_benchmarks() {
  const auto graph = shared([] { return built_in_graph(make_workload(usual_size)); });
  (add_search("rules/same/" + std::to_string(Counts), usual_size, graph, search<family::same, Counts>, reference), ...);
  (add_search("rules/mixed/" + std::to_string(Counts), usual_size, graph, search<family::mixed, Counts>, reference),
   ...);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::add_benchmarks<1, 4, 16, 64, 256>();
  return bench::run_all(argc, argv);
}
