// What the tests share that judge a saved GE dump by loading it as GE does.
#pragma once

#include "support/catch.hpp"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/ir/validate.hpp>

#include "support/ge_dump.hpp"
#include "support/ge_loader.hpp"
#include "support/run.hpp"

namespace ge_saved_dump {

namespace ir = npufuse::ir;
using support::loaded_graph;
using support::loaded_node;
using support::loaded_port;
using support::words;

inline std::string text_of(const support::ge_dump& dump, bool native) {
  return native ? dump.native_for_loader() : dump.onnx_style();
}

inline std::unique_ptr<npufuse::io::document> read(const std::string& text,
                                                   std::shared_ptr<const ir::op_set> ops = npufuse::compiled::ops()) {
  auto dump = npufuse::compiled::read_ge_dump(text, std::move(ops), {.assume_level_1 = true});
  if (!dump) FAIL(dump.error());
  const auto valid = ir::validate((*dump)->graph());
  if (!valid) FAIL(valid.error());
  return *std::move(dump);
}

inline std::string saved(const npufuse::io::document& dump) {
  const auto text = dump.serialize();
  if (!text) FAIL(text.error());
  return *text;
}

/// What npufuse-opt makes of a dump.
inline std::string optimised(const std::string& text, words options = {}) {
  const support::workspace folder;
  folder.write("in", text);
  options.insert(options.end(), {"in", "-o", "out", "--soc", "Ascend950", "--level-1-dump"});
  const support::finished done = folder.run(options);
  INFO(done.err);
  REQUIRE(done.status == 0);
  return folder.read("out");
}

inline words each(const std::vector<loaded_port>& ports, std::string loaded_port::* field) {
  words found;
  for (const loaded_port& port : ports) found.push_back(port.*field);
  return found;
}

/// Loads a graph of a saved dump, and checks that no edge is lost and that the new nodes have named ports.
inline loaded_graph load_whole(const std::string& text, std::size_t index = 0) {
  loaded_graph graph = support::load_as_ge(text).at(index);
  CHECK(graph.dropped_edges == 0);
  const bool native = !text.starts_with("ir_version");
  for (const auto& [name, node] : graph.nodes) {
    if (!node.attributes.contains("_npufuse_dump_level")) continue;
    INFO(name);
    for (const loaded_port& port : node.inputs) {
      CHECK(!port.name.empty());
      CHECK(port.is_present() == !port.source.empty());
      CHECK((port.origin_shape || !port.is_present()));
    }
    for (const loaded_port& port : node.outputs) CHECK((port.origin_shape && port.name.empty() != native));
  }
  return graph;
}

}  // namespace ge_saved_dump
