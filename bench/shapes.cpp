// Matching on a real model, a chain and a value with many users, against hand-written code on the same built-in graph.
#include "graphs.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr auto gradient = Mul(Mul(k, y), nf::op<"Sub">(g, nf::op<"ReduceSum">(Mul(g, y), nf::any)));

template <const auto& Pattern>
[[gnu::noinline]] tally by_pattern(const test_case& one) {
  tally found;
  for (const auto& m : nf::matches(one.graph, Pattern)) found.add(m.root().id, m[y].id);
  return found;
}

template <style How>
[[gnu::noinline]] tally gradient_by_hand(const test_case& one) {
  tally found;
  built_in_accessors{one.graph, "ReduceSum", 2}.for_each_match<How>(
      [&](ir::node root, auto, auto, auto, auto, auto, auto yy, auto) { found.add(root.id, yy); });
  return found;
}

constexpr auto relus = Relu(Relu(y));

[[gnu::noinline]] tally relus_by_hand(const test_case& one) {
  tally found;
  const ir::graph& graph = one.graph;
  const ir::symbol relu = graph.find_symbol("Relu");
  for (const ir::node root : graph.nodes_with_op(relu)) {
    if (graph.inputs(root).size() != 1) continue;
    const ir::node inner{graph.inputs(root)[0].id};
    if (graph.op(inner) == relu && graph.inputs(inner).size() == 1) found.add(root.id, graph.inputs(inner)[0].id);
  }
  return found;
}

void add_relus(const std::string& name, test_case (*make)(std::size_t), std::size_t size) {
  const auto graph = shared([=] { return make(size); });
  add_search("match/" + name + "/hand", size, graph, relus_by_hand, by_pattern<relus>);
  add_search("match/" + name + "/npufuse", size, graph, by_pattern<relus>, relus_by_hand);
}

void add_benchmarks() {
  const auto model = shared([] { return repeated_model(usual_size); });
  for_each_style([&]<style How> {
    if constexpr (!How.batches) {
      add_search("match/model/" + How.name(), usual_size, model, gradient_by_hand<How>, by_pattern<gradient>);
    }
  });
  add_search("match/model/npufuse", usual_size, model, by_pattern<gradient>, gradient_by_hand<style{}>);
  add_relus("chain", chain, 10 * usual_size);
  add_relus("fan_out", fan_out, 10 * usual_size);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::add_benchmarks();
  return bench::run_all(argc, argv);
}
