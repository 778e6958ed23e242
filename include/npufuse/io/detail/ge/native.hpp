// GE's native text dump, `ge_proto_*.txt`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/io/detail/ge/dialect.hpp>

namespace npufuse::detail {

class ge_native_dialect final : public ge_dialect {
 public:
  std::string_view format_name() const override { return "GE native dump"; }
  bool is_op(const text_field& field) const override { return field.name == "op"; }
  bool outputs_have_ports() const override { return true; }

  std::vector<text_field*> graphs(text_field& model) const override {
    std::vector<text_field*> found;
    for (text_field& field : model.fields) {
      if (field.name == "graph") found.push_back(&field);
    }
    return found;
  }

  ge_op read(const text_field& source, ge_context& context) const override {
    ge_op op{&source, std::string(source.text_of("name")), std::string(source.text_of("type"))};
    op.inputs = context.strings(source, "input");
    op.subgraphs = context.strings(source, "subgraph_name");
    for (const text_field& field : source.fields) {
      if (field.name == "id") op.id = context.integer(field);
      if (field.name == "stream_id") op.stream = context.integer(field);
      if (field.name == port_field[ge_input]) op.ports[ge_input].push_back(read_descriptor(field, context));
      if (field.name == port_field[ge_output]) op.ports[ge_output].push_back(read_descriptor(field, context));
      if (field.name == "attr" && context.expect(field, text_field::message)) {
        op.attributes.push_back({std::string(field.text_of("key")), read_value(op, field, context), &field});
      }
    }
    return op;
  }

  int level(const ge_op& op) const override { return op.attributes.empty() && op.ports[ge_output].empty() ? 3 : 1; }

  text_field make(const ge_op& op) const override {
    text_field made{"op"};
    made.add("name", text_field::string, op.name);
    made.add("type", text_field::string, op.type);
    made.replace_strings("input", op.inputs);
    made.add("has_out_attr", text_field::word, "true");
    made.add_integer("id", op.id);
    if (op.stream != 0) made.add_integer("stream_id", op.stream);
    for (const ge_side side : {ge_input, ge_output}) {
      for (const ge_descriptor& port : op.ports[side]) write_descriptor(made.add(port_field[side]), port);
    }
    return made;
  }

  void set_readers(text_field& /*op*/, const std::vector<int>& /*read_ports*/) const override {}

  void set_attribute(text_field& op, const std::string& name, const attribute& value,
                     const ge_context& context) const override {
    text_field* const holder = set_entry(op, name, value);
    const tensor* const constant = value.as_tensor();
    if (constant == nullptr) return;
    text_field& block = holder->add("t");
    write_descriptor(block.add("desc"), {context.dtype(constant->element()), constant->shape(), "ND"});
    if (!stored_bytes(*constant).empty()) block.add("data", text_field::string, stored_bytes(*constant));
  }

  void set_descriptor(text_field& op, ge_side side, std::size_t port, const ge_descriptor& value) const override {
    for (text_field& field : op.fields) {
      if (field.name == port_field[side] && port-- == 0) return write_descriptor(field, value);
    }
  }

  void sort_attributes(text_field& op) const override { sort_entries(op, "attr", "key"); }

 private:
  static constexpr std::string_view port_field[] = {"input_desc", "output_desc"};

  static ge_descriptor read_descriptor(const text_field& block, ge_context& context) {
    context.expect(block, text_field::message);
    ge_descriptor port{std::string(block.text_of("dtype")), {}, std::string(block.text_of("layout"))};
    port.source = &block;
    const text_field* const shape = block.find("shape");
    port.shape = shape != nullptr ? context.integers(*shape, "dim") : tensor::extents{};
    for (const text_field& field : block.fields) {
      const text_field* const value = field.name == "attr" ? field.find("value") : nullptr;
      if (value == nullptr) continue;
      const std::string_view key = field.text_of("key");
      if (key == "origin_data_type") port.origin_dtype = value->text_of("s");
      if (key == "origin_format") port.origin_layout = value->text_of("s");
      if (key == "origin_shape" && value->find("list") != nullptr) {
        port.origin_shape = context.integers(*value->find("list"), "i");
      }
    }
    return port;
  }

