// Simplifies the arithmetic on dynamic shapes in the built-in graph: a Reshape gets a constant shape where one can say
// the same, and a list of dims that has been computed before is not computed again.
//
//   const nf::report done = nn::simplify_shapes(graph);
//
// It infers all shapes afresh from the inputs, since the names that a file gives to other dims may be wrong.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/fresh_shapes.hpp>
#include <npufuse/ir/infer.hpp>
#include <npufuse/nn/dead_nodes.hpp>
#include <npufuse/nn/detail/target.hpp>

namespace npufuse::detail {

/// The constant operand with which a Reshape turns `from` into `to`, if there is one. In it, 0 copies a dim and -1
/// takes what is left. The two together fail on empty data, so they are mixed only if the source has its -1 at `open`
/// too.
inline std::optional<std::vector<std::int64_t>> constant_shape(const dims& from, const dims& to,
                                                               std::optional<std::size_t> open) {
  const bool is_dynamic = !std::ranges::all_of(to, &dim::is_static);
  std::vector<std::int64_t> shape;
  bool is_leading = true;
  bool copies_symbol = false;
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i] == 0) return std::nullopt;
    const bool is_kept = i < from.size() && provably_equal(from[i], to[i]);
    is_leading = is_leading && is_kept;
    copies_symbol = copies_symbol || (is_kept && !to[i].is_static());
    // Leading dims are copied even if they are numbers, which is the form that ONNX Runtime's fusions look for.
    shape.push_back(is_kept && (!to[i].is_static() || (is_leading && is_dynamic)) ? 0 : to[i].size());
  }
  const auto unknown = std::ranges::count(shape, -1);
  if (unknown > 1 || (unknown == 1 && copies_symbol && !(open && shape[*open] == -1))) return std::nullopt;
  return shape;
}

class shape_simplifier {
 public:
  /// `fresh` is a copy of `g` for `inference` to work on. Its values have the same handles.
  shape_simplifier(ir::graph& g, ir::graph& fresh, type_inference& inference, rewrite_tally& tally,
                   const type_inference::scope* outer = nullptr)
      : g_(g), fresh_(fresh), inference_(inference), tally_(tally), here_{fresh, outer} {}

  void run() {
    const auto kept = nn::detail::nodes_kept_for_target(g_);
    for (const ir::node n : listed_nodes(fresh_)) {
      inference_.step(here_, n);
      for (std::size_t i = 0; i < g_.bodies(n).size(); ++i)
        shape_simplifier(*g_.bodies(n)[i], *fresh_.bodies(n)[i], inference_, tally_, &here_).run();
      if (tally_.is_full()) break;
      if (g_.outputs(n).size() != 1 || !is_pure(g_, n) || kept.contains(n)) continue;
      if (reuse_dims(n) || (g_.op_name(n) == "Reshape" && g_.inputs(n).size() == 2 && simplify_reshape(n)))
        ++tally_.made;
    }
    erase_unread();
  }

 private:
  /// How many reshaping nodes in a row are looked through.
  static constexpr int longest_chain = 8;

  /// Replaces a short list of dims, not all numbers, by the first value that holds the same.
  bool reuse_dims(ir::node n) {
    const ir::value v{n.id};
    const ir::terms* const elements = here_.find(v);
    const tensor_type& type = fresh_.type_of(v);
    if (elements == nullptr || !is_integer(type.element) || std::ranges::any_of(*elements, &ir::term::is_unknown) ||
        std::ranges::all_of(*elements, [](const ir::term& one) { return one.number.has_value(); })) {
      return false;
    }
    std::vector<std::int64_t> key{static_cast<std::int64_t>(type.element), type.rank() == 0U ? 0 : 1};
    for (const ir::term& one : *elements)
      key.insert(key.end(), {one.number ? 1 : 0, one.number.value_or(one.extent.symbol_id())});
    const auto [first, is_new] = lists_.try_emplace(std::move(key), v);
    return !is_new && forward(v, first->second);
  }

  bool forward(ir::value from, ir::value to) {
    if (g_.is_output(from) || g_.users(from).empty()) return false;
    g_.replace(from, to);
    unread_.push_back(from);
    return true;
  }

  /// The data of the node that makes `v`, if that node only changes its shape.
  std::optional<ir::value> reshaped_data(ir::value v) const {
    const auto n = g_.producer(v);
    if (!n || g_.inputs(*n).empty() || !is_pure(g_, *n)) return std::nullopt;
    const std::string_view op = g_.op_name(*n);
    const bool reshapes = op == "Reshape" || op == "Flatten" || op == "Squeeze" || op == "Unsqueeze";
    return reshapes ? std::optional(g_.inputs(*n)[0]) : std::nullopt;
  }

