// A rewrite with small sizes in place of the large dims of its inputs, so that it is quick to evaluate.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <npufuse/verify/detail/subgraph_pair.hpp>

namespace npufuse::detail::checking {

/// From each large extent to the small one that stands for it.
using size_map = std::map<std::int64_t, std::int64_t>;

inline bool is_shape_operand(const ir::graph& g, ir::value v) {
  return std::ranges::all_of(g.users(v), [&](ir::node n) {
    return (g.op_name(n) == "Reshape" || g.op_name(n) == "Expand") && g.inputs(n)[0] != v;
  });
}

/// Whether an integer, such as a Slice's bound, could mean something else once `extent` is as small as `size`.
inline bool has_index_between(const ir::graph& g, std::int64_t size, std::int64_t extent) {
  const auto is_between = [&](std::int64_t at) {
    return (at >= size && at <= extent) || (at <= -size && at >= -extent);
  };
  return std::ranges::any_of(g.nodes(), [&](ir::node n) {
    const tensor* const constant = g.constant_of({n.id});
    if (constant == nullptr || is_shape_operand(g, {n.id})) return false;
    return std::ranges::any_of(constant->integers().value_or(std::vector<std::int64_t>{}), is_between);
  });
}

/// Changes the inputs and the shape operands. False if a node is then invalid, as one with a weight of that size is.
inline bool resize(ir::graph& g, const size_map& sizes) {
  const auto mapped = [&](std::vector<std::int64_t> shape) {
    for (std::int64_t& extent : shape) extent = sizes.contains(extent) ? sizes.at(extent) : extent;
    return shape;
  };
  std::map<ir::value, tensor_type> types;
  for (const ir::value input : g.inputs()) {
    tensor_type type = g.type_of(input);
    const auto shape = mapped(*type.static_shape());
    type.shape = dims(shape.begin(), shape.end());
    g.set_type(input, types[input] = type);
  }
  for (const ir::node n : g.nodes()) {
    if (const tensor* const constant = g.constant_of({n.id})) {
      types[{n.id}] = constant->type();
      const auto shape = is_shape_operand(g, {n.id}) ? constant->integers() : std::nullopt;
      if (shape)
        g.set_attribute(n, "value", tensor::from_integers(constant->element(), constant->shape(), mapped(*shape)));
      continue;
    }
    const ir::op_definition* const definition = g.definition(n);
    if (definition == nullptr || !definition->infer) return false;
    std::vector<operand_info> operands;
    for (const ir::value v : g.inputs(n))
      operands.push_back(v.is_absent() ? operand_info{} : operand_info{&types[v], g.constant_of(v)});
    const ir::inferred results = definition->infer({*definition, operands, g.attributes(n), g.outputs(n).size()});
    if (!results || results->size() < g.outputs(n).size()) return false;
    for (std::size_t i = 0; i < g.outputs(n).size(); ++i) types[g.outputs(n)[i]] = (*results)[i];
  }
  return true;
}

/// Empty if the inputs are small already, or no dim can change. Equal dims stay equal, and different ones different.
inline std::optional<subgraph_pair> shrunk(const subgraph_pair& subgraphs) {
  constexpr double small_enough = 4096;
  constexpr std::int64_t least_size = 9;  // more than the usual kernels span
  std::set<std::int64_t, std::greater<>> extents;
  double elements = 0;
  for (const ir::value input : subgraphs.before.inputs()) {
    const auto shape = *subgraphs.before.type_of(input).static_shape();
    extents.insert(shape.begin(), shape.end());
    elements += static_cast<double>(element_count(shape).value_or(INT64_MAX));
  }
  std::optional<subgraph_pair> smallest;
  size_map sizes;
  std::int64_t size = least_size;
  for (const std::int64_t extent : extents) {
    while (extents.contains(size)) ++size;
    if (elements <= small_enough || extent <= size) break;
    if (has_index_between(subgraphs.before, size, extent) || has_index_between(subgraphs.after, size, extent)) continue;
    subgraph_pair tried = subgraphs;
    sizes[extent] = size;
    if (resize(tried.before, sizes) && resize(tried.after, sizes)) {
      smallest = std::move(tried);
      ++size;
    } else {
      sizes.erase(extent);
    }
  }
  if (smallest) {
    for (auto& [v, declared] : smallest->declared) declared = &unknown_type;
  }
  return smallest;
}

}  // namespace npufuse::detail::checking
