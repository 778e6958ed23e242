// What GE's two text dumps have in common (ops, attributes, port descriptors), and `ge_dialect`, the interface through
// which the reader and the writer handle either.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/tensor.hpp>
#include <npufuse/io/detail/ge/text.hpp>

namespace npufuse::detail {

inline constexpr std::size_t ge_max_ports = 1U << 16U;
inline constexpr std::size_t ge_max_rank = 64;
inline constexpr std::size_t ge_max_attributes = 4096;

/// The dtype, shape and layout of one port: as stored, and as the model gave them ("origin"). A field that is not in
/// the file is empty.
struct ge_descriptor {
  std::string dtype{};
  std::optional<tensor::extents> shape{};
  std::string layout{};
  std::string origin_dtype{};
  std::optional<tensor::extents> origin_shape{};
  std::string origin_layout{};
  /// The block that it was read from. Null in an ONNX-style dump, which spreads a descriptor over attributes.
  const text_field* source = nullptr;
  /// In a live graph: its place, from 1, among the descriptors that GE gave the adapter.
  std::size_t live_source = 0;
};

/// GE takes an input for connected unless its descriptor has exactly this dtype and layout.
inline ge_descriptor ge_unconnected_port() {
  return {"DT_UNDEFINED", tensor::extents{}, "FORMAT_RESERVED", "DT_UNDEFINED", std::nullopt, "ND"};
}

/// The attributes of a descriptor that hold its layout and origin layout as numbers. GE's loader prefers them to the
/// names.
inline constexpr std::string_view ge_format_number = "format_for_int";
inline constexpr std::string_view ge_origin_format_number = "origin_format_for_int";
/// The fields and attributes of a descriptor that hold only for its present dtype and shape.
inline constexpr std::string_view ge_size_dependent_fields[] = {
    "size", "real_dim_cnt", "shape_range", "origin_shape_range", "value_range", "__tensor_desc_data_type__"};

enum ge_side : std::uint8_t { ge_input, ge_output };

/// An attribute's type in GE, where its value may not show it: a rule may give 1 for true, and `attribute` holds a
/// dtype as an int and a list of bools as a list of ints.
enum class ge_value_kind : std::uint8_t {
  as_given,
  flag,
  flags,
  real,
  reals,
  dtype,
  /// A list that GE's serialiser adds to describe the node, such as its port names. It has no `val_type`, which is how
  /// the loader tells it from an attribute.
  structure
};

struct ge_attribute {
  std::string name;
  attribute value;
  /// The field that it was read from, if there is just one.
  const text_field* source = nullptr;
  ge_value_kind kind = ge_value_kind::as_given;
};

/// One node as a file or a live graph gives it. Fields that only GE's later phases use, such as `src_name`, stay in
/// `source`.
struct ge_op {
  /// Null in a live graph.
  const text_field* source = nullptr;
  std::string name{};
  std::string type{};
  std::int64_t id = 0;
  std::int64_t stream = 0;
  std::vector<std::string> inputs{};
  std::vector<ge_attribute> attributes{};
  std::array<std::vector<ge_descriptor>, 2> ports{};
  std::vector<std::string> subgraphs{};

  int line() const { return source != nullptr ? source->line : 0; }
  const ge_attribute* find(std::string_view attribute_name) const {
    const auto found = std::ranges::find(attributes, attribute_name, &ge_attribute::name);
    return found == attributes.end() ? nullptr : &*found;
  }
  const attribute& value_of(std::string_view attribute_name) const {
    const ge_attribute* const found = find(attribute_name);
    return found != nullptr ? found->value : absent_attribute;
  }
  ge_value_kind kind_of(std::string_view attribute_name) const {
    const ge_attribute* const found = find(attribute_name);
    return found != nullptr ? found->kind : ge_value_kind::as_given;
  }
};

/// The state of reading one file. A dtype that has no `element_type` gets a spare number here, so that it can be
/// compared and written back.
class ge_context : public text_checker {
 public:
  /// How many more ports the file may declare. It grows with the file's size, so that a small file cannot make the
  /// reader allocate much memory.
  std::size_t port_budget = ge_max_ports;

