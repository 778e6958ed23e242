// Rewriting the built-in graph: against a hand-written loop, from 100k to 1M nodes on graphs of several shapes, on two
// threads, and in memory.
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <new>
#include <thread>

#include "built_in.hpp"
#include "harness.hpp"
#include "parts/files.hpp"

namespace {

struct heap_use {
  std::size_t allocations = 0;
  std::ptrdiff_t bytes = 0;
  std::ptrdiff_t peak = 0;
};
thread_local heap_use heap;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t size) {
  void* const block = std::malloc(size);
  if (block == nullptr) std::abort();
  ++heap.allocations;
  heap.peak = std::max(heap.peak, heap.bytes += static_cast<std::ptrdiff_t>(malloc_usable_size(block)));
  return block;
}
[[gnu::noinline]] void operator delete(void* block) noexcept {
  heap.bytes -= static_cast<std::ptrdiff_t>(malloc_usable_size(block));
  std::free(block);
}
void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }

namespace bench {
namespace {

/// It checks for escapes, but not for attributes, types, side effects or control edges, and records no origins.
void rewrite_by_hand(ir::graph& graph) {
  built_in_accessors{graph}.for_each_match<style::selecting>(
      [&](ir::node root, auto scaled, auto sub, auto neg, auto product, auto kk, auto yy, auto gg) {
        for (const std::uint32_t inner : {scaled.id, sub.id, neg.id, product.id}) {
          if (graph.is_output({inner}) || std::next(graph.users({inner}).begin()) != graph.users({inner}).end()) return;
        }
        const std::array<ir::value, 3> inputs{{{gg}, {yy}, {kk}}};
        graph.replace({root.id}, {graph.add_node("Fused", inputs, {}, 1, root).id});
        for (const std::uint32_t old : {root.id, scaled.id, sub.id, neg.id, product.id}) graph.erase({old});
      });
}

/// The yardstick for growth: it reads every node's op and its operands' ops and first users.
std::size_t linear_pass(const ir::graph& graph) {
  std::size_t sum = 0;
  for (const ir::node node : graph.nodes()) {
    for (const ir::value input : graph.inputs(node)) {
      sum +=
          static_cast<std::size_t>(graph.op({input.id})) + (input.is_absent() ? 0 : (*graph.users(input).begin()).id);
    }
  }
  return sum;
}

struct test_case {
  ir::graph graph;
  std::size_t rewrites = 0;
};

test_case synthetic(std::size_t size) {
  const workload work = make_workload(size);
  return {built_in_graph(work), work.matches()};
}

/// The ops and edges of a real model that has ten softmax gradients, over and over.
test_case repeated_model(std::size_t size) {
  const auto file = opt::load(NPUFUSE_TEST_DATA "/onnx/attention_backward_mixed.onnx", std::make_shared<ir::op_set>());
  if (!file) std::abort();
  const ir::graph& model = (*file)->graph();
  test_case made;
  for (std::vector<ir::value> copies(model.id_bound()); made.graph.node_count() < size; made.rewrites += 10) {
    for (const ir::value input : model.inputs()) copies[input.id] = made.graph.add_input();
    for (const ir::node node : model.nodes()) {
      std::vector<ir::value> inputs;
      for (const ir::value input : model.inputs(node)) inputs.push_back(copies[input.id]);
      const ir::node copy = made.graph.add_node(model.op_name(node), inputs, {}, model.outputs(node).size());
      for (std::size_t i = 0; i < model.outputs(node).size(); ++i)
        copies[model.outputs(node)[i].id] = made.graph.outputs(copy)[i];
    }
    for (const ir::value output : model.outputs()) made.graph.add_output(copies[output.id]);
  }
  return made;
}

test_case chain(std::size_t size) {
  test_case made{ir::graph(), size - 1};
  ir::value last = made.graph.add_input();
  for (std::size_t i = 0; i < size; ++i) last = made.graph.add("Relu", {last});
  made.graph.add_output(last);
  return made;
}

/// One value with a user for every ten nodes.
test_case fan_out(std::size_t size) {
  test_case made{ir::graph(), size / 10};
  const ir::value x = made.graph.add("Abs", {made.graph.add_input()});
  for (std::size_t i = 0; i < made.rewrites; ++i) {
    ir::value last = made.graph.add("Relu", {made.graph.add("Relu", {x})});
    for (int more = 0; more < 8; ++more) last = made.graph.add("Neg", {last});
    made.graph.add_output(last);
  }
  return made;
}

/// Pairs of Sub and Div that read one value. Fusing one pair in two would make a cycle; the others need a node moved.
test_case cycle_prone(std::size_t size) {
  test_case made{ir::graph(), size / 10};
  ir::graph& graph = made.graph;
  ir::value x = graph.add_input();
  for (std::size_t i = 0; i < size / 5; ++i) {
    const ir::value between = graph.add("Neg", {graph.add("Sub", {x, x})});
    const ir::value apart = graph.add("Neg", {x});
    x = graph.add("Add", {between, graph.add("Div", {x, i % 2 == 0 ? apart : between})});
  }
  graph.add_output(x);
  return made;
}

constexpr auto Relu = nf::op<"Relu">;
constexpr auto gradient = nf::associative<"Mul">(k, y, nf::op<"Sub">(g, nf::op<"ReduceSum">(Mul(g, y), nf::any)));
constexpr auto fuse_gradient = nf::rule<"SoftmaxGrad">(gradient).to(nf::op<"Fused">(g, y, k));
constexpr auto fuse_relus = nf::rule<"Relus">(Relu(Relu(y))).to(Relu(y));
constexpr auto both = nf::named<"both">(nf::op<"SubDiv">(y, k));
constexpr auto fuse_pair =
    nf::rule<"Pair">(nf::roots(nf::op<"Sub">(y, y), nf::op<"Div">(y, k))).to(nf::roots(both, nf::output<1>(both)));

/// The time, the yardstick's time, and the peak memory of the graph and the run together.
void add_growth(const std::string& name, test_case (*make)(std::size_t),
                const std::function<nf::report(ir::graph&)>& run) {
  for (const std::size_t size : {usual_size, 10 * usual_size}) {
    const auto fresh = [=] { return make(size); };
    add_edit(
        "growth/" + name + "/npufuse", size, fresh, [=](test_case& one) { one.rewrites -= run(one.graph).applied(); },
        [](const test_case& one) { return one.rewrites == 0; });
    add_edit(
        "growth/" + name + "/linear", size, fresh, [](test_case& one) { one.rewrites = linear_pass(one.graph); },
        [](const test_case& one) { return one.rewrites != 0; });
    benchmark::RegisterBenchmark(name_of("memory/" + name, size).c_str(),
                                 [=](benchmark::State& state) {
                                   for ([[maybe_unused]] auto iteration : state) {
                                     heap = {};
                                     run(std::make_unique<test_case>(fresh())->graph);
                                     state.counters["value"] = static_cast<double>(heap.peak);
                                   }
                                 })
        ->Iterations(1)
        ->Repetitions(1);
  }
}

void footprint(benchmark::State& state) {
  const workload work = make_workload(usual_size);
  for ([[maybe_unused]] auto iteration : state) {
    const ir::graph graph = built_in_graph(work);
    // A copy has no spare capacity.
    state.counters["value"] =
        static_cast<double>(ir::graph(graph).structure_bytes()) / static_cast<double>(graph.node_count());
  }
}

/// How many more allocations a search of 100k nodes makes than one of 10k.
void allocations(benchmark::State& state) {
  const auto made_by_search = [](std::size_t size) {
    const ir::graph graph = built_in_graph(make_workload(size));
    heap = {};
    for (const auto& m : nf::matches(graph, softmax_grad)) benchmark::DoNotOptimize(m.root());
    return static_cast<double>(heap.allocations);
  };
  for ([[maybe_unused]] auto iteration : state)
    state.counters["value"] = made_by_search(usual_size) - made_by_search(usual_size / 10);
}

/// Each thread rewrites graphs of its own, made beforehand.
void threads(benchmark::State& state) {
  constexpr std::size_t each = 10;
  const workload work = make_workload(usual_size);
  std::vector<std::vector<ir::graph>> graphs(static_cast<std::size_t>(state.range(0)));
  for (auto& own : graphs) {
    while (own.size() < each) own.push_back(built_in_graph(work));
  }
  std::atomic<std::size_t> applied = 0;
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<std::jthread> running;
    running.reserve(graphs.size());
    for (auto& own : graphs) {
      running.emplace_back([&] {
        for (ir::graph& graph : own) applied += nf::rewrite(graph, fuse).applied();
      });
    }
  }
  if (applied != graphs.size() * each * work.matches()) state.SkipWithError("a thread missed matches");
  state.SetItemsProcessed(static_cast<std::int64_t>(graphs.size() * each * usual_size));
}

BENCHMARK(footprint)->Iterations(1)->Repetitions(1);
BENCHMARK(allocations)->Iterations(1)->Repetitions(1);
BENCHMARK(threads)->Arg(1)->Arg(2)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);

void add_benchmarks() {
  for (const std::size_t size : sizes) {
    const auto work = shared([=] { return make_workload(size); });
    const auto fresh = [=] { return built_in_graph(work()); };
    const auto is_fused = [=](const ir::graph& graph) { return graph.node_count() == work().nodes_after_rewriting(); };
    add_edit("rewrite/built_in/hand", size, fresh, rewrite_by_hand, is_fused);
    add_edit("rewrite/built_in/npufuse", size, fresh, [](ir::graph& graph) { nf::rewrite(graph, fuse); }, is_fused);
  }
  add_growth("synthetic", synthetic, [](ir::graph& graph) { return nf::rewrite(graph, fuse); });
  add_growth("model", repeated_model, [](ir::graph& graph) { return nf::rewrite(graph, fuse_gradient); });
  add_growth("chain", chain, [](ir::graph& graph) { return nf::rewrite(graph, fuse_relus); });
  add_growth("fan_out", fan_out, [](ir::graph& graph) { return nf::rewrite(graph, fuse_relus); });
  add_growth("cycle_prone", cycle_prone, [](ir::graph& graph) { return nf::rewrite(graph, fuse_pair); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::add_benchmarks();
  return bench::run_all(argc, argv);
}
