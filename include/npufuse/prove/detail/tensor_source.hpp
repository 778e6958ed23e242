// Seeded shapes, constants and attributes for one sample graph. They share a theme, a base shape and element type, so
// that they often suit each other.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/ir/op_definition.hpp>
#include <npufuse/prove/detail/number_source.hpp>

namespace npufuse::detail::proving {

using sizes = std::vector<std::int64_t>;

enum class shape_style : std::uint8_t { base, broadcast, vector, scalar, matrix, any };

class tensor_source {
 public:
  tensor_source(number_source& random, element_type element) : element(element), random_(random) {
    base_ = any_shape();
    // Equal dims let products and convolutions fit, and hide a wrong axis from type inference but not from the numbers.
    if (one_in(2)) base_.assign(base_.size(), pick<std::int64_t>({2, 3}));
    if (!base_.empty() && one_in(12)) base_[below(base_.size())] = 0;
    broadcasts_ = one_in(2);
    is_positive_ = !one_in(3);
    axes_ = any_axes(base_.size());
  }

  element_type element;

  std::size_t below(std::size_t end) { return random_.below(end); }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

  shape_style usual_style() { return broadcasts_ && one_in(2) ? shape_style::broadcast : shape_style::base; }
  shape_style any_style() { return static_cast<shape_style>(below(6)); }

  /// `first` is the shape of the op's first operand, or the base shape.
  sizes shape(shape_style style, const sizes& first) {
    if (style == shape_style::base) return base_;
    if (style == shape_style::any) return any_shape();
    if (style == shape_style::scalar || first.empty()) return {};
    if (style == shape_style::vector) return {first[below(first.size())]};
    if (style == shape_style::matrix) return {first.back(), extent()};
    sizes made(base_.begin() + static_cast<std::ptrdiff_t>(below(base_.size() + 1)), base_.end());
    for (std::int64_t& size : made) size = one_in(4) ? 1 : size;
    return made;
  }
  const sizes& base() const { return base_; }

  /// Axes or a shape, for an op whose first operand has the shape `first`.
  sizes integers(sizes first) {
    if (!one_in(3)) return one_in(6) ? any_axes(first.size()) : axes_;
    if (one_in(2)) std::reverse(first.begin(), first.end());
    if (!first.empty() && one_in(3)) first[below(first.size())] = pick<std::int64_t>({-1, 0, 1});
    return one_in(5) ? sizes{-1} : first;
  }

  double real() {
    const double size = one_in(2) ? 1.0 / static_cast<double>(1 + below(8)) : pick({1e-5, 0.3, 1.7, 2.0, 3.0});
    return is_positive_ || one_in(2) ? size : -size;
  }

  tensor constant(element_type of, const sizes& shape, bool is_uniform) {
    std::vector<double> numbers(static_cast<std::size_t>(*element_count(shape)));
    for (double& one : numbers) {
      one = is_uniform && &one != numbers.data() ? numbers[0]
            : is_floating(of)                    ? real()
                                                 : static_cast<double>(below(4));
    }
    return tensor::from_numbers(of, shape, numbers);
  }

  /// Goes by the attribute's default, its `kind` in ONNX's signature, and ONNX's usual names.
  attribute value_for(std::string_view key, const attribute& fallback, char kind, std::size_t rank) {
    if (fallback.as_float() || kind == 'f') return real();
    if (fallback.is_bool()) return one_in(2);
    if (fallback.as_string() != nullptr) return {};
    if (key == "to" || key == "dtype")
      return pick({element, element, element_type::float16, element_type::float32, element_type::float64,
                   element_type::float16, element_type::int32});
    if (key == "perm") {
      sizes order(rank);
      std::iota(order.begin(), order.end(), 0);
      for (std::size_t left = rank; left > 1; --left) std::swap(order[left - 1], order[below(left)]);
      return order;
    }
    if (key == "axes") return any_axes(rank);
    if (key.starts_with("axis")) return any_axes(rank).back();
    if (key == "kernel_shape" || key == "strides" || key == "dilations" || key == "pads") {
      return sizes((rank > 2 ? rank - 2 : 0) * (key == "pads" ? 2 : 1), pick<std::int64_t>({1, 2}));
    }
    if (kind != 0 && kind != 'i') return {};
    return kind == 'i' || fallback.as_int() || one_in(2) ? attribute(below(2)) : attribute(real());
  }

 private:
  std::int64_t extent() { return static_cast<std::int64_t>(1 + below(4)); }

  sizes any_shape() {
    sizes made(pick<std::size_t>({0, 1, 2, 2, 2, 3, 3, 4, 4}));
    for (std::int64_t& size : made) size = extent();
    return made;
  }

  sizes any_axes(std::size_t rank) {
    if (rank < 2 || one_in(2)) return {-1};
    return one_in(3) ? sizes{-2, -1} : sizes{static_cast<std::int64_t>(below(rank))};
  }

  number_source& random_;
  sizes base_;
  sizes axes_;
  bool broadcasts_ = false;
  bool is_positive_ = false;
};

}  // namespace npufuse::detail::proving
