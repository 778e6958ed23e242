// Loads a GE dump by the rules of GE's own loader (`ModelSerializeImp`), to show what GE would make of a saved file. It
// shares no code with npufuse. Like GE, it drops edges and attributes without a word; where GE fails, it throws.
//
//   const support::loaded_graph graph = support::load_as_ge(text).at(0);
//   CHECK(graph.at("neg").inputs[0].source == "x:0");
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace support {

/// A field of protobuf's text format, with its value or its own fields.
struct proto_field {
  std::string name{};
  /// As written, but without quotes.
  std::string value{};
  std::vector<proto_field> fields{};

  /// Takes text with white space between all tokens, as GE and npufuse write it.
  static proto_field parse(std::istream& text, std::string name = {}) {
    proto_field block{std::move(name)};
    for (std::string word; text >> word && word != "}";) {
      if (!word.ends_with(':')) {
        if (std::string brace; !(text >> brace) || brace != "{") throw std::runtime_error("no { after " + word);
        block.fields.push_back(parse(text, word));
        continue;
      }
      proto_field& field = block.fields.emplace_back(proto_field{word.substr(0, word.size() - 1)});
      if ((text >> std::ws).peek() != '"') {
        text >> field.value;
        continue;
      }
      text.ignore();
      for (char letter = 0; text.get(letter) && letter != '"';) {
        field.value += letter;
        if (letter == '\\' && text.get(letter)) field.value += letter;
      }
    }
    return block;
  }

  std::vector<const proto_field*> all(const std::string& wanted) const {
    std::vector<const proto_field*> found;
    for (const proto_field& field : fields) {
      if (field.name == wanted) found.push_back(&field);
    }
    return found;
  }
  std::vector<std::string> values(const std::string& wanted) const {
    std::vector<std::string> found;
    for (const proto_field* field : all(wanted)) found.push_back(field->value);
    return found;
  }
  /// Empty if it is not there.
  const proto_field& operator[](const std::string& wanted) const {
    static const proto_field none;
    const auto found = std::ranges::find(fields, wanted, &proto_field::name);
    return found == fields.end() ? none : *found;
  }
  /// The fields on one line, as in `list { i: 1 val_type: VT_LIST_INT }`.
  std::string flat() const {
    std::string text;
    for (const proto_field& field : fields) {
      text.append(text.empty() ? "" : " ").append(field.name);
      text += field.fields.empty() ? ": " + field.value : " { " + field.flat() + " }";
    }
    return text;
  }
};

using words = std::vector<std::string>;

struct loaded_port {
  std::string name{};
  /// For an input: `node:port`, or empty if no edge was made.
  std::string source{};
  std::string dtype{};
  words shape{};
  std::string format{};
  std::string origin_format{};
  std::optional<words> origin_shape{};
  /// Only from a native dump.
  std::map<std::string, proto_field> attributes{};

  bool is_present() const { return dtype != "DT_UNDEFINED" || format != "FORMAT_RESERVED"; }
};

struct loaded_node {
  std::string type{};
  std::vector<loaded_port> inputs{};
  std::vector<loaded_port> outputs{};
  std::set<std::string> control_inputs{};
  /// Each as `proto_field::flat` gives it.
  std::map<std::string, std::string> attributes{};
  /// `_ir_inputs_key`, `_opt_input` and the other lists that the loader takes apart from the attributes.
  std::map<std::string, words> declared{};
};

struct loaded_graph {
  std::map<std::string, loaded_node> nodes;
  /// For each `node:port`, the nodes that read it, in GE's order.
  std::map<std::string, words> readers;
  words outputs;
  /// The edges that the file lists and the loader does not make.
  std::size_t dropped_edges = 0;

  const loaded_node& at(const std::string& name) const { return nodes.at(name); }
};

class ge_loader {
 public:
  static std::vector<loaded_graph> load(const std::string& text) {
    std::istringstream stream(text);
    const proto_field model = proto_field::parse(stream);
    std::vector<const proto_field*> blocks = model.all("graph");
    for (const proto_field* node : model["graph"].all("node")) {
      if ((*node)["op_type"].value == "subgraph") blocks.push_back(&(*node)["attribute"]["g"]);
    }
    std::vector<loaded_graph> graphs;
    graphs.reserve(blocks.size());
    for (const proto_field* block : blocks) graphs.push_back(ge_loader().load_graph(*block));
    return graphs;
  }

 private:
  struct edge {
    std::string reader;
    std::size_t port;
  };

  loaded_graph load_graph(const proto_field& block) {
    for (const proto_field* op : block.all("op")) add_native(*op);
    for (const proto_field* node : block.all("node")) {
      if ((*node)["op_type"].value != "subgraph") add_onnx_style(*node);
    }
    for (const auto& [source, by_key] : edges_) {
      for (const auto& [key, one] : by_key) link(source, one);
    }
    for (const proto_field* output : block.all("output")) {
      graph_.outputs.push_back(output->fields.empty() ? output->value : (*output)["name"].value + ":0");
      producer(graph_.outputs.back());
    }
    return std::move(graph_);
  }

  const loaded_node& producer(const std::string& source) const {
    const auto found = graph_.nodes.find(source.substr(0, source.rfind(':')));
    if (found == graph_.nodes.end()) throw std::runtime_error(source + " is not in the graph");
    return found->second;
  }

  void link(const std::string& source, const edge& one) {
    const std::size_t ports = producer(source).outputs.size();
    loaded_node& reader = graph_.nodes.at(one.reader);
    graph_.readers[source].push_back(one.reader);
    if (source.ends_with(":-1")) {
      reader.control_inputs.insert(source.substr(0, source.rfind(':')));
    } else if (std::stoul(source.substr(source.rfind(':') + 1)) < ports && one.port < reader.inputs.size()) {
      reader.inputs[one.port].source = source;
    } else {
      throw std::runtime_error("the edge from " + source + " to " + one.reader + " lacks a descriptor");
    }
  }

  /// An edge is filed under its producer's port and a key; a second one with that key is lost.
  loaded_node& add_node(const proto_field& op, const words& peer_indices) {
    const std::string& name = op["name"].value;
    const words inputs = op.values("input");
    for (std::size_t i = 0, port = 0; i < inputs.size(); ++i) {
      if (!inputs[i].empty()) {
        ++running_number_;
        const std::int64_t index = peer_indices.size() == inputs.size() ? std::stoll(peer_indices[i]) : -1;
        const bool filed = edges_[inputs[i]].emplace(index >= 0 ? index : running_number_, edge{name, port}).second;
        graph_.dropped_edges += filed ? 0U : 1U;
      }
      port += inputs[i].ends_with(":-1") ? 0U : 1U;
    }
    if (graph_.nodes.contains(name)) throw std::runtime_error("two nodes are named " + name);
    return graph_.nodes[name];
  }

  static void name_ports(std::vector<loaded_port>& ports, const words& names, const words& indices) {
    for (std::size_t i = 0; i < names.size() && names.size() == indices.size(); ++i) {
      ports.at(std::stoul(indices[i])).name = names[i];
    }
  }

  static std::map<std::string, proto_field> attributes_of(const proto_field& holder) {
    std::map<std::string, proto_field> found;
    for (const proto_field* entry : holder.all("attr")) found[(*entry)["key"].value] = (*entry)["value"];
    return found;
  }

  static loaded_port native_port(const proto_field& block) {
    loaded_port port{.dtype = block["dtype"].value.empty() ? "DT_UNDEFINED" : block["dtype"].value,
                     .shape = block["shape"].values("dim"),
                     .attributes = attributes_of(block)};
    auto given = port.attributes;
    const auto format = [&](const std::string& number_key, const std::string& name) {
      const std::map<long, std::string> formats{
          {0, "NCHW"},   {1, "NHWC"},        {2, "ND"},     {3, "NC1HWC0"}, {4, "FRACTAL_Z"},       {16, "HWCN"},
          {27, "NDHWC"}, {29, "FRACTAL_NZ"}, {30, "NCDHW"}, {31, "DHWCN"},  {40, "FORMAT_RESERVED"}};
      return given.contains(number_key) ? formats.at(std::stol(given[number_key]["i"].value) % 256) : name;
    };
    port.format = format("format_for_int", block["layout"].value);
    port.origin_format = format("origin_format_for_int", given["origin_format"]["s"].value);
    if (given["origin_shape_initialized"]["b"].value == "true")
      port.origin_shape = given["origin_shape"]["list"].values("i");
    return port;
  }

  void add_native(const proto_field& op) {
    auto given = attributes_of(op);
    loaded_node& node = add_node(op, given["_src_out_peer_index_for_ge_txt_load"]["list"].values("i"));
    node.type = op["type"].value;
    for (const proto_field* block : op.all("input_desc")) node.inputs.push_back(native_port(*block));
    for (const proto_field* block : op.all("output_desc")) node.outputs.push_back(native_port(*block));
    for (const auto& [key, value] : given) {
      const proto_field& list = value["list"];
      if (key.starts_with("_ir_") || key.starts_with("_input_name_") || key.starts_with("_output_name_") ||
          key == "_opt_input") {
        node.declared[key] = list.values(key.ends_with("_value") ? "i" : "s");
      } else if (!value.fields.empty() && (list.name.empty() || !list["val_type"].value.empty())) {
        node.attributes[key] = value.flat();
      }
    }
    auto lists = node.declared;
    name_ports(node.inputs, lists["_input_name_key"], lists["_input_name_value"]);
    name_ports(node.outputs, lists["_output_name_key"], lists["_output_name_value"]);
  }

  /// This dump has no peer indices, no format numbers and no names of outputs.
  void add_onnx_style(const proto_field& op) {
    std::map<std::string, proto_field> given;
    for (const proto_field* entry : op.all("attribute")) given[(*entry)["name"].value] = *entry;
    loaded_node& node = add_node(op, {});
    node.type = op["op_type"].value.substr(3);
    for (const auto& [key, entry] : given) {
      if (key.find("put_desc_") == std::string::npos) node.attributes[key] = entry.flat();
    }
    for (const std::string side : {"input_desc_", "output_desc_"}) {
      auto& ports = side[0] == 'i' ? node.inputs : node.outputs;
      const std::size_t count = std::stoul('0' + given[side + "nums"]["i"].value);
      while (ports.size() < count) {
        const auto part = [&](const char* name) { return given[side + name + ':' + std::to_string(ports.size())]; };
        ports.push_back({.dtype = part("dtype")["s"].value,
                         .shape = part("shape").values("ints"),
                         .format = part("layout")["s"].value,
                         .origin_format = part("origin_layout")["s"].value,
                         .origin_shape = part("origin_shape").values("ints")});
      }
    }
    name_ports(node.inputs, given["_input_name_key"].values("strings"), given["_input_name_value"].values("ints"));
  }

  loaded_graph graph_;
  std::map<std::string, std::map<std::int64_t, edge>> edges_;
  std::int64_t running_number_ = 0;
};

/// The root graph, then the subgraphs.
inline std::vector<loaded_graph> load_as_ge(const std::string& text) { return ge_loader::load(text); }

}  // namespace support
