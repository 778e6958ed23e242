// The ONNX reader and writer, compiled once.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <npufuse/io/document.hpp>

namespace opt {

/// `npufuse::io::read_onnx`.
npufuse::io::loaded read_onnx(std::string_view bytes, std::shared_ptr<const npufuse::ir::op_set> ops,
                              const std::string& path = {});

}  // namespace opt
