// Type and shape inference for the built-in graph, by the definitions of its ops.
//
//   ir::infer_types(g);
//   provably_equal(g.type_of(a).shape, g.type_of(b).shape);
//
// Linear in the size of the graph. It reads no constant of more than 256 elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/dim_algebra.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::detail {

class type_inference {
 public:
  explicit type_inference(ir::graph& top) : facts_{top} {
    for (const ir::value input : top.inputs()) {
      for (const dim extent : top.type_of(input).shape.value_or(dims{})) {
        if (extent.is_symbol()) input_symbols_.insert(extent.symbol_id());
      }
    }
  }

  /// Told of each node whose operands are certainly invalid.
  std::function<void(const ir::graph&, ir::node, const error&)> on_invalid{};

  void run(ir::graph& g) {
    if (has_gaps(g)) run(g, nullptr);
  }

  /// Gives each unknown dim of the inputs a symbol. A caller of `step` starts with this.
  void name_input_dims(ir::graph& g) {
    for (const ir::value input : g.inputs()) learn(g, input, unknown_type);
  }

  /// A graph or body, with the known elements of its small integer values.
  struct scope {
    ir::graph& g;
    const scope* outer;
    item_column<ir::terms> contents{};

    const ir::terms* find(ir::value v) const {
      const ir::value captured = outer != nullptr ? g.outer_value(v) : ir::value{};
      if (!captured.is_absent()) return outer->find(captured);
      return contents[v.id].empty() ? nullptr : &contents[v.id];
    }
  };

  /// Between two stages of passes there mostly are none, and looking costs far less than inferring.
  bool has_gaps(const ir::graph& g) const {
    for (const ir::value input : g.inputs()) {
      if (!is_complete(g.type_of(input))) return true;
    }
    for (const ir::node n : g.nodes()) {
      for (const ir::value output : g.outputs(n)) {
        if (!is_final(g, g.type_of(output))) return true;
      }
      for (const auto& body : g.bodies(n)) {
        if (has_gaps(*body)) return true;
      }
    }
    return false;
  }

  /// Infers one node's results, for a caller that walks the graph in order and edits it on the way.
  void step(scope& here, ir::node n) {
    ir::graph& g = here.g;
    const tensor* const constant = g.outputs(n).size() == 1 ? g.constant_of({n.id}) : nullptr;
    if (constant != nullptr) {
      if (!is_complete(g.type_of({n.id}))) learn(g, {n.id}, constant->type());
      return;
    }
    if (is_settled(g, n)) return;
    const std::vector<tensor_type> types = g.bodies(n).empty() ? infer_op(here, n) : infer_holder(here, n);
    for (std::size_t i = 0; i < g.outputs(n).size(); ++i) {
      learn(g, g.outputs(n)[i], i < types.size() ? types[i] : unknown_type);
    }
  }

 private:
  static constexpr std::size_t most_dims = 64;
  static constexpr std::int64_t most_terms = 64;
  // Each level of guessing at loop-carried shapes multiplies the work.
  static constexpr int most_guessing_depth = 2;
  static constexpr int most_guesses = 3;

  struct change {
    ir::graph* g;
    ir::value v;
    const tensor_type* before;
  };

  void run(ir::graph& g, const scope* outer) {
    scope here{g, outer};
    name_input_dims(g);
    for (const ir::node n : g.nodes()) step(here, n);
  }

  static bool is_complete(const tensor_type& type) {
    return type.element != element_type::unknown && type.shape &&
           std::find(type.shape->begin(), type.shape->end(), dim{}) == type.shape->end();
  }
  /// A symbol that inference made. After a rewrite it may know better, as it would if it met the graph afresh.
  static bool is_provisional(const ir::graph& g, dim extent) {
    return extent.is_symbol() && g.dim_name(extent).empty();
  }
  /// A symbol that no input has stands for whatever is computed there, which may turn out to be a number.
  bool is_placeholder(dim extent) const { return extent.is_symbol() && !input_symbols_.contains(extent.symbol_id()); }
  bool is_final(const ir::graph& g, const tensor_type& type) const {
    return is_complete(type) &&
           std::ranges::none_of(*type.shape, [&](dim one) { return is_provisional(g, one) || is_placeholder(one); });
  }
  /// Whether the node can tell nothing new: of its result, of that result's elements, or of its inputs.
  static bool is_settled(const ir::graph& g, ir::node n) {
    if (g.outputs(n).size() != 1 || !g.bodies(n).empty()) return false;
    const tensor_type& type = g.type_of({n.id});
    const auto is_typed = [&](ir::value v) { return v.is_absent() || g.type_of(v).element != element_type::unknown; };
    return is_complete(type) && !is_short_list(type) && std::ranges::all_of(*type.shape, &dim::is_static) &&
           std::ranges::all_of(g.inputs(n), is_typed);
  }
  /// Stored in another layout than the model's, so that axes and shape operands do not refer to its dims.
  static bool is_rearranged(const tensor_type& type) {
    return !type.origin_format.empty() && type.origin_format != type.format;
  }

