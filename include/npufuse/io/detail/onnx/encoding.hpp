// Turns a model's message into bytes, in memory or in a file.
#pragma once

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <cstddef>
#include <string>

#include <npufuse/core/result.hpp>
#include <npufuse/io/detail/onnx/messages.hpp>
#include <npufuse/io/files.hpp>

namespace npufuse::detail::onnx_io {

inline result<> check_size(const ModelProto& model) {
  if (model.ByteSizeLong() > max_file_size) return error{"the model is larger than protobuf's limit of 2 GiB"};
  return {};
}

inline result<std::string> encode(const ModelProto& model) {
  if (auto fits = check_size(model); !fits) return fits.error();
  return model.SerializeAsString();
}

/// Writes a model that has passed `check_size`, a block at a time, so that memory holds no second copy of the weights.
inline result<> encode_into(output_file& file, const ModelProto& model) {
  struct file_stream final : google::protobuf::io::CopyingOutputStream {
    explicit file_stream(output_file& to) : file(to) {}
    bool Write(const void* bytes, int size) override {
      if (outcome) outcome = file.write({static_cast<const char*>(bytes), static_cast<std::size_t>(size)});
      return static_cast<bool>(outcome);
    }

    output_file& file;
    result<> outcome;
  } stream(file);
  google::protobuf::io::CopyingOutputStreamAdaptor blocks(&stream, 1 << 18);
  if (model.SerializeToZeroCopyStream(&blocks) && blocks.Flush()) return {};
  return stream.outcome ? error{"the model cannot be encoded"} : stream.outcome.error();
}

}  // namespace npufuse::detail::onnx_io
