// The shipped fusions and clean-ups, tested with no model on graphs that are drawn from their own patterns.
#include "support/catch.hpp"

#include <npufuse/compiled/detail/engine.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/nn/activations.hpp>
#include <npufuse/nn/attention.hpp>
#include <npufuse/nn/cleanups.hpp>
#include <npufuse/nn/linear.hpp>
#include <npufuse/nn/norms.hpp>
#include <npufuse/prove/test_tensor_rule.hpp>

namespace {

namespace nf = npufuse;

TEST_CASE("the shipped rules pass with no model") {
  using namespace nf::nn;
  const auto all = nf::rules(fuse_gelu, fuse_swish, fuse_hard_swish, fuse_layer_norm, fuse_rms_norm, fuse_attention,
                             fuse_matmul_bias, fold_batch_norm, eliminate_identities, eliminate_casts,
                             eliminate_transposes, eliminate_reshapes);
  const nf::prove::verdicts found = nf::prove::test_rule(all, nf::compiled::ops(), {.trials = 100});
  INFO(to_string(found));
  CHECK(found);
}

}  // namespace
