// What the built-in graph stores beside its structure. `ir::graph` in graph.hpp is the interface.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/control_edges.hpp>
#include <npufuse/ir/detail/tables.hpp>
#include <npufuse/ir/detail/target_facts.hpp>
#include <npufuse/ir/detail/topology.hpp>
#include <npufuse/ir/op_definition.hpp>

namespace npufuse::detail {

class graph_data : public topology {
 protected:
  /// One rewrite: its rule, and where its matched nodes are in `origins_`.
  struct rewrite_record {
    std::uint32_t rule = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 0;
  };

  /// What a node's op says about it, looked up once for each symbol.
  struct op_facts {
    const ir::op_definition* definition = nullptr;
    bool is_constant = false;
    std::vector<std::pair<ir::symbol, const attribute*>> defaults{};
  };

  std::shared_ptr<const ir::op_set> ops_;
  intern_table<std::string> symbols_;
  std::vector<op_facts> facts_;
  ir::symbol last_op_{};  // a pass adds one op again and again
  intern_table<std::string> dim_names_;
  intern_table<tensor_type> types_;

  std::vector<ir::value> inputs_;
  std::vector<ir::value> outputs_;
  // Each value's places in `outputs_`, from 1, as a list, so that replacing one scans no others.
  id_column last_output_place_;
  id_column earlier_output_place_;
  id_column type_ids_;  // index in `types_` plus one
  item_column<std::string> node_names_;
  item_column<std::string> value_names_;
  item_column<std::vector<named_attribute>> attributes_;
  item_column<std::vector<ir::symbol>> attribute_keys_;  // parallel to `attributes_`
  control_edges control_;
  id_column sources_;

  id_column record_ids_;  // index in `records_` plus one
  std::vector<rewrite_record> records_;
  std::vector<ir::node> origins_;

  // In a body: its holder, and for each captured value the place of the holder's hidden operand.
  ir::node holder_;
  std::string role_;
  std::map<ir::value, std::uint32_t> captures_;
  std::unordered_map<ir::value, ir::value> capture_of_;

  std::vector<std::string> placement_attributes_;
  std::function<bool(std::string_view)> allowed_ops_;
  std::function<bool(std::string_view)> saved_as_body_;
  std::function<result<>(const ir::op_call&)> new_node_check_;
  std::shared_ptr<const target_facts> target_;
  bool undeclared_attributes_matter_ = true;
  bool may_overwrite_ = false;
};

}  // namespace npufuse::detail
