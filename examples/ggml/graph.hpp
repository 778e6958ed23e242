// A ggml graph, with what ggml does not keep: the readers of each tensor, and an order that can be edited.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <span>
#include <unordered_map>
#include <vector>

#include <ggml.h>

namespace ggml_example {

/// A cast lists itself as its destination, which is no operand.
inline std::span<ggml_tensor*> operands(ggml_tensor* node) {
  std::size_t count = GGML_MAX_SRC;
  while (count > 0 && (node->src[count - 1] == nullptr || node->src[count - 1] == node)) --count;
  return {node->src, count};
}

/// The operand in whose memory a view or an in-place result lies; otherwise null.
inline ggml_tensor* destination(const ggml_tensor* node) {
  if (node->view_src == nullptr) return nullptr;
  return node->src[node->op == GGML_OP_CPY ? 1 : node->op == GGML_OP_SET_ROWS ? 2 : 0];
}

inline bool is_in_place(const ggml_tensor* node) {
  return node->view_src != nullptr && node->op != GGML_OP_VIEW && node->op != GGML_OP_RESHAPE &&
         node->op != GGML_OP_PERMUTE && node->op != GGML_OP_TRANSPOSE;
}

class graph {
 public:
  /// New nodes are made in this context.
  ggml_context* context;

  graph(ggml_context* for_new_nodes, ggml_cgraph* source) : context(for_new_nodes), source_(source) {
    for (int i = 0; i < ggml_graph_n_nodes(source); ++i) insert(ggml_graph_node(source, i), nullptr);
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;

  /// Gives the edited nodes back to ggml's graph.
  void save() const {
    ggml_graph_clear(source_);
    for (ggml_tensor* const node : order_) ggml_build_forward_expand(source_, node);
  }

  const std::list<ggml_tensor*>& nodes() const { return order_; }
  bool has(ggml_tensor* node) const { return places_.contains(node); }
  std::span<ggml_tensor* const> readers(ggml_tensor* value) const {
    const auto found = readers_.find(value);
    return found == readers_.end() ? std::span<ggml_tensor* const>{} : found->second;
  }

  void insert(ggml_tensor* node, ggml_tensor* before) {
    places_[node] = order_.insert(before == nullptr ? order_.end() : places_.at(before), node);
    for (ggml_tensor* const operand : operands(node)) readers_[operand].push_back(node);
  }
  void move(ggml_tensor* node, ggml_tensor* before) { order_.splice(places_.at(before), order_, places_.at(node)); }
  void erase(ggml_tensor* node) {
    for (ggml_tensor* const operand : operands(node)) std::erase(readers_[operand], node);
    order_.erase(places_.extract(node).mapped());
  }

  /// An output passes on its flag and its name.
  void replace(ggml_tensor* from, ggml_tensor* to) {
    move_views(from, to->view_src != nullptr ? to->view_src : to, to->view_offs - from->view_offs);
    for (ggml_tensor* const reader : readers(from)) {
      std::ranges::replace(operands(reader), from, to);
      readers_[to].push_back(reader);
    }
    readers_.erase(from);
    if ((from->flags & GGML_TENSOR_FLAG_OUTPUT) != 0) ggml_set_output(ggml_set_name(to, from->name));
    from->flags &= ~GGML_TENSOR_FLAG_OUTPUT;
  }

 private:
  /// A view points straight at the owner of its memory, so all views below a replaced value must follow it.
  void move_views(ggml_tensor* from, ggml_tensor* owner, std::size_t shift) {
    std::vector<ggml_tensor*> views{from};
    for (std::size_t next = 0; next < views.size(); ++next) {
      for (ggml_tensor* const view : readers(views[next])) {
        if (destination(view) != views[next] || std::ranges::count(views, view) != 0) continue;
        view->view_src = owner;
        view->view_offs += shift;
        view->data = owner->data == nullptr ? nullptr : static_cast<char*>(owner->data) + view->view_offs;
        views.push_back(view);
      }
    }
  }

  ggml_cgraph* source_;
  std::list<ggml_tensor*> order_;
  std::unordered_map<ggml_tensor*, std::list<ggml_tensor*>::iterator> places_;
  std::unordered_map<ggml_tensor*, std::vector<ggml_tensor*>> readers_;
};

}  // namespace ggml_example
