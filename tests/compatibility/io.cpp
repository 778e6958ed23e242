// The file formats. It runs in the folder of this file.
#include <cstddef>
#include <memory>
#include <string>

#include <npufuse/io/files.hpp>

#include "expect.hpp"

namespace nf = npufuse;
namespace io = nf::io;

static_assert(requires { are<nf::result<>>(io::write_file("path", "bytes")); });

#include <npufuse/io/ge_switches.hpp>

static void switches() {
  const auto parsed = io::parse_fusion_switches(R"({"Switch": {"GraphFusion": {"ALL": "off", "Mine": "on"}}})");
  expect(parsed);
  const io::fusion_switches& read = *parsed;
  expect(read.enabled("Mine") && !read.enabled("Other") && read.passes.size() == 1 && read.all == false &&
         read.warnings.empty());
}

#include <npufuse/io/ge_fusion_result.hpp>
#include <npufuse/rewrite.hpp>

static void fusion_result() {
  static_assert(requires(const nf::pipeline_report& done) { are<std::string>(io::fusion_result_json(done.passes)); });
  const nf::report done{.rules = {{.name = "Mine", .matched = 2, .applied = 1}}};
  const std::string json = io::fusion_result_json(done.rules, 3, 4);
  for (const char* key : {"session_and_graph_id_3_4", "graph_fusion", "Mine", "match_times", "effect_times"}) {
    expect(json.find(key) != std::string::npos);
  }
}

#include <npufuse/io/ge_dump.hpp>

static void ge_dump() {
  const auto bytes = io::read_file("data/softmax_grad.txt");
  expect(bytes && io::is_ge_dump(*bytes) && !io::read_file("data/softmax_grad.txt", 10));
  const io::loaded loaded =
      io::read_ge_dump(*bytes, std::make_shared<nf::ir::op_set>(), io::ge_dump_options{.assume_level_1 = true});
  expect(loaded);
  io::document& dump = **loaded;
  expect(dump.format_name() == "GE native dump" && dump.node_count() == 10 && dump.graph().outputs().size() == 1);
  expect(dump.warnings().empty() && !dump.lost_data() && !dump.keeps_data_in("other") &&
         io::is_ge_dump(*dump.serialize()));
  static_assert(requires { are<nf::result<>>(dump.save("path")); });
}

#include <npufuse/io/onnx.hpp>
static_assert(requires(std::shared_ptr<const nf::ir::op_set> ops) {
  are<bool>(static_cast<bool>(io::read_onnx("bytes", ops)));
});

#include <npufuse/io/load.hpp>
static_assert(requires(std::shared_ptr<const nf::ir::op_set> ops) {
  { io::load("path", ops) } -> std::same_as<io::loaded>;
  { io::load("path", ops, {.assume_level_1 = true}) } -> std::same_as<io::loaded>;
});

int main() {
  switches();
  fusion_result();
  ge_dump();
}
