// Reads and sets the attributes of a `ge::GNode`. GE tells no attribute's type, and converts none.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <graph/attr_value.h>
#include <graph/gnode.h>

#include <npufuse/adapters/detail/ge/descriptors.hpp>

namespace npufuse::detail {

/// An `AttrValue` carries a value of a kind that `attribute` lacks.
using ge_live_value = std::variant<bool, std::int64_t, float, ge::DataType, ge::AscendString, std::vector<bool>,
                                   std::vector<std::int64_t>, std::vector<float>, std::vector<ge::AscendString>,
                                   ge::Tensor, ge::AttrValue>;

inline std::string from_live(const ge::AscendString& text) {
  return text.GetString() != nullptr ? text.GetString() : "";
}

inline std::span<const std::byte> bytes_of(const ge::Tensor& given) {
  return std::as_bytes(std::span(given.GetData(), given.GetSize()));
}

/// Empty if the node has no such attribute of exactly this type.
template <std::default_initializable T>
std::optional<T> live_attribute_as(const ge::GNode& node, const ge::AscendString& name) {
  T value{};
  return node.GetAttr(name, value) == ge::GRAPH_SUCCESS ? std::optional(std::move(value)) : std::nullopt;
}

/// The bytes of a constant node, fetched when first needed: GE copies them all for each reading.
class ge_live_bytes final : public tensor_storage {
 public:
  ge_live_bytes(const ge::GNode& node, const ge_descriptor& port)
      : node_(node), dtype_(port.dtype), shape_(*port.shape) {}

  std::optional<std::span<const std::byte>> bytes() const override {
    std::call_once(once_, [&] {
      fetched_ = live_attribute_as<ge::Tensor>(node_, "value");
      const ge_descriptor own = fetched_ ? from_live(fetched_->GetTensorDesc()) : ge_descriptor{};
      if (own.dtype != dtype_ || own.shape != shape_ || fetched_->GetSize() == 0) fetched_.reset();
    });
    return fetched_ ? std::optional(bytes_of(*fetched_)) : std::nullopt;
  }

 private:
  ge::GNode node_;
  std::string dtype_;
  tensor::extents shape_;
  mutable std::once_flag once_;
  mutable std::optional<ge::Tensor> fetched_;
};

inline attribute from_live(const ge::Tensor& given, ge_context& context) {
  const ge_descriptor port = from_live(given.GetTensorDesc());
  const auto count = element_count(*port.shape);
  const auto bytes = bytes_of(given);
  if (!count) return attribute::unknown();
  if (bytes.empty() && *count != 0) return tensor(context.element(port.dtype), *port.shape);
  return tensor::from_bytes(context.element(port.dtype), *port.shape, {bytes.begin(), bytes.end()});
}

/// Tries each type in turn, on an attribute that the node has.
inline ge_attribute read_live_attribute(const ge::GNode& node, const ge::AscendString& key, ge_context& context) {
  const auto found = [&](attribute value, ge_value_kind kind = ge_value_kind::as_given) {
    return ge_attribute{from_live(key), std::move(value), nullptr, kind};
  };
  if (const auto number = live_attribute_as<std::int64_t>(node, key)) return found(*number);
  if (const auto flag = live_attribute_as<bool>(node, key)) return found(*flag, ge_value_kind::flag);
  if (const auto number = live_attribute_as<float>(node, key)) return found(*number);
  if (const auto text = live_attribute_as<ge::AscendString>(node, key)) return found(from_live(*text));
  if (const auto list = live_attribute_as<std::vector<std::int64_t>>(node, key)) return found(*list);
  if (const auto constant = live_attribute_as<ge::Tensor>(node, key)) return found(from_live(*constant, context));
  if (const auto dtype = live_attribute_as<ge::DataType>(node, key))
    return found(static_cast<std::int64_t>(*dtype), ge_value_kind::dtype);
  if (const auto list = live_attribute_as<std::vector<float>>(node, key))
    return found(std::vector<double>(list->begin(), list->end()));
  if (const auto list = live_attribute_as<std::vector<bool>>(node, key))
    return found(std::vector<std::int64_t>(list->begin(), list->end()), ge_value_kind::flags);
  if (const auto list = live_attribute_as<std::vector<ge::AscendString>>(node, key)) {
    std::vector<std::string> texts;
    for (const ge::AscendString& text : *list) texts.push_back(from_live(text));
    return found(std::move(texts));
  }
  return found(attribute::unknown());
}

inline result<ge_live_value> to_live(const tensor& constant, const ge_context& context) {
  const std::string dtype = context.dtype(constant.element());
  const auto described = to_live({dtype, constant.shape(), "ND", dtype, constant.shape(), "ND"});
  const std::string_view bytes = stored_bytes(constant);
  if (!described) return described.error();
  if (bytes.empty() && constant.size() != 0) return error{"a constant whose contents cannot be read"};
  return ge::Tensor(*described, std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
}

/// For a value that is neither absent nor unknown.
inline result<ge_live_value> to_live(const ge_attribute& entry, const ge_context& context) {
  const attribute& value = entry.value;
  if (value.is_bool()) return ge_live_value(value.as_int() != 0);
  if (const auto number = value.as_int())
    return entry.kind == ge_value_kind::dtype ? ge_live_value(static_cast<ge::DataType>(*number)) : *number;
  if (const auto number = value.as_float()) return ge_live_value(static_cast<float>(*number));
  if (const auto* const text = value.as_string()) return ge::AscendString(text->c_str());
  if (const auto* const list = value.as_ints())
    return entry.kind == ge_value_kind::flags ? ge_live_value(std::vector<bool>(list->begin(), list->end())) : *list;
  if (const auto* const list = value.as_floats()) return std::vector<float>(list->begin(), list->end());
  if (const auto* const constant = value.as_tensor()) return to_live(*constant, context);
  std::vector<ge::AscendString> texts;
  for (const std::string& text : *value.as_strings()) texts.emplace_back(text.c_str());
  return texts;
}

/// GE reports success whatever happens, and may empty `value`.
inline void set_live_attribute(const ge::GNode& node, const std::string& name, ge_live_value& value) {
  std::visit([&](auto& held) { node.SetAttr(name.c_str(), held); }, value);
}

}  // namespace npufuse::detail
