// Looks up a rule set's names again when a new node introduces an op or attribute, since the host may have had no id
// for it before.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <npufuse/rewrite/detail/dispatch.hpp>

namespace npufuse::detail {

template <host G>
class new_names {
 public:
  /// `self` is the node that was created from `made`. Constants all have the empty name.
  void learn(dispatcher<G>& tables, const staged_node<G>& made, const node_t<G>& self) {
    const std::uint32_t op = tables.names.number_at(self);
    bool any_new = (op == 0 || tables.rules.names[op] != made.op) && is_new(ops_, made.op);
    for (const named_attribute& entry : made.attributes) any_new = is_new(keys_, entry.name) || any_new;
    if (any_new) tables.names.refresh();
  }

 private:
  static bool is_new(std::vector<std::string>& known, const std::string& name) {
    if (holds<std::string>(known, name)) return false;
    known.push_back(name);
    return true;
  }

  std::vector<std::string> ops_;
  std::vector<std::string> keys_;
};

}  // namespace npufuse::detail
