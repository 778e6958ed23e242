// The ONNX reader and writer.
#include <utility>

#include <npufuse/compiled/io.hpp>
#include <npufuse/io/onnx.hpp>

namespace npufuse::compiled {

io::loaded read_onnx(std::string_view bytes, std::shared_ptr<const ir::op_set> ops, const std::string& path) {
  return io::read_onnx(bytes, std::move(ops), path);
}

}  // namespace npufuse::compiled
