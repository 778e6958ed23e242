// Reads the golden files as graphs, and compares what graphs evaluate to with PyTorch's values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <npufuse/verify/evaluate.hpp>

#include "support/catch.hpp"
#include "support/graph_text.hpp"

namespace support::golden {

using namespace npufuse;
using nlohmann::json;
using integers = std::vector<std::int64_t>;

inline std::vector<tensor> outputs_of(const ir::graph& g, const std::vector<tensor>& inputs = {}) {
  const auto outputs = verify::evaluate(g, inputs);
  if (!outputs) FAIL(outputs.error().message);
  return *outputs;
}

inline void check_close(const tensor& found, const tensor& expected, double absolute, double relative) {
  REQUIRE(to_string(found.type()) == to_string(expected.type()));
  const auto left = found.numbers().value();
  const auto right = expected.numbers().value();
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (!(std::abs(left[i] - right[i]) <= absolute + relative * std::abs(right[i]))) {
      FAIL("element " << i << " is " << left[i] << ", not " << right[i]);
    }
  }
}

inline json golden_cases(const std::string& name) {
  std::ifstream file(NPUFUSE_TEST_DATA "/golden/" + name);
  return json::parse(file).at("cases");
}

inline element_type element_named(const json& name) {
  return name == "float16"    ? element_type::float16
         : name == "bfloat16" ? element_type::bfloat16
                              : element_type::float32;
}

inline tensor tensor_of(const json& stored, element_type element = element_type::float32) {
  return tensor::from_numbers(element, stored.at("shape").get<integers>(),
                              stored.at("data").get<std::vector<double>>());
}

/// PyTorch's attributes under our names.
inline std::vector<named_attribute> attributes_of(const json& torch) {
  const std::map<std::string, std::string> ours{{"dim", "axis"},     {"eps", "epsilon"},        {"stride", "strides"},
                                                {"groups", "group"}, {"dilation", "dilations"}, {"padding", "pads"}};
  std::vector<named_attribute> attributes;
  for (const auto& entry : torch.items()) {
    const json& given = entry.value();
    const std::string name = ours.contains(entry.key()) ? ours.at(entry.key()) : entry.key();
    integers list;
    for (int side = 0; given.is_array() && side < (name == "pads" ? 2 : 1); ++side) {
      for (const json& item : given) list.push_back(item.get<int>());
    }
    if (name == "input_dtype") attributes.push_back({"to", element_named(given)});
    attributes.push_back({name, given.is_array()          ? attribute(list)
                                : given.is_string()       ? attribute(given.get<std::string>())
                                : given.is_number_float() ? attribute(given.get<double>())
                                                          : attribute(given.get<int>())});
  }
  return attributes;
}

/// One case of decompositions.json, as one node over constants. Its outputs have PyTorch's names.
inline ir::graph torch_op_graph(const json& test) {
  struct form {
    const char* op;
    const char* inputs;
    const char* outputs;
  };
  const std::map<std::string, form> forms{
      {"gelu", {"Gelu", "x", "y"}},
      {"gelu_backward", {"GeluGrad", "grad x", "y"}},
      {"expm1", {"Expm1", "x", "y"}},
      {"erf", {"Erf", "x", "y"}},
      {"erfc", {"Erfc", "x", "y"}},
      {"_softmax_backward_data", {"SoftmaxGrad", "grad_output output", "y"}},
      {"batch_norm", {"BatchNorm", "x weight bias running_mean running_var", "y running_mean running_var"}},
      {"convolution_backward",
       {"ConvolutionBackward", "grad_output input weight", "grad_input grad_weight grad_bias"}}};
  const form& shape = forms.at(test["op"].get<std::string>());
  ir::graph g(all_ops());
  std::vector<ir::value> inputs;
  for (const std::string& name : split(shape.inputs, ' ')) {
    const bool is_given = test["inputs"].contains(name);
    inputs.push_back(is_given ? g.add_constant(tensor_of(test["inputs"][name], element_named(test["dtype"])))
                              : ir::value{});
  }
  std::vector<named_attribute> attributes = attributes_of(test["attrs"]);
  std::erase_if(attributes, [](const named_attribute& entry) { return entry.name == "input_dtype"; });
  const auto names = split(shape.outputs, ' ');
  const ir::node made = g.add_node(shape.op, inputs, attributes, names.size());
  for (std::size_t i = 0; i < names.size(); ++i) g.add_output(g.outputs(made)[i], names[i]);
  return g;
}

/// `reference` is "expected" or "decomposed".
inline void check_torch_results(const ir::graph& g, const json& test, const char* reference) {
  const std::vector<tensor> found = outputs_of(g);
  const element_type wanted = element_named(test["attrs"].value("input_dtype", test["dtype"]));
  for (const auto& entry : test.at(reference).items()) {
    const auto named = std::ranges::find(g.outputs(), entry.key(), [&](ir::value v) { return g.name(v); });
    check_close(found.at(static_cast<std::size_t>(named - g.outputs().begin())), tensor_of(entry.value(), wanted),
                test["atol"].get<double>(), test["rtol"].get<double>());
  }
}

}  // namespace support::golden
