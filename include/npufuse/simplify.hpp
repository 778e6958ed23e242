// Applying rules to immutable trees, whose nodes know their operands but not their users.
//
//   const auto done = nf::simplify(arena, root, rules);   // done.root, done.report
//
// hosts        tree_traits  tree_host
// running      simplify  simplifier  simplify_options  prepare  explain
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <npufuse/rewrite.hpp>
#include <npufuse/tree/detail/tree_checks.hpp>
#include <npufuse/tree/detail/tree_rewriter.hpp>

namespace npufuse {

/// Applies the rules from the leaves up, and to what they make, until none applies. The old tree stays as it was, and
/// shares with the new one all that did not change.
template <class Arena, rule_source Rules, class Context = detail::no_context>
auto simplify(Arena& arena, const typename detail::tree_node_for<std::remove_const_t<Arena>>::type& root,
              const Rules& rules, const simplify_options& options = {}, const Context& context = {}) {
  using node = std::remove_cvref_t<decltype(root)>;
  if constexpr (detail::check_tree_host<Arena>()) {
    using view = detail::tree_view<Arena>;
    const auto run = [&](const detail::rule_list<view>& list, const detail::call_context<view>& call) {
      detail::tree_rewriter<Arena> rewriter(arena, list, call, options);
      const node result = rewriter.run(node(root));  // `root` may lie in the arena, which is about to grow
      return simplified<node>{result, std::move(rewriter.outcome), rewriter.not_rebuilt()};
    };
    return detail::with_rules<view, detail::rule_use::rewrite>(rules, context, run);
  } else {
    return simplified<node>{root, {}};
  }
}

/// Keeps the rules' tables between calls of `simplify`, on this arena and others of its type.
template <class Arena, rule_source Rules>
  requires(tree_host<Arena> && !host<Arena>)
auto prepare(const Arena& arena, const Rules& rules, const prepare_options& options = {}) {
  using view = detail::tree_view<Arena>;
  // Preparing only looks up op names.
  if constexpr (detail::check_tree_host<Arena>())
    return prepared<view, Rules>(view(const_cast<Arena&>(arena)), rules, options);
}

/// Simplifies many trees of one arena, with one report for all of them, so that a small tree pays only for its own
/// nodes. It refers to the arena, and has copies of the rules and the context. Copies of it share one report.
template <tree_host Arena>
class simplifier {
  using view = detail::tree_view<Arena>;
  using node = tree_node_t<Arena>;
  static_assert(detail::check_tree_host<Arena>());

 public:
  template <rule_source Rules, std::copy_constructible Context = detail::no_context>
  simplifier(Arena& arena, const Rules& rules, const simplify_options& options = {}, const Context& context = {}) {
    const auto tables = [&] {
      if constexpr (detail::is_prepared_for<Rules, view>) {
        return rules;
      } else {
        return prepared<view, Rules>(view(arena), rules, {});
      }
    };
    const auto held = std::make_shared<const std::pair<decltype(tables()), Context>>(tables(), context);
    const auto start = [&](const detail::rule_list<view>& list, const detail::call_context<view>& call) {
      // The deleter keeps the rules and the context for as long as the rewriter needs them.
      return std::shared_ptr<rewriter>(new rewriter(arena, list, call, options), [held](rewriter* one) { delete one; });
    };
    rewriter_ = detail::with_rules<view, detail::rule_use::rewrite>(held->first, held->second, start);
  }

  /// The root that `simplify` would give.
  node operator()(node root) { return rewriter_->run(root); }

  /// Of all calls so far. `max_rewrites` counts them all too, and the budget each by itself.
  const npufuse::report& report() const { return rewriter_->outcome; }
  std::size_t not_rebuilt() const { return rewriter_->not_rebuilt(); }

 private:
  using rewriter = detail::tree_rewriter<Arena>;

  std::shared_ptr<rewriter> rewriter_;
};

/// The `most` nearest misses of the rules in a tree as it stands, nearest first. A match that would be applied is not a
/// miss. The arena may gain nodes that nothing reads.
template <tree_host Arena, rule_source Rules, class Context = detail::no_context>
std::vector<near_miss> explain(Arena& arena, const tree_node_t<Arena>& root, const Rules& rules, std::size_t most = 10,
                               const Context& context = {}) {
  if constexpr (detail::check_tree_host<Arena>()) {
    detail::tree_view<Arena> view(arena);
    view.listed = detail::nodes_of_tree(arena, root);
    return npufuse::explain(view, rules, most, context);
  } else {
    return {};
  }
}

}  // namespace npufuse
