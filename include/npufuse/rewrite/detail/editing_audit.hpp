// Edits a graph through a host's traits, and checks after each edit that they still agree. See conformance.hpp.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <npufuse/core/detail/literal.hpp>
#include <npufuse/match/detail/operator_forms.hpp>
#include <npufuse/rewrite/detail/reading_audit.hpp>

namespace npufuse::detail {

/// Replaces one node by a copy of it, and runs the reading audit after each edit.
template <host_with_editing G>
class editing_audit {
  using traits = graph_traits<G>;
  using node = node_t<G>;
  using value = value_t<G>;

 public:
  editing_audit(G& graph, std::string_view op) : graph_(graph), op_(op) {}

  std::vector<broken_promise> run() {
    faults_ = reading_audit<G>(graph_).run({op_});
    if (!faults_.empty()) return faults_;
    const std::vector<node> all = nodes();
    const node old = *std::find_if(all.begin(), all.end(), [&](const node& one) { return has_op(one); });
    const std::optional<node> twin = create_twin(old);
    if (!twin || !check_constant(old)) return faults_;
    if (traits::outputs(graph_, old).size() != 0 && !(check_number(old) && check_creation_error(old))) return faults_;
    if (traits::outputs(graph_, old).size() != 0 && !check_update(old, *twin)) return faults_;
    if (move(old, *twin) && replace(old, *twin) && check_promises(old)) erase(old);
    return faults_;
  }

 private:
  std::vector<node> nodes() const { return collect<node>(traits::nodes(graph_)); }
  bool has_op(const node& one) const { return traits::op(graph_, one) == traits::find_op(graph_, op_); }

  bool expect(bool kept, std::string_view trait, std::string_view promise) {
    if (!kept) faults_.push_back({std::string(trait), std::string(promise), "the first " + printable(op_)});
    return kept;
  }

  bool is_sound_after(std::string_view trait) {
    for (const broken_promise& fault : reading_audit<G>(graph_).run({})) {
      faults_.push_back(
          {std::string(trait), "leave a graph in which " + fault.trait + " can " + fault.promise, fault.where});
    }
    return faults_.empty();
  }

  bool is_just_before(const node& first, const node& second) const {
    return !host_with_order<G> || place_in(nodes(), first) + 1 == place_in(nodes(), second);
  }

  /// Calls `create`, which gives a `std::optional`, as the engine would.
  template <std::invocable Create>
  auto in_draft([[maybe_unused]] const node& place, Create create) {
    if constexpr (host_with_drafts<G>) traits::begin_draft(graph_, place);
    auto made = create();
    if constexpr (host_with_drafts<G>) {
      if (made) traits::commit_draft(graph_);
      if (!made) traits::discard_draft(graph_);
    }
    return made;
  }

  template <std::invocable Create>
  bool check_discarding([[maybe_unused]] const node& place, [[maybe_unused]] Create create) {
    if constexpr (host_with_drafts<G>) {
      const std::vector<node> before = nodes();
      traits::begin_draft(graph_, place);
      create();
      traits::discard_draft(graph_);
      return expect(nodes() == before, "discard_draft", "leave the nodes as they were") &&
             is_sound_after("discard_draft");
    }
    return true;
  }

  bool check_creation_error([[maybe_unused]] const node& old) {
    if constexpr (host_with_creation_errors<G>) {
      const std::vector<value> inputs = elements<value>(traits::inputs(graph_, old));
      const new_result<value> wanted{nullptr, traits::outputs(graph_, old)[0]};
      traits::begin_draft(graph_, old);
      const std::optional<node> made = traits::create(
          graph_, new_node<node, value>{"no.such_op", inputs, {}, {&wanted, 1}, old, {&old, 1}, "Twin", {}});
      traits::discard_draft(graph_);
      return expect(made || !std::string(traits::creation_error(graph_)).empty(), "creation_error",
                    "say why `create` gave nothing");
    }
    return true;
  }

