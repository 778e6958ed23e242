// A native dump gives each edge a "peer index": its position among the readers of the producer's port. Of the edges
// of one port that share an index, GE's loader makes only the first, and reports nothing. A rewrite moves readers
// between ports, so every edge of a changed graph is numbered again.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/io/detail/ge/dialect.hpp>

namespace npufuse::detail {

/// A list with one entry for each `input` field of the node; -1 where that is empty.
inline constexpr std::string_view ge_peer_index_attribute = "_src_out_peer_index_for_ge_txt_load";

/// One node as it will be saved.
struct ge_saved_node {
  /// As it was read; null for a new node.
  const ge_op* old = nullptr;
  std::vector<std::string> inputs{};
};

/// The peer indices that the file gave `op`.
inline std::span<const std::int64_t> ge_peer_indices(const ge_op& op) {
  const auto* const listed = op.value_of(ge_peer_index_attribute).as_ints();
  return listed != nullptr ? std::span(*listed) : std::span<const std::int64_t>();
}

/// The new peer indices of each node of one graph. The readers that a port had keep their order, which GE's passes
/// follow. New readers come after them, in the order of the file.
inline std::vector<std::vector<std::int64_t>> number_peers(std::span<const ge_saved_node> nodes) {
  struct reader {
    std::int64_t old_index;
    std::int64_t* new_index;
  };
  std::vector<std::vector<std::int64_t>> lists(nodes.size());
  std::unordered_map<std::string_view, std::vector<reader>> readers_by_port;
  for (const auto& [node, list] : ranges::views::zip(nodes, lists)) {
    list.assign(node.inputs.size(), -1);
    const auto before = node.old != nullptr ? ge_peer_indices(*node.old) : std::span<const std::int64_t>();
    for (const auto& [i, port] : ranges::views::enumerate(node.inputs)) {
      if (port.empty()) continue;
      const bool is_old = i < before.size() && i < node.old->inputs.size() && node.old->inputs[i] == port;
      readers_by_port[port].push_back({is_old ? before[i] : std::numeric_limits<std::int64_t>::max(), &list[i]});
    }
  }
  for (auto& [port, readers] : readers_by_port) {
    std::ranges::stable_sort(readers, {}, &reader::old_index);
    std::int64_t next = 0;
    for (const reader& one : readers) *one.new_index = next++;
  }
  return lists;
}

}  // namespace npufuse::detail
