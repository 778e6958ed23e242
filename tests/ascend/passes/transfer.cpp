#include "support/catch.hpp"

#include <string>

#include "ascend/run_pass.hpp"
#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;
using support::graph_text;
using support::only;
using support::run_pass;

}  // namespace

TEST_CASE("TransferToNpuPass renames devices on any node, in bodies too") {
  graph_text t(
      "a = Load f32[1] map_location=cuda:1 file=cuda device=cuda_model.pt; b = Copy a device_ids=[0,1];"
      "c = aten::to b device_ids=[0,1]; AllReduce c backend=cpu:gloo,cuda:nccl");
  nf::ir::graph& body = t.g.add_body(t.last, "body");
  const nf::ir::node inner{body.add("Empty", {}, {{"device", 2}}).id};
  CHECK(run_pass("TransferToNpuPass", t.g, {}) == "applied 4");
  const auto text = [&](const char* op, const char* name) { return to_string(t.g.attribute_of(only(t.g, op), name)); };
  CHECK(text("Load", "map_location") == R"("npu:1")");
  CHECK(text("Load", "file") == R"("cuda")");
  CHECK(text("Load", "device") == R"("cuda_model.pt")");
  CHECK(text("Copy", "device_ids") == "[0,1]");
  CHECK(text("aten::to", "device_ids") == R"(["npu:0","npu:1"])");
  CHECK(text("AllReduce", "backend") == R"("cpu:gloo,npu:hccl")");
  CHECK(body.attribute_of(inner, "device") == "npu:2");
}
