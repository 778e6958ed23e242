#include "support/catch.hpp"

#include <string>
#include <utility>

#include "ascend/run_pass.hpp"

namespace {

using support::checked_outcome;
using support::replaced;

constexpr auto fused = "applied 1";

}  // namespace

TEST_CASE("A nearest Resize becomes UpsampleNearest only where it reads the same pixels") {
  constexpr auto pass = "ResizeToUpsampleNearestPass";
  const std::string floor = " coordinate_transformation_mode=asymmetric nearest_mode=floor";
  const std::string twice = "Resize f32[1,2,4,6] _ f32[4]=1,1,2,2";
  const std::string differs = "UpsampleNearest reads the same pixels";
  const std::string not_image = "the images are NCHW with known heights and widths";
  const std::string no_kernel = "the SoC has UpsampleNearest for this element type";
  const std::pair<std::string, std::string> rows[] = {
      {twice + floor, fused},
      {twice, fused},
      {twice + " cubic_coeff_a=-0.5 exclude_outside=1", fused},
      {replaced(twice, "[1,2,4,6]", "[n,2,4,6]"), fused},
      {"Resize f32[1,2,4,6] f32[0]= f32[0]= i64[4]=1,2,7,9" + floor, fused},
      {"Resize f32[1,2,5,7] _ f32[4]=1,1,1.7,0.6" + floor, fused},
      {"Resize f32[1,2,4,6] _ f32[2]=3,2 axes=[-1,2]", fused},
      {"Resize f32[1,2,4,6] _ _ i64[4]=1,2,6,9 nearest_mode=round_prefer_ceil", fused},
      {"Resize-10 f32[1,2,4,6] f32[4]=1,1,3,2", fused},
      {"Upsample f32[1,2,4,6] f32[4]=1,1,1.5,2", fused},
      {"Resize f32[1,2,4,6] _ _ i64[4]=1,2,3,6", differs},
      {twice + " coordinate_transformation_mode=asymmetric nearest_mode=ceil", differs},
      {"Resize f32[1,2,4,6] _ f32[4]=1,1,1.1,2" + floor, differs},
      {"Resize f32[1,2,4,6] _ f32[4]=1,2,2,2", "only height and width change"},
      {"Resize f32[1,4,4,6] _ f32[4]=1,1.1,2,2" + floor, "only height and width change"},
      {"Resize f32[1,2,4,6] _ _ i64[4]=2,2,8,12", "only height and width change"},
      {"Resize f32[1,2,4,6] f32[8]=0,0,0,0,1,1,0.5,0.5 _ i64[4]=1,2,4,6 "
       "coordinate_transformation_mode=tf_crop_and_resize",
       "nothing is cropped"},
      {"Resize f32[1,2,4,6] _ f32[4]", not_image},
      {"Resize f32[1,2,h,w] _ f32[4]=1,1,2,2", not_image},
      {"Resize f32[1,2,4] _ f32[3]=1,1,2", not_image},
      {replaced(twice, "f32[1,", "f64[1,"), no_kernel},
      {twice + " mode=linear", "no match"},
  };
  for (const auto& [text, expected] : rows) {
    CAPTURE(text);
    CHECK(checked_outcome(pass, text) == expected);
  }
  CHECK(checked_outcome(pass, twice, "Ascend950") == no_kernel);
  CHECK(checked_outcome(pass, twice, "Ascend310P") == fused);
  CHECK(checked_outcome(pass, replaced(twice, "f32[1,", "bf16[1,"), "Ascend310P") == no_kernel);

  // Whatever fuses has its numbers compared.
  for (const char* coordinates : {"asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"}) {
    for (const char* rounding : {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}) {
      for (const char* sizes : {"1,3", "7,4", "13,23", "28,12"}) {
        const std::string text = std::string("Resize f32[1,1,14,6] _ _ i64[4]=1,1,") + sizes +
                                 " coordinate_transformation_mode=" + coordinates + " nearest_mode=" + rounding;
        CAPTURE(text);
        const std::string found = checked_outcome(pass, text);
        CHECK((found == fused || found == differs));
      }
    }
  }
}
