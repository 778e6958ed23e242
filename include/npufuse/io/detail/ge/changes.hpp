// What a rewritten node is to be in GE's terms: how one that was read differs now, and all that a new one consists of.
// The dump writer and the adapter for a live graph each carry that out.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/ge/model.hpp>
#include <npufuse/io/detail/ge/signature.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

struct ge_port_edit {
  ge_side side = ge_input;
  std::size_t port = 0;
  ge_descriptor descriptor;
};

/// An absent attribute is to be removed.
struct ge_node_edit {
  std::vector<ge_attribute> attributes;
  std::vector<ge_port_edit> ports;
};

struct ge_new_node {
  /// With all its declared ports, but no name or edges. Of two attributes with one name, the later holds.
  ge_op op;
  /// Empty if the names are not known.
  std::optional<ge_named_ports> named_ports;
  std::vector<const ge_node*> origins;
};

inline bool has_ge_port_names(const ge_op& op) {
  return op.find(ge_port_lists[ge_input].names) != nullptr || op.find(ge_port_lists[ge_output].names) != nullptr;
}

class ge_changes {
 public:
  explicit ge_changes(const ge_model& model) : model_(model) {}

  /// Call this before asking about the nodes of each graph.
  void start(const ge_graph& graph) {
    descriptors_.clear();
    for (const ge_node& node : model_.nodes_of(graph)) {
      for (const auto& [port, descriptor] : ranges::views::enumerate(node.op.ports[ge_output])) {
        descriptors_.emplace(node.op.name + ':' + std::to_string(port), &descriptor);
      }
    }
  }

  /// How `n` differs from `old`, which it was read from, apart from its edges.
  ge_node_edit edit(const ir::graph& g, ir::node n, const ge_node& old) {
    ge_node_edit found;
    const auto set = [&](const std::string& name, const attribute& value) {
      found.attributes.push_back(in_ge_type(g, n, name, value, old.op.kind_of(spelled(g, n, name))));
    };
    for (const auto& [name, value] : g.attributes(n)) {
      if (!is_unchanged(find_attribute(old.attributes, name), value)) set(name, value);
    }
    for (const named_attribute& entry : old.attributes) {
      if (find_attribute(g.attributes(n), entry.name).is_absent()) set(entry.name, g.attribute_of(n, entry.name));
    }
    // What inference merely added is not written: the descriptors stay GE's own unless they have become wrong.
    for (std::size_t i = 0; i < std::min(g.inputs(n).size(), old.types[ge_input].size()); ++i) {
      const ir::value input = g.inputs(n)[i];
      if (input.is_absent() == old.operands[i].has_value()) {  // GE goes by the descriptor, not by the edge
        found.ports.push_back({ge_input, i, input.is_absent() ? ge_unconnected_port() : descriptor_of(g, input)});
        continue;
      }
      const tensor_type& own = old.types[ge_input][i];
      tensor_type now = g.type_of(input);
      if (!contradict(own, now)) continue;
      // The layout says how this node interprets the data, so it stays for as long as the shape does.
      if (own.shape == now.shape) now = {now.element, own.shape, own.format, own.origin_format, own.origin_shape};
      found.ports.push_back({ge_input, i, ge_descriptor_of(now, nullptr, model_.context)});
    }
    for (std::size_t i = 0; i < std::min(g.outputs(n).size(), old.types[ge_output].size()); ++i) {
      if (ge_conflict(old.types[ge_output][i], g.type_of(g.outputs(n)[i])))
        found.ports.push_back({ge_output, i, descriptor_of(g, g.outputs(n)[i])});
    }
    return found;
  }

