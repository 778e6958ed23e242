// The file readers, compiled once so that their users need no protobuf.
#pragma once

#include <memory>
#include <string>

#include <npufuse/io/document.hpp>

namespace opt {

/// `npufuse::io::load`.
npufuse::io::loaded load(const std::string& path, const std::shared_ptr<const npufuse::ir::op_set>& ops);
npufuse::io::loaded load(const std::string& path, const std::shared_ptr<const npufuse::ir::op_set>& ops,
                         const npufuse::io::ge_dump_options& options);

}  // namespace opt
