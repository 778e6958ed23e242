// Computes shape arithmetic ahead of time in the built-in graph, by the definitions of its ops. It folds short lists of
// integers or floats, also where they are static dims of a partly dynamic shape. It reads no weight.
//
//   ir::infer_types(graph);
//   const nf::report done = nn::fold_constants(graph);
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/ir/infer.hpp>
#include <npufuse/nn/dead_nodes.hpp>

namespace npufuse::detail {

class constant_folder {
 public:
  /// With `inference`, each node's types are inferred again when it is reached, from what has been folded before it.
  constant_folder(ir::graph& g, rewrite_tally& tally, type_inference* inference = nullptr)
      : g_(g), tally_(tally), inference_(inference) {}

  void run(const type_inference::scope* outer = nullptr) {
    type_inference::scope here{g_, outer};
    for (const ir::node n : listed_nodes(g_)) {
      if (tally_.is_full()) return;
      if (g_.is_erased(n)) continue;
      if (inference_ != nullptr) inference_->step(here, n);
      const std::size_t before = tally_.made;
      for (const auto& body : g_.bodies(n)) constant_folder(*body, tally_, inference_).run(&here);
      if (inference_ != nullptr && tally_.made != before) inference_->step(here, n);
      if (auto folded = contents_of(n)) replace(n, *std::move(folded));
    }
  }

 private:
  static constexpr std::int64_t most_elements = 64;
  /// One for each dim, as Resize's scales have.
  static constexpr std::int64_t most_floats = 8;
  /// About what a node takes in a file, so that a constant of this size can always stand in for one.
  static constexpr std::size_t node_bytes = 64;

  static std::size_t bytes_of(element_type element, std::int64_t count) {
    return byte_size(element) * static_cast<std::size_t>(count);
  }

  /// Those that go with the node: its own, and those of the constants that it alone reads.
  std::size_t freed_bytes(ir::node n) const {
    std::size_t bytes = node_bytes;
    for (const ir::value input : g_.inputs(n)) {
      const tensor* const fixed = g_.producer(input) ? g_.constant_of(input) : nullptr;
      if (fixed == nullptr || fixed->size() < 0 || g_.is_output(input)) continue;
      auto reader = g_.users(input).begin();
      if (++reader == g_.users(input).end()) bytes += bytes_of(fixed->element(), fixed->size());
    }
    return bytes;
  }

  std::optional<tensor> contents_of(ir::node n) {
    const ir::op_definition* const definition = g_.definition(n);
    if (definition == nullptr || !definition->infer || g_.inputs(n).empty() || g_.outputs(n).size() != 1) return {};
    const ir::value made = g_.outputs(n)[0];
    bool all_fixed = static_cast<bool>(definition->evaluate);
    operands_.clear();
    contents_.clear();
    for (const ir::value input : g_.inputs(n)) {
      const tensor* const fixed = g_.constant_of(input);
      all_fixed = all_fixed && (input.is_absent() || (fixed != nullptr && fixed->size() <= most_elements));
      operands_.push_back(input.is_absent() ? operand_info{} : operand_info{&g_.type_of(input), fixed});
      const auto found = partly_known_.find(input);
      contents_.push_back(found == partly_known_.end() ? nullptr : &found->second);
    }
    const bool may_propagate = definition->propagate && !is_floating(g_.type_of(made).element);
    if ((!all_fixed && !may_propagate) || g_.is_output(made) || !is_pure(g_, n) || uses_overwritten(g_, n)) return {};
    // The definition would ignore an attribute that it does not know.
    const auto is_known = [&](const named_attribute& one) { return is_note(one.name) || definition->find(one.name); };
    if (g_.undeclared_attributes_matter() && !std::ranges::all_of(g_.attributes(n), is_known)) return {};

    const ir::op_call call{
        .definition = *definition, .inputs = operands_, .attributes = g_.attributes(n), .contents = contents_};
    const ir::inferred types = definition->infer(call);
    if (!types || types->empty() || contradict(types->front(), g_.type_of(made))) return {};
    const element_type element = types->front().element;
    const auto shape = types->front().static_shape();
    const std::int64_t count = shape ? element_count(*shape).value_or(-1) : -1;
    if (count < 0 || count > (is_floating(element) ? most_floats : most_elements) || byte_size(element) == 0) return {};

    std::optional<tensor> folded;
    if (all_fixed) {
      if (auto results = definition->evaluate(call); results && !results->empty()) folded = results->front();
      if (folded && !is_portable(call, *folded)) return {};
    } else if (shape->size() <= 1 && !is_floating(element)) {
      if (const auto known = propagate(call, made); known && std::ssize(*known) == count)
        folded = tensor::from_integers(element, *shape, *known);
    }
    return bytes_of(element, count) <= freed_bytes(n) ? folded : std::nullopt;
  }

