#include "onnx.hpp"

#include <utility>

#include <npufuse/io/onnx.hpp>

npufuse::io::loaded opt::read_onnx(std::string_view bytes, std::shared_ptr<const npufuse::ir::op_set> ops,
                                   const std::string& path) {
  return npufuse::io::read_onnx(bytes, std::move(ops), path);
}
