// The names that values get in a saved ONNX model. Rewriting moves and renames values, so a name that was fine in the
// source may now repeat, or hide an outer value that a body has come to read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <npufuse/io/detail/onnx/metadata.hpp>
#include <npufuse/io/detail/onnx/source.hpp>

namespace npufuse::detail::onnx_io {

/// Short names that the source does not use anywhere.
class name_supply {
 public:
  explicit name_supply(const model_source& source) : source_(source) {}

  std::string_view next() {
    do {
      made_.push_back(std::string(new_value_prefix).append(std::to_string(made_.size())));
    } while (source_.reserved_names.contains(made_.back()));
    return made_.back();
  }

 private:
  const model_source& source_;
  std::deque<std::string> made_;
};

/// The names of one graph or body. Who claims a name first keeps it.
class scope_names {
 public:
  scope_names(const ir::graph& g, const scope_names* outer, name_supply& supply)
      : outer_(outer), supply_(supply), names_(g.id_bound()) {
    claimed_.reserve(g.node_count());
    for (std::uint32_t id = 1; outer != nullptr && id < g.id_bound(); ++id) {
      const ir::value outside = g.outer_value({id});
      if (!outside.is_absent()) claimed_.emplace(names_[id] = (*outer)[outside], true);
    }
  }

  /// Empty until it is given one.
  std::string_view operator[](ir::value v) const { return names_[v.id]; }
  bool has(std::string_view name) const { return claimed_.contains(name); }

  /// `wanted` if it is free, or else a new name. An input or initializer may hide an outer name; a result may not.
  std::string_view claim(std::string_view wanted, bool is_result) {
    while (wanted.empty() || (is_result && is_defined_outside(wanted)) ||
           !claimed_.emplace(wanted, !is_result).second) {
      wanted = supply_.next();
    }
    return wanted;
  }

  /// Names `v`, unless it has been named.
  std::string_view give(ir::value v, std::string_view wanted, bool is_result) {
    return names_[v.id].empty() ? names_[v.id] = claim(wanted, is_result) : names_[v.id];
  }

  /// From here on, bodies can see this result.
  void define(ir::value v) { claimed_[names_[v.id]] = true; }

 private:
  bool is_defined_outside(std::string_view name) const {
    for (const scope_names* scope = outer_; scope != nullptr; scope = scope->outer_) {
      const auto found = scope->claimed_.find(name);
      if (found != scope->claimed_.end() && found->second) return true;
    }
    return false;
  }

  const scope_names* outer_;
  name_supply& supply_;
  std::vector<std::string_view> names_;
  std::unordered_map<std::string_view, bool> claimed_;  // whether it is defined yet
};

/// Names for the new nodes of one graph, such as "Gelu_0", and a note of what each came from.
class node_labels {
 public:
  node_labels(const model_source& source, const ir::graph& g) : source_(source), graph_(g) {}

  /// For one of the nodes that are saved in place of `n`, but the last.
  void label_part(ir::node n, NodeProto& out) {
    out.set_name(unique_name({}, out.op_type()));
    add_metadata(n, graph_.nearest_origins(n, max_origin_steps).nodes, out);
  }

  /// For a node that is otherwise complete.
  void label(ir::node n, NodeProto& out) {
    std::string note = printable(graph_.made_by(n));
    std::size_t count = 0;
    std::size_t freed = 0;
    const NodeProto* last = nullptr;
    const auto origins = graph_.nearest_origins(n, max_origin_steps);
    for (const ir::node origin : origins.nodes) {
      const NodeProto* const message = source_.record(graph_, origin).message;
      if (message == nullptr || message->op_type() == "Constant" || message->output().empty()) continue;
      const std::string_view name = message->name().empty() ? message->output(0) : message->name();
      if (++count <= max_origins) note.append(count == 1 ? ": " : ", ").append(name);
      if (!graph_.is_erased(origin)) continue;
      freed += message->ByteSizeLong();
      last = message;
    }
    if (!origins.is_complete) {
      note.append(count == 0 ? "" : " and more");
    } else if (count > max_origins) {
      note.append(" and ").append(std::to_string(count - max_origins)).append(" more");
    }
    out.set_name(unique_name(graph_.name(n), out.op_type()));
    if (!note.empty()) out.set_doc_string(note);
    // A clean-up leaves a node of the same kind, or an Identity. Its note must not grow the file.
    const bool cleaned = last != nullptr && (last->op_type() == out.op_type() || out.op_type() == "Identity");
    if (cleaned && out.ByteSizeLong() > freed) {
      out.clear_doc_string();
      out.clear_name();
      if (!last->name().empty()) out.set_name(unique_name(last->name(), out.op_type()));
    }
    add_metadata(n, origins.nodes, out);
  }

 private:
  static constexpr std::size_t max_origins = 64;
  static constexpr std::size_t max_origin_steps = 256;

  void add_metadata(ir::node n, std::vector<ir::node> origins, NodeProto& out) const {
    origins.push_back(n);
    std::vector<const NodeProto*> messages;
    for (const ir::node origin : origins) {
      const NodeProto* const message = source_.record(graph_, origin).message;
      if (message != nullptr && message->op_type() != "Constant") messages.push_back(message);
    }
    inherit_metadata(messages, out);
  }

  std::string unique_name(std::string name, const std::string& type) {
    if (taken_.empty()) {
      taken_.insert("");
      for (const ir::node other : graph_.nodes()) {
        if (source_.record(graph_, other).message != nullptr) taken_.insert(graph_.name(other));
      }
    }
    while (!taken_.insert(name).second) name = type + '_' + std::to_string(counters_[type]++);
    return name;
  }

  const model_source& source_;
  const ir::graph& graph_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, std::size_t> counters_;
};

}  // namespace npufuse::detail::onnx_io
