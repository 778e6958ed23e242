// The file formats, already compiled. Link npufuse::compiled_io. Each function is that of the same name in `io`.
//
//   const auto file = compiled::load("model.onnx", compiled::ops());
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/io/document.hpp>
#include <npufuse/io/ge_switch_table.hpp>
#include <npufuse/pass/pipeline_report.hpp>

namespace npufuse::compiled {

io::loaded load(const std::string& path, const std::shared_ptr<const ir::op_set>& ops,
                const io::ge_dump_options& options = {});
io::loaded read_onnx(std::string_view bytes, std::shared_ptr<const ir::op_set> ops, const std::string& path = {});

bool is_ge_dump(std::string_view bytes);
io::loaded read_ge_dump(std::string_view bytes, std::shared_ptr<const ir::op_set> ops,
                        const io::ge_dump_options& options = {});
result<io::fusion_switches> parse_fusion_switches(std::string_view text);
std::string fusion_result_json(std::span<const pass_report> passes);

}  // namespace npufuse::compiled
