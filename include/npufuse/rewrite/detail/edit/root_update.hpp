// Turns the changes that a rule gave to `builder::update` into a whole staged node. The checks of a replacement then
// see it as a new node that takes the root's place.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <npufuse/core/host_numbers.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::detail {

template <host_with_editing G>
class root_update {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  /// `update` is one of `staged`, and has an input for each of `indices`. Returns why the rule declines, or nothing.
  std::string_view complete(const G& graph, const node& root, std::span<const staged_node<G>> staged,
                            staged_node<G>& update, std::span<const std::size_t> indices) {
    auto&& old = traits::inputs(graph, root);
    const auto count = static_cast<std::size_t>(old.size());
    changed_.swap(update.inputs);
    update.inputs.clear();
    for (std::size_t i = 0; i < count; ++i) update.inputs.emplace_back(value(old[i]));
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const bool is_given = changed_[i].existing() || changed_[i].is_staged();
      if (indices[i] >= count && is_given) return "the root has no such operand";
      if (indices[i] < count) update.inputs[indices[i]] = changed_[i];
    }
    bool differs = merge_attributes(graph, root, update);
    for (std::size_t i = 0; i < count; ++i) differs = differs || !is_same(graph, staged, update.inputs[i], old[i]);
    update.op = traits::op_name(graph, root);
    update.results.resize(static_cast<std::size_t>(traits::outputs(graph, root).size()));
    return differs ? "" : "the update changes nothing";
  }

 private:
  static bool is_same(const G& graph, std::span<const staged_node<G>> staged, const operand<G>& given,
                      const value& old) {
    if (!given.is_staged()) return given.existing() ? *given.existing() == old : is_absent(graph, old);
    if (is_absent(graph, old)) return false;
    [[maybe_unused]] const staged_node<G>& made = staged[given.node_index()];
    if constexpr (host_with_numbers<G> || host_with_constants<G>) {
      if (made.literal) {
        const std::optional<number> held = npufuse::number_of(graph, old);
        return held && made.literal->as(held->type()) == held;
      }
      // A scalar may stand for a splat.
      if (made.constant && made.constant->shape().empty() && is_splat_of(graph, old, *made.constant)) return true;
    }
    if constexpr (host_with_constants<G>) {
      const auto held = traits::constant_of(graph, old);
      return made.constant && held && *made.constant == *held;
    }
    return false;
  }

  static bool is_splat_of([[maybe_unused]] const G& graph, [[maybe_unused]] const value& old,
                          [[maybe_unused]] const tensor& scalar) {
    if constexpr (host_with_new_numbers<G> && host_with_types<G>) {
      const std::optional<number> held = npufuse::number_of(graph, old);
      return held && traits::type_of(graph, old).element == scalar.element() &&
             scalar_with_bits(scalar.element(), *held) == scalar;
    }
    return false;
  }

  /// Lists the attributes that the root will have. False if they are those that it has.
  static bool merge_attributes(const G& graph, const node& root, staged_node<G>& update) {
    bool differs = false;
    if constexpr (host_with_attributes<G>) {
      traits::for_each_attribute(graph, root, [&](std::string_view name) {
        for (const named_attribute& change : update.changes) {
          if (change.name != name) continue;
          differs = differs || change.value.is_absent();
          return;
        }
        update.attributes.push_back({std::string(name), traits::attribute_of(graph, root, name)});
      });
    }
    for (const named_attribute& change : update.changes) {
      if (change.value.is_absent()) continue;
      update.attributes.push_back(change);
      if constexpr (host_with_attributes<G>) {
        if (change.value == traits::attribute_of(graph, root, std::string_view(change.name))) continue;
      }
      differs = true;
    }
    return differs;
  }

  std::vector<operand<G>> changed_;
};

}  // namespace npufuse::detail
