// A node's `metadata_props`. The linked ONNX library may predate that field, so it is read and written by its number.
#pragma once

#include <google/protobuf/unknown_field_set.h>

#include <span>
#include <string>
#include <unordered_set>

#include <npufuse/io/detail/onnx/messages.hpp>

namespace npufuse::detail::onnx_io {

/// Gives `out` each key that one of `origins` has. Where they disagree, the last of them counts, which made the result.
inline void inherit_metadata(std::span<const NodeProto* const> origins, NodeProto& out) {
  using ::google::protobuf::UnknownField;
  constexpr int field_number = 9;
  ::google::protobuf::UnknownFieldSet inherited;
  std::unordered_set<std::string> keys;
  for (auto origin = origins.rbegin(); origin != origins.rend(); ++origin) {
    ::google::protobuf::UnknownFieldSet fields;
    if (!fields.ParseFromString((*origin)->SerializeAsString())) continue;
    for (int i = 0; i < fields.field_count(); ++i) {
      const UnknownField& field = fields.field(i);
      if (field.number() != field_number || field.type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
      ::ONNX_NAMESPACE::StringStringEntryProto entry;
      if (entry.ParseFromString(field.length_delimited()) && keys.insert(entry.key()).second) inherited.AddField(field);
    }
  }
  if (std::string bytes; !inherited.empty() && inherited.SerializeToString(&bytes)) out.MergeFromString(bytes);
}

}  // namespace npufuse::detail::onnx_io
