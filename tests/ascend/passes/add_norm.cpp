#include "support/catch.hpp"

#include <string>

#include "ascend/run_pass.hpp"
#include "support/graph_text.hpp"

namespace {

using support::checked_outcome;
using support::graph_text;
using support::on;
using support::only;
using support::op_list;
using support::replaced;
using support::run_pass;

constexpr auto fused = "applied 1";

}  // namespace

TEST_CASE("A residual Add fuses with its norm, and the sum stays available") {
  constexpr auto pass = "AddNormFusionPass";
  const std::string sum = "a = f32[2,3,4]; b = f32[2,3,4]; sum = Add a b; early = Relu sum;";
  for (const std::string norm : {"LayerNormalization sum f32[4] f32[4]", "LayerNormalization sum f32[4] epsilon=0.5",
                                 "LayerNormalization sum f32[3,4] f32[3,4] axis=1",
                                 "RMSNormalization sum f32[4] epsilon=0.5", "RMSNormalization sum f32[3,4] axis=-2"}) {
    const std::string text = sum + "y = " + norm + "; Sum y sum early";
    CAPTURE(text);
    CHECK(checked_outcome(pass, text) == fused);
    graph_text t(text);
    t.g.add_output(t.values["sum"], "hidden");
    CHECK(run_pass(pass, t.g, {}) == "a SoC is chosen");
    CHECK(run_pass(pass, t.g, on("Ascend950")) == fused);
    const std::string op = "Add" + norm.substr(0, norm.find(' '));
    CHECK(op_list(t.g) == op + " Relu Sum");
    CHECK(t.g.outputs()[1] == t.g.outputs(only(t.g, op))[1]);
    CHECK(t.g.name(t.g.outputs()[1]) == "hidden");
  }
  const std::string plain = sum + "LayerNormalization sum f32[4]";
  CHECK(checked_outcome(pass, replaced(plain, "f32[2,3,4]", "f32[n,?,4]")) == fused);
  CHECK(checked_outcome(pass, replaced(plain, "Add a b", "Add a a")) == fused);
  CHECK(checked_outcome(pass, replaced(plain, "Add a b", "Add a f32[4]")) == "the addends do not differ in shape");
  CHECK(checked_outcome(pass, replaced(plain, "f32", "f64")) == "the data is float16, bfloat16 or float32");
  CHECK(checked_outcome(pass, sum + "LayerNormalization a sum") == "no match");
  CHECK(checked_outcome(pass, sum + "LayerNormalization sum early") == "fusing would make a cycle");
  CHECK(checked_outcome(pass, sum + "LayerNormalization sum sum") == "the replacement reads what it replaces");
  CHECK(checked_outcome(pass, sum + "y,mean = LayerNormalization sum f32[4]") == "an inner value escapes");
  CHECK(checked_outcome(pass, sum + "y = RMSNormalization sum f32[4]; z = RMSNormalization sum f32[4]; Mul y z") ==
        fused);
}
