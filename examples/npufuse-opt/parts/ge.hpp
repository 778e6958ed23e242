// GE's file formats, compiled once. The headers io/ge_*.hpp document these functions.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <npufuse/io/document.hpp>
#include <npufuse/io/ge_switch_table.hpp>
#include <npufuse/pass/pipeline_report.hpp>

namespace opt {

bool is_ge_dump(std::string_view bytes);
npufuse::io::loaded read_ge_dump(std::string_view bytes, std::shared_ptr<const npufuse::ir::op_set> ops,
                                 const npufuse::io::ge_dump_options& options = {});
npufuse::result<npufuse::io::fusion_switches> parse_fusion_switches(std::string_view text);
std::string fusion_result_json(std::span<const npufuse::pass_report> passes);

}  // namespace opt