  /// Makes a 1 that could replace the node's first result.
  bool check_number([[maybe_unused]] const node& old) {
    if constexpr (host_with_new_numbers<G> && (host_with_numbers<G> || host_with_constants<G>)) {
      const number_place<value> place{.like = traits::outputs(graph_, old)[0]};
      const literal one(1);
      const std::optional<value> made = in_draft(old, [&]() -> std::optional<value> {
        const std::optional<number_type> type = traits::number_type_at(graph_, place);
        const std::optional<number> typed = type ? one.as(*type) : std::nullopt;
        if (!typed) return std::nullopt;
        return traits::create_number(graph_, *typed, place,
                                     new_node<node, value>{{}, {}, {}, {}, old, {&old, 1}, "Twin", {}});
      });
      if (!made) return true;
      const std::optional<number> held = npufuse::number_of(graph_, *made);
      expect(held && one.matches(*held), "create_number", "return a value that holds the number");
      if constexpr (host_with_types<G>) {
        expect(!contradict(traits::type_of(graph_, *made), traits::type_of(graph_, *place.like)), "create_number",
               "give the value the type that its place demands");
      }
      if (!is_sound_after("create_number")) return false;
      if (const std::optional<node> source = traits::producer(graph_, *made)) return erase(*source);
    }
    return true;
  }

  /// Whether a node has a promise that the `model` lacks. The copy of a node may keep that node's promises.
  bool has_promise_beyond([[maybe_unused]] const node& some, [[maybe_unused]] const std::optional<node>& model) const {
    if constexpr (host_with_promises<G> && host_with_attributes<G>) {
      return std::ranges::any_of(promise_flags, [&](std::string_view flag) {
        const auto has_it = [&](const node& one) { return traits::attribute_of(graph_, one, flag).as_int() == 1; };
        return has_it(some) && !(model && has_it(*model));
      });
    }
    return false;
  }

  /// `old` is about to be erased, so the graph loses nothing by this.
  bool check_promises([[maybe_unused]] const node& old) {
    if constexpr (host_with_promises<G>) {
      const std::vector<node> before = nodes();
      const std::vector<value> inputs = elements<value>(traits::inputs(graph_, old));
      traits::drop_promises(graph_, old, std::span<const std::string_view>{});
      return expect(nodes() == before && has_op(old) && elements<value>(traits::inputs(graph_, old)) == inputs,
                    "drop_promises", "keep the node, its op and its inputs") &&
             expect(!has_promise_beyond(old, std::nullopt), "drop_promises", "clear the flags that are not required") &&
             is_sound_after("drop_promises");
    }
    return true;
  }

  /// Makes `old` read the result of its twin, where that has the right type, and then puts its inputs back.
  bool check_update([[maybe_unused]] const node& old, [[maybe_unused]] const node& twin) {
    if constexpr (host_with_updates<G>) {
      const std::string name(traits::op_name(graph_, old));
      expect(traits::find_op(graph_, name) == traits::op(graph_, old), "op_name", "give a name of the node's op");
      if constexpr (host_with_attributes<G> && host_with_defaults<G>) {
        traits::for_each_non_default(graph_, old, [&](std::string_view key) {
          bool is_listed = traits::attribute_of(graph_, old, key).is_absent();
          traits::for_each_attribute(graph_, old, [&](std::string_view one) { is_listed = is_listed || one == key; });
          expect(is_listed, "for_each_attribute", "list each attribute that is not at its default");
        });
      }
      const std::vector<value> inputs = elements<value>(traits::inputs(graph_, old));
      std::vector<value> changed = inputs;
      if (!changed.empty()) changed[0] = traits::outputs(graph_, twin)[0];
      update(old, name, changed);
      return faults_.empty() && expect(update(old, name, inputs), "update", "accept inputs that the node had") &&
             faults_.empty();
    }
    return true;
  }

