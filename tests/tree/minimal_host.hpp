// A host of trees with the required members and no more. Its handles own their nodes, and its op ids are names.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/rule_text.hpp>
#include <npufuse/simplify.hpp>

namespace trees {

struct term {
  using handle = std::shared_ptr<const term>;
  std::string op;
  std::vector<handle> operands;
};

struct heap {
  /// Each `like` that `make` was given.
  std::vector<term::handle> models;
};

}  // namespace trees

template <>
struct npufuse::tree_traits<trees::heap> {
  using node = trees::term::handle;
  using op_id = std::string;

  static op_id find_op(const trees::heap& /*heap*/, std::string_view name) {
    return op_id(name == "Neg" || name == "Sub" || name == "Zero" ? name : "");
  }
  static op_id op(const trees::heap& /*heap*/, const node& n) { return n->op; }
  static std::span<const node> operands(const trees::heap& /*heap*/, const node& n) { return n->operands; }
  static std::optional<node> make(trees::heap& heap, const op_id& op, std::span<const node> operands,
                                  const node& like) {
    heap.models.push_back(like);
    return std::make_shared<const trees::term>(trees::term{op, {operands.begin(), operands.end()}});
  }
};