  void learn(ir::graph& g, ir::value v, const tensor_type& found) {
    const tensor_type& before = g.type_of(v);
    if (is_final(g, before)) return;
    if (&before == &unknown_type && is_complete(found) && found.shape->size() <= most_dims) return store(g, v, found);
    const bool applies = !contradict(before, found) && !is_rearranged(before);
    tensor_type after = applies ? refined(before, found) : before;
    if (!before.shape && after.rank() > most_dims) after.shape.reset();
    for (std::size_t i = 0; i < after.rank().value_or(0); ++i) {
      dim& extent = (*after.shape)[i];
      const dim better = applies && found.shape ? (*found.shape)[i] : dim{};
      if (is_provisional(g, extent) ? !better.is_unknown() : is_placeholder(extent) && better.is_static())
        extent = better;
      if (extent.is_unknown()) extent = g.symbolic_dim();
    }
    if (after != before) store(g, v, after);
  }

  void store(ir::graph& g, ir::value v, const tensor_type& type) {
    if (guessing_ != 0) journal_.push_back({&g, v, &g.type_of(v)});
    g.set_type(v, type);
  }

  std::vector<tensor_type> infer_op(scope& here, ir::node n) {
    ir::graph& g = here.g;
    const ir::op_definition* const definition = g.definition(n);
    if (definition == nullptr || !definition->infer) return {};
    operands_.clear();
    contents_.clear();
    for (const ir::value input : g.inputs(n)) {
      if (is_rearranged(g.type_of(input))) return {};
      operands_.push_back(input.is_absent() ? operand_info{} : operand_info{&g.type_of(input), g.constant_of(input)});
      contents_.push_back(here.find(input));
    }
    const ir::op_call call{.definition = *definition,
                           .inputs = operands_,
                           .attributes = g.attributes(n),
                           .results = g.outputs(n).size(),
                           .contents = contents_,
                           .facts = &facts_};
    ir::inferred types = definition->infer(call);
    if (!types && on_invalid) on_invalid(g, n, types.error());
    if (!types || types->empty() || call.results == 0) return {};
    const tensor_type& first = types->front();
    if (definition->propagate && is_short_list(first)) {
      if (auto elements = definition->propagate(call)) here.contents.edit(n.id) = std::move(*elements);
    }
    for (std::size_t i = 0; definition->has_one_element_type && i < operands_.size(); ++i) {
      const ir::value input = g.inputs(n)[i];
      if (call.type(i).element == element_type::unknown && g.producer(input)) learn(g, input, {first.element});
    }
    return std::move(*types);
  }

  static bool is_short_list(const tensor_type& type) {
    if (!type.shape || type.shape->size() > 1 || is_floating(type.element) || byte_size(type.element) == 0)
      return false;
    return type.shape->empty() || (type.shape->front().is_static() && type.shape->front().size() <= most_terms);
  }

  /// What is true of a value that has one type or the other.
  static tensor_type either(const tensor_type& a, const tensor_type& b) {
    tensor_type both{a.element == element_type::unknown ? b.element : a.element};
    if (!a.shape || a.rank() != b.rank()) return both;
    both.shape = a.shape;
    for (std::size_t i = 0; i < a.shape->size(); ++i) {
      if ((*a.shape)[i] != (*b.shape)[i]) (*both.shape)[i] = {};
    }
    return both;
  }

  std::vector<tensor_type> infer_holder(const scope& here, ir::node n) {
    const auto bodies = here.g.bodies(n);
    const std::string_view op = here.g.op_name(n);
    if (bodies.size() == 1 && bodies[0]->role() == "body") {
      ir::graph& body = *bodies[0];
      const std::size_t inputs = here.g.inputs(n).size();
      if (op == "Loop" && inputs >= 2 && body.inputs().size() == inputs && body.outputs().size() + 1 >= inputs) {
        return infer_loop(here, n, body);
      }
      const auto scanned = here.g.attribute_of(n, "num_scan_inputs").as_int().value_or(0);
      if (op == "Scan" && body.inputs().size() == inputs && scanned > 0 && std::cmp_less_equal(scanned, inputs)) {
        return infer_scan(here, n, body, inputs - static_cast<std::size_t>(scanned));
      }
    }
    for (const auto& body : bodies) run(*body, &here);
    std::vector<tensor_type> types;
    if (op != "If" || bodies.size() != 2) return types;
    for (std::size_t i = 0; i < std::min(bodies[0]->outputs().size(), bodies[1]->outputs().size()); ++i) {
      types.push_back(either(output_type(*bodies[0], i), output_type(*bodies[1], i)));
    }
    return types;
  }

