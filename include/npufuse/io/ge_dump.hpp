// Reads and writes GE's text dumps, `ge_onnx_*.pbtxt` and `ge_proto_*.txt`. What no rule touches is written back as it
// was, unknown fields included. docs/ge-files.md says how a dump maps onto the graph.
//
//   const auto dump = io::read_ge_dump(text, ops);
//   nf::rewrite((*dump)->graph(), rules);
//   const auto saved = (*dump)->save("out.pbtxt");
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <npufuse/io/detail/ge/export.hpp>
#include <npufuse/io/detail/ge/import.hpp>
#include <npufuse/io/detail/ge/native.hpp>
#include <npufuse/io/detail/ge/onnx_style.hpp>
#include <npufuse/io/detail/ge/text_parser.hpp>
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
    read_ops();
    if (assume_level_1) model_.level = 1;
    ge_importer::run(model_, graph());
    if (model_.context.fault) return *model_.context.fault;
    for (std::string& sentence : model_.warnings) warn(std::move(sentence));
    return {};
  }

  std::string_view format_name() const override { return model_.dialect->format_name(); }
  std::size_t node_count() const override { return count(graph()); }
  bool lost_data() const override { return model_.level != 1 || model_.lost_constants; }
  result<std::string> serialize() const override { return ge_exporter::run(model_, graph()); }

 private:
  void read_ops() {
    ge_context& context = model_.context;
    const std::vector<text_field*> blocks = model_.dialect->graphs(model_.text);
    if (blocks.empty()) context.fault = error{"the dump holds no graph"};
    std::optional<int> stated_level;
    for (const text_field* block : blocks) {
      context.expect(*block, text_field::message);
      ge_graph& graph = model_.graphs.emplace_back(ge_graph{std::string(block->text_of("name")), model_.nodes.size()});
      graph.source = block;
      if (block != blocks[0] && !model_.subgraph_by_name.emplace(graph.name, model_.graphs.size() - 1).second) {
        context.fail(block->line, "two subgraphs are named " + detail::quoted(graph.name));
      }
      for (const text_field& field : block->fields) {
        if (context.fault || !model_.dialect->is_op(field) || !context.expect(field, text_field::message)) continue;
        const ge_op& op = model_.nodes.emplace_back(ge_node{model_.dialect->read(field, context)}).op;
        model_.level = std::min(model_.level, model_.dialect->level(op));
        if (const auto* stated = op.find(ge_level_attribute)) {
          stated_level = static_cast<int>(std::clamp<std::int64_t>(stated->value.as_int().value_or(3), 1, 3));
        }
      }
      graph.end = model_.nodes.size();
    }
    model_.level = stated_level.value_or(model_.level);
  }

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
