// A double of GE's graph library, which defines the functions of GE's own public headers. It has GE's traps, since a
// kinder one would hide faults. This header is what tests need beyond that API. It shares no code with npufuse.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <graph/graph.h>

namespace ge_double {

/// The root graph of a native dump, as GE's loader would make it.
ge::GraphPtr load(const std::string& dump);

/// For each node of a graph and its subgraphs, by name: all its edges, ports and attributes, each as one line of text.
/// A name that two nodes have is there twice.
using description = std::multimap<std::string, std::vector<std::string>>;
description describe(const ge::Graph& root);

/// A port's name ends in `?` if it is optional, and in `*` if it is variadic. `set_defaults`
/// gets each new node.
struct operator_type {
  std::vector<std::string> inputs{};
  std::vector<std::string> outputs{};
  std::function<void(const ge::GNode&)> set_defaults{};
};
void define_operator(const std::string& type, const operator_type& definition);

struct usage {
  /// Calls on a graph or node, and one more for each node that such a call lists.
  std::size_t calls = 0;
  std::size_t edits = 0;
  /// Calls for which GE logs an error.
  std::size_t errors = 0;
  std::size_t copied_tensor_bytes = 0;
};
/// Since the last call.
usage take_usage();

/// Calls each pass that plug-ins have registered, with `soc` as the option ge.socVersion unless it is empty. Gives the
/// message of the first that returns anything but SUCCESS, and otherwise nothing.
std::string run_custom_passes(ge::GraphPtr& root, const std::string& soc);

}  // namespace ge_double
