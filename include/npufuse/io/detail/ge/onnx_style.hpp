// GE's ONNX-style text dump, `ge_onnx_*.pbtxt`: a ModelProto in which descriptors and tensors are spread over
// attributes.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>
#include <range/v3/view/enumerate.hpp>

#include <npufuse/io/detail/ge/dialect.hpp>

namespace npufuse::detail {

class ge_onnx_dialect final : public ge_dialect {
 public:
  std::string_view format_name() const override { return "GE ONNX-style dump"; }
  bool is_op(const text_field& field) const override {
    return field.name == "node" && field.text_of("op_type") != "subgraph";
  }
  bool outputs_have_ports() const override { return false; }

  std::vector<text_field*> graphs(text_field& model) const override {
    std::vector<text_field*> found;
    const auto root = std::ranges::find(model.fields, "graph", &text_field::name);
    if (root != model.fields.end()) found.push_back(&*root);
    for (std::size_t at = 0; at < found.size(); ++at) {
      for (text_field& node : found[at]->fields) {
        if (node.name != "node" || is_op(node)) continue;
        for (text_field& entry : node.fields) {
          const auto graph = std::ranges::find(entry.fields, "g", &text_field::name);
          if (graph != entry.fields.end()) found.push_back(&*graph);
        }
      }
    }
    return found;
  }

  ge_op read(const text_field& source, ge_context& context) const override {
    ge_op op{&source, std::string(source.text_of("name"))};
    const std::string_view type = source.text_of("op_type");
    if (!type.starts_with("ge:")) {
      context.fail(source.line,
                   "the op type " + detail::quoted(type) +
                       " lacks the prefix ge:, so this is not a GE dump; ONNX models are read in binary form");
      return op;
    }
    op.type = type.substr(3);
    op.inputs = context.strings(source, "input");
    for (const text_field& field : source.fields) {
      if (field.name != "attribute" || !context.expect(field, text_field::message)) continue;
      const std::string_view name = field.text_of("name");
      attribute value = read_value(field, context);
      if (name == "id") op.id = value.as_int().value_or(0);
      if (name == "stream_id") op.stream = value.as_int().value_or(0);
      if (is_bookkeeping(name) || read_port(op, name, value, field.line, context)) continue;
      op.attributes.push_back({std::string(name), std::move(value), &field});
    }
    gather_tensors(op, context);
    return op;
  }

  int level(const ge_op& op) const override {
    for (const auto& [name, value, source, kind] : op.attributes) {
      if (value.as_tensor() != nullptr && !stored_bytes(*value.as_tensor()).empty()) return 1;
      const bool is_text = value.as_string() != nullptr || value.as_strings() != nullptr;
      if (is_text && name != "_input_name_key") return 1;
    }
    return op.source->find("attribute") != nullptr ? 2 : 3;
  }

  text_field make(const ge_op& op) const override {
    text_field made{"node"};
    made.replace_strings("input", op.inputs);
    made.add("name", text_field::string, op.name);
    made.add("op_type", text_field::string, "ge:" + op.type);
    add_entry(made, "id", op.id);
    add_entry(made, "stream_id", op.stream);
    for (const char* name : name_lists) add_entry(made, name, std::vector<std::string>{});
    for (const char* name : number_lists) add_entry(made, name, std::vector<std::int64_t>{});
    for (const ge_side side : {ge_input, ge_output}) {
      add_entry(made, std::string(port_prefix[side]) + "nums", op.ports[side].size());
      for (const auto& [port, descriptor] : ranges::views::enumerate(op.ports[side])) {
        for (const auto& [field, value] : port_fields(descriptor)) {
          add_entry(made, port_name(side, field + ':', port), value);
        }
      }
    }
    return made;
  }

  void set_readers(text_field& op, const std::vector<int>& read_ports) const override {
    std::vector<std::string> outputs;
    outputs.reserve(read_ports.size());
    for (const int port : read_ports) outputs.push_back(std::string(op.text_of("name")) + ':' + std::to_string(port));
    op.replace_strings("output", outputs, "name");
  }

  void set_attribute(text_field& op, const ge_attribute& entry, const ge_context& context) const override {
    const auto& [name, value, source, kind] = entry;
    remove_entry(op, name);
    // Of the lists that describe a node, this dump has only the names of the inputs.
    if (kind == ge_value_kind::structure && !name.starts_with("_input_name_")) return;
    if (remove_entry(op, name + "_desc_dtype")) {
      for (const char* part : tensor_parts) remove_entry(op, name + part);
    }
    const tensor* const constant = value.as_tensor();
    if (constant == nullptr) return add_entry(op, name, value);
    add_entry(op, name + "_desc_dtype", context.dtype(constant->element()));
    if (!constant->shape().empty()) add_entry(op, name + "_desc_shape", constant->shape());
    add_entry(op, name + "_desc_layout", "ND");
    add_entry(op, name + "_desc_device_type", "NPU");
    if (!stored_bytes(*constant).empty()) add_entry(op, name + "_data", stored_bytes(*constant));
  }

