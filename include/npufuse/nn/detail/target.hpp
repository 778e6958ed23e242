// What rules ask of the program that will read the saved graph. Only the built-in graph can have such a target.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <npufuse/ir/graph.hpp>

namespace npufuse::nn::detail {

inline constexpr std::string_view worth_making = "the target has the op, or its body is shorter than the match";

/// Whether the target makes this op by itself from its usual spelling.
template <class G>
bool target_fuses([[maybe_unused]] const G& graph, [[maybe_unused]] std::string_view op) {
  if constexpr (std::derived_from<G, ir::graph>) return graph.target() != nullptr && graph.target()->fuses(op);
  return false;
}

/// Whether there is a target, and this op would be saved as the nodes of its body.
template <class G>
bool target_lacks([[maybe_unused]] const G& graph, [[maybe_unused]] std::string_view op) {
  if constexpr (std::derived_from<G, ir::graph>) return graph.target() != nullptr && !graph.target()->takes(op);
  return false;
}

/// Whether more than `most` nodes, other than constants, lead from `operands` to `root`.
inline bool takes_more_nodes(const ir::graph& g, ir::node root, std::span<const ir::value> operands, std::size_t most) {
  std::vector<ir::node> found{root};
  for (std::size_t i = 0; i < found.size() && found.size() <= most; ++i) {
    for (const ir::value input : g.inputs(found[i])) {
      const auto maker = g.producer(input);
      if (!maker || g.constant_of(input) != nullptr || std::ranges::count(operands, input) != 0) continue;
      if (std::ranges::count(found, *maker) == 0) found.push_back(*maker);
    }
  }
  return found.size() > most;
}

/// Whether to fuse the nodes from `operands` to `root` into `op`. If the op is saved as its body, that must be shorter.
/// Otherwise the source's own nodes are better, since they keep their names.
inline bool is_worth_making(const ir::graph& g, ir::node root, std::string_view op, std::span<const ir::value> operands,
                            std::span<const named_attribute> attributes) {
  const ir::op_definition* const definition = g.target() != nullptr && g.ops() ? g.ops()->find(op) : nullptr;
  if (definition == nullptr) return true;
  std::vector<operand_info> inputs;
  for (const ir::value v : operands) inputs.push_back({&g.type_of(v)});
  const auto size = g.target()->body_size({*definition, inputs, attributes});
  return !size || takes_more_nodes(g, root, operands, *size);
}

/// The same for a match on any host.
template <class Match, class Value>
bool is_worth_making([[maybe_unused]] const Match& m, [[maybe_unused]] std::string_view op,
                     [[maybe_unused]] const std::vector<Value>& operands,
                     [[maybe_unused]] std::initializer_list<named_attribute> attributes = {}) {
  if constexpr (std::same_as<Value, ir::value>) return is_worth_making(m.graph(), m.root(), op, operands, attributes);
  return true;
}

/// The nodes that count out the positions for an embedding of a partly dynamic shape. A target that fuses such
/// embeddings looks for these very nodes, so they are neither folded nor shared.
inline std::unordered_set<ir::node> nodes_kept_for_target(const ir::graph& g) {
  constexpr std::size_t most_nodes = 16;
  std::unordered_set<ir::node> kept;
  if (!target_fuses(g, "EmbedLayerNormalization")) return kept;
  for (const ir::node gather : g.nodes_with_op(g.find_symbol("Gather"))) {
    const auto inputs = g.inputs(gather);
    if (inputs.size() != 2 || g.constant_of(inputs[0]) == nullptr || g.type_of(inputs[1]).static_shape()) continue;
    const auto positions = g.producer(inputs[1]);
    if (!positions || g.op_name(*positions) != "Expand") continue;
    std::vector<ir::node> found{*positions};
    for (std::size_t i = 0; i < found.size() && found.size() <= most_nodes; ++i) {
      for (const ir::value input : g.inputs(found[i])) {
        const auto maker = g.op_name(found[i]) != "Shape" && !g.constant_of(input) ? g.producer(input) : std::nullopt;
        if (maker && std::ranges::count(found, *maker) == 0) found.push_back(*maker);
      }
    }
    const auto counts = [&](ir::node n) { return g.op_name(n) == "Range" || g.op_name(n) == "NonZero"; };
    if (found.size() <= most_nodes && std::ranges::any_of(found, counts)) kept.insert(found.begin(), found.end());
  }
  return kept;
}

}  // namespace npufuse::nn::detail