  static std::string_view native_dtype(std::string_view dtype) { return dtype == "DT_BFLOAT16" ? "DT_BF16" : dtype; }

  /// How GE spells a dtype where it is a string rather than a protobuf enum.
  static std::string_view dtype_as_string(std::string_view dtype) { return dtype == "DT_BF16" ? "DT_BFLOAT16" : dtype; }

  element_type element(std::string_view spelled) {
    const std::string_view dtype = native_dtype(spelled);
    const auto in_word = [](char c) { return c == '_' || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); };
    if (!dtype.starts_with("DT_") || !std::ranges::all_of(dtype, in_word)) return element_type::unknown;
    const auto index = static_cast<std::size_t>(std::ranges::find(dtypes_, dtype) - dtypes_.begin());
    if (index > 0xff) return element_type::unknown;
    if (index == dtypes_.size()) dtypes_.emplace_back(dtype);
    return static_cast<element_type>(index);
  }
  /// The name of `element` in a native dump.
  std::string dtype(element_type element) const {
    const auto index = static_cast<std::size_t>(element);
    return dtypes_[index < dtypes_.size() && !dtypes_[index].empty() ? index : 0];
  }

  /// Whether a list of `size` ports may grow to `count`.
  bool allow_ports(std::size_t size, std::int64_t count, int line) {
    if (count >= 0 && std::cmp_less_equal(count, size)) return true;
    if (count < 0 || std::cmp_greater(count, std::min(ge_max_ports, size + port_budget))) {
      fail(line, "a port count or number is negative, above " + std::to_string(ge_max_ports) +
                     ", or more than the file can hold");
      return false;
    }
    port_budget -= static_cast<std::size_t>(count) - size;
    return true;
  }
  bool grow(std::vector<ge_descriptor>& ports, std::int64_t count, int line) {
    if (!allow_ports(ports.size(), count, line)) return false;
    ports.resize(std::max(ports.size(), static_cast<std::size_t>(count)));
    return true;
  }

  /// A tensor attribute of `op`. `data` is empty where the dump left the bytes out.
  attribute constant(const ge_op& op, std::string_view dtype, tensor::extents shape, std::string_view data) {
    const element_type type = element(dtype);
    const auto count = element_count(shape);
    const std::size_t width = byte_size(type);
    const auto refuse = [&](const std::string& cause) {
      fail(op.line(), "a tensor of node " + detail::quoted(op.name) + cause);
      return attribute::unknown();
    };
    if (data.empty() && std::ranges::any_of(shape, [](std::int64_t size) { return size < 0; })) {
      return attribute::unknown();
    }
    if (!count) return refuse(" has dims that are negative or overflow");
    if (data.empty() && *count != 0) return tensor(type, std::move(shape));
    if (width != 0 && (data.size() % width != 0 || std::cmp_not_equal(data.size() / width, *count))) {
      return refuse(" has " + std::to_string(data.size()) + " bytes, which do not fit " +
                    to_string(tensor(type, shape).type()));
    }
    const auto bytes = std::as_bytes(std::span(data));
    return tensor::from_bytes(type, std::move(shape), {bytes.begin(), bytes.end()});
  }

