// A Conv, ConvTranspose, Gemm or MatMul of the built-in graph with a constant weight, and the arithmetic of folding a
// scale or a shift into it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/notes.hpp>
#include <npufuse/ir/traits.hpp>
#include <npufuse/nn/detail/affine.hpp>
#include <npufuse/rewrite/builder.hpp>

namespace npufuse::nn::detail::linear {

/// Where a value has its channels.
struct channel_axis {
  std::size_t rank = 0;
  std::size_t axis = 0;
  std::int64_t count = 0;

  /// A number for each channel. Empty if the constant varies along another axis, or would raise the rank.
  std::optional<std::vector<double>> read(const tensor& constant) const {
    const auto& shape = constant.shape();
    if (shape.size() > rank || count <= 0) return std::nullopt;
    if (const auto number = constant.number()) return std::vector(static_cast<std::size_t>(count), *number);
    const bool is_along =
        constant.size() == count && axis + shape.size() >= rank && shape[axis + shape.size() - rank] == count;
    return is_along ? constant.numbers() : std::nullopt;
  }

  /// The same channels in the result of a Transpose, Squeeze or Unsqueeze.
  std::optional<channel_axis> after(const ir::graph& g, ir::node view) const {
    const std::string_view op = g.op_name(view);
    const tensor* const operand = g.inputs(view).size() == 2 ? g.constant_of(g.inputs(view)[1]) : nullptr;
    const auto* const perm = g.attribute_of(view, "perm").as_ints();
    if (op == "Transpose" && perm == nullptr) return channel_axis{rank, rank - 1 - axis, count};
    if (op == "Transpose") {
      const auto at =
          static_cast<std::size_t>(std::ranges::find(*perm, static_cast<std::int64_t>(axis)) - perm->begin());
      return perm->size() == rank && at < rank ? std::optional(channel_axis{rank, at, count}) : std::nullopt;
    }
    auto axes = operand != nullptr ? operand->integers().value_or(integers{}) : integers{};
    if (axes.empty() || (op == "Squeeze" && axes.size() >= rank)) return std::nullopt;
    const std::size_t new_rank = op == "Squeeze" ? rank - axes.size() : rank + axes.size();
    for (std::int64_t& one : axes) one += one < 0 ? static_cast<std::int64_t>(std::max(rank, new_rank)) : 0;
    std::ranges::sort(axes);
    auto at = static_cast<std::int64_t>(axis);
    if (op == "Squeeze" && std::ranges::binary_search(axes, at)) return std::nullopt;
    if (op == "Squeeze") at -= std::ranges::lower_bound(axes, at) - axes.begin();
    for (const std::int64_t one : axes) at += op == "Unsqueeze" && one <= at ? 1 : 0;
    return at >= 0 ? std::optional(channel_axis{new_rank, static_cast<std::size_t>(at), count}) : std::nullopt;
  }
};

/// Each fold changes this object alone, and returns false if it cannot be made. `stage` then gives the new layer.
class layer {
 public:
  /// The weight and any bias of `n` are constants.
  static std::optional<layer> of(const ir::graph& g, ir::node n) {
    layer made(g, n);
    const integers& shape = made.weight_.shape();
    const std::int64_t groups = made.outputs_.groups;
    if (!is_floating(made.weight_.element()) || made.weight_.size() <= 0) return std::nullopt;
    if ((made.is_conv() ? shape.size() < 3 : shape.size() != 2) || groups <= 0 || shape[0] % groups != 0) return {};
    made.bias_.resize(static_cast<std::size_t>(made.count(made.outputs_)));
    if (g.inputs(n).size() < 3 || g.inputs(n)[2].is_absent()) return made;
    const channel_axis as_row{2, 1, std::ssize(made.bias_)};
    const auto own = as_row.read(*g.constant_of(g.inputs(n)[2]));
    if (!own) return std::nullopt;
    const double beta = g.attribute_of(n, "beta").as_float().value_or(1);
    for (std::size_t c = 0; c < own->size(); ++c) made.bias_[c] = beta * (*own)[c];
    return made;
  }

  element_type element() const { return weight_.element(); }

  /// Where the result has its channels. A product of unknown rank is taken as a vector, which any constant must fit.
  channel_axis result_channels() const {
    const std::size_t rank = is_conv() ? weight_.shape().size() : g_->type_of({node_.id}).rank().value_or(1);
    return {rank, is_conv() ? 1 : std::max<std::size_t>(rank, 1) - 1, count(outputs_)};
  }

