// Computes equal nodes of the built-in graph once: common subexpression elimination, in each body by itself.
//
//   const nf::report done = nn::merge_repeated_nodes(graph);
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <npufuse/nn/dead_nodes.hpp>
#include <npufuse/nn/detail/target.hpp>

namespace npufuse::detail {

class repeat_merger {
 public:
  repeat_merger(ir::graph& g, rewrite_tally& tally) : g_(g), tally_(tally) {}

  void run() {
    const auto kept = nn::detail::nodes_kept_for_target(g_);
    for (const ir::node n : listed_nodes(g_)) {
      if (tally_.is_full()) return;
      for (const auto& body : g_.bodies(n)) repeat_merger(*body, tally_).run();
      if (tally_.is_full() || !may_merge(n) || kept.contains(n)) continue;
      const auto [first, is_new] = seen_.try_emplace(key_of(n), n);
      if (!is_new && has_attributes_of(n, first->second) && has_attributes_of(first->second, n))
        merge(n, first->second);
    }
  }

 private:
  /// Constants of up to so many elements are compared by their contents, and larger ones by their identity.
  static constexpr std::int64_t most_compared = 64;

  bool may_merge(ir::node n) const {
    if (g_.is_erased(n) || g_.definition(n) == nullptr || g_.inputs(n).empty() || !g_.bodies(n).empty()) return false;
    if (uses_overwritten(g_, n)) return false;
    // Runtimes find a quantised op by the nodes of these two kinds that serve it alone.
    return is_pure(g_, n) && g_.op_name(n) != "QuantizeLinear" && g_.op_name(n) != "DequantizeLinear";
  }

  std::uint32_t number_of(ir::value v) {
    const tensor* const constant = g_.constant_of(v);
    const auto bytes = constant != nullptr && constant->size() <= most_compared ? constant->bytes() : std::nullopt;
    if (!bytes) return v.id;
    std::string contents = to_string(g_.type_of(v)) + to_string(constant->type());
    contents.append(reinterpret_cast<const char*>(bytes->data()), bytes->size());
    return constants_.try_emplace(std::move(contents), v.id).first->second;
  }

  std::string key_of(ir::node n) {
    std::vector<std::uint32_t> numbers;
    for (const ir::value input : g_.inputs(n)) numbers.push_back(number_of(input));
    if (g_.op_name(n) == "Add" || g_.op_name(n) == "Mul") std::ranges::sort(numbers);
    numbers.push_back(static_cast<std::uint32_t>(g_.op(n)));
    numbers.push_back(static_cast<std::uint32_t>(g_.outputs(n).size()));
    std::string key(reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof numbers[0]);
    key.append(g_.type_of({n.id}).format);
    if (g_.attributes(n).empty()) return key;
    for (const ir::attribute_definition& declared : g_.definition(n)->attributes) {
      const attribute& given = g_.attribute_of(n, declared.name);
      if (given != declared.fallback) key.append(declared.name).append(to_string(given));
    }
    return key;
  }

  /// The key may show attributes only in part.
  bool has_attributes_of(ir::node n, ir::node other) const {
    return g_.op(n) == g_.op(other) && std::ranges::all_of(g_.attributes(other), [&](const named_attribute& one) {
             return g_.attribute_of(n, one.name) == one.value;
           });
  }

  void merge(ir::node repeat, ir::node first) {
    const auto from = g_.outputs(repeat);
    const auto to = g_.outputs(first);
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (g_.is_output(from[i]) && g_.is_output(to[i])) return;
    }
    for (std::size_t i = 0; i < from.size(); ++i) g_.replace(from[i], to[i]);
    erase_with_constants(g_, repeat);
    ++tally_.made;
  }

  ir::graph& g_;
  rewrite_tally& tally_;
  std::unordered_map<std::string, ir::node> seen_;
  std::unordered_map<std::string, std::uint32_t> constants_;
};

}  // namespace npufuse::detail

namespace npufuse::nn {

/// A node with side effects, control edges, bodies or overwritten values stays, and so does one with no definition.
inline report merge_repeated_nodes(ir::graph& g, std::optional<std::size_t> max_rewrites = {}) {
  npufuse::detail::rewrite_tally tally{max_rewrites};
  npufuse::detail::repeat_merger(g, tally).run();
  return tally.as_report("RepeatedNode");
}

}  // namespace npufuse::nn
