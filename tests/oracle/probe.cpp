// Says what the op definitions make of small models, for test_ops.py.
//
//   probe_ops < paths
//
// The first line of the output lists the defined ops and their attributes. Then follows a line of JSON for each model.
// Its node "subject" is made anew, as a rule would make it, and the model is saved as PATH.saved unless that is
// refused.
#include <cstddef>
#include <fstream>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/verify/evaluate.hpp>

namespace {

namespace nf = npufuse;
namespace ir = npufuse::ir;
using nlohmann::json;

/// Replaces the node by a new one like it, and says why a rule could not. The domain `npufuse` is a way to put any op
/// into a model of any opset.
nf::result<> remake(ir::graph& g, ir::node old) {
  const std::string prefix = "npufuse::";
  const std::string op = g.op_name(old).substr(g.op_name(old).starts_with(prefix) ? prefix.size() : 0);
  const std::vector inputs(g.inputs(old).begin(), g.inputs(old).end());
  const std::vector attributes(g.attributes(old).begin(), g.attributes(old).end());
  std::vector<nf::operand_info> operands;
  for (const ir::value v : inputs) {
    operands.push_back(v.is_absent() ? nf::operand_info{} : nf::operand_info{&g.type_of(v), g.constant_of(v)});
  }
  const std::size_t results = g.outputs(old).size();
  const auto allowed = nf::graph_traits<ir::graph>::infer(g, op, operands, attributes, results);
  const ir::node made = g.add_node(op, inputs, attributes, results, old);
  for (std::size_t i = 0; i < results; ++i) g.replace(g.outputs(old)[i], g.outputs(made)[i]);
  g.erase(old);
  // ONNX has no layouts. The Conv3D ops read that of their filter, which is input 1 or the result.
  if (const std::string* const layout = nf::find_attribute(attributes, "_filter_format").as_string()) {
    const ir::value filter = op.find("Filter") == std::string::npos ? inputs[1] : g.outputs(made)[0];
    g.set_type(filter, {g.type_of(filter).element, g.type_of(filter).shape, *layout});
  }
  return allowed ? nf::result<>{} : allowed.error();
}

/// A dim is a number, an input's name for it, or `#` and the number of its symbol.
json describe(const ir::graph& g, const nf::tensor_type& type) {
  json shape = type.shape ? json::array() : json();
  for (const nf::dim extent : type.shape.value_or(nf::dims{})) {
    const std::string name(g.dim_name(extent));
    shape.push_back(extent.is_static() ? json(extent.size()) : json(name.empty() ? '#' + to_string(extent) : name));
  }
  return {{"element", type.element}, {"shape", shape}};
}

json examine(const std::string& path, const std::shared_ptr<const ir::op_set>& ops) {
  const auto file = nf::compiled::load(path, ops);
  if (!file) return {{"unread", file.error().message}};
  ir::graph& g = (*file)->graph();
  nf::compiled::infer_types(g);
  json found;
  for (const ir::node n : g.nodes()) {
    if (g.name(n) != "subject") continue;
    found["op"] = g.op_name(n);
    if (const auto done = g.bodies(n).empty() ? remake(g, n) : nf::result<>{}; !done) {
      found["refused"] = done.error().message;
    }
    break;
  }
  nf::compiled::infer_types(g);
  for (const ir::value output : g.outputs()) found["types"].push_back(describe(g, g.type_of(output)));
  if (!g.inputs().empty() && !found.contains("refused")) {
    if (const auto bytes = (*file)->serialize()) {
      std::ofstream(path + ".saved", std::ios::binary) << *bytes;
    } else {
      found["unsaved"] = bytes.error().message;
    }
  }
  const auto values = nf::verify::evaluate(g, {});
  if (!values) found["unevaluated"] = values.error().message;
  for (const nf::tensor& value : values ? *values : std::vector<nf::tensor>{}) {
    const auto bytes = value.bytes().value_or(std::span<const std::byte>{});
    found["values"].push_back(describe(g, value.type()));
    found["values"].back()["bytes"] = std::vector(bytes.begin(), bytes.end());
  }
  return found;
}

}  // namespace

int main() {
  const auto ops = nf::compiled::ops();
  json defined;
  for (const auto& [name, definition] : *ops) {
    defined[name] = {{"evaluates", static_cast<bool>(definition.evaluate)},
                     {"has_body", static_cast<bool>(definition.body)},
                     {"only_in_ge", !definition.ge_name.empty() && definition.onnx_since == 0 && !definition.body},
                     {"attributes", json::array()}};
    for (const auto& declared : definition.attributes) defined[name]["attributes"].push_back(declared.name);
    for (const auto& operand : definition.promoted) defined[name]["attributes"].push_back(operand.name);
  }
  std::cout << defined << '\n';
  for (std::string path; std::getline(std::cin, path);) std::cout << examine(path, ops) << '\n';
}
