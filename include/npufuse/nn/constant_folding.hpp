// Computes ahead of time what follows from constants, and from the static dims of a partly dynamic shape, in the
// built-in graph and by the definitions of its ops. All folds together may grow the file only a little.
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
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/ir/infer.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/match/near_miss.hpp>
#include <npufuse/nn/dead_nodes.hpp>
#include <npufuse/nn/detail/target.hpp>

namespace npufuse::detail {

/// The bytes that folded constants may still add to a file: 64 KiB and a 32nd of the other constants, less what those
/// that grew it take. They are known by the name of their rule, so the limit holds over all passes and runs.
class growth_allowance {
 public:
  explicit growth_allowance(const ir::graph& g) { count(g); }

  static double bytes_of(const tensor& constant) {
    return static_cast<double>(byte_size(constant.element())) *
           static_cast<double>(std::max<std::int64_t>(constant.size(), 0));
  }

  double left = 0x1p16;

 private:
  void count(const ir::graph& g) {
    for (const ir::node n : g.nodes()) {
      for (const auto& body : g.bodies(n)) count(*body);
      const tensor* const constant = g.outputs(n).size() == 1 ? g.constant_of({n.id}) : nullptr;
      if (constant != nullptr) left += g.made_by(n) == expansion_rule ? -bytes_of(*constant) : bytes_of(*constant) / 32;
    }
  }
};

/// What the folders of a graph and its bodies share.
struct folding_run {
  rewrite_tally tally;
  growth_allowance allowance;
  /// If set, each node's types are inferred again when it is reached, from what has been folded before it.
  type_inference* inference = nullptr;
  /// If set, nothing is folded, and the nodes that a limit holds back are listed here.
  std::vector<near_miss>* held_back = nullptr;
};

class constant_folder {
 public:
  constant_folder(ir::graph& g, folding_run& run) : g_(g), run_(run), tally_(run.tally), inference_(run.inference) {}

  void run(const type_inference::scope* outer = nullptr) {
    type_inference::scope here{g_, outer};
    const auto kept = nn::detail::nodes_kept_for_target(g_);
    for (const ir::node n : listed_nodes(g_)) {
      if (tally_.is_full()) return;
      if (g_.is_erased(n)) continue;
      if (inference_ != nullptr) inference_->step(here, n);
      const std::size_t before = tally_.made;
      for (const auto& body : g_.bodies(n)) constant_folder(*body, run_).run(&here);
      if (inference_ != nullptr && tally_.made != before) inference_->step(here, n);
      auto folded = kept.contains(n) ? std::nullopt : contents_of(n);
      if (folded && run_.held_back == nullptr) replace(n, *std::move(folded));
    }
  }

 private:
  static constexpr std::int64_t most_elements = 1 << 22;
  static constexpr double most_steps = 0x1p26;
  /// A folded constant has no layout, so of values that have one only such short lists as shapes are folded.
  static constexpr std::int64_t most_with_layout = 8;
  /// About what a node takes in a file, so that a constant of this size can always stand in for one.
  static constexpr double node_bytes = 64;

  struct freed_bytes {
    double all = node_bytes;
    /// Those of constants that had grown the file.
    double grown = 0;
  };

  /// What goes with the node: itself, and the constants that it alone reads.
  freed_bytes freed_with(ir::node n) const {
    freed_bytes bytes;
    for (const ir::value input : g_.inputs(n)) {
      const tensor* const fixed = g_.producer(input) ? g_.constant_of(input) : nullptr;
      if (fixed == nullptr || fixed->size() < 0 || g_.is_output(input)) continue;
      auto reader = g_.users(input).begin();
      if (++reader != g_.users(input).end()) continue;
      bytes.all += growth_allowance::bytes_of(*fixed);
      if (g_.made_by({input.id}) == expansion_rule) bytes.grown += growth_allowance::bytes_of(*fixed);
    }
    return bytes;
  }

  /// Whether a result of this size counts against the allowance.
  static bool grows(double bytes, freed_bytes freed) { return bytes > freed.all - freed.grown; }

