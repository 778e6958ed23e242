// Draws the built-in graph for Graphviz, with the nodes that rules made marked.
//
//   std::ofstream("graph.dot") << ir::to_dot(g);   // then: dot -Tsvg graph.dot -o graph.svg
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/text.hpp>
#include <npufuse/ir/graph.hpp>
#include <npufuse/ir/print.hpp>

namespace npufuse::ir {

/// How much of a large graph `to_dot` draws.
struct dot_options {
  /// Of a graph with more nodes, bodies included, only the rewritten nodes and their neighbourhood are drawn.
  std::size_t whole_up_to = 120;
  /// How many edges the neighbourhood reaches from a rewritten node.
  std::size_t radius = 2;
  /// The most nodes in a partial drawing. The title says what was left out.
  std::size_t max_nodes = 400;
  /// Draw every rewritten node, and raise `max_nodes` to three times their number if need be.
  bool every_rewrite = false;
  /// If a node or value has this name, only its neighbourhood is drawn, or that of the node that has replaced it.
  std::string around{};
};

}  // namespace npufuse::ir

namespace npufuse::detail {

inline constexpr std::size_t longest_dot_line = 44;

/// For a constant's text, which is ASCII and starts with its type.
inline std::string shortened_constant(std::string text) {
  return text.size() <= longest_dot_line ? text : text.substr(0, longest_dot_line - 3) + "...";
}

/// One line of a quoted DOT label. Graphviz reads escapes and HTML entities there, and refuses very long strings.
inline std::string dot_line(std::string_view raw) {
  std::string shown;
  if (raw.size() > longest_dot_line) {  // the end of a path-like name says the most
    raw.remove_prefix(raw.size() - longest_dot_line);
    while (!raw.empty() && (static_cast<unsigned char>(raw[0]) & 0xc0U) == 0x80) raw.remove_prefix(1);
    shown = "...";
  }
  std::string text = printable(raw);
  // XML, and so an SVG, may not hold U+FFFE or U+FFFF.
  for (const auto& [banned, escape] :
       {std::pair("\xef\xbf\xbe", R"(\xef\xbf\xbe)"), std::pair("\xef\xbf\xbf", R"(\xef\xbf\xbf)")}) {
    for (std::size_t at = 0; (at = text.find(banned, at)) != std::string::npos;) text.replace(at, 3, escape);
  }
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') shown += '\\';
    shown += letter;
    if (letter == '&') shown += "amp;";
  }
  return shown + "\\n";
}

/// Whether the node or one of its results has this name, or it reads a graph input that has.
inline bool is_called(const ir::graph& g, ir::node n, std::string_view name) {
  const auto has_name = [&](ir::value v) { return g.name(v) == name; };
  const auto is_that_input = [&](ir::value v) { return !v.is_absent() && !g.producer(v) && has_name(v); };
  return g.name(n) == name || std::ranges::any_of(g.outputs(n), has_name) ||
         std::ranges::any_of(g.inputs(n), is_that_input);
}

/// Whether the node is called so, or has replaced one that was. An erased node's first result keeps its name.
inline bool stands_for(const ir::graph& g, ir::node n, std::string_view name) {
  const auto was_called = [&](ir::node old) { return g.name(old) == name || g.name(ir::value{old.id}) == name; };
  return !name.empty() && (is_called(g, n, name) || std::ranges::any_of(g.nearest_origins(n, 256).nodes, was_called));
}

/// Whether `dot_options::around` would find something.
inline bool has_place(const ir::graph& g, std::string_view name) {
  return std::ranges::any_of(g.nodes(), [&](ir::node n) {
    return stands_for(g, n, name) ||
           std::ranges::any_of(g.bodies(n), [&](const auto& body) { return has_place(*body, name); });
  });
}

