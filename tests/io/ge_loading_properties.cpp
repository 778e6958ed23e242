// Whatever is done to a random GE dump, GE's loader finds in the saved file the graph that npufuse holds.
#include "support/catch.hpp"

#include <cstddef>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "io/ge_saved_dump.hpp"

namespace {

using namespace ge_saved_dump;

class chooser {
 public:
  explicit chooser(unsigned seed) : engine_(seed) {}

  std::size_t below(std::size_t count) { return engine_() % count; }
  template <class Item>
  Item among(const std::vector<Item>& items) {
    return items[below(items.size())];
  }

 private:
  std::mt19937 engine_;
};

/// Few producers with many readers, so that moved edges meet old ones. Any reader may have a layout of its own.
support::ge_dump random_dump(chooser& choose) {
  const auto port = [&] {
    return support::ge_port{"DT_FLOAT", {2, 2, 2, 2}, choose.among(words{"ND", "NCHW", "NHWC"})};
  };
  support::ge_dump dump{{support::ge_data("x", port(), 0), support::ge_data("y", port(), 1)}};
  words values{"x:0", "y:0"};
  for (int i = 0; i < 12; ++i) {
    support::ge_node node{"n" + std::to_string(i),
                          choose.among(words{"Identity", "Identity", "Neg", "Add", "Split"}),
                          {choose.among(values)},
                          {port()}};
    if (node.type == "Add") node.inputs.push_back(choose.among(values));
    if (node.type == "Split") {
      node.inputs.insert(node.inputs.begin(), "");
      node.outputs.push_back(port());
    } else if (choose.below(3) == 0) {
      node.own_inputs[0] = port();
    }
    if (choose.below(5) == 0) node.inputs.push_back(choose.among(dump.nodes).name + ":-1");
    if (choose.below(8) == 0) node.attributes.push_back({"_cannot_be_deleted", true});
    for (std::size_t at = 0; at < node.outputs.size(); ++at) values.push_back(node.name + ':' + std::to_string(at));
    dump.nodes.push_back(node);
  }
  dump.nodes.push_back({"out", "NetOutput", {choose.among(values), choose.among(values), values.back()}});
  if (choose.below(2) == 0) std::ranges::reverse(dump.nodes);
  return dump;
}

bool is_view(const ir::graph& g, ir::node n) { return g.op_name(n) == "npufuse::InputDescriptor"; }

/// Bypasses a node with one result, or replaces it by a constant or by a new op over any earlier values.
void rewrite_at_random(ir::graph& g, chooser& choose, const std::string& name) {
  std::vector<ir::node> candidates;
  for (const ir::node n : g.nodes()) {
    if (!g.has_side_effects(n) && !is_view(g, n) && g.inputs(n).size() != 0 && g.outputs(n).size() == 1)
      candidates.push_back(n);
  }
  if (candidates.empty()) return;
  const ir::node old = choose.among(candidates);
  std::vector<ir::value> earlier;
  for (const ir::node n : g.nodes()) {
    if (n == old) break;
    for (const ir::value v : g.outputs(n)) earlier.push_back(v);
  }
  const ir::value from = g.outputs(old)[0];
  ir::value to = g.inputs(old)[0];
  if (const std::size_t way = choose.below(4); way != 0) {
    const npufuse::tensor zeros =
        npufuse::tensor::from_numbers(npufuse::element_type::float32, {2, 2, 2, 2}, std::vector<double>(16));
    const ir::node made = way == 1 ? *g.producer(g.add_constant(zeros, old))
                                   : g.add_node("Mul", {choose.among(earlier), choose.among(earlier)}, {}, 1, old);
    to = g.outputs(made)[0];
    g.record_rewrite(made, "Random", std::vector{old});
    g.set_name(made, name);
    g.set_name(to, g.name(from));
    g.set_type(to, g.type_of(from));
    if (way == 3) g.add_control_edge(*g.producer(choose.among(earlier)), made);
  }
  g.replace(from, to);
  g.erase(old);
}

/// The name of the node and port in the file that gives `v`.
std::string source_of(const ir::graph& g, ir::value v) {
  if (v.is_absent()) return {};
  const ir::node n = *g.producer(v);
  return is_view(g, n) ? source_of(g, g.inputs(n)[0]) : g.name(n) + (v == g.outputs(n)[0] ? ":0" : ":1");
}

/// A hash of how `source` is computed: the ops, their layouts and control inputs, but no Identity that may go.
std::size_t computation(const loaded_graph& graph, const std::string& source) {
  if (source.empty()) return 0;
  const std::string name = source.substr(0, source.rfind(':'));
  const loaded_node& node = graph.at(name);
  if (node.type == "Identity" && !node.attributes.contains("_cannot_be_deleted")) {
    return computation(graph, node.inputs.at(0).source);
  }
  std::string text = source;
  for (const loaded_port& port : node.inputs)
    text += ' ' + port.format + std::to_string(computation(graph, port.source));
  for (const std::string& before : node.control_inputs) text += ' ' + before;
  return std::hash<std::string>{}(text);
}

}  // namespace

TEST_CASE("after random rewrites, GE loads the edges and layouts of the graph") {
  const auto ops = npufuse::compiled::ops();
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    chooser choose(seed);
    std::string text = text_of(random_dump(choose), seed % 3 != 0);
    for (const std::string round : {"first", "second"}) {
      const loaded_graph before = support::load_as_ge(text).at(0);
      const auto dump = read(text, ops);
      ir::graph& g = dump->graph();
      for (int i = 0; i < 3; ++i) rewrite_at_random(g, choose, round + std::to_string(i));
      text = saved(*dump);
      const loaded_graph after = load_whole(text);
      CHECK(after.nodes.size() == dump->node_count());
      for (const ir::node n : g.nodes()) {
        if (is_view(g, n) || g.op_name(n) == "Data") continue;
        CAPTURE(round, g.name(n));
        words sources;
        words formats;
        for (const ir::value v : g.inputs(n)) {
          sources.push_back(source_of(g, v));
          formats.push_back(g.type_of(v).format);
        }
        std::set<std::string> control;
        for (const ir::node from : g.control_inputs(n)) {
          const std::string source = source_of(g, g.outputs(from)[0]);
          control.insert(source.substr(0, source.rfind(':')));
        }
        if (before.nodes.contains(g.name(n))) formats = each(before.at(g.name(n)).inputs, &loaded_port::format);
        const loaded_node& node = after.at(g.name(n));
        CHECK(each(node.inputs, &loaded_port::source) == sources);
        CHECK(each(node.inputs, &loaded_port::format) == formats);
        CHECK(node.control_inputs == control);
      }
    }
  }
}

TEST_CASE("after the clean-up passes, GE computes the same outputs from a random dump") {
  std::size_t removed = 0;
  for (unsigned seed = 100; seed < 120; ++seed) {
    CAPTURE(seed);
    chooser choose(seed);
    const std::string text = text_of(random_dump(choose), seed % 3 != 0);
    const loaded_graph before = load_whole(text);
    const loaded_graph after = load_whole(optimised(text));
    CHECK(computation(after, "out:0") == computation(before, "out:0"));
    for (const auto& [name, node] : before.nodes) {
      if (node.attributes.contains("_cannot_be_deleted")) CHECK(after.nodes.contains(name));
    }
    removed += before.nodes.size() - after.nodes.size();
  }
  CHECK(removed > 40);
}