  /// The same for `data`, which is to be its input once `constant` is folded. Empty if that constant may be what
  /// broadcasts it to all the channels.
  std::optional<channel_axis> input_channels(const tensor_type& data, const tensor& constant) const {
    const std::size_t rank = data.rank().value_or(0);
    if (rank < (is_conv() ? 3 : 1) || g_->attribute_of(node_, "transA") == 1) return std::nullopt;
    const channel_axis found{rank, is_conv() ? 1 : rank - 1, count(inputs())};
    return constant.size() == 1 || (*data.shape)[found.axis] == found.count ? std::optional(found) : std::nullopt;
  }

  /// Whether each result is a sum over all its weights, so that a shift of the input moves all results alike.
  bool reads_no_padding() const {
    const auto* const pads = g_->attribute_of(node_, "pads").as_ints();
    const attribute& automatic = g_->attribute_of(node_, "auto_pad");
    return g_->op_name(node_) != "ConvTranspose" &&
           (automatic.is_absent() || automatic == "NOTSET" || automatic == "VALID") &&
           (pads == nullptr || std::ranges::all_of(*pads, [](std::int64_t pad) { return pad == 0; }));
  }

  /// Folds `result * factor + term`.
  bool fold_after(const affine& map) {
    for (std::size_t c = 0; c < bias_.size(); ++c) bias_[c] = bias_[c] * map.factors()[c] + map.terms()[c];
    return !map.scales() || reweigh(affine(map.factors(), bias_), outputs_);
  }

  /// Folds `input * factor + term`. With a term, the layer `reads_no_padding`.
  bool fold_before(const affine& map) {
    return (!map.shifts() || add_to_bias(map.terms())) &&
           (!map.scales() || reweigh(affine(map.factors(), affine::numbers(map.factors().size())), inputs()));
  }

  operand<ir::graph> stage(builder<ir::graph>& b, const operand<ir::graph>& data) const {
    const auto bias = affine(bias_, bias_).new_bias(element());
    if (!bias) return b.decline(fits);
    const bool has_bias = std::ranges::any_of(bias_, [](double one) { return one != 0; });
    const operand<ir::graph> weight = is_reweighed_ ? b.constant(weight_) : b.use(g_->inputs(node_)[1]);
    if (g_->op_name(node_) == "MatMul") {
      const operand<ir::graph> product = b.op("MatMul", {data, weight});
      return has_bias ? b.op("Add", {product, b.constant(*bias)}) : product;
    }
    std::vector<named_attribute> kept(g_->attributes(node_).begin(), g_->attributes(node_).end());
    std::erase_if(kept, [](const named_attribute& one) { return one.name == "beta"; });
    return b.op(g_->op_name(node_), {data, weight, has_bias || !is_conv() ? b.constant(*bias) : b.absent()}, kept);
  }

  static constexpr std::string_view fits = "the new weights fit their type";

 private:
  layer(const ir::graph& g, ir::node n)
      : g_(&g),
        node_(n),
        weight_(*g.constant_of(g.inputs(n)[1])),
        outputs_{g.op_name(n) != "Conv" && g.attribute_of(n, "transB").as_int().value_or(0) == 0,
                 g.attribute_of(n, "group").as_int().value_or(1)} {}

  bool is_conv() const { return g_->op_name(node_).starts_with("Conv"); }
  channels inputs() const { return {!outputs_.along_axis_1, outputs_.groups}; }
  std::int64_t count(channels side) const {
    return side.along_axis_1 ? weight_.shape()[1] * side.groups : weight_.shape()[0];
  }

  bool reweigh(const affine& map, channels side) {
    auto scaled = map.new_weight(weight_, side);
    if (!scaled) return false;
    weight_ = *std::move(scaled);
    is_reweighed_ = true;
    return true;
  }

  bool add_to_bias(const affine::numbers& shifts) {
    const auto values = weight_.numbers();
    if (!values) return false;
    const integers& shape = weight_.shape();
    const double alpha = g_->attribute_of(node_, "alpha").as_float().value_or(1);
    const std::int64_t run = weight_.size() / shape[0] / shape[1];
    auto next = values->begin();
    for (std::int64_t i = 0; i < shape[0]; ++i) {
      for (std::int64_t j = 0; j < shape[1]; ++j) {
        double sum = 0;
        for (const auto end = next + run; next != end; ++next) sum += *next;
        bias_[outputs_.at(shape, i, j)] += alpha * sum * shifts[inputs().at(shape, i, j)];
      }
    }
    return true;
  }

  const ir::graph* g_;
  ir::node node_;
  tensor weight_;
  channels outputs_;
  std::vector<double> bias_;
  bool is_reweighed_ = false;
};

}  // namespace npufuse::nn::detail::linear
