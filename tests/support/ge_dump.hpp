// Makes the text of GE dumps for tests, in both spellings and at any level. It shares no code with the reader.
//
//   const support::ge_port image{"DT_FLOAT16", {2, 8}};
//   const support::ge_dump dump{{support::ge_data("x", image),
//                                {"neg", "Neg", {"x:0"}, {image}},
//                                {"out", "NetOutput", {"neg:0", "x:-1"}}}};
//   const std::string text = dump.onnx_style();
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/core/attribute.hpp>

namespace support {

struct ge_port {
  /// bfloat16 is DT_BF16.
  std::string dtype = "DT_FLOAT";
  std::vector<std::int64_t> shape{};
  std::string layout = "ND";
  /// By default as stored.
  std::string origin_layout{};
  std::optional<std::vector<std::int64_t>> origin_shape{};
};

struct ge_node {
  std::string name;
  std::string type;
  /// `name:port`, `name:-1` for a control edge, or empty.
  std::vector<std::string> inputs{};
  std::vector<ge_port> outputs{};
  /// A tensor has the dtype of the first output.
  std::vector<npufuse::named_attribute> attributes{};
  /// By default each input has its producer's descriptor.
  std::map<std::size_t, ge_port> own_inputs{};
  std::vector<std::string> subgraphs{};
};

inline ge_node ge_data(const std::string& name, const ge_port& port, int index = 0) {
  return {name, "Data", {""}, {port}, {{"index", index}}};
}

/// An int32 vector.
inline ge_node ge_const(const std::string& name, const std::vector<std::int64_t>& values) {
  const std::vector shape{static_cast<std::int64_t>(values.size())};
  const auto value = npufuse::tensor::from_integers(npufuse::element_type::int32, shape, values);
  return {name, "Const", {}, {{"DT_INT32", shape}}, {{"value", value}}};
}

struct ge_dump {
  std::vector<ge_node> nodes;
  /// As `name:port`.
  std::vector<std::string> outputs{};
  std::string name = "root";
  std::vector<ge_dump> subgraphs{};

  std::string onnx_style(int level = 1) const {
    return "ir_version: 6\nproducer_name: \"GE\"\ngraph {\n" + onnx_graph(level) + "}\n";
  }

  /// With the peer indices and format numbers that today's GE adds for its loader. The readers of a port are numbered
  /// from the last to the first, since GE's order need not be the file's.
  std::string native_for_loader() const { return native(1, true); }

  /// Level 2 leaves out only the bytes of constants.
  std::string native(int level = 1, bool for_loader = false) const {
    std::string text = "graph {\n" + field("name", name) + '\n';
    for (const std::string& output : outputs) text += field("output", output) + '\n';
    std::map<std::string, std::int64_t> readers;
    for (const ge_node& node : nodes) {
      for (const std::string& input : node.inputs) ++readers[input];
    }
    for (const ge_node& node : nodes) {
      std::vector<std::int64_t> peers;
      for (const std::string& input : node.inputs) peers.push_back(input.empty() ? -1 : --readers[input]);
      text += "op {\n" + native_op(node, level, for_loader);
      if (for_loader)
        text += "attr { key: \"_src_out_peer_index_for_ge_txt_load\" value { list { " + numbers("i", peers) + "} } }\n";
      text += "}\n";
    }
    text += "}\n";
    for (const ge_dump& subgraph : subgraphs) text += subgraph.native(level, for_loader);
    return text;
  }

  // The rest is detail.

  static std::string field(const std::string& key, const std::string& bytes) {
    std::string text = key + ": \"";
    for (const char letter : bytes) {
      const unsigned byte = static_cast<unsigned char>(letter);
      const bool plain = byte >= ' ' && byte <= '~' && letter != '"' && letter != '\\';
      if (!plain) text += '\\';
      text += plain ? std::string(1, letter)
                    : std::to_string(byte / 64) + std::to_string(byte / 8 % 8) + std::to_string(byte % 8);
    }
    return text + "\" ";
  }

  static std::string numbers(const std::string& key, const std::vector<std::int64_t>& list) {
    std::string text;
    for (const std::int64_t item : list) text += key + ": " + std::to_string(item) + ' ';
    return text;
  }

  static std::string bytes_of(const npufuse::tensor& constant) {
    return {reinterpret_cast<const char*>(constant.bytes()->data()), constant.bytes()->size()};
  }

  std::vector<ge_port> input_ports(const ge_node& node) const {
    std::vector<ge_port> ports;
    for (const std::string& input : node.inputs) {
      if (input.ends_with(":-1")) continue;
      ports.push_back({"DT_UNDEFINED"});
      for (const ge_node& from : nodes) {
        for (std::size_t i = 0; i < from.outputs.size(); ++i) {
          if (input == from.name + ':' + std::to_string(i)) ports.back() = from.outputs[i];
        }
      }
    }
    for (const auto& [index, port] : node.own_inputs) ports.at(index) = port;
    return ports;
  }

  /// Takes ints, bools, floats, strings and int lists.
  static std::string onnx_attribute(const npufuse::attribute& value) {
    if (value.as_int()) return (value.as_int() == 0 ? "" : numbers("i", {*value.as_int()})) + "type: INT";
    if (value.as_float()) return "f: " + to_string(value) + " type: FLOAT";
    if (value.as_string() != nullptr) return field("s", *value.as_string()) + "type: STRING";
    return numbers("ints", *value.as_ints()) + "type: INTS";
  }

