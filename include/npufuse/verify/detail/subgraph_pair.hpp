// A rewrite cut out of its graph: two small graphs with the same inputs, one for the match and one for its replacement.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <range/v3/view/enumerate.hpp>
#include <range/v3/view/zip.hpp>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite/options.hpp>
#include <npufuse/verify/detail/samples.hpp>

namespace npufuse::detail::checking {

struct subgraph_pair {
  ir::graph before;
  ir::graph after;
  /// The types that the whole graph declares for the values of `before`.
  std::map<ir::value, const tensor_type*> declared{};
  /// The values of `after` that the rule calls approximate, and by how much.
  std::vector<std::pair<ir::value, double>> approximations{};
  /// Whether the type of an input had to be made up.
  bool is_guessed = false;
  bool has_float16 = false;
  std::int64_t largest_constant = 0;
};

class subgraph_pair_maker {
 public:
  subgraph_pair_maker(const proposal<ir::graph>& rewrite, sample_run& run)
      : rewrite_(rewrite), g_(rewrite.graph), run_(run), made_{ir::graph(g_.ops()), ir::graph()} {}

  subgraph_pair make() && {
    choose_nodes();
    add_leaves();
    for (const ir::node n : nodes_) copy(n);
    made_.after = made_.before;
    for (const ir::value old : rewrite_.replaced) made_.before.add_output(copies_.at(old));
    add_replacement();
    return std::move(made_);
  }

 private:
  static constexpr std::size_t most_pulled_in = 32;

  /// Chooses the nodes to copy: the matched ones, and the producers of values that only the replacement reads. A rule
  /// that replaces a node by an equal one needs both evaluated.
  void choose_nodes() {
    nodes_.assign(rewrite_.matched.begin(), rewrite_.matched.end());
    std::set<ir::value> seen{ir::value{}};
    const auto see = [&](ir::value v) {
      if (seen.insert(v).second) values_.push_back(v);
    };
    for (const ir::node n : nodes_) {
      for (const ir::value input : g_.inputs(n)) see(input);
      for (const ir::value output : g_.outputs(n)) see(output);
    }
    for (const ir::value old : rewrite_.replaced) see(old);
    std::size_t next = values_.size();
    for (const auto& result : rewrite_.results) see(result.existing().value_or(ir::value{}));
    for (const auto& staged : rewrite_.staged) {
      for (const auto& input : staged.inputs) see(staged.needed ? input.existing().value_or(ir::value{}) : ir::value{});
    }
    for (; next < values_.size() && nodes_.size() < rewrite_.matched.size() + most_pulled_in; ++next) {
      const auto n = g_.producer(values_[next]);
      if (!n || g_.definition(*n) == nullptr || !g_.definition(*n)->evaluate) continue;
      if (g_.constant_of(values_[next]) != nullptr || std::ranges::count(nodes_, *n) != 0) continue;
      nodes_.push_back(*n);
      for (const ir::value input : g_.inputs(*n)) see(input);
    }
    std::erase_if(nodes_, [&](ir::node n) { return g_.outputs(n).size() == 1 && g_.constant_of({n.id}) != nullptr; });
    std::sort(nodes_.begin(), nodes_.end(), [&](ir::node a, ir::node b) { return g_.precedes(a, b); });
    const std::set<ir::node> inside(nodes_.begin(), nodes_.end());
    std::erase_if(values_, [&](ir::value v) { return g_.producer(v) && inside.contains(*g_.producer(v)); });
  }

  void add_leaves() {
    // An input of unknown element type or shape takes that of the largest floating-point input.
    tensor_type model{element_type::float32, dims{}};
    std::int64_t largest = -1;
    for (const ir::value v : values_) {
      const tensor_type& type = run_.of(g_, v).type;
      const std::int64_t size = type.shape ? element_count(*type.static_shape()).value_or(0) : 0;
      if (!is_floating(type.element) || size <= largest) continue;
      model = {type.element, type.shape.value_or(dims{})};
      largest = size;
    }
    for (const ir::value v : values_) {
      sample leaf = run_.of(g_, v);
      if (!leaf.contents) leaf.contents = implied_shape(v, leaf.type);
      tensor_type type = refined(leaf.type, {model.element});
      if (!type.shape) type.shape = guess_shape(*model.shape);
      made_.is_guessed = made_.is_guessed || type != leaf.type;
      const ir::value copy = leaf.contents ? made_.before.add_constant(*leaf.contents) : made_.before.add_input();
      if (leaf.contents) made_.largest_constant = std::max(made_.largest_constant, leaf.contents->size());
      note(v, copy, refined(with_layout_of(type, g_.type_of(v)), type));
    }
  }

