// Checks that a host's read-only traits agree with each other on one graph. See conformance.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/host_editing.hpp>
#include <npufuse/core/host_numbers.hpp>
#include <npufuse/core/host_storage.hpp>
#include <npufuse/core/text.hpp>
#include <npufuse/rewrite/broken_promise.hpp>
#include <npufuse/rewrite/detail/edit/topological_order.hpp>
#include <npufuse/rewrite/detail/number_audit.hpp>

namespace npufuse::detail {

template <handle Item, sequence_of<Item> Range>
std::vector<Item> collect(Range&& range) {
  std::vector<Item> items;
  for (auto at = range.begin(); at != range.end(); ++at) items.push_back(*at);
  return items;
}

template <handle Item, array_of<Item> Range>
std::vector<Item> elements(Range&& range) {
  std::vector<Item> items;
  for (std::size_t i = 0; std::cmp_less(i, range.size()); ++i) items.push_back(range[i]);
  return items;
}

/// The item's index, or the size if it is not there.
template <handle Item>
std::size_t place_in(const std::vector<Item>& items, const Item& item) {
  return static_cast<std::size_t>(std::find(items.begin(), items.end(), item) - items.begin());
}

template <host G>
class reading_audit {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  explicit reading_audit(const G& graph) : graph_(graph), nodes_(collect<node>(traits::nodes(graph))) {}

  std::vector<broken_promise> run(const std::vector<std::string_view>& ops) {
    where_ = "the graph";
    expect(collect<node>(traits::nodes(graph_)) == nodes_, "nodes", "give the same sequence each time");
    for (const std::string_view name : ops) {
      where_ = printable(name);
      const op_id_t<G> id = traits::find_op(graph_, name);
      expect(!nodes_of(id).empty(), "find_op", "give the id that `op` gives for nodes of that name");
      expect(id == traits::find_op(graph_, std::string(name)), "find_op", "give one id for one name");
      if constexpr (host_with_op_check<G>) {
        expect(static_cast<bool>(traits::check_op(graph_, name)), "check_op", "accept an op that the graph has");
      }
    }
    where_ = "the table";
    number_audit numbers(graph_, [&](bool kept, std::string_view trait, std::string_view promise) {
      return expect(kept, trait, promise);
    });
    numbers.check_table();
    const op_id_t<G> unknown = traits::find_op(graph_, "no.such_op");
    for (std::size_t place = 0; place < nodes_.size(); ++place) {
      const node& one = nodes_[place];
      where_ = "node " + std::to_string(place);
      if constexpr (host_with_descriptions<G>) where_ += " (" + printable(traits::describe(graph_, one)) + ")";
      expect(place_in(nodes_, one) == place, "nodes", "give each node once");
      expect(!(traits::op(graph_, one) == unknown), "find_op", "give an unknown name an id that no node has");
      check_inputs(one, place);
      check_outputs(one);
      check_abilities(one, place);
      if constexpr (host_with_operators<G>) numbers.check_node(one);
      if constexpr (host_with_overwrites<G>) check_storage(one, place);
    }
    return std::move(faults_);
  }

 private:
  bool expect(bool kept, std::string_view trait, std::string_view promise) {
    const auto is_this = [&](const broken_promise& one) { return one.trait == trait && one.promise == promise; };
    if (!kept && std::none_of(faults_.begin(), faults_.end(), is_this)) {
      faults_.push_back({std::string(trait), std::string(promise), where_});
    }
    return kept;
  }

  bool has(const node& one) const { return place_in(nodes_, one) < nodes_.size(); }
  std::vector<value> inputs(const node& one) const { return elements<value>(traits::inputs(graph_, one)); }
  std::vector<value> outputs(const node& one) const { return elements<value>(traits::outputs(graph_, one)); }

  std::vector<node> nodes_of(const op_id_t<G>& id) const {
    std::vector<node> found = nodes_;
    std::erase_if(found, [&](const node& one) { return !(traits::op(graph_, one) == id); });
    return found;
  }

  /// A host with poison has constants with no contents, which cannot be told from its inputs.
  bool is_literal([[maybe_unused]] const value& one) const {
    if constexpr (host_with_promises<G>) return !traits::producer(graph_, one);
    if constexpr (host_with_constants<G>) return !traits::producer(graph_, one) && traits::constant_of(graph_, one);
    return false;
  }

