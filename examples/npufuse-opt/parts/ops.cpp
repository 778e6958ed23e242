#include "parts/ops.hpp"

#include <npufuse/ascend/ops.hpp>
#include <npufuse/ir/infer.hpp>

std::shared_ptr<const npufuse::ir::op_set> opt::ops() { return npufuse::ascend::all_ops(); }

void opt::infer_types(npufuse::ir::graph& graph) { npufuse::ir::infer_types(graph); }
