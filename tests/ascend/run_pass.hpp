// Runs one of the shipped Ascend passes, for the tests of this folder.
#pragma once

#include <string>
#include <string_view>

#include <npufuse/ascend/settings.hpp>
#include <npufuse/ir/graph.hpp>

namespace support {

npufuse::ascend::settings on(std::string_view soc, bool cann_compatible = false);

/// Infers types and runs the pass. Gives "applied N", or else the first reason for declining, or "no match". It checks
/// that the graph stays valid, that it changes only if the pass says so, and that a second run changes nothing.
std::string run_pass(std::string_view name, npufuse::ir::graph& g, const npufuse::ascend::settings& target);

/// `run_pass` on a `graph_text`. If that makes one rewrite and the shapes are static, it also compares the numbers.
std::string checked_outcome(std::string_view name, const std::string& text, std::string_view soc = "Ascend910B");

/// The ops in order, separated by spaces.
std::string op_list(const npufuse::ir::graph& g);

/// The only node with this op.
npufuse::ir::node only(const npufuse::ir::graph& g, std::string_view op);

/// Checks that the graphs give the same outputs for seeded inputs.
void check_same_results(const npufuse::ir::graph& before, const npufuse::ir::graph& after, double margin = 1e-4);

/// `text` with every `from` replaced; there must be one.
std::string replaced(std::string text, std::string_view from, std::string_view to);

}  // namespace support