  /// For a node that was not read. The error says what GE cannot hold.
  result<ge_new_node> create(const ir::graph& g, ir::node n) {
    ge_new_node made{{.type = std::string(ge_type_name(g.ops().get(), g.op_name(n)))}, {}, model_.origins_of(g, n)};
    if (made.op.type.empty()) return error{"the op " + detail::quoted(g.op_name(n)) + ", which has no GE name"};
    auto named = named_ports(g, n);
    if (!named) return named.error();
    made.named_ports = *std::move(named);

    auto& [inputs, outputs] = made.op.ports;
    for (const ir::value v : g.inputs(n)) inputs.push_back(v.is_absent() ? ge_unconnected_port() : descriptor_of(g, v));
    for (const ir::value v : g.outputs(n)) outputs.push_back(descriptor_of(g, v));
    if (made.named_ports) {
      while (inputs.size() < made.named_ports->size(ge_input)) inputs.push_back(ge_unconnected_port());
      // GE gives an output that has no meaning the shape [1].
      const element_type element =
          g.outputs(n).size() != 0 ? g.type_of(g.outputs(n)[0]).element : element_type::float32;
      while (outputs.size() < made.named_ports->size(ge_output))
        outputs.push_back(ge_descriptor_of({element, dims{dim{1}}}, nullptr, model_.context));
    }

    if (const auto listed = list_attributes(g, n, made); !listed) return listed.error();
    made.op.attributes.push_back({std::string(ge_origins_attribute), original_names(made.origins)});
    if (!g.made_by(n).empty()) made.op.attributes.push_back({"_npufuse_rule", g.made_by(n)});
    return made;
  }

  /// Empty if the names are not known. A node that does not fit its declared signature is an error.
  result<std::optional<ge_named_ports>> named_ports(const ir::graph& g, ir::node n) {
    const std::string_view declared = declared_signature(g, n);
    const auto refuse = [&](const char* cause) {
      return error{"the op " + detail::quoted(g.op_name(n)) + cause + detail::quoted(declared)};
    };
    std::optional<ge_named_ports> ports;
    const ge_signature* const found = signature(g, n);
    if (found == nullptr && !declared.empty()) return refuse(", which has the malformed signature ");
    if (found == nullptr) return ports;

    ports.emplace(*found, std::array<std::size_t, 2>{g.inputs(n).size(), g.outputs(n).size()}, g.attributes(n));
    // An ONNX-style dump names no outputs, so a signature from one has none.
    const bool too_many_results =
        g.outputs(n).size() > ports->size(ge_output) && (!declared.empty() || ports->size(ge_output) != 0);
    const bool too_many = g.inputs(n).size() > ports->size(ge_input) || too_many_results;
    if (too_many && !declared.empty()) return refuse(" with more operands or results than its signature ");
    if (declared.empty() && (too_many || g.inputs(n).size() < ports->required_inputs())) ports.reset();
    return ports;
  }

 private:
  // Ports.

  /// The descriptor for `v`. A value that replaces another takes over its name, which is how the old descriptor is
  /// found.
  ge_descriptor descriptor_of(const ir::graph& g, ir::value v) const {
    const auto like = descriptors_.find(g.name(v));
    return ge_descriptor_of(g.type_of(v), like == descriptors_.end() ? nullptr : like->second, model_.context);
  }

  static std::string_view declared_signature(const ir::graph& g, ir::node n) {
    if (is_ge_constant(g.op_name(n))) return ge_constant_signature;
    return g.definition(n) != nullptr ? std::string_view(g.definition(n)->ge_signature) : std::string_view();
  }

  /// That of the op's definition, or else that of a node of the same type in the file. Null if there is neither, or the
  /// declared one is malformed.
  const ge_signature* signature(const ir::graph& g, ir::node n) {
    const auto [entry, is_new] = signatures_.try_emplace(g.op_name(n));
    if (is_new && !declared_signature(g, n).empty()) {
      entry->second = ge_signature_parser::parse(declared_signature(g, n));
    } else if (is_new) {
      const std::string_view type = ge_type_name(g.ops().get(), g.op_name(n));
      const auto found = std::ranges::find_if(
          model_.nodes, [&](const ge_node& node) { return node.op.type == type && has_ge_port_names(node.op); });
      if (found != model_.nodes.end()) entry->second = ge_signature_of(found->op);
    }
    return entry->second ? &*entry->second : nullptr;
  }

  // Attributes.

  static const ir::attribute_definition* declaration(const ir::graph& g, ir::node n, std::string_view name) {
    return g.definition(n) != nullptr ? g.definition(n)->find(name) : nullptr;
  }

  static const std::string& spelled(const ir::graph& g, ir::node n, const std::string& name) {
    const auto* const declared = declaration(g, n, name);
    return declared != nullptr ? ge_attribute_name(*declared) : name;
  }

