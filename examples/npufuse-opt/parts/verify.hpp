// The numerical check of a rewrite, compiled once.
#pragma once

#include <functional>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/verify/verdict.hpp>

namespace opt {

using checker = std::function<npufuse::verify::verdict(const npufuse::proposal<npufuse::ir::graph>&)>;

/// A `npufuse::verify::checker`, which serves one graph.
checker make_checker();

}  // namespace opt