 private:
  static std::vector<std::string> known_dtypes() {
    std::vector<std::string> names{"DT_UNDEFINED",  "DT_FLOAT",  "DT_UINT8",  "DT_INT8",   "DT_UINT16",
                                   "DT_INT16",      "DT_INT32",  "DT_INT64",  "DT_STRING", "DT_BOOL",
                                   "DT_FLOAT16",    "DT_DOUBLE", "DT_UINT32", "DT_UINT64", "DT_COMPLEX64",
                                   "DT_COMPLEX128", "DT_BF16"};
    const auto name = [&](element_type element, const char* dtype) {
      names[static_cast<std::size_t>(element)] = dtype;
    };
    names.resize(static_cast<std::size_t>(element_type::hifloat8) + 1);  // past the numbers that ONNX may give out
    name(element_type::float8e4m3fn, "DT_FLOAT8_E4M3FN");
    name(element_type::float8e5m2, "DT_FLOAT8_E5M2");
    name(element_type::int4, "DT_INT4");
    name(element_type::float4e2m1, "DT_FLOAT4_E2M1");
    name(element_type::float8e8m0, "DT_FLOAT8_E8M0");
    name(element_type::hifloat8, "DT_HIFLOAT8");
    return names;
  }

  std::vector<std::string> dtypes_ = known_dtypes();
};

inline std::string_view stored_bytes(const tensor& constant) {
  const auto bytes = constant.storage() ? constant.storage()->bytes() : std::nullopt;
  return bytes ? std::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size()) : std::string_view();
}

/// Appends the items of a list attribute to `holder`, under the field name for their kind.
inline void add_list_items(text_field& holder, const attribute& value, std::string_view integers,
                           std::string_view reals, std::string_view strings) {
  if (const auto* list = value.as_ints()) {
    for (const std::int64_t item : *list) holder.add_integer(integers, item);
  } else if (const auto* numbers = value.as_floats()) {
    for (const double item : *numbers) holder.add(reals, text_field::word, number_text(item));
  } else if (const auto* texts = value.as_strings()) {
    for (const std::string& item : *texts) holder.add(strings, text_field::string, item);
  }
}

/// Orders the fields called `field` by their string `key`, as GE does.
inline void sort_entries(text_field& holder, std::string_view field, std::string_view key) {
  std::vector<std::pair<std::string_view, std::size_t>> order;
  for (std::size_t i = 0; i < holder.fields.size(); ++i) {
    if (holder.fields[i].name == field) order.emplace_back(holder.fields[i].text_of(key), i);
  }
  std::sort(order.begin(), order.end());
  std::vector<text_field> sorted;
  sorted.reserve(order.size());
  for (const auto& entry : order) sorted.push_back(holder.fields[entry.second]);
  holder.replace(field, std::move(sorted));
}

/// How one of the two dumps is read and edited. Each editing function leaves the op's other fields as they are.
class ge_dialect {
 public:
  virtual ~ge_dialect() = default;

  virtual std::string_view format_name() const = 0;
  /// The root graph first.
  virtual std::vector<text_field*> graphs(text_field& model) const = 0;
  virtual bool is_op(const text_field& field_of_graph) const = 0;
  virtual ge_op read(const text_field& op, ge_context& context) const = 0;
  /// The most complete `DUMP_GE_GRAPH` level that this op is evidence of: from 1 (strings were kept) to 3 (it has no
  /// attributes at all).
  virtual int level(const ge_op& op) const = 0;
  /// Whether a graph's `output` is `node:port`, rather than a block with the name of a node.
  virtual bool outputs_have_ports() const = 0;

  /// The block of a new op, with its name, type, inputs and descriptors, but no attributes yet.
  virtual text_field make(const ge_op& op) const = 0;
  /// Records which outputs are read, if the dump lists them. `read_ports` are the outputs that have readers, then -1 if
  /// a control edge leaves.
  virtual void set_readers(text_field& op, const std::vector<int>& read_ports) const = 0;
  /// An absent or unknown value removes the attribute.
  virtual void set_attribute(text_field& op, const ge_attribute& entry, const ge_context& context) const = 0;
  /// Sets the dtypes, shapes and layouts, and removes the other fields that they make wrong.
  virtual void set_descriptor(text_field& op, ge_side side, std::size_t port, const ge_descriptor& value) const = 0;
  virtual void sort_attributes(text_field& op) const = 0;
};

}  // namespace npufuse::detail
