// A graph as plain numbers. The test hosts store their graphs in it, and the oracles read it.
//
//   parse("a,b = Split x; y = Add a _ k=1; p = !Print b; p ~> y; out y")
//
// An unknown name is an input, `_` an absent one, `k` the one attribute, and an op that starts with `!` has side
// effects.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace npufuse::ir {
class graph;
}

namespace support {

/// A vector that an `int` indexes.
template <class T>
struct table : std::vector<T> {
  using std::vector<T>::vector;
  T& operator[](int index) { return this->at(static_cast<std::size_t>(index)); }
  const T& operator[](int index) const { return this->at(static_cast<std::size_t>(index)); }
  int count() const { return static_cast<int>(this->size()); }
};

struct plain_node {
  std::string op;  // empty once erased
  table<int> inputs{};
  table<int> outputs{};
  table<int> after{};  // the nodes at the far end of its incoming control edges
  int k = 0;
};

struct plain_value {
  int producer = -1;
  std::string name{};
  int size = 0;  // its one dim; -1 if that is unknown, and 0 if the rank is too
  table<int> users{};
  bool is_output = false;
};

struct plain_graph {
  table<plain_node> nodes;
  /// Value 0 is the absent input. Until something is erased, the ids are those that `to_ir` gives.
  table<plain_value> values = table<plain_value>(1);
  std::vector<std::pair<std::string, int>> outputs;
  /// Ids of erased nodes and values, which are given out again at once.
  table<int> free_nodes;
  table<int> free_values;

  int add_input(std::string name);
  int add_node(std::string op, table<int> inputs, int results = 1);
  /// Returns result 0.
  int add(std::string op, table<int> inputs) { return nodes[add_node(std::move(op), std::move(inputs))].outputs[0]; }
  void add_output(int value, std::string name);
  void replace(int from, int to);
  /// Throws if a result is still used.
  void erase(int node);
};

plain_graph parse(const std::string& text);
npufuse::ir::graph to_ir(const plain_graph& plain);
/// The nodes keep their order. Bodies are left out.
plain_graph from_ir(const npufuse::ir::graph& graph);

/// Each output as one expression, then the number of nodes, as in `y=Add(Split.1(x), x) #2`.
std::string summary(const plain_graph& graph);
/// The ops in the order stored, each with the ops that it waits for, as in `P Fused<P Q<Fused`.
std::string op_sequence(const plain_graph& graph);
/// Everything that is stored, ids too.
std::string dump(const plain_graph& graph);

}  // namespace support
