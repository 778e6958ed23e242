// Chooses the reader. It does not use io/load.hpp, which would compile both readers a second time.
#include <npufuse/compiled/io.hpp>

namespace npufuse::compiled {

io::loaded load(const std::string& path, const std::shared_ptr<const ir::op_set>& ops,
                const io::ge_dump_options& options) {
  return detail::load_file({is_ge_dump, read_ge_dump, read_onnx}, path, ops, options);
}

}  // namespace npufuse::compiled
