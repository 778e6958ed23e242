// The kernels need no graph. At some sizes, float32 indices make the two gradient rules disagree.
#include <cstdio>
#include <vector>

#include <npufuse/kernels/upsample_nearest.hpp>

namespace k = npufuse::kernels;

int main() {
  const std::vector<float> grad_output{1, 2, 3, 4};
  std::vector<float> grad_input(28);

  for (const auto rule : {k::gradient_rule::window, k::gradient_rule::adjoint}) {
    const auto done =
        k::upsample_nearest2d_grad<float>(grad_output, grad_input, {.input = {1, 28}, .output = {1, 4}, .rule = rule});
    if (!done) return 1;
    std::printf("%s", rule == k::gradient_rule::window ? "window: " : "adjoint:");
    for (const float sum : grad_input) std::printf(" %g", static_cast<double>(sum));
    std::printf("\n");
  }

  const auto refused = k::upsample_nearest2d_grad<float>(grad_output, grad_input, {.input = {1, 28}, .output = {2, 4}});
  if (!refused) std::printf("%s\n", refused.error().message.c_str());
}
