// TransferToNpuPass: renames CUDA's devices and collective back end in the attributes of every node.
//
//   ascend::add_transfer_pass(passes);   // device="cuda:1" becomes "npu:1", and backend="nccl" becomes "hccl"
//
// It is a function and not a rule, because it must also reach the nodes that no rule may replace: those of unknown ops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ascend/detail/pass_facts.hpp>
#include <npufuse/ascend/device_mapping.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/pass/pipeline.hpp>

namespace npufuse::detail {

/// Whether it changed the node.
inline bool transfer_node(ir::graph& g, ir::node n) {
  // An op of another domain is called `domain::op`.
  const std::string_view op = std::string_view(g.op_name(n)).substr(g.op_name(n).rfind(':') + 1);
  std::vector<named_attribute> changed;
  for (const auto& [name, value] : g.attributes(n)) {
    if (auto mapped = ascend::map_device_argument({op, name}, value)) changed.push_back({name, std::move(*mapped)});
  }
  for (named_attribute& entry : changed) g.set_attribute(n, entry.name, std::move(entry.value));
  return !changed.empty();
}

/// Each changed node counts as one rewrite.
inline report transfer_graph(ir::graph& root, std::size_t most) {
  std::size_t count = 0;
  for (std::vector<ir::graph*> open{&root}; !open.empty();) {
    ir::graph& g = *open.back();
    open.pop_back();
    for (const ir::node n : g.nodes()) {
      if (count < most && transfer_node(g, n)) ++count;
    }
    graph_traits<ir::graph>::for_each_body(g, [&](ir::graph& body) { open.push_back(&body); });
  }
  return {{{"TransferToNpu", count, count}}, count == most ? stop_reason::limit_reached : stop_reason::settled};
}

struct transfer_pass {
  static constexpr pass_facts facts{.name = "TransferToNpuPass",
                                    .summary = "Renames cuda to npu and nccl to hccl in device attributes",
                                    .stage = stage::before_infer_shape,
                                    .family = pass_family::transfer};

  static result<report> run(ir::graph& g, const ascend::settings&, const rewrite_options<ir::graph>& options) {
    return transfer_graph(g, options.max_rewrites.value_or(SIZE_MAX));
  }
};

}  // namespace npufuse::detail

namespace npufuse::ascend {

/// The pass runs in the first stage, and needs no SoC.
inline void add_transfer_pass(pipeline<ir::graph, settings>& passes) {
  passes.add(npufuse::detail::make_ascend_pass<ir::graph, npufuse::detail::transfer_pass>());
}

}  // namespace npufuse::ascend
