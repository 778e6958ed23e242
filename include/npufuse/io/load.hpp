// Loading a model or a dump, in the format that its content shows. Needs protobuf and ONNX's message classes.
//
//   const auto file = io::load("model.onnx", ops);
//   if (!file) std::cerr << file.error() << '\n';
#pragma once

#include <memory>
#include <string>

#include <npufuse/io/document.hpp>
#include <npufuse/io/ge_dump.hpp>
#include <npufuse/io/onnx.hpp>

namespace npufuse::io {

/// Binary ONNX, or one of GE's text dumps. An error names the file, the place and the cause.
/// `options` do not concern an ONNX model.
inline loaded load(const std::string& path, const std::shared_ptr<const ir::op_set>& ops,
                   const ge_dump_options& options = {}) {
  return detail::load_file({is_ge_dump, read_ge_dump, read_onnx}, path, ops, options);
}

}  // namespace npufuse::io
