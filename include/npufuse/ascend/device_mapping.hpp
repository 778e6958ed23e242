// Moving a program that was written for CUDA to the NPU, by renaming its devices and its collective back end.
//
//   map_device_name("cuda:3");                       // "npu:3"
//   map_device_name("cuda_model.pt");                // unchanged: only a whole device name is mapped
//   map_collective_backend("cpu:gloo,cuda:nccl");    // "cpu:gloo,npu:hccl"
//
// Every function here is idempotent.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <npufuse/core/attribute.hpp>
#include <npufuse/core/text.hpp>

namespace npufuse::ascend {

/// `cuda` and `cuda:<digits>` become `npu` and `npu:<digits>`. Case matters.
inline std::string map_device_name(std::string_view name) {
  const bool is_cuda = name == "cuda" || npufuse::detail::is_numbered(name, "cuda:");
  return is_cuda ? std::string("npu").append(name.substr(4)) : std::string(name);
}

/// In one back end or a list of `device:backend` pairs, the whole words `nccl` and `cuda` become `hccl` and `npu`.
inline std::string map_collective_backend(std::string_view backends) {
  std::string mapped;
  for (std::size_t start = 0; start < backends.size();) {
    const std::size_t end = std::min(backends.find_first_of(",: ", start), backends.size());
    const std::string_view word = backends.substr(start, end - start);
    mapped.append(word == "nccl" ? "hccl" : map_device_name(word)).append(backends.substr(end, 1));
    start = end + 1;
  }
  return mapped;
}

/// A device in parts, as `torch.device("cuda", 2)` is.
struct device {
  std::string type;
  std::optional<std::int64_t> index{};

  friend bool operator==(const device&, const device&) = default;
};

/// What a program may pass where a device is expected.
using device_spec = std::variant<std::string, device, std::int64_t, bool>;

/// An integer is the index of an accelerator, and becomes `npu:<n>`. A bool is no index, nor is a negative number.
inline device_spec map_device(const device_spec& given) {
  if (const auto* name = std::get_if<std::string>(&given)) return map_device_name(*name);
  if (const auto* parts = std::get_if<device>(&given)) return device{map_device_name(parts->type), parts->index};
  const auto* index = std::get_if<std::int64_t>(&given);
  if (index != nullptr && *index >= 0) return "npu:" + std::to_string(*index);
  return given;
}

/// Maps each device of a list.
inline std::vector<device_spec> map_devices(std::vector<device_spec> list) {
  for (device_spec& each : list) each = map_device(each);
  return list;
}

/// A device-to-device map. It is a list of pairs, so that no entry is lost when two keys become one name.
using device_pairs = std::vector<std::pair<device_spec, device_spec>>;

/// Maps both the keys and the values.
inline device_pairs map_device_pairs(device_pairs pairs) {
  for (auto& pair : pairs) pair = {map_device(pair.first), map_device(pair.second)};
  return pairs;
}

/// Where an argument stands. A positional one has no name.
struct argument_place {
  std::string_view op{};
  std::string_view name{};
};

/// The new value of a call's argument or a node's attribute; empty if it names no CUDA device or back end.
///
/// The names that hold devices are `device`, `device_type`, `device_id`, `map_location` and `device_ids`; `backend`
/// holds a collective back end. Integers that are positional or in `device_ids` are devices only for the ops `to` and
/// `to_empty`.
inline std::optional<attribute> map_device_argument(const argument_place& place, const attribute& value) {
  constexpr std::string_view device_names[] = {"device", "device_type", "device_id", "map_location"};
  const bool named_device = std::ranges::count(device_names, place.name) != 0;
  const bool is_backend = place.name == "backend";
  if (!named_device && !is_backend && !place.name.empty() && place.name != "device_ids") return std::nullopt;
  const bool takes_indices = named_device || (!is_backend && (place.op == "to" || place.op == "to_empty"));
  const auto map_text = is_backend ? map_collective_backend : map_device_name;
  const auto map_index = [](std::int64_t index) { return std::get<std::string>(map_device(index)); };

  std::vector<std::string> mapped;
  if (const auto* text = value.as_string()) {
    if (std::string name = map_text(*text); name != *text) return name;
  } else if (const auto* texts = value.as_strings()) {
    for (const std::string& each : *texts) mapped.push_back(map_text(each));
    if (mapped != *texts) return mapped;
  } else if (const auto index = value.as_int()) {
    if (takes_indices && !value.is_bool() && *index >= 0) return map_index(*index);
  } else if (const auto* indices = value.as_ints()) {
    if (!takes_indices || indices->empty() || std::ranges::min(*indices) < 0) return std::nullopt;
    for (const std::int64_t each : *indices) mapped.push_back(map_index(each));
    return mapped;
  }
  return std::nullopt;
}

}  // namespace npufuse::ascend
