// Rewriting the built-in graph: against a hand-written loop, from 100k to 1M nodes on graphs of several shapes, on two
// threads, and in memory.
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <new>
#include <thread>

#include "graphs.hpp"
#include "harness.hpp"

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

constexpr auto gradient = nf::associative<"Mul">(k, y, nf::op<"Sub">(g, nf::op<"ReduceSum">(Mul(g, y), nf::any)));
constexpr auto fuse_gradient = nf::rule<"SoftmaxGrad">(gradient).to(nf::op<"Fused">(g, y, k));
constexpr auto fuse_relus = nf::rule<"Relus">(Relu(Relu(y))).to(Relu(y));
constexpr auto drop_identity = nf::rule<"Identity">(nf::op<"Identity">(y)).to(y);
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
    const auto memory = [=](benchmark::State& state) {
      const test_case grown = fresh();
      for ([[maybe_unused]] auto iteration : state) {
        heap = {};
        // A copy has no spare capacity, so the figure does not depend on how near the size is to a power of two.
        run(std::make_unique<test_case>(grown)->graph);
        state.counters["value"] = static_cast<double>(heap.peak);
      }
    };
    benchmark::RegisterBenchmark(name_of("memory/" + name, size).c_str(), memory)->Iterations(1)->Repetitions(1);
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

/// Each thread edits graphs of its own, made beforehand. The hand-written loop shows what the machine's cores allow.
void threads(benchmark::State& state, void (*edit)(ir::graph&)) {
  constexpr std::size_t each = 10;
  const workload work = make_workload(usual_size);
  std::vector<std::vector<ir::graph>> graphs(static_cast<std::size_t>(state.range(0)));
  for (auto& own : graphs) {
    while (own.size() < each) own.push_back(built_in_graph(work));
  }
  for ([[maybe_unused]] auto iteration : state) {
    std::vector<std::jthread> running;
    running.reserve(graphs.size());
    for (auto& own : graphs) running.emplace_back([&] { std::ranges::for_each(own, edit); });
  }
  for (const auto& own : graphs) {
    const auto is_fused = [&](const ir::graph& graph) { return graph.node_count() == work.nodes_after_rewriting(); };
    if (!std::ranges::all_of(own, is_fused)) state.SkipWithError("a thread missed matches");
  }
  state.SetItemsProcessed(static_cast<std::int64_t>(graphs.size() * each * usual_size));
}

void rewrite_by_rule(ir::graph& graph) { nf::rewrite(graph, fuse); }

BENCHMARK(footprint)->Iterations(1)->Repetitions(1);
BENCHMARK(allocations)->Iterations(1)->Repetitions(1);
BENCHMARK_CAPTURE(threads, npufuse, rewrite_by_rule)->Arg(1)->Arg(2)->Iterations(1)->UseRealTime();
BENCHMARK_CAPTURE(threads, hand, rewrite_by_hand)->Arg(1)->Arg(2)->Iterations(1)->UseRealTime();

void add_benchmarks() {
  for (const std::size_t size : sizes) {
    const auto work = shared([=] { return make_workload(size); });
    const auto fresh = [=] { return built_in_graph(work()); };
    const auto is_fused = [=](const ir::graph& graph) { return graph.node_count() == work().nodes_after_rewriting(); };
    add_edit("rewrite/built_in/hand", size, fresh, rewrite_by_hand, is_fused);
    add_edit("rewrite/built_in/npufuse", size, fresh, rewrite_by_rule, is_fused);
  }
  add_growth("synthetic", synthetic, [](ir::graph& graph) { return nf::rewrite(graph, fuse); });
  add_growth("model", repeated_model, [](ir::graph& graph) { return nf::rewrite(graph, fuse_gradient); });
  add_growth("chain", chain, [](ir::graph& graph) { return nf::rewrite(graph, fuse_relus); });
  add_growth("fan_out", fan_out, [](ir::graph& graph) { return nf::rewrite(graph, fuse_relus); });
  add_growth("cycle_prone", cycle_prone, [](ir::graph& graph) { return nf::rewrite(graph, fuse_pair); });
  add_growth("far_pairs", far_pairs, [](ir::graph& graph) { return nf::rewrite(graph, fuse_pair); });
  add_growth("tapped_chain", tapped_chain,
             [](ir::graph& graph) { return nf::rewrite(graph, drop_identity, {.order = nf::direction::backward}); });
  add_growth("control_hub", control_hub, [](ir::graph& graph) { return nf::rewrite(graph, fuse_relus); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::add_benchmarks();
  return bench::run_all(argc, argv);
}