  static const tensor_type& output_type(const ir::graph& body, std::size_t i) {
    return body.type_of(body.outputs()[i]);
  }

  /// A carried value may change its shape each time round. Guess that it keeps the shape it starts with, and keep the
  /// guess only if the body then hands the same shape on; otherwise undo, and guess less.
  std::vector<tensor_type> infer_loop(const scope& here, ir::node n, ir::graph& body) {
    const auto starts = here.g.inputs(n).subspan(2);
    learn(body, body.inputs()[0], {element_type::int64});
    learn(body, body.inputs()[1], {element_type::boolean});
    std::vector<tensor_type> types;
    for (const ir::value start : starts) types.push_back({here.g.type_of(start).element, here.g.type_of(start).shape});
    for (int guess = guessing_ < most_guessing_depth ? 0 : most_guesses;; ++guess) {
      const int is_guess = guess < most_guesses ? 1 : 0;
      const std::size_t mark = journal_.size();
      guessing_ += is_guess;
      for (std::size_t i = 0; i < starts.size(); ++i) {
        if (is_guess == 0) types[i].shape.reset();
        learn(body, body.inputs()[i + 2], types[i]);
      }
      run(body, &here);
      guessing_ -= is_guess;
      bool holds = true;
      for (std::size_t i = 0; i < starts.size(); ++i) {
        tensor_type weaker = either(types[i], output_type(body, i + 1));
        holds = holds && weaker.shape == types[i].shape;
        types[i] = std::move(weaker);
      }
      if (holds) break;
      for (; journal_.size() > mark; journal_.pop_back()) {
        journal_.back().g->set_type(journal_.back().v, *journal_.back().before);
      }
    }
    for (std::size_t i = starts.size() + 1; i < body.outputs().size(); ++i) {
      types.push_back(stacked(output_type(body, i), 0, {}));
    }
    return types;
  }

  /// Scan's states keep their shapes by definition.
  std::vector<tensor_type> infer_scan(const scope& here, ir::node n, ir::graph& body, std::size_t states) {
    const auto axis = [&](std::string_view name, std::size_t i) {
      const auto* axes = here.g.attribute_of(n, name).as_ints();
      return axes != nullptr && i - states < axes->size() ? (*axes)[i - states] : 0;
    };
    std::vector<tensor_type> types;
    dim length;
    for (std::size_t i = 0; i < body.inputs().size(); ++i) {
      tensor_type type = here.g.type_of(here.g.inputs(n)[i]);
      if (i < states) {
        types.push_back(type);
      } else if (type.shape) {
        const auto rank = std::ssize(*type.shape);
        const std::int64_t at = axis("scan_input_axes", i);
        if (at < -rank || at >= rank) continue;
        const auto place = type.shape->begin() + (at + rank) % rank;
        length = *place;
        type.shape->erase(place);
      }
      learn(body, body.inputs()[i], type);
    }
    run(body, &here);
    for (std::size_t i = states; i < body.outputs().size(); ++i) {
      types.push_back(stacked(output_type(body, i), axis("scan_output_axes", i), length));
    }
    return types;
  }

  /// The results of all rounds together. A symbol of the body means nothing outside it.
  static tensor_type stacked(const tensor_type& one, std::int64_t axis, dim rounds) {
    const std::int64_t rank = one.shape ? std::ssize(*one.shape) + 1 : 0;
    if (axis < -rank || axis >= rank) return {one.element};
    dims shape;
    for (const dim extent : *one.shape) shape.emplace_back(extent.size());
    shape.insert(shape.begin() + (axis + rank) % rank, rounds);
    return {one.element, std::move(shape)};
  }

  dim_facts facts_;
  std::unordered_set<std::uint32_t> input_symbols_;
  std::vector<operand_info> operands_;
  std::vector<const ir::terms*> contents_;
  std::vector<change> journal_;
  int guessing_ = 0;
};

}  // namespace npufuse::detail

namespace npufuse::ir {

/// Fills in what is unknown of each value's type, in bodies too. What is declared stays, but a symbol that no input has
/// gives way to a number. A dim that stays unknown becomes a symbol with no name, which a later call may replace. An
/// invalid or undefined op leaves its results as they were.
inline void infer_types(graph& g) { detail::type_inference(g).run(g); }

}  // namespace npufuse::ir
