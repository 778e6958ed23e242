// Registers benchmarks that time one pass over a graph and check its outcome. A name is GROUP/CONTENDER/SIZE.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <benchmark/benchmark.h>

#include "tally.hpp"

namespace bench {

inline constexpr std::size_t sizes[] = {10'000, 100'000, 1'000'000};
inline constexpr std::size_t usual_size = 100'000;

/// Builds a graph when it is first needed, and keeps it for all who measure on it.
template <std::invocable Make>
auto shared(Make make) {
  using graph = decltype(make());
  return [make, held = std::make_shared<std::unique_ptr<graph>>()]() -> graph& {
    if (!*held) held->reset(new graph(make()));  // NOLINT(modernize-make-unique): the graph may be immovable
    return **held;
  };
}

inline std::string name_of(const std::string& name, std::size_t nodes) { return name + '/' + std::to_string(nodes); }

/// Times `search(graph())`, whose result must be that of `reference(graph())`.
template <std::invocable Graph, class Search, class Reference>
void add_search(const std::string& name, std::size_t nodes, Graph graph, Search search, Reference reference) {
  benchmark::RegisterBenchmark(name_of(name, nodes).c_str(), [=](benchmark::State& state) {
    auto& host = graph();
    if (search(host) != reference(host)) state.SkipWithError("it found other matches than the reference");
    for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(search(host));
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(nodes));
  })->Unit(benchmark::kMicrosecond);
}

/// Times `edit` on a fresh graph from `make`, after which `is_right` must hold. Making and freeing it are not timed.
template <std::invocable Make, class Edit, class Check>
void add_edit(const std::string& name, std::size_t nodes, Make make, Edit edit, Check is_right) {
  const auto run = [=](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      state.PauseTiming();
      {
        auto host = make();
        state.ResumeTiming();
        edit(host);
        state.PauseTiming();
        if (!is_right(host)) {
          state.SkipWithError("it left another graph than it should");
          break;
        }
      }
      state.ResumeTiming();
    }
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(nodes));
  };
  const auto iterations = static_cast<benchmark::IterationCount>(nodes < usual_size ? 10 : 1);
  benchmark::RegisterBenchmark(name_of(name, nodes).c_str(), run)
      ->Iterations(iterations)
      ->Unit(benchmark::kMicrosecond);
}

inline int run_all(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}

}  // namespace bench
