// The op definitions and type inference, compiled once for the driver and the tests.
#pragma once

#include <memory>

#include <npufuse/ir/graph.hpp>

namespace opt {

/// The standard, neural-network and Ascend ops.
std::shared_ptr<const npufuse::ir::op_set> ops();

void infer_types(npufuse::ir::graph& graph);

}  // namespace opt
