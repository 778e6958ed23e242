// Runs a rule set's automaton on a graph. It caches the states of recent values, and computes a missing one from the
// few levels below it. Of the rules whose ops fit, it then drops those whose repeated names meet different values.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/match/detail/automaton/automaton.hpp>
#include <npufuse/match/detail/function_ref.hpp>
#include <npufuse/rewrite/detail/rule_filter.hpp>

namespace npufuse::detail {

template <host G>
class automaton_filter final : public rule_filter<G> {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  /// A set with no more rules is not worth a large cache, nor counting a graph's ops.
  static constexpr std::size_t few_rules = 16;

  automaton_filter(const rule_index& rules, const name_table<G>& names, std::size_t most_bytes)
      : rules_(rules),
        names_(names),
        most_bytes_(most_bytes),
        op_counts_(rules.names.size()),
        cache_(rules.rules.size() > few_rules ? 2048 : 64),
        cache_mask_(cache_.size() - 1),
        passed_(rules.rules.size() + 1) {}

  void begin(const G& graph, bool is_whole) override {
    graph_ = &graph;
    if (is_whole && rules_.rules.size() > few_rules && counted_ < most_counted) count_ops();
    catch_up();
  }
  void forget() override {
    if (++stamp_ != 0) return;
    release();
    stamp_ = 1;
  }
  void release() override { std::fill(cache_.begin(), cache_.end(), cached_state{}); }
  void forget_value(const value& made) override { entry_for(made).stamp = 0; }

  std::span<const std::uint32_t> rules_at(const node& root) override {
    if (is_behind()) [[unlikely]]
      catch_up();
    const std::uint32_t candidates = evaluate_root(root);
    return candidates == 0 ? std::span<const std::uint32_t>() : compare_names(root, candidates);
  }

  /// Calls `visit(root, rules)`, in node order, wherever `rules_at` gives any. Since it evaluates every node, operands
  /// are nearly always in the cache.
  void scan(function_ref<void, const node&, std::span<const std::uint32_t>> visit) {
    for (const node root : traits::nodes(*graph_)) {
      if (is_behind()) [[unlikely]]
        catch_up();
      const std::uint32_t candidates = evaluate_root(root);
      if (candidates == 0) continue;
      if (const auto rules = compare_names(root, candidates); !rules.empty()) visit(root, rules);
    }
  }

 private:
  struct cached_state {
    lazy_slot<value> key;
    std::uint32_t stamp = 0;
    std::uint32_t state = 0;
  };

  static constexpr std::size_t fewest_counted = 2048;
  static constexpr std::size_t most_counted = 16384;
  /// An op is rare if fewer than one node in so many has it.
  static constexpr std::size_t rarity = 512;

  /// Counts ops over the first graphs that it meets. The counts decide only how deep the skeletons go.
  void count_ops() {
    auto&& nodes = traits::nodes(*graph_);
    for (auto at = nodes.begin(); counted_ < most_counted && at != nodes.end(); ++at, ++counted_) {
      ++op_counts_[names_.number_at(*at)];
    }
    if (counted_ >= std::max(fewest_counted, 4 * counted_when_built_)) automaton_.reset();
  }

  [[gnu::always_inline]] bool is_behind() const { return automaton_->is_full() || generation_ != names_.generation(); }

  [[gnu::noinline]] void catch_up() {
    if (!automaton_ || merges_ != names_.merges()) build();
    if (automaton_->is_full()) automaton_->clear();
    generation_ = names_.generation();
    forget();
  }

  [[gnu::cold]] void build() {
    std::vector<std::uint8_t> is_rare(op_counts_.size());
    for (std::size_t op = 0; counted_ >= fewest_counted && op < is_rare.size(); ++op) {
      is_rare[op] = op_counts_[op] * rarity < counted_ ? 1 : 0;
    }
    std::vector<std::uint32_t> ops = rules_.ops();
    for (std::uint32_t& op : ops) op = names_.merged_into(op);
    skeleton_builder builder(is_rare);
    for (std::uint32_t rule = 0; rule < rules_.rules.size(); ++rule) {
      builder.add(rule, rules_.rules[rule]->pattern.view(), ops.data() + rules_.first_op(rule));
    }
    automaton_.emplace(builder.take(), most_bytes_);
    height_ = automaton_->rules().height;
    merges_ = names_.merges();
    counted_when_built_ = counted_;
  }

  [[gnu::always_inline]] cached_state& entry_for([[maybe_unused]] const value& key) {
    std::uint64_t hash = 0;
    if constexpr (cacheable_in<value, G>) hash = hash_of<G>(key);
    // Small ids are used as they are, so that neighbours never collide.
    if constexpr (sizeof(value) > 4) hash = hash * hash_multiplier >> 40U;
    return cache_[hash & cache_mask_];
  }

