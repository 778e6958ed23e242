#include "files.hpp"

#include <string_view>

#include "ge.hpp"
#include "onnx.hpp"

// Not through load.hpp, which would compile both readers a second time.
npufuse::io::loaded opt::load(const std::string& path, const std::shared_ptr<const npufuse::ir::op_set>& ops) {
  return npufuse::detail::load_file(path, [&](std::string_view bytes) {
    return is_ge_dump(bytes) ? read_ge_dump(bytes, ops) : read_onnx(bytes, ops, path);
  });
}
