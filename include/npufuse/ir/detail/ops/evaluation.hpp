// What the reference evaluations share. They compute in double or int64 and round once, and all their indexing is done
// by one walk over strides.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/inference.hpp>

namespace npufuse::detail::op_defs {

/// No larger tensor is evaluated, whatever a model asks for.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 26;

/// Not counting extents of 0, so that the strides of an empty tensor cannot overflow either.
inline bool is_small_enough(integers shape) {
  std::replace(shape.begin(), shape.end(), std::int64_t{0}, std::int64_t{1});
  return element_count(shape).value_or(INT64_MAX) <= most_elements;
}

inline std::size_t count_of(std::span<const std::int64_t> shape) { return to_index(element_count(shape).value_or(0)); }

inline integers strides_of(const integers& shape) {
  integers strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape[i - 1];
  return strides;
}

using offsets = std::vector<std::size_t>;

/// For each index of `shape` in row-major order, `first` plus its dot product with `strides`.
[[gnu::noinline]] inline offsets walk(const integers& shape, const integers& strides, std::int64_t first = 0) {
  offsets found(count_of(shape));
  integers index(shape.size());
  for (std::size_t& offset : found) {
    offset = to_index(first);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      first += strides[axis];
      if (++index[axis] < shape[axis]) break;
      first -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return found;
}

/// For each element of `to`, the element of `from` that is broadcast to it.
[[gnu::noinline]] inline offsets spread(integers from, const integers& to) {
  from.insert(from.begin(), to.size() - from.size(), 1);
  integers strides = strides_of(from);
  for (std::size_t i = 0; i < from.size(); ++i) strides[i] = from[i] == 1 ? 0 : strides[i];
  return walk(to, strides);
}

/// The elements of a tensor, in groups that differ only along some axes.
class groups {
 public:
  /// `marks` has 1 for each of those axes.
  groups(const integers& shape, const integers& marks) {
    integers kept = shape;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (marks[i] != 0) size_ *= static_cast<double>(std::exchange(kept[i], 1));
    }
    count_ = count_of(kept);
    group_ = spread(kept, shape);
  }
  /// The axes from `first` up to `last`.
  groups(const integers& shape, std::size_t first, std::size_t last)
      : groups(shape, marked(shape.size(), first, last)) {}

  std::size_t operator[](std::size_t element) const { return group_[element]; }
  std::size_t count() const { return count_; }
  /// The elements in each group.
  double size() const { return size_; }

  numbers fold(const numbers& values, double start, double (*step)(double, double)) const {
    numbers totals(count_, start);
    for (std::size_t i = 0; i < values.size(); ++i) totals[group_[i]] = step(totals[group_[i]], values[i]);
    return totals;
  }
  numbers sums(const numbers& values) const {
    return fold(values, 0, [](double total, double x) { return total + x; });
  }
  numbers means(const numbers& values) const { return averaged(sums(values)); }
  numbers mean_squares(const numbers& values) const {
    return averaged(fold(values, 0, [](double total, double x) { return total + x * x; }));
  }

 private:
  static integers marked(std::size_t rank, std::size_t first, std::size_t last) {
    integers marks(rank);
    for (std::size_t i = first; i < last; ++i) marks[i] = 1;
    return marks;
  }
  numbers averaged(numbers totals) const {
    for (double& total : totals) total /= size_;
    return totals;
  }

  offsets group_;
  std::size_t count_ = 0;
  double size_ = 1;
};

/// A call that inference accepted, whose inputs can all be read, and whose results are not all empty.
struct evaluation {
  const op_call& call;
  /// The element types and shapes of the results.
  std::vector<tensor> results;

  const tensor& input(std::size_t i) const { return *call.constant(i); }
  const integers& shape(std::size_t result = 0) const { return results[result].shape(); }
  std::size_t size() const { return count_of(shape()); }

  [[gnu::noinline]] numbers reals(std::size_t i) const { return input(i).numbers().value_or(numbers{}); }
  /// All 0 for a floating-point input.
  [[gnu::noinline]] integers wholes(std::size_t i) const {
    auto known = input(i).integers();
    return known ? std::move(*known) : integers(to_index(input(i).size()));
  }
  /// Input `i` broadcast to `to`, or `otherwise` throughout if it is absent.
  [[gnu::noinline]] numbers reals(std::size_t i, const integers& to, double otherwise = 0) const {
    numbers values(count_of(to), otherwise);
    if (!call.has(i)) return values;
    const numbers own = reals(i);
    const offsets from = spread(input(i).shape(), to);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = own[from[k]];
    return values;
  }
  [[gnu::noinline]] integers wholes(std::size_t i, const integers& to) const {
    const integers own = wholes(i);
    const offsets from = spread(input(i).shape(), to);
    integers values(from.size());
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = own[from[k]];
    return values;
  }

  /// All results, each rounded to its element type. Those that the node lacks are dropped.
  [[gnu::noinline]] evaluated give_all(std::initializer_list<const numbers*> values) const {
    std::vector<tensor> made;
    for (const numbers* one : values) {
      const std::size_t k = made.size();
      if (k < results.size()) made.push_back(tensor::from_numbers(results[k].element(), shape(k), *one));
    }
    return made;
  }
  evaluated give(const numbers& values) const { return give_all({&values}); }
  [[gnu::noinline]] evaluated give(const integers& values) const {
    return std::vector{tensor::from_integers(results[0].element(), shape(), values)};
  }

  /// A result made of the elements at `places` in the inputs from `first` up to `last`, laid end to end.
  [[gnu::noinline]] tensor pick(const offsets& places, std::size_t result, std::size_t first, std::size_t last) const {
    std::vector<std::byte> source;
    for (std::size_t i = first; i < last; ++i) {
      const auto own = input(i).bytes().value_or(std::span<const std::byte>{});
      source.insert(source.end(), own.begin(), own.end());
    }
    const std::size_t width = byte_size(results[result].element());
    std::vector<std::byte> bytes(places.size() * width);
    for (std::size_t k = 0; k < places.size(); ++k) std::memcpy(&bytes[k * width], &source[places[k] * width], width);
    return tensor::from_bytes(results[result].element(), shape(result), std::move(bytes));
  }
  [[gnu::noinline]] evaluated give_picked(const offsets& places, std::size_t first = 0, std::size_t last = 1) const {
    return std::vector{pick(places, 0, first, last)};
  }
};

inline error only_floating(const op_call& call) { return invalid(call, "only floating-point data can be evaluated"); }

}  // namespace npufuse::detail::op_defs
