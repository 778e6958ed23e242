// Describes to a host where a new number goes, so that the host can tell its type.
#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>

#include <npufuse/core/host_numbers.hpp>
#include <npufuse/rewrite/builder.hpp>
#include <npufuse/rewrite/detail/reused_list.hpp>

namespace npufuse::detail {

template <host G>
class number_places {
  using value = value_t<G>;

 public:
  /// A replacement, and the value that each of its results replaces.
  struct replacement {
    std::span<const staged_node<G>> staged;
    std::span<const operand<G>> results;
    std::span<const value> replaced;
  };

  /// The place of operand `index` of staged node `reader`, linked to the places of that node and of its readers.
  /// `known(operand)` gives an operand's value if it has one yet. Valid until the next call.
  template <std::invocable<const operand<G>&> Known>
  const number_place<value>& of(const replacement& whole, std::size_t reader, std::size_t index, Known known) {
    uses_.clear();
    operands_.clear();
    places_.clear();
    std::optional<value> like;
    for (use at{reader, index}; !like;) {
      uses_.push_back(at);
      for (const operand<G>& input : whole.staged[at.reader].inputs) operands_.push_back(known(input));
      like = model_of(whole, at.reader);
      if (!like) at = first_use_of(whole, at.reader);
    }
    std::size_t first = 0;
    for (const use at : uses_) {
      const staged_node<G>& node = whole.staged[at.reader];
      places_.push_back({node.op, at.index, operands_.all().subspan(first, node.inputs.size())});
      first += node.inputs.size();
    }
    places_.push_back({.like = like});
    for (std::size_t i = 0; i < uses_.size(); ++i) places_[i].result = &places_[i + 1];
    return places_[0];
  }

 private:
  struct use {
    std::size_t reader;
    std::size_t index;
  };

  static bool is_from(const operand<G>& one, std::size_t node) { return one.is_staged() && one.node_index() == node; }

  /// The value that a staged node replaces, or that the rule says it is like.
  static std::optional<value> model_of(const replacement& whole, std::size_t node) {
    for (std::size_t i = 0; i < whole.results.size(); ++i) {
      if (is_from(whole.results[i], node)) return whole.replaced[i];
    }
    return whole.staged[node].results[0].like;
  }

  /// A needed node that is no result of the replacement has a needed reader, which comes after it.
  static use first_use_of(const replacement& whole, std::size_t node) {
    for (std::size_t reader = node + 1;; ++reader) {
      const staged_node<G>& later = whole.staged[reader];
      for (std::size_t i = 0; later.needed && i < later.inputs.size(); ++i) {
        if (is_from(later.inputs[i], node)) return {reader, i};
      }
    }
  }

  reused_list<use> uses_;
  reused_list<std::optional<value>> operands_;
  reused_list<number_place<value>> places_;
};

}  // namespace npufuse::detail
