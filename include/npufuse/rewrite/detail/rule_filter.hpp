// A filter tells quickly which rules may match at a node, so that the interpreter runs only those. A set has the
// automaton for that (automaton_filter.hpp), and a lone C++ rule its inlined matcher.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <npufuse/match/detail/lone_pattern.hpp>
#include <npufuse/rewrite/detail/name_table.hpp>

namespace npufuse::detail {

template <host G>
class rule_filter {
 public:
  virtual ~rule_filter() = default;

  /// Starts on a graph, on which the name table has begun. `is_whole` says that all of it will be searched.
  virtual void begin(const G& graph, bool is_whole) = 0;
  /// The graph has changed in any way.
  virtual void forget() {}
  /// This value is new, and may have the handle of one that was erased.
  virtual void forget_value(const value_t<G>& /*made*/) {}
  /// Drops all the handles that it holds.
  virtual void release() = 0;
  /// In ascending order, and valid until the next call.
  virtual std::span<const std::uint32_t> rules_at(const node_t<G>& root) = 0;
};

/// For a set of one rule, whose pattern is `P`. A pattern that is not inlined, or whose failures a distant rewrite can
/// undo, is left to the interpreter, which keeps track of that.
template <host G, pattern P>
class inlined_filter final : public rule_filter<G> {
 public:
  inlined_filter(const P& expr, const name_table<G>& names) : expr_(expr), table_(names) {}

  void begin(const G& graph, bool /*is_whole*/) override { graph_ = &graph; }
  void release() override { names_.reset(); }

  std::span<const std::uint32_t> rules_at([[maybe_unused]] const node_t<G>& root) override {
    if constexpr (inlinable<P> && (P::features & (feature::guards | feature::reads_users)) == 0) {
      if (stamp_ != table_.stamp()) [[unlikely]]
        resolve();
      const auto stop = [](const registers<G, P>& /*found*/) { return true; };
      if (!run_inlined(names_->in(*graph_), expr_, without_context, root, stop)) return {};
    }
    return {&only_rule, 1};
  }

 private:
  static constexpr std::uint32_t only_rule = 0;

  [[gnu::noinline]] void resolve() {
    names_.emplace(*graph_, outline_of<P>);
    stamp_ = table_.stamp();
  }

  const P& expr_;
  const name_table<G>& table_;
  const G* graph_ = nullptr;
  std::optional<resolved_names<G>> names_;
  std::size_t stamp_ = 0;
};

}  // namespace npufuse::detail