  bool is_within_limits(ir::node n, const ir::op_call& call, std::span<const tensor_type> types,
                        std::int64_t count) const {
    const auto unmet = [&](const std::string& expected, double found) {
      if (run_.held_back != nullptr) {
        run_.held_back->push_back({"ConstantFolding",
                                   graph_traits<ir::graph>::describe(g_, n),
                                   {},
                                   expected,
                                   std::to_string(static_cast<std::int64_t>(std::min(found, 0x1p62))),
                                   1});
      }
      return false;
    };
    const bool has_layout = !g_.type_of({n.id}).format.empty();
    const std::int64_t most = has_layout ? most_with_layout * (is_floating(types[0].element) ? 1 : 8) : most_elements;
    std::int64_t largest = count;
    for (const operand_info& one : call.inputs)
      largest = std::max(largest, one.constant && !has_layout ? one.constant->size() : 0);
    if (largest > most)
      return unmet("at most " + std::to_string(most) + " elements in a tensor", static_cast<double>(largest));
    const double steps = call.definition.cost ? call.definition.cost(call, types) : 0;
    if (steps > most_steps) return unmet("at most 2^26 steps to compute it", steps);
    const double bytes = static_cast<double>(byte_size(types[0].element)) * static_cast<double>(count);
    const freed_bytes freed = freed_with(n);
    const double room = std::max(freed.all, has_layout ? 0 : run_.allowance.left + freed.grown);
    return bytes <= room || unmet("a result of at most " + std::to_string(static_cast<std::int64_t>(room)) +
                                      " bytes, by the limit on the file's growth",
                                  bytes);
  }

  std::optional<tensor> contents_of(ir::node n) {
    const ir::op_definition* const definition = g_.definition(n);
    if (definition == nullptr || !definition->infer || g_.inputs(n).empty() || g_.outputs(n).size() != 1) return {};
    const ir::value made = g_.outputs(n)[0];
    // A Shape needs no contents, and `propagate` reads none.
    bool all_fixed = definition->evaluate && definition->name != "Shape" && definition->name != "Size";
    operands_.clear();
    contents_.clear();
    for (const ir::value input : g_.inputs(n)) {
      const tensor* const fixed = g_.constant_of(input);
      all_fixed = all_fixed && (input.is_absent() || fixed != nullptr);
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
    if (count < 0 || byte_size(element) == 0 || (!all_fixed && count > 64)) return {};
    if (all_fixed && !is_within_limits(n, call, *types, count)) return {};

    std::optional<tensor> folded;
    if (all_fixed) {
      if (auto results = definition->evaluate(call); results && !results->empty()) folded = results->front();
      if (folded && !is_portable(call, *folded)) return {};
    } else if (shape->size() <= 1 && !is_floating(element)) {
      if (const auto known = propagate(call, made); known && std::ssize(*known) == count)
        folded = tensor::from_integers(element, *shape, *known);
    }
    return folded;
  }

  /// Whether every runtime would compute these elements.
  static bool is_portable(const ir::op_call& call, const tensor& folded) {
    const auto reads_floats = [](const operand_info& one) {
      return one.constant && is_floating(one.constant->element());
    };
    if (std::ranges::none_of(call.inputs, reads_floats)) return true;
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
    const freed_bytes freed = freed_with(n);
    const double bytes = growth_allowance::bytes_of(folded);
    const bool has_grown = grows(bytes, freed);
    run_.allowance.left += freed.grown - (has_grown ? bytes : 0);
    const ir::value made = g_.add_constant(std::move(folded), n);
    g_.set_name(made, g_.name(old));
    g_.record_rewrite(*g_.producer(made), has_grown ? expansion_rule : "ConstantFolding", std::span(&n, 1));
    g_.replace(old, made);
    erase_with_constants(g_, n);
    ++tally_.made;
  }

  ir::graph& g_;
  folding_run& run_;
  rewrite_tally& tally_;
  type_inference* inference_;
  std::unordered_map<ir::value, ir::terms> partly_known_;
  std::vector<operand_info> operands_;
  std::vector<const ir::terms*> contents_;
};

/// The first nodes of constants that stay because of a limit.
inline std::vector<near_miss> folding_limits_met(ir::graph& g, std::size_t most) {
  std::vector<near_miss> misses;
  folding_run run{{}, growth_allowance(g), nullptr, &misses};
  constant_folder(g, run).run();
  misses.resize(std::min(most, misses.size()));
  return misses;
}

}  // namespace npufuse::detail

namespace npufuse::nn {

/// It also infers the shapes that the new constants decide, and folds what follows from those. What only the folded
/// nodes read is left for `remove_dead_nodes`.
inline report fold_constants(ir::graph& g, std::optional<std::size_t> max_rewrites = {}) {
  npufuse::detail::folding_run run{{max_rewrites}, npufuse::detail::growth_allowance(g)};
  npufuse::detail::constant_folder(g, run).run();
  // A folded size decides a shape, from which the next size may be computed. One sweep that both infers and folds
  // follows any number of such layers. It costs more, so it is made only when there is something to follow.
  if (npufuse::detail::type_inference inference(g); run.tally.made != 0 && inference.has_gaps(g)) {
    run.inference = &inference;
    npufuse::detail::constant_folder(g, run).run();
  }
  return run.tally.as_report("ConstantFolding");
}

}  // namespace npufuse::nn