class dot_writer {
 public:
  dot_writer(const ir::graph& root, ir::dot_options options) {
    const std::size_t total = survey(root, options.around);
    whole_ = total <= options.whole_up_to && named_.empty();
    if (options.every_rewrite) options.max_nodes = std::max(options.max_nodes, 3 * rewritten_.size());
    if (!whole_) choose(root, options);
    add("digraph {\n  labelloc=t; fontname=Helvetica; label=\"", std::to_string(total), " nodes, ",
        std::to_string(rewritten_.size()), " made by rules");
    if (!whole_) add("; ", std::to_string(chosen_.size()), " drawn");
    add("\";\n  node [shape=box, style=\"rounded,filled\", fillcolor=white, fontname=Helvetica, fontsize=11];\n",
        "  edge [fontname=Helvetica, fontsize=9, color=gray35];\n");
    draw(root);
    add("}\n");
  }

  std::string text;

 private:
  struct place {
    const ir::graph* g;
    ir::node n;
  };
  struct graph_state {
    std::string prefix;
    std::vector<bool> chosen;
    bool has_chosen = false;
    std::vector<bool> declared;
  };

  void add(const auto&... parts) { (text.append(parts), ...); }

  std::size_t survey(const ir::graph& g, std::string_view around) {
    graphs_.emplace(&g, graph_state{std::to_string(graphs_.size()).insert(0, 1, 'g') + "_",
                                    std::vector<bool>(g.id_bound()), false, std::vector<bool>(g.id_bound())});
    std::size_t total = g.node_count();
    for (const ir::node n : g.nodes()) {
      if (!g.made_by(n).empty()) rewritten_.push_back({&g, n});
      if (stands_for(g, n, around)) named_.push_back({&g, n});
      for (const auto& body : g.bodies(n)) total += survey(*body, around);
    }
    return total;
  }

  /// Breadth first from the named or else the rewritten nodes, so that the limit cuts the farthest neighbours first.
  void choose(const ir::graph& root, const ir::dot_options& options) {
    const auto take = [&](const ir::graph& g, ir::node n, std::size_t limit) {
      graph_state& state = graphs_[&g];
      if (chosen_.size() >= limit || state.chosen[n.id]) return;
      state.chosen[n.id] = state.has_chosen = true;
      chosen_.push_back({&g, n});
    };
    for (const auto& [g, n] : named_.empty() ? rewritten_ : named_) take(*g, n, options.max_nodes / 3 + 1);
    if (chosen_.empty()) {
      for (const ir::node n : root.nodes()) take(root, n, std::min(options.whole_up_to, options.max_nodes));
      return;
    }
    for (std::size_t step = 0, at = 0; step < options.radius; ++step) {
      for (const std::size_t end = chosen_.size(); at < end; ++at) {
        const auto [g, n] = chosen_[at];
        for (const ir::value input : g->inputs(n)) {
          if (const auto from = g->producer(input)) take(*g, *from, options.max_nodes);
        }
        for (const ir::node other : g->control_inputs(n)) take(*g, other, options.max_nodes);
        for (const ir::node other : g->control_outputs(n)) take(*g, other, options.max_nodes);
        if (step != 0 && g->inputs(n).empty()) continue;  // the other readers of a shared constant say nothing
        for (const ir::value output : g->outputs(n)) {
          for (const ir::node user : g->users(output)) take(*g, user, options.max_nodes);
        }
      }
    }
    // The holders of a drawn body are drawn whatever the limit.
    for (std::size_t at = 0; at < chosen_.size(); ++at) {
      const ir::graph* const g = chosen_[at].g;
      if (g != &root) take(*g->parent(), g->holder(), chosen_.size() + 1);
    }
  }

  bool drawn(const ir::graph& g, ir::node n) { return whole_ || graphs_[&g].chosen[n.id]; }
  std::string id(const ir::graph& g, std::uint32_t number) { return graphs_[&g].prefix + std::to_string(number); }

  /// Edges come after all clusters, since Graphviz moves a node into each cluster whose edges name it.
  void connect(const std::string& from, const std::string& to, const std::string& style) {
    edges_.append("  ").append(from).append(" -> ").append(to).append(" [").append(style).append("];\n");
  }

