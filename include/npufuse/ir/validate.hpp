// Checks that a built-in graph is well formed, for tests and after editing one by hand.
//
//   if (const auto valid = ir::validate(g); !valid) report(valid.error().message);
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

class graph_validator {
 public:
  explicit graph_validator(const ir::graph& g) : g_(g), defined_(g.id_bound()), listed_(g.id_bound()) {}

  result<> run() {
    for (const auto check : {&graph_validator::nodes, &graph_validator::outputs, &graph_validator::use_lists,
                             &graph_validator::control_edges, &graph_validator::index, &graph_validator::bodies}) {
      if (auto checked = (this->*check)(); !checked) return checked;
    }
    return {};
  }

 private:
  using edge = std::pair<std::uint32_t, std::uint32_t>;

  error fault(ir::node n, const std::string& what) const {
    const std::string name = g_.name(n).empty() ? std::to_string(n.id).insert(0, 1, '#') : detail::quoted(g_.name(n));
    return {printable(g_.op_name(n)).append(" ").append(name).append(" ").append(what)};
  }

  /// Null if `v` may be read at this point of the walk.
  const char* why_unreadable(ir::value v) const {
    if (v.id >= g_.id_bound()) return "a value of another graph";
    if (defined_[v.id] || !g_.outer_value(v).is_absent()) return nullptr;
    const auto producer = g_.producer(v);
    if (!producer || g_.is_erased(*producer)) return "a value that was erased or never defined";
    return g_.outputs(*producer).size() == 0 ? "a node that has no results" : "a value that is defined later";
  }

  result<> read(ir::node user, ir::value v) {
    if (v.is_absent()) return {};
    if (const char* why = why_unreadable(v)) return fault(user, std::string("reads ") + why);
    uses_.emplace_back(v.id, user.id);
    return {};
  }

  result<> nodes() {
    for (const ir::value input : g_.inputs()) defined_[input.id] = true;
    std::size_t count = 0;
    ir::node previous;
    for (const ir::node n : g_.nodes()) {
      if (g_.is_erased(n) || listed_[n.id]) return error{"the order holds an erased node, or a node twice"};
      if (count++ != 0 && !g_.precedes(previous, n)) return fault(n, "is out of order");
      for (const ir::value input : g_.inputs(n)) {
        if (auto checked = read(n, input); !checked) return checked;
      }
      for (const auto& body : g_.bodies(n)) {
        for (std::uint32_t id = 1; id < body->id_bound(); ++id) {
          if (auto checked = read(n, body->outer_value({id})); !checked) return checked;
        }
      }
      for (const ir::node from : g_.control_inputs(n)) {
        if (!listed_[from.id]) return fault(n, "has a control edge from a node that is not before it");
      }
      for (const ir::value v : g_.outputs(n)) {
        if (g_.producer(v) != n) return fault(n, "is not the producer of its result");
        defined_[v.id] = true;
      }
      listed_[n.id] = true;
      previous = n;
    }
    return count == g_.node_count() ? result<>{} : error{"the order and the node count disagree"};
  }

  result<> outputs() {
    std::vector<bool> is_output(g_.id_bound());
    for (std::size_t i = 0; i < g_.outputs().size(); ++i) {
      const ir::value v = g_.outputs()[i];
      const char* const why = v.is_absent() ? "absent" : why_unreadable(v);
      if (why != nullptr) return error{"output " + std::to_string(i) + " is " + why};
      is_output[v.id] = true;
    }
    for (std::uint32_t id = 1; id < g_.id_bound(); ++id) {
      if (is_output[id] != g_.is_output({id})) return error{"the output list and the marks on values disagree"};
    }
    return {};
  }

  static bool same_edges(std::vector<edge>& a, std::vector<edge>& b) {
    std::ranges::sort(a);
    std::ranges::sort(b);
    return a == b;
  }

  result<> use_lists() {
    std::vector<edge> listed;
    for (std::uint32_t id = 1; id < g_.id_bound(); ++id) {
      for (const ir::node user : g_.users({id})) {
        if (listed.size() > uses_.size()) break;  // a damaged list may have no end
        listed.emplace_back(id, user.id);
      }
    }
    return same_edges(listed, uses_) ? result<>{} : error{"the use lists and the operands disagree"};
  }

  result<> control_edges() {
    std::vector<edge> in;
    std::vector<edge> out;
    for (const ir::node n : g_.nodes()) {
      for (const ir::node from : g_.control_inputs(n)) in.emplace_back(from.id, n.id);
      for (const ir::node to : g_.control_outputs(n)) out.emplace_back(n.id, to.id);
    }
    const bool sound = same_edges(in, out) && std::ranges::adjacent_find(in) == in.end();
    return sound ? result<>{} : error{"a control edge is repeated, or known at only one end"};
  }

  result<> index() {
    std::vector<std::vector<ir::node>> by_op;
    for (const ir::node n : g_.nodes()) {
      const auto op = static_cast<std::size_t>(g_.op(n));
      by_op.resize(std::max(by_op.size(), op + 1));
      by_op[op].push_back(n);
    }
    for (std::uint32_t op = 0; op < by_op.size(); ++op) {
      if (!std::ranges::equal(by_op[op], g_.nodes_with_op(ir::symbol{op}))) return error{"the op index is out of date"};
    }
    return {};
  }

  result<> bodies() {
    for (const auto& [holder, bodies] : g_.bodies()) {
      if (!listed_[holder.id]) return error{"a body has no holder"};
      for (const auto& body : bodies) {
        if (body->parent() != &g_ || body->holder() != holder) return fault(holder, "holds another node's body");
        if (const auto inner = graph_validator(*body).run(); !inner) {
          return fault(holder, "has an invalid body " + detail::quoted(body->role()) + ": " + inner.error().message);
        }
      }
    }
    return {};
  }

  const ir::graph& g_;
  std::vector<bool> defined_;
  std::vector<bool> listed_;
  std::vector<edge> uses_;  // value and user
};

}  // namespace npufuse::detail

namespace npufuse::ir {

/// The first fault in the order, operands, use lists, op index, control edges, captures or outputs of `g` and its
/// bodies. It checks structure, not types. O(n log n).
inline result<> validate(const graph& g) { return detail::graph_validator(g).run(); }

}  // namespace npufuse::ir
