// An update in place is inferred and evaluated as any replacement is.
#include "support/catch.hpp"

#include <cstdint>
#include <string>

#include <npufuse/compiled/passes.hpp>
#include <npufuse/pattern.hpp>
#include <npufuse/verify/check.hpp>

#include "support/graph_text.hpp"

namespace {

namespace nf = npufuse;

constexpr auto set_axis = nf::rule<"SetAxis">(nf::any_op(nf::each(nf::list<"xs">)).with(nf::waive_all))
                              .to([](const auto& /*m*/, auto& b, int axis) { return b.update({}, {{"axis", axis}}); });

std::string verdict_on(const std::string& text, int axis) {
  support::graph_text made(text);
  const auto check = [](const nf::proposal<nf::ir::graph>& offered) -> nf::result<> {
    if (nf::verify::check_rewrite(offered).outcome == nf::verify::outcome::passed) return {};
    return nf::error{"it differs"};
  };
  const nf::report report = nf::rewrite(made.g, nf::rules(set_axis), {.max_rewrites = 1, .check = check}, axis);
  return report.applied() != 0 ? "applied" : report.rules[0].declined.begin()->first;
}

}  // namespace

TEST_CASE("check: an update is evaluated with the attributes that it keeps") {
  CHECK(verdict_on("y = Softmax f32[3,4] axis=-1", 1) == "applied");
  CHECK(verdict_on("y = Softmax f32[3,4] axis=-1", 0) == "the check failed");
  CHECK(verdict_on("y = Softmax f32[3,4] axis=-1", 2) == "the replacement is invalid");
  CHECK(verdict_on("y = LayerNormalization f32[3,4] f32[4] axis=-1 epsilon=0.5", 1) == "applied");
}