  [[gnu::always_inline]] void remember(const value& key, std::uint32_t state) {
    cached_state& entry = entry_for(key);
    entry.key.set(key);
    entry.stamp = stamp_;
    entry.state = state;
  }

  [[gnu::always_inline]] std::uint32_t evaluate_root(const node& root) {
    const automaton::outcome found = evaluate(root, names_.number_at(root), height_);
    if (auto&& outputs = traits::outputs(*graph_, root); outputs.size() != 0) remember(outputs[0], found.state);
    return found.candidates;
  }

  /// Looks at most `levels` ops below the node.
  [[gnu::always_inline]] automaton::outcome evaluate(const node& some, std::uint32_t op, int levels) {
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    if (auto&& inputs = traits::inputs(*graph_, some); inputs.size() != 0) {
      // A lone operand stands in for the second too. That saves a branch, and can only let more rules through.
      left = state_of(inputs[0], op, 0, levels);
      right = state_of(inputs[inputs.size() > 1 ? 1U : 0U], op, 1, levels);
    }
    return automaton_->next(op, left, right);
  }

  [[gnu::always_inline]] std::uint32_t state_of(const value& operand, std::uint32_t reader, std::size_t side,
                                                int levels) {
    const cached_state& entry = entry_for(operand);
    if (entry.stamp == stamp_ && *entry.key == operand) [[likely]]
      return entry.state;
    return levels != 0 && automaton_->reads(reader, side) ? compute_state(operand, levels) : 0;
  }

  /// The state has every item of up to `levels` levels. It is cached only if no item is higher than that.
  [[gnu::noinline]] std::uint32_t compute_state(value operand, int levels) {
    const std::optional<node> source = first_result_producer(*graph_, operand);
    const std::uint32_t op = source ? names_.number_at(*source) : 0;
    const std::uint32_t state = automaton_->has_items(op) ? evaluate(*source, op, levels - 1).state : 0;
    if (levels == height_ || !automaton_->has_items(op)) remember(operand, state);
    return state;
  }

  /// Makes each comparison once for all the candidates, and returns the rules that pass theirs.
  std::span<const std::uint32_t> compare_names(const node& root, std::uint32_t candidates) {
    const automaton::candidate_set& set = automaton_->candidates(candidates);
    const std::uint64_t holding = set.comparisons == 0 ? 0 : comparisons_that_hold(root, set);
    if (holding == 0) return automaton_->unconditional_rules(set);
    std::size_t count = 0;
    std::uint32_t last = ~0U;
    const skeletons::variant* const variants = automaton_->rules().variants.data();
    for (const std::uint32_t index : automaton_->variants_of(set)) {
      const skeletons::variant& one = variants[index];
      const bool is_new = ((one.comparisons & ~holding) == 0) & (one.rule != last);
      passed_[count] = one.rule;
      count += is_new ? 1 : 0;
      last = is_new ? one.rule : last;
    }
    return {passed_.data(), count};
  }

  /// All of them, if a node has no operand where the skeletons expect one.
  std::uint64_t comparisons_that_hold(const node& root, const automaton::candidate_set& set) {
    lazy_slot<value> at[position_count];
    const auto open = [&](const node& some, int position) __attribute__((always_inline)) {
      auto&& inputs = traits::inputs(*graph_, some);
      if (inputs.size() == 0) return false;
      at[2 * position + 1].set(inputs[0]);
      at[2 * position + 2].set(inputs[inputs.size() > 1 ? 1U : 0U]);
      return true;
    };
    if (!open(root, 0)) return set.comparisons;
    for (std::uint32_t bits = set.opened & ~1U; bits != 0; bits &= bits - 1) {
      const int position = std::countr_zero(bits);
      if (is_absent(*graph_, *at[position])) return set.comparisons;
      std::optional<node> source = traits::producer(*graph_, *at[position]);
      if (!source || !open(*source, position)) return set.comparisons;
    }
    const skeletons::comparison* const comparisons = automaton_->rules().comparisons.data();
    std::uint64_t holding = 0;
    for (std::uint64_t bits = set.comparisons; bits != 0; bits &= bits - 1) {
      const int index = std::countr_zero(bits);
      const bool is_same = detail::same_value(*graph_, *at[comparisons[index].first], *at[comparisons[index].second]);
      holding |= std::uint64_t{is_same} << index;
    }
    return holding;
  }

  const rule_index& rules_;
  const name_table<G>& names_;
  std::size_t most_bytes_;
  const G* graph_ = nullptr;
  std::optional<automaton> automaton_;
  int height_ = 0;
  std::size_t generation_ = 0;
  std::size_t merges_ = 0;

  std::vector<std::size_t> op_counts_;
  std::size_t counted_ = 0;
  std::size_t counted_when_built_ = 0;

  std::vector<cached_state> cache_;
  std::size_t cache_mask_;
  std::uint32_t stamp_ = 0;
  std::vector<std::uint32_t> passed_;
};

}  // namespace npufuse::detail
