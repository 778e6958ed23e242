#include "support/plain_graph.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <stdexcept>

#include <npufuse/ir/graph.hpp>

namespace support {
namespace {

namespace ir = npufuse::ir;

template <class T>
int take_id(table<T>& items, table<int>& free) {
  if (free.empty()) {
    items.emplace_back();
    return items.count() - 1;
  }
  const int id = free.back();
  free.pop_back();
  items[id] = {};
  return id;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

std::string expression(const plain_graph& graph, int value) {
  if (value == 0) return "_";
  if (graph.values[value].producer < 0) return graph.values[value].name;
  const plain_node& node = graph.nodes[graph.values[value].producer];
  const auto index = std::ranges::find(node.outputs, value) - node.outputs.begin();
  std::string text = node.op + (index == 0 ? "" : "." + std::to_string(index)) + "(";
  for (int i = 0; i < node.inputs.count(); ++i)
    text.append(i == 0 ? "" : ", ").append(expression(graph, node.inputs[i]));
  return text + (node.k == 0 ? "" : "; k=" + std::to_string(node.k)) + ")";
}

}  // namespace

int plain_graph::add_input(std::string name) {
  values.push_back({.name = std::move(name)});
  return values.count() - 1;
}

int plain_graph::add_node(std::string op, table<int> inputs, int results) {
  const int node = take_id(nodes, free_nodes);
  for (const int input : inputs) values[input].users.push_back(node);
  nodes[node] = {std::move(op), std::move(inputs)};
  for (int i = 0; i < results; ++i) {
    const int value = take_id(values, free_values);
    values[value].producer = node;
    nodes[node].outputs.push_back(value);
  }
  return node;
}

void plain_graph::add_output(int value, std::string name) {
  values[value].is_output = true;
  outputs.emplace_back(std::move(name), value);
}

void plain_graph::replace(int from, int to) {
  for (const int user : std::exchange(values[from].users, {})) {
    *std::ranges::find(nodes[user].inputs, from) = to;
    values[to].users.push_back(user);
  }
  if (!std::exchange(values[from].is_output, false)) return;
  values[to].is_output = true;
  for (auto& output : outputs) output.second = output.second == from ? to : output.second;
}

void plain_graph::erase(int node) {
  if (nodes[node].op.empty()) throw std::logic_error("a node was erased twice");
  for (const int output : nodes[node].outputs) {
    if (!values[output].users.empty() || values[output].is_output) throw std::logic_error("a used node was erased");
    free_values.push_back(output);
  }
  for (const int input : nodes[node].inputs) values[input].users.erase(std::ranges::find(values[input].users, node));
  nodes[node] = {};
  free_nodes.push_back(node);
}

plain_graph parse(const std::string& text) {
  plain_graph graph;
  std::map<std::string, int> names{{"_", 0}};
  const auto value_of = [&](const std::string& name) {
    return names.contains(name) ? names[name] : names[name] = graph.add_input(name);
  };
  std::istringstream statements(text);
  for (std::string statement; std::getline(statements, statement, ';');) {
    std::vector<std::string> words = words_of(statement);
    if (words[0] == "out") {
      for (std::size_t i = 1; i < words.size(); ++i) graph.add_output(names.at(words[i]), words[i]);
    } else if (words[1] == "~>") {
      graph.nodes[graph.values[names.at(words[2])].producer].after.push_back(graph.values[names.at(words[0])].producer);
    } else {
      const int k = words.back().starts_with("k=") ? std::stoi(words.back().substr(2)) : 0;
      table<int> inputs;
      for (std::size_t i = 3; i < words.size() && !words[i].starts_with("k="); ++i)
        inputs.push_back(value_of(words[i]));
      std::ranges::replace(words[0], ',', ' ');
      const std::vector<std::string> results = words_of(words[0]);
      plain_node& node = graph.nodes[graph.add_node(words[2], inputs, static_cast<int>(results.size()))];
      node.k = k;
      for (std::size_t i = 0; i < results.size(); ++i) {
        names[results[i]] = node.outputs.at(i);
        graph.values[node.outputs.at(i)].name = results[i];
      }
    }
  }
  return graph;
}

ir::graph to_ir(const plain_graph& plain) {
  ir::graph graph;
  const auto id = [](int value) { return static_cast<std::uint32_t>(value); };
  for (int value = 1; value < plain.values.count(); ++value) {
    const plain_value& described = plain.values[value];
    if (described.producer < 0) {
      graph.add_input();
    } else if (const plain_node& node = plain.nodes[described.producer]; node.outputs[0] == value) {
      std::vector<ir::value> inputs;
      for (const int input : node.inputs) inputs.push_back({id(input)});
      const ir::node made = graph.add_node(node.op, inputs, {}, node.outputs.size());
      graph.set_name(made, described.name);
      if (node.k != 0) graph.set_attribute(made, "k", node.k);
      if (node.op.starts_with('!')) graph.mark_side_effects(made);
      for (const int earlier : node.after) graph.add_control_edge({id(plain.nodes[earlier].outputs[0])}, made);
    }
    graph.set_name(ir::value{id(value)}, described.name);
    if (described.size != 0) graph.set_type({id(value)}, {.shape = npufuse::dims{described.size}});
  }
  for (const auto& [name, value] : plain.outputs) graph.add_output({id(value)}, name);
  return graph;
}

plain_graph from_ir(const ir::graph& graph) {
  plain_graph plain;
  std::vector<int> ids(graph.id_bound(), -1);
  ids[0] = 0;
  for (const ir::value input : graph.inputs()) ids[input.id] = plain.add_input(graph.name(input));
  for (const ir::node node : graph.nodes()) {
    table<int> inputs;
    for (const ir::value input : graph.inputs(node)) inputs.push_back(ids[input.id]);
    const int results = static_cast<int>(graph.outputs(node).size());
    plain_node& made = plain.nodes[plain.add_node(graph.op_name(node), inputs, results)];
    for (std::size_t i = 0; i < made.outputs.size(); ++i) ids[graph.outputs(node)[i].id] = made.outputs.at(i);
    for (const ir::node earlier : graph.control_inputs(node))
      made.after.push_back(plain.values[ids[earlier.id]].producer);
    made.k = static_cast<int>(graph.attribute_of(node, "k").as_int().value_or(0));
  }
  for (const ir::value output : graph.outputs()) plain.add_output(ids[output.id], graph.name(output));
  return plain;
}

std::string summary(const plain_graph& graph) {
  std::string text;
  for (const auto& [name, value] : graph.outputs) text += name + "=" + expression(graph, value) + " ";
  return text + "#" + std::to_string(graph.nodes.size() - graph.free_nodes.size());
}

std::string op_sequence(const plain_graph& graph) {
  std::string text;
  for (const plain_node& node : graph.nodes) {
    text.append(text.empty() ? "" : " ").append(node.op);
    for (const int earlier : node.after) text.append("<").append(graph.nodes[earlier].op);
  }
  return text;
}

std::string dump(const plain_graph& graph) {
  std::ostringstream out;
  for (const plain_node& node : graph.nodes) {
    for (const int output : node.outputs) out << output << ' ';
    out << "= " << node.op;
    for (const int input : node.inputs) out << ' ' << input;
    for (const int earlier : node.after) out << " after node " << earlier;
    out << (node.k == 0 ? "" : " k=" + std::to_string(node.k)) << "; ";
  }
  for (const auto& [name, value] : graph.outputs) out << "out " << name << '=' << value << "; ";
  return out.str();
}

}  // namespace support