  /// False if the host refuses.
  bool update(const node& old, std::string_view name, const std::vector<value>& inputs)
    requires host_with_updates<G>
  {
    const std::vector<node> all = nodes();
    const std::vector<value> before = elements<value>(traits::inputs(graph_, old));
    const std::vector<value> outputs = elements<value>(traits::outputs(graph_, old));
    const std::vector<named_attribute> attributes = attributes_of(old);
    const std::vector<new_result<value>> results = results_like(old);
    const auto edit = [&]() -> std::optional<node> {
      const new_node<node, value> changed{name, inputs, {}, results, old, {&old, 1}, "Twin", {}};
      return traits::update(graph_, old, changed) ? std::optional(old) : std::nullopt;
    };
    const auto reads = [&](const std::vector<value>& some) {
      return elements<value>(traits::inputs(graph_, old)) == some;
    };
    if (!check_discarding(old, edit) || !expect(reads(before), "update", "wait for `commit_draft`")) return true;
    const bool accepted = in_draft(old, edit).has_value();
    expect(reads(accepted ? inputs : before), "update", "give the node the inputs named, or leave it and return false");
    expect(nodes() == all && has_op(old) && elements<value>(traits::outputs(graph_, old)) == outputs, "update",
           "keep the node, its op and its results");
    if constexpr (host_with_attributes<G>) {
      for (const named_attribute& one : attributes) {
        expect(one.value.is_unknown() || traits::attribute_of(graph_, old, one.name) == one.value, "update",
               "keep the other attributes");
      }
    }
    is_sound_after("update");
    return accepted;
  }

  std::vector<new_result<value>> results_like(const node& old) const {
    std::vector<new_result<value>> results;
    for_each_output(graph_, old, [&](const value& one) { results.push_back({nullptr, one, true}); });
    return results;
  }

  std::vector<named_attribute> attributes_of([[maybe_unused]] const node& old) const {
    std::vector<named_attribute> attributes;
    if constexpr (host_with_attributes<G> && host_with_defaults<G>) {
      traits::for_each_non_default(graph_, old, [&](std::string_view key) {
        attributes.push_back({std::string(key), traits::attribute_of(graph_, old, key)});
      });
    } else if constexpr (host_with_attributes<G>) {
      for (const operator_form& form : operators_of<G>()) {
        if (form.op == op_ && !form.key.empty() && find_attribute(attributes, form.key).is_absent())
          attributes.push_back({std::string(form.key), traits::attribute_of(graph_, old, form.key)});
      }
    }
    return attributes;
  }

  std::optional<node> create_twin(const node& old) {
    const std::vector<value> inputs = elements<value>(traits::inputs(graph_, old));
    const std::vector<new_result<value>> results = results_like(old);
    const std::vector<named_attribute> attributes = attributes_of(old);
    const std::size_t count = nodes().size();
    const auto create = [&]() -> std::optional<node> {
      return traits::create(graph_,
                            new_node<node, value>{op_, inputs, attributes, results, old, {&old, 1}, "Twin", {}});
    };
    if (!check_discarding(old, create)) return std::nullopt;
    const std::optional<node> twin = in_draft(old, create);
    if (!expect(twin.has_value(), "create", "make a node like one that the graph has")) return twin;
    expect(nodes().size() == count + 1 && place_in(nodes(), *twin) <= count, "create", "add just the node it returns");
    expect(has_op(*twin), "create", "give the node the op named");
    expect(elements<value>(traits::inputs(graph_, *twin)) == inputs, "create", "give the node the inputs named");
    expect(std::cmp_equal(traits::outputs(graph_, *twin).size(), results.size()), "create", "make each result wanted");
    expect(is_just_before(*twin, old), "create", "put the node just before `before`");
    if constexpr (host_with_attributes<G>) {
      for (const named_attribute& one : attributes) {
        expect(traits::attribute_of(graph_, *twin, one.name) == one.value, "create", "set the attributes named");
      }
    }
    expect(!has_promise_beyond(*twin, old), "create", "add no flag such as `nsw` of its own accord");
    if (!is_sound_after("create")) return std::nullopt;
    if constexpr (host_with_new_aliases<G>) check_aliases(*twin, attributes);
    return faults_.empty() ? twin : std::nullopt;
  }