  /// Like `==`, but also true for two copies of an unknown value, a tensor without its bytes, or a NaN.
  static bool is_unchanged(const attribute& before, const attribute& now) {
    if (before.as_tensor() != nullptr && now.as_tensor() != nullptr) {
      return before.as_tensor()->storage() == now.as_tensor()->storage() &&
             before.as_tensor()->type() == now.as_tensor()->type();
    }
    return before == now ||
           (before.as_string() == nullptr && before.as_strings() == nullptr && to_string(before) == to_string(now));
  }

  /// GE never converts between a bool, an int, a float and a dtype, so the value is saved in the type that the op's
  /// signature or default shows. Failing those, it is saved as the file had it, which is `in_file`.
  ge_attribute in_ge_type(const ir::graph& g, ir::node n, const std::string& name, const attribute& value,
                          ge_value_kind in_file) {
    ge_attribute entry{spelled(g, n, name), value, nullptr, in_file};
    if (const auto* const declared = declaration(g, n, name)) {
      if (declared->fallback.is_bool() || declared->ge_fallback.is_bool()) entry.kind = ge_value_kind::flag;
      if (declared->fallback.as_float()) entry.kind = ge_value_kind::real;
      if (declared->fallback.as_floats() != nullptr) entry.kind = ge_value_kind::reals;
    }
    if (const ge_signature* const known = signature(g, n)) {
      const auto found = std::ranges::find(known->attributes, entry.name, &ge_declared_attribute::name);
      if (found != known->attributes.end() && found->kind != ge_value_kind::as_given) entry.kind = found->kind;
    }
    if (entry.kind == ge_value_kind::flag && value.as_int()) entry.value = value.as_int() != 0;
    if (entry.kind == ge_value_kind::real && value.as_int()) entry.value = static_cast<double>(*value.as_int());
    if (const auto* const list = value.as_ints(); list != nullptr && entry.kind == ge_value_kind::reals) {
      entry.value = std::vector<double>(list->begin(), list->end());
    }
    return entry;
  }

  /// Those that are set, and all defaults: GE's loader fills in none.
  result<> list_attributes(const ir::graph& g, ir::node n, ge_new_node& made) {
    std::vector<ge_attribute>& all = made.op.attributes;
    if (g.definition(n) != nullptr) {
      for (const ir::attribute_definition& declared : g.definition(n)->attributes) {
        if (!declared.internal)
          all.push_back(in_ge_type(g, n, declared.name, declared.fallback, ge_value_kind::as_given));
      }
    }
    for (const auto& [name, value] : g.attributes(n)) {
      const auto* const declared = declaration(g, n, name);
      if (declared != nullptr && declared->internal) return error{"the attribute " + detail::quoted(name)};
      const ge_attribute* const old = find_in_origins(made.origins, spelled(g, n, name));
      all.push_back(in_ge_type(g, n, name, value, old != nullptr ? old->kind : ge_value_kind::as_given));
      // A rule can pass on a value that `attribute` cannot hold, such as a list of lists. It is copied from its source.
      if (value.is_unknown() && old != nullptr) all.back().source = old->source;
    }
    return {};
  }

  static const ge_attribute* find_in_origins(std::span<const ge_node* const> from, std::string_view name) {
    for (const ge_node* origin : from) {
      const ge_attribute* const entry = origin->op.find(name);
      if (entry != nullptr && (entry->source != nullptr || origin->op.source == nullptr)) return entry;
    }
    return nullptr;
  }

  /// The names for `_datadump_original_op_names`. A replaced node that has such a list itself contributes that list.
  static std::vector<std::string> original_names(std::span<const ge_node* const> from) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const ge_node* origin : from) {
      const auto* const listed = origin->op.value_of(ge_origins_attribute).as_strings();
      const bool has_list = listed != nullptr && !listed->empty();
      for (const std::string& name : has_list ? std::span(*listed) : std::span(&origin->op.name, 1)) {
        if (seen.insert(name).second) names.push_back(name);
      }
    }
    return names;
  }

  const ge_model& model_;
  /// By our op name.
  std::map<std::string, std::optional<ge_signature>> signatures_;
  /// The output descriptors of the graph being written, by `node:port`.
  std::unordered_map<std::string, const ge_descriptor*> descriptors_;
};

}  // namespace npufuse::detail
