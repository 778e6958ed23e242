// A pass that is a function of the built-in graph, and not a set of rules.
#pragma once

#include <cstddef>
#include <optional>

#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pass.hpp>

namespace npufuse::nn::detail {

/// `run` takes the most rewrites that it may make.
template <class Context>
pass<ir::graph, Context> function_pass(const char* name, const char* summary,
                                       report (*run)(ir::graph&, std::optional<std::size_t>),
                                       stage when = stage::after_infer_shape) {
  return {{.name = name, .stage = when, .summary = summary, .repeats = true},
          [run](ir::graph& g, const Context&, const rewrite_options<ir::graph>& options) -> result<report> {
            return run(g, options.max_rewrites);
          }};
}

}  // namespace npufuse::nn::detail
