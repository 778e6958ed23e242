// Shows an arena of trees to the engine as a graph, so that rules are matched, checked and explained by the same code.
// Nothing reads a node in this graph, so no value escapes and there is no order to keep. A rewrite only makes nodes,
// and leaves the one that replaces the root in `replacement`.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/tree/tree_traits.hpp>

namespace npufuse::detail {

/// This is what a lambda gets from `m.graph()`.
template <tree_host Arena>
class tree_view {
  using node = tree_node_t<Arena>;

 public:
  explicit tree_view(Arena& arena) : arena_(&arena) {}

  Arena& arena() const { return *arena_; }
  /// Lets the optional members of `tree_traits` take a view.
  operator Arena&() const { return *arena_; }

  /// The nodes that a search of the whole graph visits. Only explanations need any.
  std::vector<node> listed;
  std::optional<node> replacement;

 private:
  friend graph_traits<tree_view>;

  Arena* arena_;
  std::map<std::string, typename tree_traits<Arena>::op_id, std::less<>> known_ops_;
  std::string error_;
};

/// The engine's loops take handles by value. Compilers warn of that for an owning handle, unless the range gives
/// copies.
template <handle Node>
auto copies_of(std::span<const Node> nodes) {
  return std::views::transform(nodes, [](const Node& one) { return one; });
}

template <tree_host Arena>
inline constexpr bool hides_users<tree_view<Arena>> = true;

}  // namespace npufuse::detail

template <npufuse::tree_host Arena>
struct npufuse::graph_traits<npufuse::detail::tree_view<Arena>> : tree_traits<Arena> {
 private:
  using tree = tree_traits<Arena>;
  using view = detail::tree_view<Arena>;

 public:
  using node = typename tree::node;
  using value = node;
  using op_id = typename tree::op_id;

  static op_id find_op(const view& g, std::string_view name) { return tree::find_op(read(g), name); }
  static op_id op(const view& g, const node& n) { return tree::op(read(g), n); }
  static auto nodes(const view& g) { return detail::copies_of<node>(g.listed); }
  // The handle may own what the operands refer to, so it is not copied.
  static auto inputs(const view& g, const node& n)
      -> decltype(tree::operands(std::declval<const Arena&>(), std::declval<const node&>())) {
    return tree::operands(read(g), n);
  }
  static std::array<value, 1> outputs(const view& /*g*/, const node& n) { return {n}; }
  static std::optional<node> producer(const view& /*g*/, const value& v) { return v; }

  static auto users(const view& /*g*/, const value& /*v*/) { return detail::copies_of<node>({}); }
  static bool is_output(const view& /*g*/, const value& /*v*/) { return false; }
  static bool precedes(const view& /*g*/, const node& /*a*/, const node& /*b*/) { return true; }
  static void move_before(view& /*g*/, const node& /*n*/, const node& /*place*/) {}
  static void erase(view& /*g*/, const node& /*n*/) {}
  static void replace(view& g, const value& /*from*/, const value& to) { g.replacement = to; }

  // A node that nothing reads changes no tree, so every new node is a draft.
  static void begin_draft(view& g, const node& /*root*/) { g.error_.clear(); }
  static void commit_draft(view& /*g*/) {}
  static void discard_draft(view& /*g*/) {}
  static std::string creation_error(const view& g) { return g.error_.empty() ? "no such constant" : g.error_; }

  static std::optional<node> create(view& g, const new_node<node, value>& made) {
    if constexpr (tree_host_with_creation<Arena>) {
      return checked(g, tree::create(g.arena(), made), made.op);
    } else {
      if (!made.attributes.empty()) return refuse(g, "attributes on a new node, which need tree_traits::create");
      if (!made.results[0].replaces && is_cast(made.op))
        return refuse(g, "a cast inside the replacement, which needs tree_traits::create");
      const op_id* const id = id_of(g, made.op);
      if (id == nullptr) return refuse(g, "no op named " + std::string(made.op));
      return checked(g, tree::make(g.arena(), *id, made.inputs, made.origins[0]), made.op);
    }
  }

  /// An update gives a new node too.
  static bool update(view& g, const node& root, const new_node<node, value>& changed) {
    if (changed.attributes.empty()) {
      g.replacement = checked(g, tree::make(g.arena(), op(g, root), changed.inputs, root), "root");
    } else if constexpr (tree_host_with_creation<Arena> && names_ops && lists_attributes) {
      g.replacement = with_attributes(g, root, changed);
    } else {
      g.replacement = refuse(g, "an update of attributes, which needs create, op_name and for_each_attribute");
    }
    return g.replacement.has_value();
  }
  static std::string op_name([[maybe_unused]] const view& g, [[maybe_unused]] const node& n) {
    if constexpr (names_ops) return std::string(tree::op_name(read(g), n));
    return {};
  }
  template <std::invocable<std::string_view> Visit>
  static void for_each_attribute([[maybe_unused]] const view& g, [[maybe_unused]] const node& n,
                                 [[maybe_unused]] Visit visit) {
    if constexpr (lists_attributes) tree::for_each_attribute(read(g), n, visit);
  }

 private:
  static constexpr bool names_ops = requires(const Arena& arena, node n) { tree::op_name(arena, n); };
  static constexpr bool lists_attributes = requires(const Arena& arena, node n, void (*visit)(std::string_view)) {
    tree::for_each_attribute(arena, n, visit);
  };

  static const Arena& read(const view& g) { return g.arena(); }

  static std::nullopt_t refuse(view& g, std::string found) {
    g.error_ = std::move(found);
    return std::nullopt;
  }
  static std::optional<node> checked(view& g, std::optional<node> made, std::string_view what) {
    return made ? made : refuse(g, "no " + std::string(what) + " with these operands");
  }

  /// Null for a name that the host lacks. `find_op` may be slow, so its answers are kept.
  static const op_id* id_of(view& g, std::string_view name) {
    if (const auto known = g.known_ops_.find(name); known != g.known_ops_.end()) return &known->second;
    if (find_op(g, name) == find_op(g, "npufuse.no_such_op")) return nullptr;
    const auto added = g.known_ops_.emplace(name, find_op(g, name)).first;
    added->second = find_op(g, added->first);  // an id may refer to its name
    return &added->second;
  }

  static bool is_cast(std::string_view name) {
    for (const detail::operator_form& form : detail::operators_of<view>()) {
      if (detail::is_cast(form.meaning) && form.op == name) return true;
    }
    return false;
  }

  static std::optional<node> with_attributes(view& g, const node& root, new_node<node, value> changed) {
    std::vector<named_attribute> all;
    for (const named_attribute& change : changed.attributes) {
      if (!change.value.is_absent()) all.push_back(change);
    }
    for_each_attribute(g, root, [&](std::string_view name) {
      for (const named_attribute& change : changed.attributes) {
        if (change.name == name) return;
      }
      all.push_back({std::string(name), tree::attribute_of(read(g), root, name)});
    });
    changed.attributes = all;
    return create(g, changed);
  }
};
