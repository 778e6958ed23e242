// ONNX's tensors: checking them, viewing their bytes without a copy, and writing them.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <npufuse/core/tensor.hpp>
#include <npufuse/io/detail/onnx/external_data.hpp>
#include <npufuse/io/detail/onnx/messages.hpp>

namespace npufuse::detail::onnx_io {

static_assert(std::endian::native == std::endian::little, "npufuse: ONNX files are read on little-endian hosts only");

/// What the tensors of one model point into, and keep alive.
struct model_store {
  Arena arena;
  data_files files;
};

inline element_type read_element(std::int32_t data_type) {
  return std::in_range<std::uint8_t>(data_type) ? static_cast<element_type>(data_type) : element_type::unknown;
}

/// By ONNX's type number; 0 for strings and for types newer than this table.
constexpr std::uint64_t element_bits(std::int32_t data_type) {
  constexpr std::uint8_t bits[] = {0,  32,  8,  8, 16, 16, 32, 64, 0, 8, 16, 64, 32, 64,
                                   64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
  return data_type >= 0 && std::cmp_less(data_type, std::size(bits)) ? bits[data_type] : 0;
}

/// Empty if the dims are negative, or too large for their bits to be counted.
inline std::optional<std::uint64_t> checked_count(const TensorProto& stored) {
  const auto count = element_count({stored.dims().data(), static_cast<std::size_t>(stored.dims_size())});
  if (!count || *count > (std::int64_t{1} << 56)) return std::nullopt;
  return static_cast<std::uint64_t>(*count);
}

/// The size of the raw form, if the type has one.
inline std::optional<std::uint64_t> raw_size(const TensorProto& stored) {
  const auto count = checked_count(stored);
  const std::uint64_t bits = element_bits(stored.data_type());
  return count && bits != 0 && !stored.has_segment() ? std::optional((*count * bits + 7) / 8) : std::nullopt;
}

/// The repeated field that holds a tensor with no raw data. Each entry may be wider than the `used` bytes of it.
struct typed_field {
  std::span<const std::byte> bytes;
  std::size_t entry = 0;
  std::size_t used = 0;
};

inline typed_field typed_field_of(const TensorProto& stored) {
  const auto view = [&](const auto& field) {
    const std::size_t entry = sizeof(*field.data());
    const auto used =
        static_cast<std::size_t>(std::clamp<std::uint64_t>(element_bits(stored.data_type()) / 8, 1, entry));
    if (field.empty()) return typed_field{{}, entry, used};
    return typed_field{std::as_bytes(std::span(field.data(), static_cast<std::size_t>(field.size()))), entry, used};
  };
  switch (stored.data_type()) {
    case TensorProto::FLOAT:
    case TensorProto::COMPLEX64:
      return view(stored.float_data());
    case TensorProto::DOUBLE:
    case TensorProto::COMPLEX128:
      return view(stored.double_data());
    case TensorProto::INT64:
      return view(stored.int64_data());
    case TensorProto::UINT32:
    case TensorProto::UINT64:
      return view(stored.uint64_data());
    default:
      return view(stored.int32_data());
  }
}

/// Whether the data agrees with the dims. External data is entered in `files`.
inline result<> check_tensor(const TensorProto& stored, const std::string& model_path, data_files& files) {
  const auto dims_text = [&] {
    const std::vector<std::int64_t> first(stored.dims().begin(),
                                          stored.dims().begin() + std::min(stored.dims_size(), 16));
    return "the dims " + to_string(attribute(first));
  };
  const auto count = checked_count(stored);
  const bool negative = std::ranges::any_of(stored.dims(), [](std::int64_t extent) { return extent < 0; });
  if (!count) return error{dims_text() + (negative ? " are negative" : " overflow")};
  if (stored.data_type() <= 0) return error{"has no element type"};
  const auto needed = raw_size(stored);
  if (is_external(stored)) return files.add(model_path, stored, needed);
  const auto agree = [&](std::uint64_t held, std::uint64_t wanted, const char* unit) -> result<> {
    if (held == wanted) return {};
    return error{"holds " + std::to_string(held) + unit + ", but " + dims_text() + " need " + std::to_string(wanted)};
  };
  if (stored.data_type() == TensorProto::STRING) {
    return agree(static_cast<std::uint64_t>(stored.string_data_size()), *count, " strings");
  }
  if (!needed) return {};
  const typed_field field = typed_field_of(stored);
  if (!stored.raw_data().empty() && !field.bytes.empty()) return error{"holds both raw data and a list of values"};
  if (!stored.raw_data().empty() || field.bytes.empty()) return agree(stored.raw_data().size(), *needed, " bytes");
  return agree(field.bytes.size() / field.entry, *needed / field.used, " values");
}

/// The bytes of a checked message. Those that must be fetched or narrowed are, the first time that someone asks.
class message_storage final : public tensor_storage {
 public:
  message_storage(std::shared_ptr<const model_store> store, const TensorProto& stored)
      : store_(std::move(store)), stored_(stored) {}

  const model_store& store() const { return *store_; }
  const TensorProto& message() const { return stored_; }

  std::optional<std::span<const std::byte>> bytes() const override {
    std::call_once(once_, [this] { bytes_ = fetch(); });
    return bytes_;
  }

 private:
  std::optional<std::span<const std::byte>> fetch() const {
    if (is_external(stored_)) {
      const auto range = store_->files.find(stored_, raw_size(stored_));
      if (!range) return std::nullopt;
      owned_.resize(static_cast<std::size_t>(range->length));
      if (!range->file->read(range->offset, owned_)) return std::nullopt;
      return std::as_bytes(std::span(owned_));
    }
    if (!stored_.raw_data().empty()) return std::as_bytes(std::span(stored_.raw_data()));
    const typed_field field = typed_field_of(stored_);
    if (field.entry == field.used) return field.bytes;
    owned_.resize(field.bytes.size() / field.entry * field.used);
    for (std::size_t i = 0; i * field.used < owned_.size(); ++i) {
      std::memcpy(&owned_[i * field.used], &field.bytes[i * field.entry], field.used);
    }
    return std::as_bytes(std::span(owned_));
  }

  std::shared_ptr<const model_store> store_;
  const TensorProto& stored_;
  mutable std::once_flag once_;
  mutable std::vector<char> owned_;
  mutable std::optional<std::span<const std::byte>> bytes_;
};

inline tensor read_tensor(const TensorProto& stored, const std::shared_ptr<const model_store>& store) {
  return {read_element(stored.data_type()), tensor::extents(stored.dims().begin(), stored.dims().end()),
          std::make_shared<message_storage>(store, stored)};
}

/// A tensor that still shares a message's storage is written as that message, so external bytes stay on disk.
inline result<> write_tensor(const tensor& constant, const model_store& store, TensorProto& out) {
  const auto* const shared = dynamic_cast<const message_storage*>(constant.storage().get());
  if (shared != nullptr && &shared->store() == &store &&
      read_element(shared->message().data_type()) == constant.element() &&
      std::cmp_equal(*checked_count(shared->message()), constant.size())) {
    out.CopyFrom(shared->message());
    out.clear_name();
    out.clear_dims();
  } else if (const auto bytes = constant.bytes()) {
    out.set_data_type(static_cast<std::int32_t>(constant.element()));
    out.mutable_raw_data()->assign(reinterpret_cast<const char*>(bytes->data()), bytes->size());
  } else {
    return error{"the contents of a constant of type " + to_string(constant.type()) + " cannot be had"};
  }
  for (const std::int64_t extent : constant.shape()) out.add_dims(extent);
  return {};
}

}  // namespace npufuse::detail::onnx_io
