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
        op.attributes.push_back(
            {std::string(field.text_of("key")), read_value(op, field, context), &field, kind_of(field)});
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
      for (const ge_descriptor& port : op.ports[side]) {
        text_field& block = made.add(port_field[side]);
        if (port.source != nullptr) block.fields = port.source->fields;
        write_descriptor(block, port);
      }
    }
    return made;
  }

  void set_readers(text_field& /*op*/, const std::vector<int>& /*read_ports*/) const override {}

  void set_attribute(text_field& op, const ge_attribute& entry, const ge_context& context) const override {
    text_field* const holder = set_entry(op, entry.name, entry.value, entry.kind);
    const tensor* const constant = entry.value.as_tensor();
    if (constant == nullptr) return;
    text_field& block = holder->add("t");
    const std::string dtype = context.dtype(constant->element());
    write_descriptor(block.add("desc"), {dtype, constant->shape(), "ND", dtype, constant->shape(), "ND"});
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
    if (field.name == "i" || field.name == "dt") return context.integer(field);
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

  static ge_value_kind kind_of(const text_field& entry) {
    const text_field* const value = entry.find("value");
    if (value == nullptr || value->fields.empty()) return ge_value_kind::as_given;
    const text_field& field = value->fields.front();
    if (field.name == "b") return ge_value_kind::flag;
    if (field.name == "dt") return ge_value_kind::dtype;
    return field.text_of("val_type") == "VT_LIST_BOOL" ? ge_value_kind::flags : ge_value_kind::as_given;
  }

  /// The field `name` in the value of the attribute `key`; null if there is none.
  static const text_field* find_entry(const text_field& block, std::string_view key, std::string_view name) {
    for (const text_field& field : block.fields) {
      const text_field* const value =
          field.name == "attr" && field.text_of("key") == key ? field.find("value") : nullptr;
      if (value != nullptr) return value->find(name);
    }
    return nullptr;
  }

  static void remove_entry(text_field& block, std::string_view key) {
    std::erase_if(block.fields, [&](const text_field& old) { return old.name == "attr" && old.text_of("key") == key; });
  }

  /// Returns the new `value` block, which for a tensor is still empty.
  static text_field* set_entry(text_field& block, std::string_view key, const attribute& value,
                               ge_value_kind kind = ge_value_kind::as_given) {
    remove_entry(block, key);
    if (value.is_absent() || value.is_unknown()) return nullptr;
    const auto place = std::ranges::find(block.fields, "has_out_attr", &text_field::name);
    text_field& entry = *block.fields.insert(place, text_field{"attr"});
    entry.add("key", text_field::string, key);
    text_field& holder = entry.add("value");
    if (value.is_bool()) {
      holder.add("b", text_field::word, value.as_int() == 1 ? "true" : "false");
    } else if (value.as_int()) {
      holder.add_integer(kind == ge_value_kind::dtype ? "dt" : "i", *value.as_int());
    } else if (value.as_float()) {
      holder.add("f", text_field::word, number_text(*value.as_float()));
    } else if (value.as_string() != nullptr) {
      holder.add("s", text_field::string, *value.as_string());
    } else if (value.as_tensor() == nullptr) {
      text_field list = list_of(value, kind);
      if (!list.fields.empty()) holder.fields.push_back(std::move(list));
    }
    return &holder;
  }

  /// GE's loader skips an attribute whose list has no `val_type`.
  static text_field list_of(const attribute& value, ge_value_kind kind) {
    text_field list{"list"};
    const char* type = value.as_ints() != nullptr     ? "VT_LIST_INT"
                       : value.as_floats() != nullptr ? "VT_LIST_FLOAT"
                                                      : "VT_LIST_STRING";
    if (kind == ge_value_kind::flags && value.as_ints() != nullptr) {
      type = "VT_LIST_BOOL";
      for (const std::int64_t item : *value.as_ints()) list.add("b", text_field::word, item != 0 ? "true" : "false");
    } else {
      add_list_items(list, value, "i", "f", "s");
    }
    if (kind != ge_value_kind::structure) list.add("val_type", text_field::word, type);
    return list;
  }

  /// Removes what `block` says that is not true of `port`.
  static void remove_stale_fields(text_field& block, const ge_descriptor& port) {
    ge_context scratch;
    const ge_descriptor old = read_descriptor(block, scratch);
    if (old.dtype != port.dtype || old.shape != port.shape) {
      for (const std::string_view name : ge_size_dependent_fields) {
        block.replace(name, {});
        remove_entry(block, name);
      }
    }
    // Without a format's number the loader goes by its name. The number says more only if it has a higher byte, which
    // holds a sub-format or a block size.
    const auto remove_number = [&](std::string_view key, bool same_name) {
      const text_field* const number = find_entry(block, key, "i");
      if (!same_name || number == nullptr || scratch.integer(*number) <= 0xff) remove_entry(block, key);
    };
    remove_number(ge_format_number, old.layout == port.layout);
    remove_number(ge_origin_format_number, old.origin_layout == port.origin_layout);
  }

  static void write_descriptor(text_field& block, const ge_descriptor& port) {
    remove_stale_fields(block, port);
    text_field shape{"shape"};
    for (const std::int64_t extent : *port.shape) shape.add_integer("dim", extent);
    block.replace("layout", {{"layout", text_field::string, port.layout}}, "attr");
    block.replace("shape", {std::move(shape)}, "layout");
    // As in proto3, the enum's zero is left out.
    text_field dtype;
    if (!port.dtype.empty() && port.dtype != "DT_UNDEFINED") dtype.add("dtype", text_field::word, port.dtype);
    block.replace("dtype", std::move(dtype.fields), "shape");
    if (!port.origin_shape) return;
    set_entry(block, "origin_data_type", ge_context::dtype_as_string(port.origin_dtype));
    set_entry(block, "origin_format", port.origin_layout);
    set_entry(block, "origin_shape", *port.origin_shape);
    set_entry(block, "origin_shape_initialized", true);
    sort_entries(block, "attr", "key");
  }
};

}  // namespace npufuse::detail
