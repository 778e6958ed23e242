// The numerical check of a rewrite, compiled once.
#pragma once

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/verify/verdict.hpp>

namespace opt {

/// `npufuse::verify::check_rewrite`.
npufuse::verify::verdict check_rewrite(const npufuse::proposal<npufuse::ir::graph>& rewrite);

}  // namespace opt