  bool has_one_use(ir::value v) const {
    auto user = g_.users(v).begin();
    return !g_.is_output(v) && ++user == g_.users(v).end();
  }

  bool simplify_reshape(ir::node n) {
    const ir::value result{n.id};
    const std::optional<dims>& wanted = fresh_.type_of(result).shape;
    if (!wanted || !g_.type_of(result).format.empty()) return false;
    std::optional<ir::value> data = g_.inputs(n)[0];
    for (int step = 0; data && step < longest_chain; ++step, data = reshaped_data(*data)) {
      if (provably_equal(fresh_.type_of(*data).shape, wanted) && forward(result, *data)) return true;
    }
    const ir::value own = g_.inputs(n)[0];
    const auto earlier = !own.is_absent() && has_one_use(own) ? reshaped_data(own) : std::nullopt;
    return (earlier && reshape_from(*earlier, n)) ||
           (g_.constant_of(g_.inputs(n)[1]) == nullptr && reshape_from(own, n));
  }

  /// Where the node's shape operand is known to hold -1.
  std::optional<std::size_t> open_axis(ir::node n) const {
    const ir::value operand = fresh_.inputs(n)[1];
    const tensor* const constant = fresh_.constant_of(operand);
    const auto numbers = constant != nullptr ? constant->integers() : std::nullopt;
    const ir::terms* const known = here_.find(operand);
    const ir::terms elements = numbers ? ir::terms(numbers->begin(), numbers->end()) : known ? *known : ir::terms{};
    const auto open = std::ranges::find(elements, std::optional<std::int64_t>(-1), &ir::term::number);
    const bool is_found = open != elements.end() && fresh_.type_of({n.id}).rank() == elements.size();
    return is_found ? std::optional(static_cast<std::size_t>(open - elements.begin())) : std::nullopt;
  }

  /// Makes the node read `data` and a constant shape. It stays the same node, with its name.
  bool reshape_from(ir::value data, ir::node n) {
    const auto shape =
        constant_shape(fresh_.type_of(data).shape.value_or(dims{}), *fresh_.type_of({n.id}).shape, open_axis(n));
    if (!shape) return false;
    unread_.insert(unread_.end(), g_.inputs(n).begin(), g_.inputs(n).end());
    const ir::value operand =
        g_.add_constant(tensor::from_integers(element_type::int64, {std::ssize(*shape)}, *shape), n);
    g_.record_rewrite({operand.id}, "ConstantShape", {});
    g_.set_input(n, 0, data);
    g_.set_input(n, 1, operand);
    if (g_.attribute_of(n, "allowzero") == 1) g_.set_attribute(n, "allowzero", {});
    return true;
  }

  /// At the end, since a list of dims that has lost its readers may gain new ones.
  void erase_unread() {
    while (!unread_.empty()) {
      const ir::value v = unread_.back();
      unread_.pop_back();
      const auto n = v.is_absent() || g_.is_erased({v.id}) ? std::nullopt : g_.producer(v);
      if (!n || !is_dead(g_, *n)) continue;
      unread_.insert(unread_.end(), g_.inputs(*n).begin(), g_.inputs(*n).end());
      g_.erase(*n);
    }
  }

  ir::graph& g_;
  ir::graph& fresh_;
  type_inference& inference_;
  rewrite_tally& tally_;
  type_inference::scope here_;
  std::map<std::vector<std::int64_t>, ir::value> lists_;
  std::vector<ir::value> unread_;
};

/// Whether the graph has anything for `shape_simplifier`. Looking costs far less than inferring.
inline bool has_shape_work(const ir::graph& g) {
  return std::ranges::any_of(g.nodes(), [&](ir::node n) {
    const std::string_view op = g.op_name(n);
    return op == "Reshape" || op == "Shape" ||
           std::ranges::any_of(g.bodies(n), [](const auto& body) { return has_shape_work(*body); });
  });
}

}  // namespace npufuse::detail

namespace npufuse::nn {

/// `g` must not be a body. The nodes that only served a replaced shape are erased. A graph with nodes that write in
/// place is left as it is.
inline report simplify_shapes(ir::graph& g, std::optional<std::size_t> max_rewrites = {}) {
  npufuse::detail::rewrite_tally tally{max_rewrites};
  if (!g.may_overwrite() && npufuse::detail::has_shape_work(g)) {
    ir::graph fresh = npufuse::detail::without_shapes(g);
    npufuse::detail::type_inference inference(fresh);
    inference.name_input_dims(fresh);
    npufuse::detail::shape_simplifier(g, fresh, inference, tally).run();
  }
  return tally.as_report("ShapeSimplification");
}

}  // namespace npufuse::nn