  void set_descriptor(text_field& op, ge_side side, std::size_t port, const ge_descriptor& value) const override {
    const std::string whole = port_name(side, "", port);
    const auto is_whole = [&](const text_field& field) { return field.text_of("name") == whole; };
    const auto old = std::ranges::find_if(op.fields, is_whole);
    const std::vector<std::string_view> stale = stale_fields(op, side, port, value);
    if (old == op.fields.end()) {
      for (const std::string_view field : stale) {
        for (const char* prefix : {"", "attr_"})
          remove_entry(op, port_name(side, prefix + std::string(field) + ':', port));
      }
      for (const auto& [field, item] : port_fields(value)) {
        remove_entry(op, port_name(side, field + ':', port));
        add_entry(op, port_name(side, field + ':', port), item);
      }
      return;
    }
    nlohmann::json object = parse_object(old->text_of("s"));
    for (const std::string_view field : stale) object.erase(std::string(field));
    for (const auto& [field, item] : port_fields(value)) {
      object[field] = item.as_ints() != nullptr ? nlohmann::json(*item.as_ints()) : nlohmann::json(*item.as_string());
    }
    old->replace_strings("s", {object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
  }

  void sort_attributes(text_field& op) const override { sort_entries(op, "attribute", "name"); }

 private:
  static constexpr std::string_view port_prefix[] = {"input_desc_", "output_desc_"};
  static constexpr const char* tensor_parts[] = {"_desc_shape", "_desc_layout", "_desc_device_type", "_data"};
  static constexpr const char* name_lists[] = {"input_name", "src_name", "dst_name"};
  static constexpr const char* number_lists[] = {"src_index", "dst_index",       "input_i",       "output_i",
                                                 "workspace", "workspace_bytes", "is_input_const"};

  static bool is_bookkeeping(std::string_view name) {
    constexpr const char* others[] = {"id", "stream_id", "send_event_id_list", "recv_event_id_list", "attr_groups"};
    return std::ranges::count(name_lists, name) + std::ranges::count(number_lists, name) +
               std::ranges::count(others, name) !=
           0;
  }

  static attribute read_value(const text_field& entry, ge_context& context) {
    const std::string_view type = entry.text_of("type");
    const auto is = [&](std::string_view name, std::string_view field) {
      return type == name || (type.empty() && entry.find(field) != nullptr);
    };
    if (is("INT", "i")) return entry.find("i") != nullptr ? context.integer(*entry.find("i")) : 0;
    if (is("FLOAT", "f")) return entry.find("f") != nullptr ? context.real(*entry.find("f")) : 0.0;
    if (is("STRING", "s")) return entry.find("s") != nullptr ? context.string(*entry.find("s")) : std::string();
    if (is("INTS", "ints")) return context.integers(entry, "ints");
    if (is("FLOATS", "floats")) return context.reals(entry, "floats");
    if (is("STRINGS", "strings")) return context.strings(entry, "strings");
    return attribute::unknown();
  }

  static void set_port_field(ge_descriptor& port, std::string_view field, const attribute& value) {
    if (const auto* list = value.as_ints()) {
      if (field == "shape") port.shape = *list;
      if (field == "origin_shape") port.origin_shape = *list;
    } else if (const auto* text = value.as_string()) {
      if (field == "dtype") port.dtype = *text;
      if (field == "layout") port.layout = *text;
      if (field == "origin_dtype") port.origin_dtype = *text;
      if (field == "origin_layout") port.origin_layout = *text;
    }
  }

  /// Parses a JSON object. The result is no object if `text` is not one, or if it may nest so deeply that writing it
  /// back would overflow the stack.
  static nlohmann::json parse_object(std::string_view text) {
    if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > 1000) return {};
    return nlohmann::json::parse(text.begin(), text.end(), nullptr, false);
  }

  static bool read_json_port(ge_descriptor& port, const attribute& value) {
    const nlohmann::json object = parse_object(value.as_string() != nullptr ? *value.as_string() : "");
    if (!object.is_object()) return false;
    for (auto item = object.begin(); item != object.end(); ++item) {
      if (item->is_string()) set_port_field(port, item.key(), item->get_ref<const std::string&>());
      if (!item->is_array()) continue;
      tensor::extents extents;
      for (const nlohmann::json& extent : *item) {
        if (extent.is_number_integer()) extents.push_back(extent.get<std::int64_t>());
      }
      if (extents.size() == item->size()) set_port_field(port, item.key(), std::move(extents));
    }
    return true;
  }

  /// Stores an attribute that is part of a port's descriptor in `op.ports`. False for any other attribute.
  static bool read_port(ge_op& op, std::string_view name, const attribute& value, int line, ge_context& context) {
    const ge_side side = name.starts_with(port_prefix[ge_input]) ? ge_input : ge_output;
    if (!name.starts_with(port_prefix[side])) return false;
    const std::string_view rest = name.substr(port_prefix[side].size());
    if (rest == "nums") {
      context.grow(op.ports[side], value.as_int().value_or(-1), line);
      return true;
    }
    const std::size_t colon = rest.rfind(':');
    const std::string_view digits = rest.substr(colon + 1);
    std::uint32_t index = 0;
    const auto [stop, code] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
    if (code != std::errc{} || stop != digits.data() + digits.size()) return false;
    if (!context.grow(op.ports[side], std::int64_t{index} + 1, line)) return true;
    if (colon != std::string_view::npos) {
      set_port_field(op.ports[side][index], rest.substr(0, colon), value);
    } else if (!read_json_port(op.ports[side][index], value)) {
      context.fail(line, std::string(name) + " should hold a JSON object");
    }
    return true;
  }

  /// Joins `t_desc_dtype`, `t_desc_shape` and `t_data` into the tensor `t`.
  static void gather_tensors(ge_op& op, ge_context& context) {
    constexpr std::string_view suffix = "_desc_dtype";
    std::map<std::string, attribute*> by_name;
    for (ge_attribute& entry : op.attributes) by_name.emplace(entry.name, &entry.value);
    for (ge_attribute& entry : op.attributes) {
      if (!entry.name.ends_with(suffix) || entry.value.as_string() == nullptr) continue;
      const std::string name = entry.name.substr(0, entry.name.size() - suffix.size());
      tensor::extents shape;
      attribute data;
      for (const std::string_view part : tensor_parts) {
        const auto found = by_name.find(name + std::string(part));
        if (found == by_name.end()) continue;
        attribute value = std::exchange(*found->second, {});
        if (part == "_desc_shape" && value.as_ints() != nullptr) shape = *value.as_ints();
        if (part == "_data") data = std::move(value);
      }
      const std::string_view bytes = data.as_string() != nullptr ? *data.as_string() : std::string_view();
      entry = {name, context.constant(op, *entry.value.as_string(), std::move(shape), bytes)};
    }
    std::erase_if(op.attributes, [](const ge_attribute& entry) { return entry.value.is_absent(); });
  }

  static std::string port_name(ge_side side, const std::string& field, std::size_t port) {
    return std::string(port_prefix[side]).append(field).append(std::to_string(port));
  }

  static std::vector<named_attribute> port_fields(const ge_descriptor& port) {
    return {{"dtype", ge_context::dtype_as_string(port.dtype)},
            {"shape", *port.shape},
            {"layout", port.layout},
            {"origin_dtype", ge_context::dtype_as_string(port.origin_dtype)},
            {"origin_shape", port.origin_shape.value_or(tensor::extents{})},
            {"origin_layout", port.origin_layout}};
  }

  /// The fields of a descriptor of `op` that may be wrong once it is set to `value`.
  std::vector<std::string_view> stale_fields(const text_field& op, ge_side side, std::size_t port,
                                             const ge_descriptor& value) const {
    std::vector<std::string_view> stale{ge_format_number, ge_origin_format_number};
    ge_context scratch;
    const std::vector<ge_descriptor> ports = read(op, scratch).ports[side];
    const bool same_size = port < ports.size() && ports[port].shape == value.shape &&
                           ge_context::native_dtype(ports[port].dtype) == ge_context::native_dtype(value.dtype);
    if (!same_size) stale.insert(stale.end(), std::begin(ge_size_dependent_fields), std::end(ge_size_dependent_fields));
    return stale;
  }

  static bool remove_entry(text_field& op, const std::string& name) {
    return std::erase_if(op.fields, [&](const text_field& old) {
             return old.name == "attribute" && old.text_of("name") == name;
           }) != 0;
  }

  /// As in proto3, a scalar that is zero or empty is left out.
  static void add_entry(text_field& op, const std::string& name, const attribute& value) {
    if (value.is_absent() || value.is_unknown()) return;
    text_field& entry = op.add("attribute");
    entry.add("name", text_field::string, name);
    const char* type = value.as_ints() != nullptr ? "INTS" : value.as_floats() != nullptr ? "FLOATS" : "STRINGS";
    add_list_items(entry, value, "ints", "floats", "strings");
    if (const auto integer = value.as_int()) {
      type = "INT";
      if (*integer != 0) entry.add_integer("i", *integer);
    } else if (const auto real = value.as_float()) {
      type = "FLOAT";
      if (number_text(*real) != "0") entry.add("f", text_field::word, number_text(*real));
    } else if (const auto* text = value.as_string()) {
      type = "STRING";
      if (!text->empty()) entry.add("s", text_field::string, *text);
    }
    entry.add("type", text_field::word, type);
  }
};

}  // namespace npufuse::detail
