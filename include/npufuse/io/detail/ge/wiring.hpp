// The edges of one graph of a GE dump, resolved from their names, and an order in which its nodes can be built.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/io/detail/ge/model.hpp>

namespace npufuse::detail {

/// Fills in the `operands` and `control` of each node. Nodes are numbered from 0 within the graph. A fault is left in
/// the model's context.
class ge_wiring {
 public:
  std::vector<std::size_t> results;
  /// For each `output` field of the graph.
  std::vector<std::optional<ge_edge>> outputs;
  std::vector<std::size_t> order;

  ge_wiring(ge_model& model, ge_graph& graph) : model_(model), graph_(graph) {
    const std::size_t count = graph.end - graph.first;
    for (std::size_t at = 0; at < count; ++at) {
      const ge_op& op = node(at).op;
      if (!by_name_.emplace(op.name, at).second) fail(at, "is defined twice");
      const bool no_result = op.type == "NetOutput" || op.type == "End" || op.type == "NoOp";
      results.push_back(std::max<std::size_t>(op.ports[ge_output].size(), no_result ? 0 : 1));
    }
    for (std::size_t at = 0; at < count && !model.context.fault; ++at) resolve_inputs(at);
    for (std::size_t at = 0; at < count; ++at) sort_read_ports(node(at).read_ports);
    for (std::size_t i = 0; graph.source != nullptr && i < graph.source->fields.size(); ++i) {
      if (graph.source->fields[i].name == "output") outputs.push_back(resolve_output(graph.source->fields[i]));
    }
    if (!model.context.fault) sort();
    graph.in_order = std::ranges::is_sorted(order);
  }

 private:
  ge_node& node(std::size_t at) { return model_.nodes[graph_.first + at]; }
  void fail(std::size_t at, const std::string& cause) {
    model_.context.fail(node(at).op.line(), "node " + detail::quoted(node(at).op.name) + ' ' + cause);
  }

  /// The node and port of `name:port`. Names may hold colons themselves.
  std::optional<std::pair<std::size_t, int>> find(std::string_view reference) const {
    const std::size_t colon = reference.rfind(':');
    const auto found = by_name_.find(reference.substr(0, colon));
    if (colon == std::string_view::npos || found == by_name_.end()) return std::nullopt;
    int port = 0;
    const char* const end = reference.data() + reference.size();
    const auto [stop, code] = std::from_chars(reference.data() + colon + 1, end, port);
    if (code != std::errc{} || stop != end || port < -1) return std::nullopt;
    return std::pair(found->second, port);
  }

  /// Whether node `at` has this output. A node without descriptors gains as many outputs as its readers need.
  bool has_port(std::size_t at, int port, int line) {
    if (std::cmp_less(port, results[at])) return true;
    if (!node(at).op.ports[ge_output].empty()) return false;
    if (!model_.context.allow_ports(results[at], std::int64_t{port} + 1, line)) return false;
    results[at] = static_cast<std::size_t>(port) + 1;
    return true;
  }

  void resolve_inputs(std::size_t at) {
    for (const std::string& input : node(at).op.inputs) {
      if (input.empty()) {
        node(at).operands.emplace_back();
        continue;
      }
      const auto found = find(input);
      if (!found || !has_port(found->first, found->second, node(at).op.line())) {
        return fail(at, "reads " + detail::quoted(input) + ", which is no port of a node of its graph");
      }
      const auto [from, port] = *found;
      node(from).read_ports.push_back(port);
      port < 0 ? node(at).control.push_back(from)
               : node(at).operands.push_back(ge_edge{from, static_cast<std::size_t>(port)});
    }
    node(at).input_ports = node(at).operands.size();
    while (!node(at).operands.empty() && !node(at).operands.back()) node(at).operands.pop_back();
  }

  std::optional<ge_edge> resolve_output(const text_field& field) {
    const bool has_ports = model_.dialect->outputs_have_ports();
    const std::string reference = has_ports ? field.text : std::string(field.text_of("name")) + ":0";
    const auto found = find(reference);
    if (found && !has_ports && node(found->first).op.type == "NetOutput") return std::nullopt;
    if (found && found->second >= 0 && has_port(found->first, found->second, field.line)) {
      return ge_edge{found->first, static_cast<std::size_t>(found->second)};
    }
    model_.warnings.push_back("line " + std::to_string(field.line) + ": the graph output " + detail::quoted(reference) +
                              " names no port; it is kept as it is");
    return std::nullopt;
  }

  /// Fills `order` topologically. It searches depth first from each node in turn, so a sorted file keeps its order.
  void sort() {
    enum mark : std::uint8_t { unseen, open, done };
    std::vector<mark> marks(results.size());
    std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and how many of its edges were followed
    for (std::size_t start = 0; start < results.size(); ++start) {
      if (marks[start] == unseen) path.emplace_back(start, 0);
      while (!path.empty()) {
        const std::size_t at = path.back().first;
        const std::size_t next = path.back().second++;
        marks[at] = open;
        if (next == node(at).operands.size() + node(at).control.size()) {
          marks[at] = done;
          order.push_back(at);
          path.pop_back();
        } else if (next >= node(at).operands.size() || node(at).operands[next]) {
          const std::size_t from = next < node(at).operands.size() ? node(at).operands[next]->node
                                                                   : node(at).control[next - node(at).operands.size()];
          if (marks[from] == open) return fail(at, "is on a cycle through " + detail::quoted(node(from).op.name));
          if (marks[from] == unseen) path.emplace_back(from, 0);
        }
      }
    }
  }

  ge_model& model_;
  const ge_graph& graph_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
};

}  // namespace npufuse::detail