  static attribute read_value(const ge_op& op, const text_field& entry, ge_context& context) {
    const text_field* const value = entry.find("value");
    if (value == nullptr || value->fields.empty()) return attribute::unknown();
    const text_field& field = value->fields.front();
    if (field.name == "s") return context.string(field);
    if (field.name == "i") return context.integer(field);
    if (field.name == "f") return context.real(field);
    if (field.name == "b") return context.flag(field);
    if (field.name == "t" && field.find("desc") != nullptr) {
      const ge_descriptor port = read_descriptor(*field.find("desc"), context);
      return context.constant(op, port.dtype, *port.shape, field.text_of("data"));
    }
    if (field.name != "list") return attribute::unknown();
    const auto holds = [&](std::string_view item, std::string_view type) {
      return field.find(item) != nullptr || field.text_of("val_type") == type;
    };
    if (holds("i", "VT_LIST_INT")) return context.integers(field, "i");
    if (holds("f", "VT_LIST_FLOAT")) return context.reals(field, "f");
    if (holds("s", "VT_LIST_STRING")) return context.strings(field, "s");
    if (!holds("b", "VT_LIST_BOOL")) return attribute::unknown();
    std::vector<std::int64_t> flags;
    for (const text_field& item : field.fields) {
      if (item.name == "b") flags.push_back(context.flag(item) ? 1 : 0);
    }
    return flags;
  }

  /// Returns the new `value` block, which for a tensor is still empty.
  static text_field* set_entry(text_field& block, const std::string& key, const attribute& value) {
    std::erase_if(block.fields, [&](const text_field& old) { return old.name == "attr" && old.text_of("key") == key; });
    if (value.is_absent() || value.is_unknown()) return nullptr;
    const auto place = std::ranges::find(block.fields, "has_out_attr", &text_field::name);
    text_field& entry = *block.fields.insert(place, text_field{"attr"});
    entry.add("key", text_field::string, key);
    text_field& holder = entry.add("value");
    if (value.is_bool()) {
      holder.add("b", text_field::word, value.as_int() == 1 ? "true" : "false");
    } else if (value.as_int()) {
      holder.add_integer("i", *value.as_int());
    } else if (value.as_float()) {
      holder.add("f", text_field::word, number_text(*value.as_float()));
    } else if (value.as_string() != nullptr) {
      holder.add("s", text_field::string, *value.as_string());
    } else if (value.as_tensor() == nullptr) {
      text_field& list = holder.add("list");
      add_list_items(list, value, "i", "f", "s");
      const char* const other = value.as_floats() != nullptr ? "VT_LIST_FLOAT" : "VT_LIST_STRING";
      list.add("val_type", text_field::word, value.as_ints() != nullptr ? "VT_LIST_INT" : other);
    }
    return &holder;
  }

  static void write_descriptor(text_field& block, const ge_descriptor& port) {
    if (port.source != nullptr) block.fields = port.source->fields;
    text_field shape{"shape"};
    for (const std::int64_t extent : *port.shape) shape.add_integer("dim", extent);
    block.replace("layout", {{"layout", text_field::string, port.layout}}, "attr");
    block.replace("shape", {std::move(shape)}, "layout");
    block.replace("dtype", {{"dtype", text_field::word, port.dtype}}, "shape");
    if (!port.origin_shape) return;
    set_entry(block, "origin_data_type", port.origin_dtype);
    set_entry(block, "origin_format", port.origin_layout);
    set_entry(block, "origin_shape", *port.origin_shape);
    sort_entries(block, "attr", "key");
  }
};

}  // namespace npufuse::detail
