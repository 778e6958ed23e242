// Concrete shapes for the values of a graph, as one run of it could have them, and the contents of the small values
// that follow from shapes and constants alone.
//
// Only the dims of the graph's inputs are chosen. The rest are inferred from them, so symbols that are equal or related
// at run time are so here too. The search through producers stops at values whose dims all have sizes, and each
// result is cached.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/ir/graph.hpp>

namespace npufuse::detail::checking {

/// How free dims get their sizes. The later ways suit graphs whose inputs are tied in ways that they do not declare.
enum class sizing : std::uint8_t { distinct, by_axis, all_equal, image };
inline constexpr sizing sizings[] = {sizing::distinct, sizing::by_axis, sizing::all_equal, sizing::image};

struct sample {
  /// Static, or of unknown rank.
  tensor_type type;
  std::optional<tensor> contents{};
};

class sample_run {
 public:
  explicit sample_run(sizing way) : way_(way) {}

  sizing way() const { return way_; }

  /// The sample of `v`, worked out with those of the values that it depends on.
  const sample& of(const ir::graph& g, ir::value v) {
    const place wanted = home_of(g, v);
    if (!std::exchange(has_input_sizes_, true)) size_inputs(g);
    std::vector<std::pair<place, std::size_t>> open{{wanted, 0}};  // each with the operand to visit next
    while (!open.empty()) {
      const auto [at, next] = open.back();
      const auto source = needs_producer(at) ? at.first->producer(at.second) : std::nullopt;
      if (source && next < at.first->inputs(*source).size()) {
        ++open.back().second;
        const ir::value input = at.first->inputs(*source)[next];
        if (!input.is_absent()) open.emplace_back(home_of(*at.first, input), 0);
        continue;
      }
      if (source) derive(*at.first, *source);
      settle(at, {});
      open.pop_back();
    }
    return known_.at(wanted);
  }

 private:
  using place = std::pair<const ir::graph*, ir::value>;
  static constexpr std::int64_t most_contents = 64;

  /// Follows a captured value out to the graph that defines it.
  static place home_of(const ir::graph& g, ir::value v) {
    place at{&g, v};
    while (!at.first->outer_value(at.second).is_absent()) at = {at.first->parent(), at.first->outer_value(at.second)};
    return at;
  }

  static bool is_small(const tensor_type& type) {
    const auto shape = type.static_shape();
    return shape && element_count(*shape).value_or(INT64_MAX) <= most_contents;
  }

  void size_inputs(const ir::graph& g) {
    const ir::graph* top = &g;
    while (top->parent() != nullptr) top = top->parent();
    for (const ir::value input : top->inputs()) settle({top, input}, {});
  }

  std::int64_t choose_size(std::size_t axis) {
    constexpr std::int64_t small[] = {2, 3, 5, 7, 4, 6, 8, 9};
    if (way_ == sizing::all_equal) return 4;
    if (way_ == sizing::image) return axis == 0 ? 1 : 32;
    return small[(way_ == sizing::distinct ? chosen_++ : axis) % std::size(small)];
  }

  /// The declared type, with the sizes that its symbols have so far.
  tensor_type sized(const place& at) const {
    tensor_type type = at.first->type_of(at.second);
    for (std::size_t i = 0; i < type.rank().value_or(0); ++i) {
      dim& extent = (*type.shape)[i];
      const auto found = extent.is_symbol() ? sizes_.find(extent.symbol_id()) : sizes_.end();
      if (found != sizes_.end()) extent = found->second;
    }
    return type;
  }

  bool needs_producer(const place& at) const {
    if (known_.contains(at) || at.first->constant_of(at.second) != nullptr) return false;
    const tensor_type type = sized(at);
    return type.element == element_type::unknown || !type.static_shape() || is_small(type);
  }

  /// Records a value, from what is declared and then from what was `found`, and gives its symbols their sizes.
  void settle(const place& at, sample found) {
    if (const tensor* const constant = at.first->constant_of(at.second)) found = {constant->type(), *constant};
    const auto [entry, is_new] = known_.try_emplace(at, std::move(found));
    sample& made = entry->second;
    const tensor_type& declared = at.first->type_of(at.second);
    if (!is_new && made.type.shape && declared.rank() != made.type.rank()) return;
    if (contradict(declared, made.type)) made = {};
    made.type = refined(std::move(made.type), declared);
    for (std::size_t i = 0; i < made.type.rank().value_or(0); ++i) {
      dim& extent = (*made.type.shape)[i];
      const dim stated = declared.shape ? (*declared.shape)[i] : dim{};
      if (!extent.is_static() && stated.is_symbol() && sizes_.contains(stated.symbol_id())) {
        extent = sizes_[stated.symbol_id()];
      }
      // An undeclared 0 means that the chosen sizes were too small. It is replaced, since an empty tensor tests
      // nothing.
      if (!extent.is_static() || (extent == 0 && stated != 0 && !made.contents)) extent = choose_size(i);
      if (stated.is_symbol()) sizes_.try_emplace(stated.symbol_id(), extent.size());
    }
  }

  /// Records the results of `n`, from the samples of its inputs.
  void derive(const ir::graph& g, ir::node n) {
    const ir::op_definition* const definition = g.definition(n);
    if (definition == nullptr || !definition->infer || g.outputs(n).size() == 0) return;
    std::vector<operand_info> operands;
    bool has_contents = definition->evaluate && !g.has_side_effects(n);
    for (const ir::value input : g.inputs(n)) {
      operands.emplace_back();
      if (input.is_absent()) continue;
      const sample& given = known_.at(home_of(g, input));
      const bool is_readable = given.contents && is_small(given.type);
      operands.back() = {&given.type, is_readable ? &*given.contents : nullptr};
      has_contents = has_contents && is_readable;
    }
    const ir::op_call call{*definition, operands, g.attributes(n), g.outputs(n).size()};
    const ir::inferred types = definition->infer(call);
    if (!types || types->size() < call.results) return;
    std::vector<tensor> contents;
    if (std::all_of(types->begin(), types->end(), is_small)) {
      if (ir::evaluated made = has_contents ? definition->evaluate(call) : error{}) contents = std::move(*made);
      if (contents.empty() && definition->propagate) contents = read_from_shapes(call, types->front());
    }
    for (std::size_t i = 0; i < call.results; ++i) {
      settle({&g, g.outputs(n)[i]}, {(*types)[i], i < contents.size() ? std::optional(contents[i]) : std::nullopt});
    }
  }

  /// The result of an op such as Shape, which needs no data.
  static std::vector<tensor> read_from_shapes(const ir::op_call& call, const tensor_type& type) {
    if (type.rank() > 1 || !is_integer(type.element)) return {};
    const auto shape = *type.static_shape();
    std::vector<std::int64_t> numbers;
    for (const ir::term& element : call.definition.propagate(call).value_or(ir::terms{})) {
      if (element.number) numbers.push_back(*element.number);
    }
    if (std::ssize(numbers) != element_count(shape)) return {};
    return {tensor::from_integers(type.element, shape, numbers)};
  }

  sizing way_;
  bool has_input_sizes_ = false;
  std::size_t chosen_ = 0;
  std::unordered_map<std::uint32_t, std::int64_t> sizes_;  // by symbol
  std::map<place, sample> known_;
};

}  // namespace npufuse::detail::checking
