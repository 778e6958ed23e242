// Builds small graphs from text, so that tests of ops can be tables.
//
//   graph_text t("x = f32[n,8]; a,b = Split x i64[2]=3,5 axis=1");
//
// An operand is a name, `_` for an absent one, a type (a new input; `?` is an unknown dim and `*` an unknown rank), or
// a type with values (a constant). An attribute is a number, a [list] or a word. The last statement gives the outputs.
//
// A type may start with a layout, as in `NHWC:f16[1,4,4,2]`, and the values `..` are made up. Among a node's operands,
// `->type` declares its first result, and `^name` is a control edge from the node that gives that value.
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
  int made_up_ = 0;

  static constexpr const char* elements[] = {"any",  "f32",  "u8",  "i8",  "u16", "i16",  "i32",  "i64",  "str",
                                             "bool", "f16",  "f64", "u32", "u64", "c64",  "c128", "bf16", "e4m3",
                                             "",     "e5m2", "",    "",    "i4",  "e2m1", "e8m0"};

  static std::vector<std::int64_t> integers(const std::string& text) {
    std::vector<std::int64_t> numbers;
    for (const std::string& word : split(text, ',')) numbers.push_back(std::stoll(word));
    return numbers;
  }

  npufuse::tensor_type type_in(const std::string& word) {
    const std::size_t open = word.find('[');
    const std::size_t close = word.find(']');
    const std::size_t first = word.find(':') + 1;  // 0 without a layout
    const std::string element = word.substr(first, open - first);
    npufuse::tensor_type type{{}, npufuse::dims{}, word.substr(0, first == 0 ? 0 : first - 1)};
    for (std::size_t i = 0; i < std::size(elements); ++i) {
      if (element == elements[i]) type.element = static_cast<npufuse::element_type>(i);
    }
    if (element == "hif8") type.element = npufuse::element_type::hifloat8;
    for (const std::string& extent : split(word.substr(open + 1, close - open - 1), ',')) {
      if (std::isdigit(extent[0]) != 0) type.shape->emplace_back(std::stoll(extent));
      if (std::isalpha(extent[0]) != 0) type.shape->push_back(g.symbolic_dim(extent));
      if (extent == "?") type.shape->emplace_back();
      if (extent == "*") type.shape.reset();
    }
    return type;
  }

  npufuse::ir::value operand(const std::string& word) {
    const std::size_t close = word.find(']');
    if (close == std::string::npos) return word == "_" ? npufuse::ir::value{} : values.at(word);
    const npufuse::tensor_type type = type_in(word);
    if (close + 1 == word.size()) return g.add_input({}, type);
    const std::string data = word.substr(close + 2);
    const auto shape = type.static_shape().value();
    if (!is_floating(type.element))
      return g.add_constant(npufuse::tensor::from_integers(type.element, shape, integers(data)));
    std::vector<double> numbers;
    if (data == "..") numbers.resize(static_cast<std::size_t>(npufuse::element_count(shape).value()));
    for (double& number : numbers) number = ++made_up_ * 7 % 23 / 8.0 - 1;
    for (const std::string& number : split(data == ".." ? "" : data, ',')) numbers.push_back(std::stod(number));
    const npufuse::ir::value made = g.add_constant(npufuse::tensor::from_numbers(type.element, shape, numbers));
    if (!type.format.empty()) g.set_type(made, type);
    return made;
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
      if (words[i].starts_with("->") || words[i][0] == '^') continue;
      const std::size_t equals = words[i].find('=');
      if (equals < words[i].find('[')) {
        attributes.push_back({words[i].substr(0, equals), attribute(words[i].substr(equals + 1))});
      } else {
        inputs.push_back(operand(words[i]));
      }
    }
    const auto names = split(words[0], ',');
    last = g.add_node(words[2], inputs, attributes, names.size());
    for (const std::string& word : words) {
      if (word.starts_with("->")) g.set_type(g.outputs(last)[0], type_in(word.substr(2)));
      if (word[0] == '^') g.add_control_edge(*g.producer(values.at(word.substr(1))), last);
    }
    for (std::size_t i = 0; i < names.size(); ++i) values[names[i]] = g.outputs(last)[i];
  }
};

}  // namespace support
