// Tests a rule over tensors: it draws graphs that the pattern matches, has the engine apply the rule to each, and
// compares the numbers before and after.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <npufuse/prove/detail/defined_ops.hpp>
#include <npufuse/prove/detail/scalar_tester.hpp>
#include <npufuse/prove/options.hpp>
#include <npufuse/rewrite/explain.hpp>
#include <npufuse/verify/verdict.hpp>

namespace npufuse::detail::proving {

/// Checks the numbers of a rewrite, each time in another graph.
using rewrite_check = std::function<verify::verdict(const proposal<ir::graph>&)>;

/// Whether the rule names an op of the set, and so is not only about numbers.
inline bool is_tensor_rule(const scalar_rule& rule, const ir::op_set& ops, const prove::options& options) {
  if (first_named_op(rule.cases) == nullptr || !fault_in_definitions(options.definitions.rules).empty()) return false;
  for (const rule_case& one : rule.cases.all) {
    for (const piece& here : one.pieces) {
      if (here.kind == piece_kind::op && ops.find(here.name) != nullptr) return true;
    }
  }
  return false;
}

class tensor_tester {
 public:
  tensor_tester(const lone_rule& rule, std::shared_ptr<const ir::op_set> ops, const rewrite_check& check,
                const prove::options& options)
      : rule_(rule),
        data_(rule.data),
        ops_(std::move(ops)),
        check_(check),
        random_(options.seed),
        wanted_(options.trials / 10 + 1) {}

  prove::verdict run() {
    if (data_.replacement.parts == nullptr && !data_.has_function) return undecided(data_, "it has no replacement");
    using enum element_type;
    for (std::size_t draws = 0; draws < 60 * std::max<std::size_t>(wanted_, passed_ == 0 ? 50 : 0) && passed_ < wanted_;
         ++draws) {
      constexpr element_type usual[] = {float32, float32, float32, float32, float32, int32};
      constexpr element_type others[] = {float32, int32, boolean, float16, uint8, float32};
      // A rule that has applied to nothing so far may be for other types.
      const bool is_fruitless = passed_ == 0 && draws > 20 * std::max<std::size_t>(wanted_, 50);
      if (const auto example = try_one((is_fruitless ? others : usual)[draws % 6], is_fruitless))
        return {std::string(data_.name), prove::outcome::refuted, *example};
    }
    if (passed_ == 0) return undecided(data_, unknown_op_.empty() ? obstacle_ : unknown_op_);
    const std::string gap = unknown_op_.empty() ? "" : "; some alternatives were left out, since " + unknown_op_;
    return {std::string(data_.name), prove::outcome::passed,
            "on " + std::to_string(passed_ + passed_empty_) + " graphs" + gap};
  }

 private:
  bool has_meanings(const rule_case& one) {
    for (const piece& here : one.pieces) {
      if (here.kind != piece_kind::op || here.is_in_term || (here.name.empty() && here.meaning != operation::none))
        continue;
      const ir::op_definition* const definition = ops_->find(here.name);
      if (definition != nullptr && definition->infer && definition->evaluate) continue;
      unknown_op_ = definition != nullptr || here.meaning != operation::none
                        ? "the op " + detail::quoted(here.name) + " cannot be evaluated on tensors"
                        : no_meaning(here);
      return false;
    }
    return true;
  }

  /// Whether ONNX says which types each op takes. Any other op may be meant for floats alone.
  bool has_only_standard_ops(const rule_case& one) const {
    return !data_.has_function && std::all_of(one.pieces.begin(), one.pieces.end(), [](const piece& here) {
      return here.kind != piece_kind::op || here.name.empty() || operand_types(here.name).is_standard();
    });
  }

  /// Gives a counter-example if the graph is one.
  std::optional<std::string> try_one(element_type element, bool takes_any_type) {
    // With many optional parts, few mixtures pass a rule's guards. So half the draws mostly take the first option,
    // which for `maybe` and `chain` is the shortest.
    const bool is_sparse = random_.below(2) == 0;
    const std::optional<rule_case> one = make_case(data_, {}, [&](std::size_t options) {
      return is_sparse && random_.below(4) != 0 ? 0 : random_.below(options);
    });
    if (!one || !has_meanings(*one)) return std::nullopt;
    tensor_source source(random_, takes_any_type || has_only_standard_ops(*one) ? element : element_type::float32);
    sample_graph sample(*one, ops_, source);
    const std::optional<ir::node> root = sample.build();
    if (!root) return std::nullopt;

    std::optional<verify::verdict> checked;
    const rewrite_options<ir::graph> options{.check = [&](const proposal<ir::graph>& offered) -> result<> {
      checked = check_(offered);
      return {};
    }};
    const report done = run_rules<ir::graph>(sample.graph, rule_.list, rule_.call(), options, root);
    const auto example = [&](const std::string& fault) {
      return "for " + piece_printer(one->pieces)(one->roots[0]) + " with " + sample.description + ": " + fault;
    };
    for (const refusal_count& refusal : done.rules[0].refusals) {
      // The engine refuses it here, but would not where the shapes are unknown.
      if (refusal.kind == refusal_kind::type) return example(other_type(sample.graph));
      if (!has_run_)
        obstacle_ =
            "it applied to none of the graphs that were drawn; the last refusal was " + detail::quoted(refusal.reason);
    }
    if (!checked) return std::nullopt;
    has_run_ = true;
    if (checked->outcome == verify::outcome::passed) ++(sample.has_elements ? passed_ : passed_empty_);
    if (checked->outcome == verify::outcome::unverified) obstacle_ = checked->message;
    if (checked->outcome != verify::outcome::failed) return std::nullopt;
    // The message starts with the rule and the nodes, which have no names here.
    const std::size_t start = checked->message.find(": on ");
    return example(checked->message.substr(start == std::string::npos ? 0 : start + 2));
  }

  std::string other_type(ir::graph& graph) const {
    for (const near_miss& miss : explain_rules(graph, rule_.list, rule_.call(), 8, {})) {
      if (miss.expected == text_of(refusal_kind::type).expected) return "the replacement gives " + miss.found;
    }
    return std::string(text_of(refusal_kind::type).reason);
  }

  const lone_rule& rule_;
  const rule_data& data_;
  std::shared_ptr<const ir::op_set> ops_;
  const rewrite_check& check_;
  number_source random_;
  std::size_t wanted_;
  std::size_t passed_ = 0;
  std::size_t passed_empty_ = 0;
  bool has_run_ = false;
  std::string unknown_op_;
  std::string obstacle_ = "no graph was found that its pattern matches";
};

}  // namespace npufuse::detail::proving
