// What rules know of the program that will read the saved graph. `io::document::set_target` fills it in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/ir/op_definition.hpp>

namespace npufuse::detail {

struct target_facts {
  /// The ops with a body that it takes as one node, in the opset of this graph.
  std::vector<std::string> whole_ops;
  /// The ops that it makes by itself from their usual spelling.
  std::vector<std::string> own_fusions;
  /// How many nodes, other than constants, are saved in place of this one. Empty if it is saved as it is.
  std::function<std::optional<std::size_t>(const ir::op_call&)> body_size;

  bool takes(std::string_view op) const { return std::ranges::find(whole_ops, op) != whole_ops.end(); }
  bool fuses(std::string_view op) const { return std::ranges::find(own_fusions, op) != own_fusions.end(); }
};

}  // namespace npufuse::detail
