// Runs a rule set's automaton on a graph. It caches the states of recent values, and computes a missing one from the
// few levels below it. The rules whose ops fit then go through the checks of candidate_checks.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <npufuse/match/detail/automaton/skeleton_builder.hpp>
#include <npufuse/rewrite/detail/candidate_checks.hpp>
#include <npufuse/rewrite/detail/rule_filter.hpp>

namespace npufuse::detail {

template <host G>
class automaton_filter final : public rule_filter<G> {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  /// A set with no more rules is not worth visiting every node, nor counting a graph's ops.
  static constexpr std::size_t few_rules = 16;

  automaton_filter(const rule_index& rules, const name_table<G>& names, std::size_t most_bytes)
      : rules_(rules),
        names_(names),
        most_bytes_(most_bytes),
        op_counts_(rules.names.size()),
        checks_(rules.rules.size(), names) {}

  void begin(const G& graph, bool is_whole) override {
    graph_ = &graph;
    checks_.begin(graph);
    if (is_whole && rules_.rules.size() > few_rules && counted_ < most_counted) count_ops();
    catch_up();
  }
  void forget() override {
    stamp_ += first_stamp;
    if (stamp_ != 0) return;
    cache_.fill({});
    stamp_ = first_stamp;
  }
  void release() override {
    cache_.fill({});
    pending_.fill({});
    checks_.release();
  }
  void forget_value(const value& made) override { entry_for(made).stamped_state = 0; }

  std::span<const std::uint32_t> rules_at(const node& root) override {
    if (is_behind()) [[unlikely]]
      catch_up();
    const std::uint32_t candidates = evaluate_root(*graph_, root);
    return candidates == 0 ? std::span<const std::uint32_t>() : checks_.rules_left(*automaton_, root, candidates);
  }

  /// Calls `visit(root, rules)`, in node order, wherever `rules_at` gives any. Since it evaluates every node, operands
  /// are nearly always in the cache.
  template <std::invocable<const node&, std::span<const std::uint32_t>> Visit>
  void scan(const Visit& visit) {
    auto&& nodes = traits::nodes(*graph_);
    const auto end = nodes.end();
    for (auto at = nodes.begin(); at != end;) {
      if (is_behind()) [[unlikely]]
        catch_up();
      const std::span<const pending_root> roots = evaluate_batch(at, end);
      for (const pending_root& one : roots) automaton_->sets.prefetch(one.candidates);
      for (const pending_root& one : roots) {
        const std::span<const std::uint32_t> rules = checks_.rules_left(*automaton_, *one.root, one.candidates);
        if (!rules.empty()) visit(*one.root, rules);
      }
    }
  }

 private:
  struct cached_state {
    lazy_slot<value> key;
    std::uint64_t stamped_state = 0;  // the state, plus `stamp_` as it was when the entry was made
  };
  struct pending_root {
    lazy_slot<node> root;
    alignas(8) std::uint32_t candidates = 0;  // or g++ joins the two stores in a vector register, which is slower
  };

  static constexpr std::size_t cache_size = 1024;
  static constexpr std::uint64_t first_stamp = std::uint64_t{1} << 32U;
  /// A root can cause a new state at each node of the tree of operands that the skeletons cover, and a plain one too.
  static constexpr std::size_t batch = automaton::most_added_states >> (skeletons::most_levels + 1);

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
      builder.add(rule, rules_.rules[rule]->pattern, ops.data() + rules_.first_op(rule));
    }
    automaton_.emplace(builder.take(), most_bytes_);
    checks_.release();
    merges_ = names_.merges();
    counted_when_built_ = counted_;
  }

  [[gnu::always_inline]] cached_state& entry_for([[maybe_unused]] const value& key) {
    std::uint64_t hash = 0;
    if constexpr (cacheable_in<value, G>) hash = hash_of<G>(key);
    // Small ids are used as they are, so that neighbours never collide.
    if constexpr (sizeof(value) > 4) hash = hash * hash_multiplier >> (64 - std::countr_zero(cache_size));
    return cache_[hash % cache_size];
  }

  [[gnu::always_inline]] void remember(const value& key, std::uint32_t state) {
    cached_state& entry = entry_for(key);
    entry.key.set(key);
    entry.stamped_state = stamp_ + state;
  }

  /// Evaluates some nodes from `at` on, and returns those that have candidates. Whether a node has any is as good as
  /// random, so the loop does not branch on it.
  template <std::copy_constructible Cursor, class End>
  [[gnu::noinline]] std::span<const pending_root> evaluate_batch(Cursor& at, const End end) {
    const G& graph = *graph_;
    Cursor next = at;  // the stores below could alias `at`
    pending_root* kept = pending_.data();
    for (std::size_t left = batch; left != 0 && next != end; --left, ++next) {
      const node root = *next;
      kept->root.set(root);
      kept->candidates = evaluate_root(graph, root);
      kept += kept->candidates != 0 ? 1 : 0;
    }
    at = next;
    return {pending_.data(), kept};
  }

  [[gnu::always_inline]] std::uint32_t evaluate_root(const G& graph, const node& root) {
    const automaton::outcome found = evaluate(graph, root, names_.number_of(traits::op(graph, root)), 0);
    if (auto&& outputs = traits::outputs(graph, root); outputs.size() != 0) remember(outputs[0], found.state);
    return found.candidates;
  }

  /// The node lies `depth` ops below the root.
  [[gnu::always_inline]] automaton::outcome evaluate(const G& graph, const node& some, std::uint32_t op, int depth) {
    std::uint32_t left = 0;
    std::uint32_t right = 0;
    if (auto&& inputs = traits::inputs(graph, some); inputs.size() != 0) {
      // A lone operand stands in for the second too. That saves a branch, and can only let more rules through.
      left = state_of(inputs[0], op, 0, depth + 1);
      right = state_of(inputs[inputs.size() > 1 ? 1U : 0U], op, 1, depth + 1);
    }
    return automaton_->next(op, left, right);
  }

  [[gnu::always_inline]] std::uint32_t state_of(const value& operand, std::uint32_t reader, std::size_t side,
                                                int depth) {
    const cached_state& entry = entry_for(operand);
    if (entry.stamped_state >= stamp_ && *entry.key == operand) [[likely]]
      return static_cast<std::uint32_t>(entry.stamped_state);
    return depth <= automaton_->rules.height && automaton_->reads(reader, side) ? compute_state(operand, depth) : 0;
  }

  /// The state has every item that can lie this deep in a skeleton. It is cached only if those are all the items.
  [[gnu::noinline]] std::uint32_t compute_state(value operand, int depth) {
    const std::optional<node> source = first_result_producer(*graph_, operand);
    const std::uint32_t op = source ? names_.number_at(*source) : 0;
    const std::uint32_t state = automaton_->has_items(op) ? evaluate(*graph_, *source, op, depth).state : 0;
    if (depth == 1 || !automaton_->has_items(op)) remember(operand, state);
    return state;
  }

  const rule_index& rules_;
  const name_table<G>& names_;
  std::size_t most_bytes_;
  const G* graph_ = nullptr;
  std::optional<automaton> automaton_;
  std::size_t generation_ = 0;
  std::size_t merges_ = 0;

  std::vector<std::size_t> op_counts_;
  std::size_t counted_ = 0;
  std::size_t counted_when_built_ = 0;

  candidate_checks<G> checks_;
  std::uint64_t stamp_ = 0;
  std::array<cached_state, cache_size> cache_{};
  std::array<pending_root, batch> pending_{};
};

}  // namespace npufuse::detail
