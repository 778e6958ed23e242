// Fills the double from a native dump, and describes what it holds.
#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <variant>
#include <vector>

#include "state.hpp"
#include "support/ge_loader.hpp"

namespace ge_double {
namespace {

using support::proto_field;

// clang-format off
const std::map<std::string, ge::DataType> dtypes{
    {"", ge::DT_UNDEFINED}, {"DT_UNDEFINED", ge::DT_UNDEFINED}, {"DT_FLOAT", ge::DT_FLOAT},
    {"DT_FLOAT16", ge::DT_FLOAT16}, {"DT_BF16", ge::DT_BF16}, {"DT_DOUBLE", ge::DT_DOUBLE}, {"DT_BOOL", ge::DT_BOOL},
    {"DT_INT4", ge::DT_INT4}, {"DT_INT8", ge::DT_INT8}, {"DT_INT16", ge::DT_INT16}, {"DT_INT32", ge::DT_INT32},
    {"DT_INT64", ge::DT_INT64}, {"DT_UINT8", ge::DT_UINT8}, {"DT_UINT16", ge::DT_UINT16}, {"DT_UINT32", ge::DT_UINT32},
    {"DT_UINT64", ge::DT_UINT64}, {"DT_STRING", ge::DT_STRING}, {"DT_COMPLEX64", ge::DT_COMPLEX64},
    {"DT_COMPLEX128", ge::DT_COMPLEX128}, {"DT_QINT8", ge::DT_QINT8}, {"DT_HIFLOAT8", ge::DT_HIFLOAT8},
    {"DT_FLOAT8_E5M2", ge::DT_FLOAT8_E5M2}, {"DT_FLOAT8_E4M3FN", ge::DT_FLOAT8_E4M3FN},
    {"DT_FLOAT8_E8M0", ge::DT_FLOAT8_E8M0}, {"DT_FLOAT4_E2M1", ge::DT_FLOAT4_E2M1}};
const std::map<std::string, ge::Format> formats{
    {"", ge::FORMAT_RESERVED}, {"FORMAT_RESERVED", ge::FORMAT_RESERVED}, {"ND", ge::FORMAT_ND},
    {"NCHW", ge::FORMAT_NCHW}, {"NHWC", ge::FORMAT_NHWC}, {"HWCN", ge::FORMAT_HWCN}, {"NCDHW", ge::FORMAT_NCDHW},
    {"NDHWC", ge::FORMAT_NDHWC}, {"DHWCN", ge::FORMAT_DHWCN}, {"NC1HWC0", ge::FORMAT_NC1HWC0},
    {"FRACTAL_Z", ge::FORMAT_FRACTAL_Z}, {"FRACTAL_NZ", ge::FORMAT_FRACTAL_NZ}};
// clang-format on

// Loading.

std::string unescaped(const std::string& text) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      bytes += text[i];
    } else if (const char next = text[++i]; next >= '0' && next <= '7') {
      bytes += static_cast<char>(std::stoi(text.substr(i, 3), nullptr, 8));
      i += 2;
    } else {
      bytes += next == 'n' ? '\n' : next == 'r' ? '\r' : next == 't' ? '\t' : next;
    }
  }
  return bytes;
}

template <std::invocable<std::string> Convert>
auto items(const proto_field& list, const std::string& name, Convert convert) {
  std::vector<decltype(convert(name))> all;
  for (const std::string& item : list.values(name)) all.push_back(convert(item));
  return all;
}

std::int64_t integer(const std::string& text) { return std::stoll(text); }
float real(const std::string& text) { return std::stof(text); }
bool flag(const std::string& text) { return text == "true"; }

port port_of(const proto_field& block) {
  port made{.type = {dtypes.at(block["dtype"].value), items(block["shape"], "dim", integer),
                     formats.at(block["layout"].value)}};
  std::map<std::string, proto_field> given;
  for (const proto_field* entry : block.all("attr")) {
    const std::string& key = (*entry)["key"].value;
    given[key] = (*entry)["value"];
    if (!key.starts_with("origin_") && key != "format_for_int") made.notes.push_back(key);
  }
  if (given.contains("origin_format")) made.type.origin_format = formats.at(given["origin_format"]["s"].value);
  for (const auto& [key, format] :
       {std::pair("format_for_int", &made.type.format), std::pair("origin_format_for_int", &made.type.origin_format)}) {
    if (given.contains(key)) *format = static_cast<ge::Format>(integer(given[key]["i"].value));
  }
  if (flag(given["origin_shape_initialized"]["b"].value))
    made.type.origin_shape = items(given["origin_shape"]["list"], "i", integer);
  return made;
}

value value_of(const proto_field& holder) {
  const proto_field& field = holder.fields.at(0);
  const std::string& kind = field.name == "list" ? field["val_type"].value : field.name;
  if (kind == "b") return flag(field.value);
  if (kind == "i") return integer(field.value);
  if (kind == "f") return real(field.value);
  if (kind == "dt") return static_cast<ge::DataType>(integer(field.value));
  if (kind == "s") return unescaped(field.value);
  if (kind == "VT_LIST_BOOL") return items(field, "b", flag);
  if (kind == "VT_LIST_INT") return items(field, "i", integer);
  if (kind == "VT_LIST_FLOAT") return items(field, "f", real);
  if (kind == "VT_LIST_STRING") return items(field, "s", unescaped);
  if (kind != "t") return other_value{holder.flat()};
  const std::string bytes = unescaped(field["data"].value);
  return constant{port_of(field["desc"]).type, {bytes.begin(), bytes.end()}};
}

