// The back ends' decomposition tables, compiled once.
#pragma once

#include <npufuse/ascend/settings.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/decomposition_registry.hpp>

namespace opt {

using decomposition_registry = npufuse::decomposition_registry<npufuse::ir::graph, npufuse::ascend::settings>;

/// `npufuse::ascend::decompositions`.
decomposition_registry decompositions(bool fast_gelu = false);

}  // namespace opt
