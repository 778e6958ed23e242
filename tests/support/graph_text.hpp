// Builds small graphs from text, so that tests of ops can be tables.
//
//   graph_text t("x = f32[n,8]; a,b = Split x i64[2]=3,5 axis=1");
//
// An operand is a name, `_` for an absent one, a type (a new input; `?` is an unknown dim and `*` an unknown rank), or
// a type with values (a constant). An attribute is a number, a [list] or a word. The last statement gives the outputs.
#pragma once

#include <cctype>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <npufuse/compiled/ops.hpp>
#include <npufuse/ir/graph.hpp>

#include "split.hpp"

namespace support {

inline const std::shared_ptr<const npufuse::ir::op_set>& all_ops() {
  static const auto ops = npufuse::compiled::ops();
  return ops;
}

class graph_text {
 public:
  npufuse::ir::graph g{all_ops()};
  std::map<std::string, npufuse::ir::value> values;
  /// The node of the last statement.
  npufuse::ir::node last;

  explicit graph_text(const std::string& text) {
    for (const std::string& statement : split(text, ';')) add(split(statement, ' '));
    for (const npufuse::ir::value output : g.outputs(last)) g.add_output(output);
  }

  /// The types of the outputs, in the notation above; a symbol with no name is `?`.
  std::string output_types() const {
    std::string text;
    for (const npufuse::ir::value output : g.outputs()) text.append(text.empty() ? "" : " ").append(show(output));
    return text;
  }

  std::string show(npufuse::ir::value v) const {
    const npufuse::tensor_type& type = g.type_of(v);
    std::string shape = type.shape ? "" : ",*";
    for (const npufuse::dim extent : type.shape.value_or(npufuse::dims{})) {
      const std::string name(g.dim_name(extent));
      shape.append(",").append(extent.is_static() ? to_string(extent) : name.empty() ? "?" : name);
    }
    return std::string(elements[static_cast<std::size_t>(type.element)]) + "[" + shape.erase(0, 1) + "]";
  }

  /// Seeded values in [-2, 2] for inputs that all have static shapes.
  std::vector<npufuse::tensor> random_inputs() const {
    std::mt19937 random(7);
    std::vector<npufuse::tensor> inputs;
    for (const npufuse::ir::value input : g.inputs()) {
      const auto shape = g.type_of(input).static_shape().value();
      std::vector<double> numbers(static_cast<std::size_t>(npufuse::element_count(shape).value()));
      for (double& number : numbers) number = static_cast<double>(random() % 4001) / 1000 - 2;
      inputs.push_back(npufuse::tensor::from_numbers(g.type_of(input).element, shape, numbers));
    }
    return inputs;
  }

 private:
  static constexpr const char* elements[] = {"any",  "f32", "u8",  "i8",  "u16", "i16", "i32",  "i64", "str",
                                             "bool", "f16", "f64", "u32", "u64", "c64", "c128", "bf16"};

  static std::vector<std::int64_t> integers(const std::string& text) {
    std::vector<std::int64_t> numbers;
    for (const std::string& word : split(text, ',')) numbers.push_back(std::stoll(word));
    return numbers;
  }

  npufuse::ir::value operand(const std::string& word) {
    const std::size_t open = word.find('[');
    if (open == std::string::npos) return word == "_" ? npufuse::ir::value{} : values.at(word);
    const std::size_t close = word.find(']');
    npufuse::tensor_type type{{}, npufuse::dims{}};
    for (std::size_t i = 0; i < std::size(elements); ++i) {
      if (word.substr(0, open) == elements[i]) type.element = static_cast<npufuse::element_type>(i);
    }
    for (const std::string& extent : split(word.substr(open + 1, close - open - 1), ',')) {
      if (std::isdigit(extent[0]) != 0) type.shape->emplace_back(std::stoll(extent));
      if (std::isalpha(extent[0]) != 0) type.shape->push_back(g.symbolic_dim(extent));
      if (extent == "?") type.shape->emplace_back();
      if (extent == "*") type.shape.reset();
    }
    if (close + 1 == word.size()) return g.add_input({}, type);
    const std::string data = word.substr(close + 2);
    const auto shape = type.static_shape().value();
    if (!is_floating(type.element))
      return g.add_constant(npufuse::tensor::from_integers(type.element, shape, integers(data)));
    std::vector<double> numbers;
    for (const std::string& number : split(data, ',')) numbers.push_back(std::stod(number));
    return g.add_constant(npufuse::tensor::from_numbers(type.element, shape, numbers));
  }

  npufuse::attribute attribute(const std::string& text) {
    if (text[0] == '[') return integers(text.substr(1, text.size() - 2));
    if (text.find('[') != std::string::npos) return *g.constant_of(operand(text));
    if (std::isalpha(text[0]) != 0) return text;
    return text.find('.') == std::string::npos ? npufuse::attribute(std::stoll(text)) : std::stod(text);
  }

  void add(std::vector<std::string> words) {
    if (words.size() < 2 || words[1] != "=") words.insert(words.begin(), {"y", "="});
    if (words[2].find('[') != std::string::npos) {
      values[words[0]] = operand(words[2]);
      return;
    }
    std::vector<npufuse::ir::value> inputs;
    std::vector<npufuse::named_attribute> attributes;
    for (std::size_t i = 3; i < words.size(); ++i) {
      const std::size_t equals = words[i].find('=');
      if (equals < words[i].find('[')) {
        attributes.push_back({words[i].substr(0, equals), attribute(words[i].substr(equals + 1))});
      } else {
        inputs.push_back(operand(words[i]));
      }
    }
    const auto names = split(words[0], ',');
    last = g.add_node(words[2], inputs, attributes, names.size());
    for (std::size_t i = 0; i < names.size(); ++i) values[names[i]] = g.outputs(last)[i];
  }
};

}  // namespace support