  /// The contents for a shape operand that is fed at run time: the static shape declared for the result of the node
  /// that reads it. Random integers would not be a valid shape.
  std::optional<tensor> implied_shape(ir::value v, const tensor_type& type) {
    if (!is_integer(type.element) || type.rank() != 1) return std::nullopt;
    for (const ir::node n : nodes_) {
      const ir::op_definition* const definition = g_.definition(n);
      if (definition == nullptr || !definition->infer || g_.outputs(n).size() != 1) continue;
      const auto shape = g_.type_of({n.id}).static_shape();
      if (!shape || std::ssize(*shape) != type.shape->front().size()) continue;
      tensor candidate = tensor::from_integers(type.element, {std::ssize(*shape)}, *shape);
      const auto gives_shape = [&](const tensor* contents) {
        std::vector<operand_info> operands;
        for (const ir::value input : g_.inputs(n)) {
          operands.push_back(
              {input.is_absent() ? nullptr : &run_.of(g_, input).type, input == v ? contents : g_.constant_of(input)});
        }
        const ir::inferred types = definition->infer({*definition, operands, g_.attributes(n)});
        return types && !types->empty() && types->front().static_shape() == shape;
      };
      if (gives_shape(&candidate) && !gives_shape(nullptr)) return candidate;
    }
    return std::nullopt;
  }

  dims guess_shape(dims shape) const {
    constexpr std::size_t ranks[] = {3, 4, 2, 1};
    const std::size_t rank = ranks[static_cast<std::size_t>(run_.way())];
    if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] == 1) shape[i] = run_.way() == sizing::by_axis ? 4 : static_cast<std::int64_t>(i % 4 + 2);
    }
    return shape;
  }

  /// The element type of `type` with the formats of `layout`. The shape is left for evaluation to find.
  static tensor_type with_layout_of(const tensor_type& type, const tensor_type& layout) {
    return {type.element, {}, layout.format, layout.origin_format};
  }

  void note(ir::value original, ir::value copy, const tensor_type& type) {
    copies_[original] = copy;
    made_.declared[copy] = &g_.type_of(original);
    made_.before.set_type(copy, type);
    made_.has_float16 = made_.has_float16 || type.element == element_type::float16;
  }

  void copy(ir::node n) {
    std::vector<ir::value> inputs;
    for (const ir::value input : g_.inputs(n)) inputs.push_back(copies_.at(input));
    const ir::node made = made_.before.add_node(g_.op_name(n), inputs, g_.attributes(n), g_.outputs(n).size());
    for (std::size_t i = 0; i < g_.outputs(n).size(); ++i) {
      const tensor_type& type = g_.type_of(g_.outputs(n)[i]);
      note(g_.outputs(n)[i], made_.before.outputs(made)[i], with_layout_of(type, type));
    }
  }

  /// Adds the replacement to `after`, and makes its results the outputs.
  void add_replacement() {
    ir::graph& after = made_.after;
    std::vector<ir::node> created(rewrite_.staged.size());
    const auto value_of = [&](const operand<ir::graph>& one) -> ir::value {
      if (one.is_staged()) return after.outputs(created[one.node_index()])[one.result_index()];
      return copies_.at(one.existing().value_or(ir::value{}));
    };
    for (const auto& [one, made] : ::ranges::views::zip(rewrite_.staged, created)) {
      if (!one.needed) continue;
      std::vector<ir::value> inputs;
      for (const auto& input : one.inputs) inputs.push_back(value_of(input));
      made = one.constant ? ir::node{after.add_constant(*one.constant).id}
                          : after.add_node(one.op, inputs, one.attributes, one.results.size());
      for (const auto& [k, result] : ::ranges::views::enumerate(one.results)) {
        const ir::value v = after.outputs(made)[k];
        if (result.type) after.set_type(v, with_layout_of(*result.type, *result.type));
        if (result.error_bound > 0) made_.approximations.emplace_back(v, result.error_bound);
      }
    }
    for (const auto& [result, replaced] : ::ranges::views::zip(rewrite_.results, rewrite_.replaced)) {
      const ir::value v = value_of(result);
      const tensor_type& old = g_.type_of(replaced);
      if (result.is_staged()) after.set_type(v, refined(with_layout_of(old, old), after.type_of(v)));
      after.add_output(v);
    }
  }

  const proposal<ir::graph>& rewrite_;
  const ir::graph& g_;
  sample_run& run_;
  subgraph_pair made_;
  std::vector<ir::node> nodes_;
  std::vector<ir::value> values_;  // in the end, those that come from outside `nodes_`
  std::map<ir::value, ir::value> copies_{{ir::value{}, ir::value{}}};
};

}  // namespace npufuse::detail::checking
