// Reads and writes int4 tensors, which `tensor` carries as bytes.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <npufuse/ir/detail/ops/inference.hpp>

namespace npufuse::detail::op_defs {

/// An int4 tensor, which has two elements in each byte with the first in the low bits, as int8. Any other stays as it
/// is.
inline tensor unpacked(const tensor& values) {
  const auto bytes =
      values.element() == element_type::int4 && values.storage() ? values.storage()->bytes() : std::nullopt;
  if (!bytes || std::ssize(*bytes) != (values.size() + 1) / 2) return values;
  integers wide(to_index(values.size()));
  for (std::size_t i = 0; i < wide.size(); ++i)
    wide[i] = ((std::to_integer<int>((*bytes)[i / 2] >> (i % 2 * 4)) & 15) ^ 8) - 8;
  return tensor::from_integers(element_type::int8, values.shape(), wide);
}

/// The reverse, for int8 values in int4's range.
inline tensor packed(const tensor& wide) {
  const integers values = wide.integers().value_or(integers{});
  std::vector<std::byte> bytes((values.size() + 1) / 2);
  for (std::size_t i = 0; i < values.size(); ++i)
    bytes[i / 2] |= static_cast<std::byte>((values[i] & 15) << (i % 2 * 4));
  return tensor::from_bytes(element_type::int4, wide.shape(), std::move(bytes));
}

}  // namespace npufuse::detail::op_defs