  void check_aliases(const node& made, std::span<const named_attribute> attributes) {
    const std::vector<value> inputs = elements<value>(traits::inputs(graph_, made));
    const std::vector<value> results = elements<value>(traits::outputs(graph_, made));
    std::vector<value> storages = results;
    std::vector<value> written;
    for_each_of<alias>(traits::aliases_of(graph_, op_, attributes), [&](const alias& shared) {
      if (shared.input >= inputs.size() || is_absent(graph_, inputs[shared.input])) return;
      if (shared.overwrites) written.push_back(inputs[shared.input]);
      if (shared.result < results.size()) storages[shared.result] = detail::storage_of(graph_, inputs[shared.input]);
    });
    bool agrees = written.empty() || is_writer(graph_, made);
    for_each_overwritten(graph_, made,
                         [&](const value& one) { agrees = agrees && place_in(written, one) < written.size(); });
    for (std::size_t i = 0; i < results.size(); ++i)
      agrees = agrees && detail::storage_of(graph_, results[i]) == storages[i];
    expect(agrees, "aliases_of", "agree with `overwrites` and `storage_of` on the node that `create` makes");
  }

  bool check_constant([[maybe_unused]] const node& old) {
    if constexpr (host_with_new_constants<G> && host_with_constants<G>) {
      const tensor two = tensor::scalar(element_type::float64, 2);
      const tensor_type type = two.type();
      const new_result<value> wanted{&type};
      const std::optional<value> made = in_draft(old, [&]() -> std::optional<value> {
        return traits::create_constant(graph_, two,
                                       new_node<node, value>{{}, {}, {}, {&wanted, 1}, old, {&old, 1}, "Twin", {}});
      });
      if (!made) return true;
      const auto held = traits::constant_of(graph_, *made);
      expect(held && held->number_at(0) == 2, "create_constant", "return a value that holds the constant");
      if (!is_sound_after("create_constant")) return false;
      if (const std::optional<node> source = traits::producer(graph_, *made)) return erase(*source);
    }
    return true;
  }

  bool move([[maybe_unused]] const node& old, [[maybe_unused]] const node& twin) {
    if constexpr (host_with_order<G>) traits::move_before(graph_, old, twin);
    expect(is_just_before(old, twin), "move_before", "put the node just before the place");
    return is_sound_after("move_before");
  }

  bool replace(const node& old, const node& twin) {
    for (std::size_t i = 0; std::cmp_less(i, traits::outputs(graph_, old).size()); ++i) {
      const value from = traits::outputs(graph_, old)[i];
      const value to = traits::outputs(graph_, twin)[i];
      const std::size_t uses = collect<node>(traits::users(graph_, from)).size();
      const bool was_output = traits::is_output(graph_, from);
      traits::replace(graph_, from, to);
      expect(
          collect<node>(traits::users(graph_, from)).empty() && collect<node>(traits::users(graph_, to)).size() == uses,
          "replace", "move every use");
      expect(!traits::is_output(graph_, from) && traits::is_output(graph_, to) == was_output, "replace",
             "move the graph's outputs too");
    }
    return is_sound_after("replace");
  }

  bool erase(const node& gone) {
    std::vector<node> others = nodes();
    std::erase(others, gone);
    traits::erase(graph_, gone);
    const std::vector<node> left = nodes();
    expect(std::is_permutation(left.begin(), left.end(), others.begin(), others.end()), "erase",
           "remove just that node");
    if constexpr (host_with_lasting_handles<G>)
      expect(traits::is_erased(graph_, gone), "is_erased", "know of an erasure");
    return faults_.empty() && is_sound_after("erase");
  }

  G& graph_;
  std::string_view op_;
  std::vector<broken_promise> faults_;
};

}  // namespace npufuse::detail
