// What a rewrite owes to the matched nodes that stay, on a host whose nodes carry promises such as `nsw`.
//
// A broken promise makes a result poison. In `x == MAX ? MIN : x +nsw 1` the select hides that poison, so a replacement
// that reads the sum must take the promise away. If the poison reached the root before, the promise can stay.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <npufuse/match/detail/interpreter/bindings.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/edit/matched_set.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class kept_nodes {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  explicit kept_nodes(G& graph) : graph_(graph) {}

  void clear() { parts_.clear(); }
  /// Notes that the op at `part` of the pattern matched this node.
  [[gnu::always_inline]] void add([[maybe_unused]] const node& matched, [[maybe_unused]] int part) {
    if constexpr (host_with_promises<G>) parts_.push_back({matched, part});
  }

  /// Sorts the nodes that stay by how the replacement uses them. Changes nothing in the graph.
  void classify([[maybe_unused]] matched_set<G>& matched, [[maybe_unused]] std::span<const staged_node<G>> staged,
                [[maybe_unused]] std::span<const operand<G>> results) {
    if constexpr (host_with_promises<G>) {
      exposed_.clear();
      repeated_.clear();
      for (const auto& one : matched.all()) {
        if (one.stays) return classify_all(matched, staged, results);
      }
    }
  }

  /// The nodes that stay only for readers outside the match. The replacement does their work again.
  std::span<const node> repeated() const { return repeated_.all(); }

  /// Takes from each node whose poison the match hid the promises that `pattern` did not test for.
  void drop_promises([[maybe_unused]] outline_view pattern) {
    if constexpr (host_with_promises<G>) {
      for (const node& exposed : exposed_) {
        required_.clear();
        for (const matched_node<G>& one : parts_) {
          if (!(one.node == exposed)) continue;
          for (int child = one.part + 1; child < pattern.end(one.part); child = pattern.end(child)) {
            if (pattern[child].kind == part_kind::attribute_test) required_.push_back(pattern[child].key);
          }
        }
        traits::drop_promises(graph_, exposed, required_.all());
      }
    }
  }

 private:
  struct marks {
    bool poisons_root = false;  // these two are about the result in hand
    bool is_read = false;
    bool is_ever_read = false;
    bool is_exposed = false;
  };

  [[gnu::noinline]] void classify_all(matched_set<G>& matched, std::span<const staged_node<G>> staged,
                                      std::span<const operand<G>> results) {
    marks_.assign(matched.all().size(), {});
    for (std::size_t i = 0; i < results.size(); ++i) {
      pending_.assign(1, matched.replaced()[i]);
      mark_producers(matched, &marks::poisons_root);
      list_reads(staged, results[i]);
      mark_producers(matched, &marks::is_read);
      for (marks& one : marks_) {
        one = {false, false, one.is_ever_read || one.is_read, one.is_exposed || (one.is_read && !one.poisons_root)};
      }
    }
    for (std::size_t i = 0; i < marks_.size(); ++i) {
      const auto& member = matched.all()[i];
      if (marks_[i].is_exposed) exposed_.push_back(member.self);
      if (member.stays && !marks_[i].is_ever_read) repeated_.push_back(member.self);
    }
  }

  /// Puts into `pending_` the graph's values that one result of the replacement depends on.
  void list_reads(std::span<const staged_node<G>> staged, const operand<G>& result) {
    is_needed_.assign(staged.size(), 0);
    const auto need = [&](const operand<G>& one) {
      if (one.is_staged()) is_needed_[one.node_index()] = 1;
      if (one.existing()) pending_.push_back(*one.existing());
    };
    need(result);
    for (std::size_t i = staged.size(); i-- > 0;) {
      if (is_needed_[i] == 0) continue;
      for (const operand<G>& input : staged[i].inputs) need(input);
    }
  }

  /// Marks the matched nodes that make the values in `pending_`, and those beneath them. `poisons_root` follows only
  /// the operands that spread poison, and `is_read` only the nodes that stay.
  void mark_producers(matched_set<G>& matched, bool marks::* mark) {
    while (!pending_.empty()) {
      const value next = pending_.back();
      pending_.pop_back();
      if (is_absent(graph_, next)) continue;
      const std::optional<node> source = traits::producer(graph_, next);
      const auto* const member = source ? matched.find(*source) : nullptr;
      if (member == nullptr || (mark == &marks::is_read && !member->stays)) continue;
      bool& marked = marks_[static_cast<std::size_t>(member - matched.all().data())].*mark;
      if (marked) continue;
      marked = true;
      auto&& inputs = traits::inputs(graph_, *source);
      for (std::size_t i = 0; i < static_cast<std::size_t>(inputs.size()); ++i) {
        if (mark == &marks::is_read || traits::spreads_poison(graph_, *source, i)) pending_.push_back(inputs[i]);
      }
    }
  }

  G& graph_;
  reused_list<matched_node<G>> parts_;
  reused_list<node> exposed_;
  reused_list<node> repeated_;
  reused_list<std::string_view> required_;
  std::vector<marks> marks_;  // by member of the matched set
  std::vector<std::uint8_t> is_needed_;
  std::vector<value> pending_;
};

}  // namespace npufuse::detail