/// `loaded` has the edges and the attributes that GE's loader keeps.
node node_of(const proto_field& op, const support::loaded_node& loaded) {
  node made;
  made.name = op["name"].value;
  made.type = loaded.type;
  for (const proto_field* block : op.all("input_desc")) made.inputs.push_back(port_of(*block));
  for (const proto_field* block : op.all("output_desc")) made.outputs.push_back(port_of(*block));
  for (std::size_t i = 0; i < made.inputs.size(); ++i) made.inputs[i].name = loaded.inputs[i].name;
  for (std::size_t i = 0; i < made.outputs.size(); ++i) made.outputs[i].name = loaded.outputs[i].name;
  for (const proto_field* entry : op.all("attr")) {
    const std::string& key = (*entry)["key"].value;
    if (loaded.attributes.contains(key)) made.attributes[key] = value_of((*entry)["value"]);
  }
  return made;
}

// Describing.

std::string text_of(const std::string& text) { return '"' + text + '"'; }
std::string text_of(bool flag) { return flag ? "true" : "false"; }
std::string text_of(std::int64_t number) { return std::to_string(number); }
std::string text_of(float number) { return (std::ostringstream() << number << 'f').str(); }
std::string text_of(ge::DataType dtype) { return "dtype " + std::to_string(dtype); }
std::string text_of(const other_value& other) { return other.text; }

template <std::copyable Item>
std::string text_of(const std::vector<Item>& list) {
  std::string text;
  for (const Item& item : list) text.append(text.empty() ? "" : ",").append(text_of(item));
  return (std::same_as<Item, bool> ? "bools[" : std::same_as<Item, float> ? "floats[" : "[") + text + ']';
}

std::string text_of(const descriptor& type) {
  if (!type.is_valid()) return "invalid";
  return text_of(type.dtype) + ' ' + text_of(type.shape) + " format " + std::to_string(type.format) + " from " +
         (type.origin_shape ? text_of(*type.origin_shape) : "unset") + " format " + std::to_string(type.origin_format);
}

std::string text_of(const constant& held) {
  return text_of(held.type) + ' ' + text_of(std::vector<std::int64_t>(held.bytes.begin(), held.bytes.end()));
}

std::vector<std::string> lines_of(const node& one) {
  std::vector<std::string> lines{"type " + one.type};
  for (const auto* side : {&one.inputs, &one.outputs}) {
    for (const port& each : *side) {
      const std::string place = (side == &one.inputs ? "input " : "output ") + std::to_string(&each - side->data());
      lines.push_back(place + " named " + each.name);
      lines.push_back(place + " is " + text_of(each.type));
      for (const std::string& note : each.notes) lines.push_back(place + " notes " + note);
      if (side == &one.inputs && !each.peers.empty())
        lines.push_back(place + " reads " + each.peers[0].first->name + ':' + std::to_string(each.peers[0].second));
    }
  }
  for (const node* from : one.control_inputs) lines.push_back("after " + from->name);
  for (const auto& [key, held] : one.attributes)
    lines.push_back(key + " = " + std::visit([](const auto& typed) { return text_of(typed); }, held));
  std::ranges::sort(lines);
  return lines;
}

}  // namespace

ge::GraphPtr load(const std::string& dump) {
  std::istringstream stream(dump);
  const proto_field model = proto_field::parse(stream);
  const std::vector<const proto_field*> blocks = model.all("graph");
  const std::vector<support::loaded_graph> loaded = support::load_as_ge(dump);
  std::map<std::string, ge::GraphPtr> graphs;
  for (const proto_field* block : blocks)
    graphs[(*block)["name"].value] = std::make_shared<ge::Graph>((*block)["name"].value.c_str());

  for (std::size_t i = 0; i < blocks.size(); ++i) {
    ge::Graph& graph = *graphs.at((*blocks[i])["name"].value);
    std::map<std::string, ge::GNode> handles;
    for (const proto_field* op : blocks[i]->all("op")) {
      const auto made = std::make_shared<node>(node_of(*op, loaded[i].at((*op)["name"].value)));
      for (const std::string& name : op->values("subgraph_name")) made->subgraphs.push_back(graphs.at(name));
      ge::GraphUtils::contents(graph).nodes.push_back(made);
      handles[made->name] = ge::NodeAdapter::handle_of(*made);
    }
    for (const auto& [name, reader] : loaded[i].nodes) {
      for (std::size_t input = 0; input < reader.inputs.size(); ++input) {
        const std::string& source = reader.inputs[input].source;
        if (source.empty()) continue;
        graph.AddDataEdge(handles.at(source.substr(0, source.rfind(':'))),
                          std::stoi(source.substr(source.rfind(':') + 1)), handles.at(name),
                          static_cast<std::int32_t>(input));
      }
      for (const std::string& from : reader.control_inputs) graph.AddControlEdge(handles.at(from), handles.at(name));
    }
  }
  return graphs.at((*blocks.at(0))["name"].value);
}

description describe(const ge::Graph& root) {
  description all;
  for (const auto& one : ge::GraphUtils::contents(root).nodes) {
    all.emplace(one->name, lines_of(*one));
    for (const ge::GraphPtr& body : one->subgraphs) all.merge(describe(*body));
  }
  return all;
}

}  // namespace ge_double