  void check_inputs(const node& one, std::size_t place) {
    for (const value& input : inputs(one)) {
      if (is_absent(graph_, input)) continue;
      const std::optional<node> source = traits::producer(graph_, input);
      if (source && detail::is_outer(graph_, *source)) {
        check_outer(one, input, *source);
      } else if (source) {
        if (!expect(has(*source), "producer", "be empty unless `nodes` lists the node")) continue;
        const std::vector<value> made = outputs(*source);
        expect(place_in(made, input) < made.size(), "producer", "give a node that has the value among its outputs");
        expect(!host_with_order<G> || place_in(nodes_, *source) < place, "nodes",
               "be in topological order in a host with `move_before`");
        if constexpr (requires { traits::hash(one); }) {
          expect(traits::hash(*source) == traits::hash(nodes_[place_in(nodes_, *source)]), "hash",
                 "be equal for equal nodes");
        }
      }
      check_value(input);
    }
  }

  void check_outer([[maybe_unused]] const node& reader, [[maybe_unused]] const value& input,
                   [[maybe_unused]] const node& source) {
    if constexpr (host_with_outer_nodes<G>) {
      expect(traits::reaches_out(graph_), "reaches_out", "be true if `producer` gives an outer node");
      const std::vector<node> users = collect<node>(traits::all_users(graph_, input));
      expect(place_in(users, reader) < users.size(), "all_users", "give each reader");
      const std::vector<value> made = outputs(source);
      expect(place_in(made, input) < made.size(), "producer", "give a node that has the value among its outputs");
    }
  }

  void check_outputs(const node& one) {
    expect(!detail::is_outer(graph_, one), "is_outer", "be false for the nodes that `nodes` lists");
    const std::vector<value> made = outputs(one);
    for (std::size_t i = 0; i < made.size(); ++i) {
      if (is_absent(graph_, made[i])) continue;
      expect(place_in(made, made[i]) == i, "outputs", "give a different value for each result");
      expect(traits::producer(graph_, made[i]) == std::optional(one), "producer",
             "give the node for each of its outputs");
      check_value(made[i]);
    }
  }

  void check_value(const value& one) {
    if constexpr (host_with_users<G>) {
      const std::vector<node> users = collect<node>(traits::users(graph_, one));
      expect(users == collect<node>(traits::users(graph_, one)), "users", "give the same sequence each time");
      expect(std::all_of(users.begin(), users.end(), [&](const node& user) { return has(user); }), "users",
             "give only nodes that `nodes` lists");
      for (const node& reader : users.empty() && is_literal(one) ? std::vector<node>{} : nodes_) {
        const auto uses = std::ranges::count_if(inputs(reader), [&](const value& input) { return input == one; });
        const auto listed = std::count(users.begin(), users.end(), reader);
        // A node with a nested body is also listed for each use inside that body.
        expect(host_with_bodies<G> ? listed >= uses : listed == uses, "users", "give the reader once for each use");
      }
    }
    if constexpr (host_with_producer_ops<G>) {
      const std::optional<node> source = first_result_producer(graph_, one);
      const op_id_t<G> told = traits::producer_op(graph_, one);
      // A value with no producer here may be the result of a node elsewhere.
      const bool is_no_result = is_absent(graph_, one) || (!source && traits::producer(graph_, one));
      const auto has_it = [&](const node& some) { return traits::op(graph_, some) == told; };
      expect(source ? has_it(*source) : !is_no_result || std::none_of(nodes_.begin(), nodes_.end(), has_it),
             "producer_op", "agree with `producer`, `op` and `outputs`");
    }
    if constexpr (host_with_constants<G> && host_with_types<G>) {
      const auto contents = traits::constant_of(graph_, one);
      expect(!contents || !contradict(contents->type(), traits::type_of(graph_, one)), "constant_of",
             "agree with `type_of`");
    }
    if constexpr (host_with_numbers<G> && host_with_constants<G>) check_number(one);
  }

