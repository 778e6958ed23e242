#include "files.hpp"

#include "ge.hpp"
#include "onnx.hpp"

// Not through load.hpp, which would compile both readers a second time.
npufuse::io::loaded opt::load(const std::string& path, const std::shared_ptr<const npufuse::ir::op_set>& ops) {
  return load(path, ops, {});
}

npufuse::io::loaded opt::load(const std::string& path, const std::shared_ptr<const npufuse::ir::op_set>& ops,
                              const npufuse::io::ge_dump_options& options) {
  return npufuse::detail::load_file({is_ge_dump, read_ge_dump, read_onnx}, path, ops, options);
}
