// Of the rules whose ops fit at a node, drops those that need other numbers or attributes than the graph has, and those
// whose repeated names meet different values. Each thing is read or compared once for all the rules.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_operators.hpp>
#include <npufuse/match/detail/automaton/automaton.hpp>
#include <npufuse/rewrite/detail/name_table.hpp>

namespace npufuse::detail {

/// Where a node lacks an operand that the skeletons expect, it drops nothing, and the matcher decides.
template <host G>
class candidate_checks {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  candidate_checks(std::size_t rule_count, const name_table<G>& names) : names_(names), passed_(rule_count + 1) {}

  void begin(const G& graph) { graph_ = &graph; }
  /// Drops the host's attribute keys.
  void release() { keys_.clear(); }

  /// In ascending order, and valid until the next call.
  std::span<const std::uint32_t> rules_left(automaton& tables, const node& root, std::uint32_t candidates) {
    while (tables.sets[candidates].question != candidate_set::no_question) candidates = ask(tables, root, candidates);
    const candidate_set& set = tables.sets[candidates];
    const std::uint64_t holding = set.comparisons == 0 ? 0 : comparisons_that_hold(tables.rules, root, set);
    if (holding == 0 && !set.has_unconditional) return {};
    std::uint32_t* kept = passed_.data();
    std::uint32_t last = ~0U;
    const skeletons::variant* const variants = tables.rules.variants.data();
    for (const std::uint32_t index : tables.sets.variants_of(candidates)) {
      const skeletons::variant one = variants[index];
      const bool is_new = ((one.comparisons & ~holding) == 0) & (one.rule != last);
      *kept = one.rule;
      kept += is_new ? 1 : 0;
      last ^= (last ^ one.rule) & (0U - std::uint32_t{is_new});  // g++ would branch on a conditional
    }
    return {passed_.data(), kept};
  }

 private:
  struct known_key {
    lazy_slot<attribute_key_t<G>> key;
    std::size_t stamp = 0;
  };

  /// Answers the set's question, and returns the set that is left.
  std::uint32_t ask(automaton& tables, const node& root, std::uint32_t set) {
    const std::uint32_t index = tables.sets[set].question;
    const skeletons::question& question = tables.rules.questions[index];
    lazy_slot<node> at;
    lazy_slot<value> operand;
    at.set(root);
    // After its leading 1, the bits of one more than a position say which operand to take at each level.
    const auto path = static_cast<unsigned>(question.position + 1);
    for (unsigned turn = std::bit_floor(path) / 2; turn != 0; turn /= 2) {
      auto&& inputs = traits::inputs(*graph_, *at);
      const unsigned side = (path & turn) != 0 ? 1 : 0;
      if (std::cmp_less_equal(inputs.size(), side)) return tables.sets.skip_question(set);
      operand.set(inputs[side]);
      if (is_absent(*graph_, *operand)) return tables.sets.skip_question(set);
      if (turn == 1 && !question.key) break;
      std::optional<node> source = traits::producer(*graph_, *operand);
      if (!source) return tables.sets.skip_question(set);
      at.set(*source);
    }
    // A rule that asks what the host cannot tell stays a candidate, so that it is reported.
    if constexpr (host_with_attributes<G>) {
      if (question.key)
        return tables.sets.narrow(set, detail::attribute_of(*graph_, *at, key_of(index, *question.key)));
    }
    if constexpr (host_with_numbers<G> || host_with_constants<G>) {
      if (!question.key) return tables.sets.narrow(set, number_at(*operand));
    }
    return tables.sets.skip_question(set);
  }

  /// Where numbers are read from tensors, the first lane is enough to tell rules apart.
  std::optional<number> number_at(const value& operand) const {
    if constexpr (host_with_poison_lanes<G>) {
      return traits::number_or_poison_of(*graph_, operand);
    } else if constexpr (host_with_numbers<G>) {
      return traits::number_of(*graph_, operand);
    } else {
      const auto constant = traits::constant_of(*graph_, operand);
      return constant ? constant->exact_at(0) : std::nullopt;
    }
  }

  const attribute_key_t<G>& key_of(std::uint32_t question, std::string_view name) {
    if (question >= keys_.size()) keys_.resize(question + 1);
    known_key& known = keys_[question];
    if (known.stamp != names_.stamp()) known.key.set(attribute_key(*graph_, name));
    known.stamp = names_.stamp();
    return *known.key;
  }

  std::uint64_t comparisons_that_hold(const skeletons& rules, const node& root, const candidate_set& set) {
    lazy_slot<value> at[position_count];
    const auto open = [&](const node& some, int position) __attribute__((always_inline)) {
      auto&& inputs = traits::inputs(*graph_, some);
      if (inputs.size() == 0) return false;
      at[2 * position + 1].set(inputs[0]);
      at[2 * position + 2].set(inputs[inputs.size() > 1 ? 1U : 0U]);
      return true;
    };
    if (!open(root, 0)) return set.comparisons;
    for (unsigned bits = set.opened & ~1U; bits != 0; bits &= bits - 1) {
      const int position = std::countr_zero(bits);
      if (is_absent(*graph_, *at[position])) return set.comparisons;
      std::optional<node> source = traits::producer(*graph_, *at[position]);
      if (!source || !open(*source, position)) return set.comparisons;
    }
    const skeletons::comparison* const comparisons = rules.comparisons.data();
    std::uint64_t holding = 0;
    for (std::uint64_t bits = set.comparisons; bits != 0; bits &= bits - 1) {
      const int index = std::countr_zero(bits);
      const bool is_same = detail::same_value(*graph_, *at[comparisons[index].first], *at[comparisons[index].second]);
      holding |= std::uint64_t{is_same} << index;
    }
    return holding;
  }

  const name_table<G>& names_;
  const G* graph_ = nullptr;
  std::vector<known_key> keys_;  // for each question
  std::vector<std::uint32_t> passed_;
};

}  // namespace npufuse::detail
