#include "support/catch.hpp"

#include <string>
#include <utility>

#include "ascend/run_pass.hpp"

namespace {

using support::checked_outcome;
using support::replaced;

constexpr auto fused = "applied 1";

}  // namespace

TEST_CASE("A Reshape and a sum over blocks become UpsampleNearest2dGrad") {
  constexpr auto pass = "UpsampleNearest2dGradFusionPass";
  const std::string blocks = "r = Reshape f32[2,3,8,15] i64[6]=2,3,4,2,5,3;";
  const std::string one_sum = blocks + "ReduceSum r i64[2]=3,5 keepdims=0";
  const std::string two_sums = blocks + "s = ReduceSum r i64[1]=5 keepdims=0; ReduceSum s i64[1]=3 keepdims=0";
  const std::string wrong_axes = "the sums are over the two factors";
  const std::string wrong_split = "the Reshape splits the height and width of a static NCHW image";
  const std::string no_kernel = "the SoC has UpsampleNearest2dGrad for this element type";
  const std::pair<std::string, std::string> rows[] = {
      {one_sum, fused},
      {replaced(one_sum, "=3,5", "=-1,-3"), fused},
      {replaced(one_sum, "=2,3,4,2,5,3", "=0,0,8,1,-1,3"), fused},
      {one_sum + "; ReduceSum y i64[1]=0 keepdims=0", fused},
      {two_sums, fused},
      {replaced(replaced(two_sums, "=3 ", "=4 "), "=5 ", "=3 "), fused},
      {replaced(two_sums, "=3 ", "=4 "), wrong_axes},
      {replaced(one_sum, "=3,5", "=2,4"), wrong_axes},
      {replaced(one_sum, "=3,5", "=3,9"), wrong_axes},
      {replaced(one_sum, "i64[2]=3,5", "i64[0]="), wrong_axes},
      {replaced(one_sum, "=2,3,4,2,5,3", "=2,3,5,3,4,2"), wrong_split},
      {replaced(one_sum, "=2,3,4,2,5,3", "=3,2,4,2,5,3"), wrong_split},
      {replaced(one_sum, "f32[2,", "f32[n,"), wrong_split},
      {replaced(one_sum, "f32", "i32"), no_kernel},
      {replaced(one_sum, "keepdims=0", "keepdims=1"), "no match"},
  };
  for (const auto& [text, expected] : rows) {
    CAPTURE(text);
    CHECK(checked_outcome(pass, text) == expected);
  }
  CHECK(checked_outcome(pass, one_sum, "Ascend910_93") == fused);
  CHECK(checked_outcome(pass, one_sum, "Ascend950") == no_kernel);
}
