// A pass: a named rule set, or any function of the graph, with the stage that it runs in.
//
//   const auto fuse = nf::make_pass<MyGraph, Target>({.name = "SwishFusionPass"}, swish_rule);
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rewrite/detail/owned_rules.hpp>
#include <npufuse/rewrite/explain.hpp>

namespace npufuse {

/// The stages of CANN's Graph Engine, in the order that they run.
enum class stage : std::uint8_t {
  before_infer_shape,
  after_infer_shape,
  compatible_inherited,
  after_builtin_fusion_pass,
  after_origin_graph_optimize,
};

/// GE's name for the stage.
constexpr std::string_view to_string(stage which) {
  constexpr std::string_view names[] = {"BeforeInferShape", "AfterInferShape", "CompatibleInherited",
                                        "AfterBuiltinFusionPass", "AfterOriginGraphOptimize"};
  return names[static_cast<std::size_t>(which)];
}

/// What a pipeline needs to know to schedule a pass.
struct pass_info {
  std::string name;
  npufuse::stage stage = stage::after_infer_shape;
  /// One line, for a list of passes.
  std::string summary{};
  direction order = direction::forward;
  /// Whether it runs again when another pass of its stage has changed the graph.
  bool repeats = false;
  /// For a pipeline with stages of its own: the name of one. If it is set, `stage` is ignored.
  std::string stage_name{};
  /// As in `rewrite_options`.
  npufuse::sharing sharing = sharing::refuse;
  op_costs costs{};
  bool erases_unread = false;
};

/// The name of the stage that the pass runs in: its `stage_name`, or else GE's name for its `stage`.
inline std::string_view stage_of(const pass_info& info) {
  return info.stage_name.empty() ? to_string(info.stage) : info.stage_name;
}

/// `make_pass` makes one from rules. For any other, give `info` and `run`.
template <host_with_editing G, class Context = detail::no_context>
struct pass {
  pass_info info;
  /// An error means that the pass failed. It should heed the options' `max_rewrites`.
  std::function<result<report>(G&, const Context&, const rewrite_options<G>&)> run;
  /// The nearest misses, at most so many. May be empty.
  std::function<std::vector<near_miss>(G&, const Context&, std::size_t)> explain{};
};

namespace detail {

template <host_with_editing G>
rewrite_options<G> options_of(const pass_info& info) {
  return {.order = info.order, .sharing = info.sharing, .costs = info.costs, .erases_unread = info.erases_unread};
}

template <host_with_editing G, class Context>
pass<G, Context> pass_of_rules(pass_info info, const shared_rules<G>& rules) {
  const rewrite_options<G> own = options_of<G>(info);
  return {std::move(info),
          [rules](G& graph, const Context& context, const rewrite_options<G>& options) -> result<report> {
            return run_rules<G>(graph, rules->list, rules->with(&context), options);
          },
          [rules, own](G& graph, const Context& context, std::size_t most) {
            return explain_rules(graph, rules->list, rules->with(&context), most, own);
          }};
}

}  // namespace detail

/// A pass that applies the rules to a fixed point. Their guards and builders may take the pipeline's `Context`.
template <host_with_editing G, class Context = detail::no_context, rule_source Rules>
pass<G, Context> make_pass(pass_info info, const Rules& source) {
  return detail::pass_of_rules<G, Context>(std::move(info), detail::own_rules<G, Context>(source));
}

}  // namespace npufuse