  std::map<std::string, npufuse::attribute> onnx_attributes(const ge_node& node, int level) const {
    std::map<std::string, npufuse::attribute> all{{"id", &node - nodes.data()}, {"stream_id", 0}};
    for (const std::string side : {"input_desc_", "output_desc_"}) {
      const std::vector<ge_port> ports = side[0] == 'i' ? input_ports(node) : node.outputs;
      all[side + "nums"] = ports.size();
      for (std::size_t i = 0; i < ports.size(); ++i) {
        const auto key = [&](const char* part) { return side + part + ':' + std::to_string(i); };
        all[key("dtype")] = all[key("origin_dtype")] = ports[i].dtype == "DT_BF16" ? "DT_BFLOAT16" : ports[i].dtype;
        all[key("shape")] = ports[i].shape;
        all[key("origin_shape")] = ports[i].origin_shape.value_or(ports[i].shape);
        all[key("layout")] = ports[i].layout;
        all[key("origin_layout")] = ports[i].origin_layout.empty() ? ports[i].layout : ports[i].origin_layout;
        all[key("device_type")] = "NPU";
      }
    }
    for (const auto& [key, value] : node.attributes) {
      if (const npufuse::tensor* constant = value.as_tensor()) {
        all[key + "_desc_dtype"] = node.outputs.at(0).dtype;
        all[key + "_desc_layout"] = "ND";
        if (!constant->shape().empty()) all[key + "_desc_shape"] = constant->shape();
        if (level == 1) all[key + "_data"] = bytes_of(*constant);
      } else if (level == 1 || value.as_string() == nullptr) {
        all[key] = value;
      }
    }
    if (level == 3) all.clear();
    return all;
  }

  std::string onnx_graph(int level) const {
    std::set<std::string> read;
    for (const ge_node& node : nodes) read.insert(node.inputs.begin(), node.inputs.end());
    std::string text;
    for (const ge_node& node : nodes) {
      text += "node {\n";
      for (const std::string& input : node.inputs) text += field("input", input);
      for (std::size_t i = 0; i <= node.outputs.size(); ++i) {
        const std::string port = node.name + ':' + (i == node.outputs.size() ? "-1" : std::to_string(i));
        if (read.contains(port)) text += field("output", port);
      }
      text += field("name", node.name) + field("op_type", "ge:" + node.type) + '\n';
      for (const auto& [key, value] : onnx_attributes(node, level)) {
        text += "attribute { " + field("name", key) + onnx_attribute(value) + " }\n";
      }
      text += "}\n";
    }
    for (const ge_dump& subgraph : subgraphs) {
      text += "node { " + field("name", subgraph.name) + "op_type: \"subgraph\" attribute { name: \"graph\" g {\n" +
              subgraph.onnx_graph(level) + "} type: GRAPH } }\n";
    }
    text += field("name", name) + '\n';
    for (const std::string& output : outputs)
      text += "output { " + field("name", output.substr(0, output.rfind(':'))) + "}\n";
    return text;
  }

  static std::string native_attribute(const std::string& key, const npufuse::attribute& value) {
    std::string text;
    if (value.as_int())
      text = value.is_bool() ? (value.as_int() == 1 ? "b: true " : "b: false ") : numbers("i", {*value.as_int()});
    if (value.as_float()) text = "f: " + to_string(value) + ' ';
    if (value.as_string() != nullptr) text = field("s", *value.as_string());
    if (value.as_ints() != nullptr) text = "list { " + numbers("i", *value.as_ints()) + "val_type: VT_LIST_INT } ";
    return "attr { " + field("key", key) + "value { " + text + "} }\n";
  }

  static std::string native_port(const std::string& key, const ge_port& port, bool for_loader = false) {
    const std::string& origin = port.origin_layout.empty() ? port.layout : port.origin_layout;
    const std::map<std::string, int> formats{{"NCHW", 0},   {"NHWC", 1},   {"ND", 2},
                                             {"NDHWC", 27}, {"NCDHW", 30}, {"DHWCN", 31}};
    const std::string format_numbers = !for_loader ? ""
                                                   : native_attribute("format_for_int", formats.at(port.layout)) +
                                                         native_attribute("origin_format_for_int", formats.at(origin));
    return key + " { dtype: " + port.dtype + " shape { " + numbers("dim", port.shape) + "} " +
           field("layout", port.layout) + format_numbers + native_attribute("origin_format", origin) +
           native_attribute("origin_shape", port.origin_shape.value_or(port.shape)) + "device_type: \"NPU\" }\n";
  }

  std::string native_op(const ge_node& node, int level, bool for_loader) const {
    std::string text = field("name", node.name) + field("type", node.type);
    for (const std::string& input : node.inputs) text += field("input", input);
    for (const std::string& subgraph : node.subgraphs) text += field("subgraph_name", subgraph);
    if (level == 3) return text;
    for (const auto& [key, value] : node.attributes) {
      const npufuse::tensor* const constant = value.as_tensor();
      text += constant == nullptr ? native_attribute(key, value)
                                  : "attr { " + field("key", key) + "value { t { " +
                                        native_port("desc", {node.outputs.at(0).dtype, constant->shape()}) +
                                        (level == 1 ? field("data", bytes_of(*constant)) : "") + "} } }\n";
    }
    for (const ge_port& port : input_ports(node)) text += native_port("input_desc", port, for_loader);
    for (const ge_port& port : node.outputs) text += native_port("output_desc", port, for_loader);
    return text;
  }
};

}  // namespace support