  /// Whether every runtime would compute these elements.
  static bool is_portable(const ir::op_call& call, const tensor& folded) {
    const auto reads_floats = [](const operand_info& one) {
      return one.constant && is_floating(one.constant->element());
    };
    if (call.definition.name == "Shape" || call.definition.name == "Size" ||
        std::ranges::none_of(call.inputs, reads_floats)) {
      return true;
    }
    if (is_integer(folded.element())) return is_truncation(call.constant(0), folded);
    // Runtimes differ on NaN, and on what gives it here, such as the mean of no elements.
    const auto numbers = folded.numbers().value_or(std::vector<double>{});
    if (std::ranges::any_of(numbers, [](double one) { return std::isnan(one); })) return false;
    return folded.element() != element_type::float16 || keeps_range(call, folded);
  }

  /// ONNX leaves open what becomes of a float that an integer type cannot hold.
  static bool is_truncation(const tensor* from, const tensor& folded) {
    const auto given = from != nullptr ? from->numbers() : std::nullopt;
    const auto is_same = [](double before, double after) {
      return std::trunc(before) == after && std::abs(after) < 0x1p63;
    };
    return given && std::ranges::equal(*given, folded.numbers().value_or(std::vector<double>{}), is_same);
  }

  /// Runtimes often keep the results of float16 nodes in float32, where they neither underflow nor overflow.
  static bool keeps_range(const ir::op_call& call, const tensor& folded) {
    std::deque<tensor> constants;
    std::deque<tensor_type> types;
    std::vector widened(call.inputs.begin(), call.inputs.end());
    for (operand_info& one : widened) {
      const auto numbers =
          one.constant && one.constant->element() == element_type::float16 ? one.constant->numbers() : std::nullopt;
      if (!numbers) continue;
      one.constant =
          &constants.emplace_back(tensor::from_numbers(element_type::float32, one.constant->shape(), *numbers));
      one.type = &types.emplace_back(one.constant->type());
    }
    const auto wide = call.definition.evaluate({call.definition, widened, call.attributes});
    const auto wanted = wide && !wide->empty() ? wide->front().numbers() : std::nullopt;
    const auto is_near = [](double exact, double rounded) {
      return !std::isfinite(exact) || std::abs(rounded - exact) <= 0x1p-10 * std::abs(exact);
    };
    return wanted && std::ranges::equal(*wanted, folded.numbers().value_or(std::vector<double>{}), is_near);
  }

  /// The elements, if all are numbers. Otherwise a later node may pick those that are.
  std::optional<std::vector<std::int64_t>> propagate(const ir::op_call& call, ir::value made) {
    auto elements = call.definition.propagate(call);
    if (!elements) return std::nullopt;
    std::vector<std::int64_t> numbers;
    for (const ir::term& one : *elements) {
      if (one.number) numbers.push_back(*one.number);
    }
    if (numbers.size() == elements->size()) return numbers;
    partly_known_[made] = *std::move(elements);
    return std::nullopt;
  }

  void replace(ir::node n, tensor folded) {
    const ir::value old = g_.outputs(n)[0];
    const ir::value made = g_.add_constant(std::move(folded), n);
    g_.set_name(made, g_.name(old));
    g_.record_rewrite(*g_.producer(made), "ConstantFolding", std::span(&n, 1));
    g_.replace(old, made);
    erase_with_constants(g_, n);
    ++tally_.made;
  }

  ir::graph& g_;
  rewrite_tally& tally_;
  type_inference* inference_;
  std::unordered_map<ir::value, ir::terms> partly_known_;
  std::vector<operand_info> operands_;
  std::vector<const ir::terms*> contents_;
};

}  // namespace npufuse::detail

namespace npufuse::nn {

/// It also infers the shapes that the new constants decide, and folds what follows from those. What only the folded
/// nodes read is left for `remove_dead_nodes`.
inline report fold_constants(ir::graph& g, std::optional<std::size_t> max_rewrites = {}) {
  npufuse::detail::rewrite_tally tally{max_rewrites};
  npufuse::detail::constant_folder(g, tally).run();
  // A folded size decides a shape, from which the next size may be computed. One sweep that both infers and folds
  // follows any number of such layers. It costs more, so it is made only when there is something to follow.
  if (npufuse::detail::type_inference inference(g); tally.made != 0 && inference.has_gaps(g)) {
    npufuse::detail::constant_folder(g, tally, &inference).run();
  }
  return tally.as_report("ConstantFolding");
}

}  // namespace npufuse::nn
