// A user's program that needs all three libraries behind the component io.
#include <onnx/onnx_pb.h>

#include <npufuse/io/ge_switches.hpp>

int main() {
  onnx::ModelProto model;
  model.set_producer_name("user");
  const auto switches = npufuse::io::parse_fusion_switches(R"({"Switch": {"GraphFusion": {"ALL": "off"}}})");
  return !model.SerializeAsString().empty() && switches && !switches->enabled("AnyPass") ? 0 : 1;
}
