// GE's file formats.
#include <utility>

#include <npufuse/compiled/io.hpp>
#include <npufuse/io/ge_dump.hpp>
#include <npufuse/io/ge_fusion_result.hpp>
#include <npufuse/io/ge_switches.hpp>

namespace npufuse::compiled {

bool is_ge_dump(std::string_view bytes) { return io::is_ge_dump(bytes); }

io::loaded read_ge_dump(std::string_view bytes, std::shared_ptr<const ir::op_set> ops,
                        const io::ge_dump_options& options) {
  return io::read_ge_dump(bytes, std::move(ops), options);
}

result<io::fusion_switches> parse_fusion_switches(std::string_view text) { return io::parse_fusion_switches(text); }

std::string fusion_result_json(std::span<const pass_report> passes) { return io::fusion_result_json(passes); }

}  // namespace npufuse::compiled
