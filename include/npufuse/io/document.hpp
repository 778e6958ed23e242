// A loaded file of any format: its graph, and what is needed to write it back. This header needs no protobuf.
//
//   const auto file = io::load("in.onnx", ops);
//   nf::rewrite((*file)->graph(), rules);
//   const auto saved = (*file)->save("out.onnx");
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/core/result.hpp>
#include <npufuse/io/files.hpp>
#include <npufuse/io/target.hpp>
#include <npufuse/ir/graph.hpp>

namespace npufuse::io {

/// The dims that an input is to have.
struct input_shape {
  std::string name;
  std::vector<std::int64_t> dims;
};

/// The nodes of a file and its bodies, other than constants, by their type.
struct op_counts {
  std::map<std::string, std::size_t> all;
  /// Those of them that call a local function of ours.
  std::map<std::string, std::size_t> functions;
};

/// A model or a dump, as `load`, `read_onnx` or `read_ge_dump` gives it.
class document {
 public:
  document(const document&) = delete;
  document& operator=(const document&) = delete;
  virtual ~document() = default;

  /// A copy of the graph, or a tensor from it, may outlive the document.
  ir::graph& graph() { return graph_; }
  const ir::graph& graph() const { return graph_; }

  /// "ONNX", "GE native dump" or "GE ONNX-style dump".
  virtual std::string_view format_name() const = 0;
  /// The nodes that the file would hold if saved now, those in bodies included.
  virtual std::size_t node_count() const = 0;
  /// What the file would hold if saved now.
  virtual op_counts count_ops() const {
    op_counts counts;
    count_ops_in(graph_, counts);
    return counts;
  }
  /// What the reader passed over, each as one printable sentence.
  std::span<const std::string> warnings() const { return warnings_; }
  /// Whether the file was dumped at a level that leaves out weights or attributes.
  virtual bool lost_data() const { return false; }
  /// Whether that file holds external data of this document, which writing to it would destroy.
  virtual bool keeps_data_in(const std::string& /*path*/) const { return false; }

  // These three are for ONNX models, and come before any rewrite. After an error the graph computes what it did.

  /// From now on rules consult the target's table, which must outlive the document, and the file is saved for it.
  virtual result<> set_target(const target& /*reader*/) { return only_onnx(); }
  /// Fails for an unknown name, and for dims that contradict the declared ones or make a node invalid.
  virtual result<> fix_input_shapes(std::span<const input_shape> /*shapes*/) { return only_onnx(); }
  /// Makes these values of the main graph its outputs, and erases the nodes that they do not need. The inputs stay.
  virtual result<> keep_outputs(std::span<const std::string> /*names*/) { return only_onnx(); }

  /// The graph as it is now, in the format that it was read from.
  virtual result<std::string> serialize() const = 0;
  /// Writes that file, and any that go with it. After an error, earlier files are as they were.
  virtual result<> save(const std::string& path) const {
    const auto bytes = serialize();
    if (!bytes) return detail::file_error(path, bytes.error().message);
    return write_file(path, *bytes);
  }

 protected:
  explicit document(std::shared_ptr<const ir::op_set> ops) : graph_(std::move(ops)) {}
  void warn(std::string sentence) { warnings_.push_back(std::move(sentence)); }

 private:
  error only_onnx() const { return {"this is for ONNX models, not for a " + std::string(format_name())}; }

  static void count_ops_in(const ir::graph& g, op_counts& counts) {
    for (const ir::node n : g.nodes()) {
      if (g.op_name(n) != "Constant" && g.op_name(n) != "Const") ++counts.all[g.op_name(n)];
      for (const auto& body : g.bodies(n)) count_ops_in(*body, counts);
    }
  }

  ir::graph graph_;
  std::vector<std::string> warnings_;
};

/// How a GE dump is read.
struct ge_dump_options {
  /// A dump does not state its level, and one with no string attribute and no constant looks like level 2. With this
  /// set, an attribute that is not in the file has its default, rather than being unknown.
  bool assume_level_1 = false;
};

/// What every reader returns.
using loaded = result<std::unique_ptr<document>>;

}  // namespace npufuse::io

namespace npufuse::detail {

/// The readers as pointers, so that a program can compile each in a file of its own.
struct file_readers {
  bool (*is_ge_dump)(std::string_view);
  io::loaded (*read_ge_dump)(std::string_view, std::shared_ptr<const ir::op_set>, const io::ge_dump_options&);
  io::loaded (*read_onnx)(std::string_view, std::shared_ptr<const ir::op_set>, const std::string&);
};

/// Hands the bytes of a file to the reader of their format, and words the error for people.
inline io::loaded load_file(const file_readers& readers, const std::string& path,
                            const std::shared_ptr<const ir::op_set>& ops, const io::ge_dump_options& options) {
  const auto bytes = io::read_file(path);
  if (!bytes) return bytes.error();
  if (bytes->empty()) return file_error(path, "is empty");
  io::loaded file =
      readers.is_ge_dump(*bytes) ? readers.read_ge_dump(*bytes, ops, options) : readers.read_onnx(*bytes, ops, path);
  if (file) return file;
  if (is_wide_text(*bytes)) return file_error(path, "is UTF-16 or UTF-32 text; save it as UTF-8");
  const std::string_view format = foreign_format(*bytes);
  if (format.empty()) return file_error(path, file.error().message);
  return file_error(path, std::string("is ").append(format).append(", not an ONNX model or a GE dump"));
}

}  // namespace npufuse::detail
