// Passes in stage order, with type inference between the stages.
//
//   nf::pipeline<MyGraph, Target> passes;
//   passes.add(nf::make_pass<MyGraph, Target>({.name = "MyPass"}, my_rule));
//   const nf::pipeline_report done = passes.run(graph, target);
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/detail/suggest.hpp>
#include <npufuse/pass/detail/stage_progress.hpp>
#include <npufuse/pass/pass.hpp>
#include <npufuse/pass/pipeline_report.hpp>

namespace npufuse {

/// One stage of a pipeline.
struct stage_info {
  std::string name;
  /// Whether types are inferred before its passes run.
  bool infers_types = true;
};

/// The stages of `npufuse::stage`, which a pipeline has unless it is given others.
inline std::vector<stage_info> ge_stages() {
  std::vector<stage_info> stages;
  for (const stage one : {stage::before_infer_shape, stage::after_infer_shape, stage::compatible_inherited,
                          stage::after_builtin_fusion_pass, stage::after_origin_graph_optimize}) {
    stages.push_back({std::string(to_string(one)), one != stage::before_infer_shape});
  }
  return stages;
}

/// How one run of a pipeline goes.
template <host_with_editing G>
struct pipeline_options {
  /// Says which passes run; all if empty.
  std::function<bool(const pass_info&)> enabled{};
  /// Over all passes.
  std::optional<std::size_t> max_rewrites{};
  /// As in `rewrite_options`, for every pass.
  std::function<result<>(const proposal<G>&)> check{};
  /// The name of a pass whose nearest misses are wanted.
  std::string explain{};
  /// Told of each pass before it runs.
  std::function<void(const pass_info&)> on_pass{};
};

/// A list of passes. Running it does not change it, so it serves any number of graphs.
template <host_with_editing G, class Context = detail::no_context>
class pipeline {
 public:
  /// `infer` is called before each round of a stage that `infers_types`, unless the graph is unchanged since the last
  /// call. The stages run in the order given.
  explicit pipeline(std::function<void(G&)> infer = {}, std::vector<stage_info> stages = ge_stages())
      : infer_(std::move(infer)), stages_(std::move(stages)) {}

  /// Within a stage, passes run in the order that they were added. One with the name of an earlier pass replaces it.
  pipeline& add(pass<G, Context> added) {
    std::erase_if(passes_, [&](const auto& other) { return other.info.name == added.info.name; });
    const std::size_t own = stage_index(added.info);
    const auto later = std::ranges::find_if(passes_, [&](const auto& other) { return stage_index(other.info) > own; });
    passes_.insert(later, std::move(added));
    return *this;
  }

  /// In the order that they run.
  std::span<const pass<G, Context>> passes() const { return passes_; }

  /// Ends early at a pass that fails or does not settle, and at `max_rewrites`. If a pass names a stage that the
  /// pipeline does not have, it fails before any pass runs.
  pipeline_report run(G& graph, const Context& context = {}, const pipeline_options<G>& options = {}) const {
    progress state{graph, context, options};
    // `add` sorts a pass with an unknown stage to the end.
    if (!passes_.empty() && stage_index(passes_.back().info) == stages_.size())
      state.outcome.failure = unknown_stage(passes_.back().info);
    auto next = passes_.begin();
    for (std::size_t at = 0; at < stages_.size() && state.going(); ++at) {
      std::vector<const pass<G, Context>*> enabled;
      for (; next != passes_.end() && stage_index(next->info) == at; ++next) {
        if (!options.enabled || options.enabled(next->info)) enabled.push_back(&*next);
      }
      run_stage(enabled, stages_[at].infers_types, state);
    }
    return std::move(state.outcome);
  }

 private:
  struct progress {
    G& graph;
    const Context& context;
    const pipeline_options<G>& options;
    pipeline_report outcome{};
    std::size_t applied = 0;
    std::optional<std::size_t> inferred_at{};

    bool going() const { return outcome.stopped == stop_reason::settled && !outcome.failure; }
  };

