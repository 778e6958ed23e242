// Reads and writes GE's text dumps, `ge_onnx_*.pbtxt` and `ge_proto_*.txt`. What no rule touches is written back as it
// was, unknown fields included. docs/ge-files.md says how a dump maps onto the graph.
//
//   const auto dump = io::read_ge_dump(text, ops);
//   nf::rewrite((*dump)->graph(), rules);
//   const auto saved = (*dump)->save("out.pbtxt");
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <npufuse/io/detail/ge/export.hpp>
#include <npufuse/io/detail/ge/import.hpp>
#include <npufuse/io/detail/ge/native.hpp>
#include <npufuse/io/detail/ge/onnx_style.hpp>
#include <npufuse/io/detail/ge/text.hpp>
#include <npufuse/io/document.hpp>

namespace npufuse::detail {

class ge_document final : public io::document {
 public:
  explicit ge_document(std::shared_ptr<const ir::op_set> ops) : document(std::move(ops)) {}

  result<> read(std::string_view bytes, bool assume_level_1) {
    if (bytes.size() > max_file_size) return error{"the dump is larger than the limit of 2 GiB"};
    auto parsed = text_parser(without_byte_order_mark(bytes)).parse();
    if (!parsed) return parsed.error();
    model_.text = *std::move(parsed);
    const text_field* const root = model_.text.find("graph");
    if (model_.text.find("ir_version") != nullptr || (root != nullptr && root->find("node") != nullptr)) {
      for (const text_field& field : model_.text.fields) {
        if (field.name == "graph" && &field != root)
          return error{"line " + std::to_string(field.line) + ": a second graph, but an ONNX-style dump has only one"};
      }
      model_.dialect = std::make_unique<ge_onnx_dialect>();
    } else {
      model_.dialect = std::make_unique<ge_native_dialect>();
    }
    model_.context.port_budget += bytes.size() / 8;
    ge_importer::run(model_, graph(), assume_level_1);
    if (model_.context.fault) return *model_.context.fault;
    for (std::string& sentence : model_.warnings) warn(std::move(sentence));
    return {};
  }

  std::string_view format_name() const override { return model_.dialect->format_name(); }
  std::size_t node_count() const override { return count(graph()); }
  bool lost_data() const override { return model_.level != 1 || model_.lost_constants; }
  result<std::string> serialize() const override { return ge_exporter::run(model_, graph()); }

 private:
  static std::size_t count(const ir::graph& g) {
    std::size_t total = 0;
    for (const ir::node n : g.nodes()) {
      total += is_in_ge_file(g, n) ? 1U : 0U;
      for (const auto& body : g.bodies(n)) total += count(*body);
    }
    return total;
  }

  ge_model model_;
};

}  // namespace npufuse::detail

namespace npufuse::io {

/// Whether `bytes` are protobuf text that may hold a graph. `read_ge_dump` then says what else is wrong with them.
inline bool is_ge_dump(std::string_view bytes) {
  const std::string_view start = detail::without_byte_order_mark(bytes).substr(0, 1U << 20U);
  const bool has_keyword = start.find("graph") != std::string_view::npos || start.starts_with("ir_version");
  return has_keyword && detail::text_parser(start).starts_with_field();
}

/// Either dump, told apart by content. An error names the line and the cause.
inline loaded read_ge_dump(std::string_view bytes, std::shared_ptr<const ir::op_set> ops,
                           const ge_dump_options& options = {}) {
  auto dump = std::make_unique<detail::ge_document>(std::move(ops));
  if (const auto read = dump->read(bytes, options.assume_level_1); !read) return read.error();
  return std::unique_ptr<document>(std::move(dump));
}

}  // namespace npufuse::io