  void connect_value(const ir::graph& g, ir::value v, const std::string& to) {
    if (const ir::value outer = g.outer_value(v); !outer.is_absent() && graphs_.contains(g.parent())) {
      return connect_value(*g.parent(), outer, to);
    }
    const auto from = g.producer(v);
    const bool is_node = from && drawn(g, *from);
    if (!is_node && !graphs_[&g].declared[v.id]) {
      const std::string label = dot_line(from ? g.op_name(*from) : g.name(v).empty() ? "input" : g.name(v));
      add("  ", id(g, v.id), " [label=\"", label,
          from ? "\", shape=plaintext, fontcolor=gray50];\n" : "\", shape=ellipse, fillcolor=\"#dcebfa\"];\n");
      graphs_[&g].declared[v.id] = true;
    }
    const tensor_type stored{g.type_of(v).element, g.type_of(v).shape, g.type_of(v).format};
    const std::string type = stored == unknown_type ? "" : dot_line(type_text_(g, stored));
    const std::string port = from && from->id != v.id ? dot_line("result " + std::to_string(v.id - from->id)) : "";
    connect(id(g, is_node ? from->id : v.id), to, std::string("label=\" ").append(port).append(type).append("\""));
  }

  void draw(const ir::graph& g) {
    for (const ir::node n : g.nodes()) {
      if (drawn(g, n)) draw(g, n);
    }
    for (std::size_t i = 0; i < g.outputs().size(); ++i) {
      const ir::value v = g.outputs()[i];
      if (!whole_ && !(g.producer(v) && drawn(g, *g.producer(v)))) continue;
      const std::string sink = graphs_[&g].prefix + "out" + std::to_string(i);
      add("  ", sink, " [label=\"", dot_line(g.name(v).empty() ? "output" : g.name(v)),
          "\", shape=ellipse, fillcolor=\"#dff2dc\"];\n");
      connect_value(g, v, sink);
    }
    if (!graphs_.contains(g.parent())) add(edges_);
  }

  void draw(const ir::graph& g, ir::node n) {
    const std::string self = id(g, n.id);
    add("  ", self, " [label=\"", dot_line(g.op_name(n)), g.name(n).empty() ? "" : dot_line(g.name(n)));
    const tensor* const constant = g.constant_of({n.id});
    if (constant != nullptr && constant->size() <= 8) add(dot_line(shortened_constant(to_string(*constant))));
    if (!g.made_by(n).empty()) add("by ", dot_line(g.made_by(n)), "\", penwidth=2, fillcolor=\"#ffd27f");
    add("\"];\n");
    for (const ir::value input : g.inputs(n)) {
      if (!input.is_absent()) connect_value(g, input, self);
    }
    for (const ir::node from : g.control_inputs(n)) {
      if (drawn(g, from)) connect(id(g, from.id), self, "style=dashed");
    }
    for (const auto& body : g.bodies(n)) {
      if (!whole_ && !graphs_[body.get()].has_chosen) continue;
      const std::string anchor = graphs_[body.get()].prefix + "body";
      add("  subgraph cluster_", anchor, " {\n  label=\"\"; color=gray60;\n  ", anchor, " [shape=plaintext, label=\"",
          dot_line(body->role()), "\"];\n");
      draw(*body);
      add("  }\n");
      connect(self, anchor, "style=dotted, arrowhead=none");
    }
  }

  std::map<const ir::graph*, graph_state> graphs_;
  std::vector<place> rewritten_;
  std::vector<place> named_;
  std::vector<place> chosen_;
  bool whole_ = true;
  std::string edges_;
  type_printer type_text_;
};

}  // namespace npufuse::detail

namespace npufuse::ir {

/// Nodes that a rule made are orange, control edges dashed, bodies framed, and producers that are left out grey.
inline std::string to_dot(const graph& g, const dot_options& options = {}) {
  return detail::dot_writer(g, options).text;
}

}  // namespace npufuse::ir