  /// The number of stages if the pass's stage is not among them.
  std::size_t stage_index(const pass_info& info) const {
    return static_cast<std::size_t>(std::ranges::find(stages_, stage_of(info), &stage_info::name) - stages_.begin());
  }

  error unknown_stage(const pass_info& info) const {
    std::vector<std::string_view> names;
    for (const stage_info& one : stages_) names.emplace_back(one.name);
    return {printable(info.name) + " is in the stage \"" + printable(stage_of(info)) + "\", but the pipeline has " +
            (names.empty() ? "no stages" : "only " + detail::comma_separated(names)) +
            detail::did_you_mean(stage_of(info), names)};
  }

  void run_stage(const std::vector<const pass<G, Context>*>& stage, bool infers_types, progress& state) const {
    const std::size_t first_report = state.outcome.passes.size();
    std::vector<std::optional<std::size_t>> ran_at(stage.size());
    detail::stage_progress<G> watch;
    for (std::size_t round = 0; state.going(); ++round) {
      std::string active;
      bool inferred = false;
      for (std::size_t i = 0; i < stage.size() && state.going(); ++i) {
        const pass_info& info = stage[i]->info;
        if (round > 0 && !info.repeats) continue;
        if (!std::exchange(inferred, true) && infers_types) infer(state);
        // Skip a pass if nothing has changed since it started its last run with up-to-date types.
        if (ran_at[i] == state.applied) continue;
        if (round == 0) state.outcome.passes.emplace_back().name = info.name;
        ran_at[i] = state.inferred_at == state.applied ? state.inferred_at : std::nullopt;
        const std::size_t before = state.applied;
        run_pass(*stage[i], state, state.outcome.passes[first_report + i]);
        if (state.applied != before) active.append(active.empty() ? "" : ", ").append(info.name);
      }
      if (active.empty()) return;
      if (state.going() && watch.is_stalled(state.graph, round)) {
        state.outcome.stopped = stop_reason::did_not_settle;
        state.outcome.failure = error{"these passes did not settle: " + active};
      }
    }
  }

  void infer(progress& state) const {
    if (infer_ && state.inferred_at != state.applied) infer_(state.graph);
    state.inferred_at = state.applied;
  }

  static void run_pass(const pass<G, Context>& one, progress& state, pass_report& sum) {
    const pipeline_options<G>& options = state.options;
    if (options.on_pass) options.on_pass(one.info);
    rewrite_options<G> limits = detail::options_of<G>(one.info);
    limits.check = options.check;
    if (options.max_rewrites) limits.max_rewrites = *options.max_rewrites - state.applied;
    const result<report> done = one.run(state.graph, state.context, limits);
    if (!done) {
      sum.outcome = pass_outcome::failed;
      state.outcome.failure = error{one.info.name + " failed: " + done.error().message};
      return;
    }
    state.applied += done->applied();
    sum.applied += done->applied();
    sum.matched = sum.applied;
    sum.declined.clear();
    sum.refusals.clear();
    for (const rule_report& rule : done->rules) {
      sum.matched += rule.matched - rule.applied;
      for (const auto& [reason, count] : rule.declined) sum.declined[reason] += count;
      for (const refusal_count& refused : rule.refusals) detail::add_refusals(sum.refusals, refused);
    }
    if (sum.applied != 0) sum.outcome = pass_outcome::changed;
    if (one.explain && options.explain == one.info.name) sum.misses = one.explain(state.graph, state.context, 10);

    if (done->stopped == stop_reason::did_not_settle) {
      const std::string names = detail::comma_separated(done->unsettled_rules);
      sum.outcome = pass_outcome::failed;
      state.outcome.stopped = stop_reason::did_not_settle;
      state.outcome.failure = error{one.info.name + " did not settle; these rules kept applying: " + names};
    } else if (options.max_rewrites && state.applied >= *options.max_rewrites) {
      state.outcome.stopped = stop_reason::limit_reached;
    }
  }

  std::function<void(G&)> infer_;
  std::vector<stage_info> stages_;
  std::vector<pass<G, Context>> passes_;
};

}  // namespace npufuse