  /// The kinds may differ, since a tensor has no signless elements.
  void check_number(const value& one) {
    const auto contents = traits::constant_of(graph_, one);
    const std::optional<number> first = contents ? contents->exact_at(0) : std::nullopt;
    if (!first) return;
    bool is_uniform = true;
    for (std::size_t i = 1; is_uniform && std::cmp_less(i, contents->size()); ++i)
      is_uniform = contents->exact_at(i) == first;
    const std::optional<number> told = traits::number_of(graph_, one);
    const bool has_same_bits = told && told->width() == first->width() && told->word(0) == first->word(0) &&
                               told->type().exponent_bits == first->type().exponent_bits;
    expect(is_uniform ? has_same_bits : !told, "number_of", "agree with `constant_of`");
  }

  /// The value that owns the memory. It gives up on a `storage_of` that leads in circles.
  value owner_of(value one) const {
    for (std::size_t step = 0; step <= nodes_.size(); ++step) one = traits::storage_of(graph_, one);
    return one;
  }

  void check_storage(const node& one, std::size_t place) {
    std::vector<value> used = inputs(one);
    std::erase_if(used, [&](const value& input) { return is_absent(graph_, input); });
    if constexpr (host_with_captures<G>) {
      for (const value captured : traits::captures_of(graph_, one)) used.push_back(captured);
    }
    for (const value& input : used) {
      const std::optional<node> source = traits::producer(graph_, input);
      expect(source || traits::storage_of(graph_, input) == input, "storage_of",
             "give a value with no producer itself");
      expect(!source || !has(*source) || place_in(nodes_, *source) < place, "nodes",
             "be in the order of running in a host with `overwrites`");
    }
    for_each_overwritten(graph_, one, [&](const value& written) {
      expect(place_in(used, written) < used.size(), "overwrites", "give operands of the node");
      if constexpr (host_with_overwrite_hint<G>)
        expect(traits::may_overwrite(graph_), "may_overwrite", "be true if a node overwrites an operand");
    });
    for (const value& result : outputs(one)) {
      if (is_absent(graph_, result) || traits::storage_of(graph_, result) == result) continue;
      const auto shares = [&](const value& input) { return owner_of(input) == owner_of(result); };
      expect(std::any_of(used.begin(), used.end(), shares), "storage_of", "give the value or an operand's storage");
    }
  }

  void check_abilities([[maybe_unused]] const node& one, [[maybe_unused]] std::size_t place) {
    if constexpr (host_with_op_index<G>) {
      const op_id_t<G> id = traits::op(graph_, one);
      expect(collect<node>(traits::nodes_with_op(graph_, id)) == nodes_of(id), "nodes_with_op",
             "give the nodes of that op in the order of `nodes`");
    }
    if constexpr (host_with_precedence<G>) {
      for (std::size_t other = 0; other < nodes_.size(); ++other) {
        expect(traits::precedes(graph_, one, nodes_[other]) == (place < other), "precedes", "agree with `nodes`");
      }
    }
    if constexpr (host_with_next_node<G>) {
      const std::optional<node> next = traits::next_node(graph_, one);
      expect(place + 1 < nodes_.size() ? next == nodes_[place + 1] : !next, "next_node", "agree with `nodes`");
    }
    if constexpr (host_with_lasting_handles<G>) {
      expect(!traits::is_erased(graph_, one), "is_erased", "be false for a node that `nodes` lists");
    }
    if constexpr (host_with_control_edges<G>) {
      const std::vector<node> earlier = collect<node>(traits::control_inputs(graph_, one));
      for (const node& other : nodes_) {
        const std::vector<node> later = collect<node>(traits::control_outputs(graph_, other));
        expect((place_in(earlier, other) < earlier.size()) == (place_in(later, one) < later.size()), "control_outputs",
               "mirror `control_inputs`");
      }
    }
    if constexpr (host_with_attribute_keys<G> && host_with_defaults<G>) {
      traits::for_each_non_default(graph_, one, [&](std::string_view name) {
        const attribute by_name = traits::attribute_of(graph_, one, name);
        expect(by_name.is_unknown() ||
                   by_name == traits::attribute_of(graph_, one, traits::find_attribute_key(graph_, name)),
               "find_attribute_key", "lead to the attribute of that name");
      });
    }
  }

  const G& graph_;
  std::vector<node> nodes_;
  std::string where_;
  std::vector<broken_promise> faults_;
};

}  // namespace npufuse::detail
