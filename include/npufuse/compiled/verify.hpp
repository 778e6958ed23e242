// The numerical check of a rewrite, already compiled. Link npufuse::compiled.
//
//   options.check = [&, check = compiled::make_checker()](const auto& rewrite) { return tally.add(check(rewrite)); };
#pragma once

#include <functional>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/verify/verdict.hpp>

namespace npufuse::compiled {

using checker = std::function<verify::verdict(const proposal<ir::graph>&)>;

/// A `verify::checker` with the default limits. It serves one graph.
checker make_checker();
/// The same with that `check_limits::max_total_cost`.
checker make_checker(double max_total_cost);

}  // namespace npufuse::compiled
