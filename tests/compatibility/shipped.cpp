// The shipped ops, rules and passes, and the Ascend devices. The driver runs the passes, so most are only named here.
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <npufuse/ir/traits.hpp>
#include <npufuse/rewrite.hpp>

#include "expect.hpp"

namespace nf = npufuse;
using nf::ir::graph;
using element = nf::element_type;

#include <npufuse/ir/standard_ops.hpp>
static_assert(requires(nf::ir::op_set& ops) { nf::ir::define_standard_ops(ops); });

#include <npufuse/nn/ops.hpp>
static_assert(requires(nf::ir::op_set& ops) { nf::nn::define_ops(ops); });

#include <npufuse/nn/cleanups.hpp>
static_assert(requires {
  nf::rules(nf::nn::eliminate_identities, nf::nn::eliminate_casts, nf::nn::eliminate_transposes,
            nf::nn::eliminate_reshapes);
});

#include <npufuse/nn/norms.hpp>
static_assert(requires { nf::rules(nf::nn::fuse_layer_norm, nf::nn::fuse_rms_norm); });

#include <npufuse/nn/activations.hpp>
static_assert(requires { nf::rules(nf::nn::fuse_gelu, nf::nn::fuse_swish, nf::nn::fuse_hard_swish); });

#include <npufuse/nn/attention.hpp>
static_assert(requires { nf::rules(nf::nn::fuse_attention); });

#include <npufuse/nn/linear.hpp>
static_assert(requires { nf::rules(nf::nn::fuse_matmul_bias, nf::nn::fold_batch_norm); });

#include <npufuse/nn/dead_nodes.hpp>
static_assert(requires(graph& g) { nf::nn::remove_dead_nodes(g); });

#include <npufuse/nn/constant_folding.hpp>
static_assert(requires(graph& g) { nf::nn::fold_constants(g); });

#include <npufuse/nn/cleanup_passes.hpp>
static_assert(requires(nf::pipeline<graph>& passes) { nf::nn::add_cleanup_passes(passes); });

#include <npufuse/nn/fusion_passes.hpp>
static_assert(requires(nf::pipeline<graph, int>& passes) { nf::nn::add_fusion_passes(passes); });

#include <npufuse/nn/decompositions.hpp>
static_assert(requires {
  nf::rules(nf::nn::decompose_expm1, nf::nn::decompose_erfc, nf::nn::decompose_erf,
            nf::nn::decompose_gelu(nf::nn::gelu_accuracy::fast),
            nf::nn::decompose_gelu_grad(nf::nn::gelu_accuracy::exact), nf::nn::decompose_softmax_grad,
            nf::nn::decompose_convolution_backward);
});

#include <npufuse/nn/decompositions_batch_norm.hpp>
static_assert(requires { nf::rules(nf::nn::decompose_batch_norm); });

#include <npufuse/ascend/soc.hpp>
namespace ascend = nf::ascend;

static ascend::soc soc_named(const char* name) {
  const auto found = ascend::parse_soc(name);
  expect(found);
  return *found;
}

static void socs() {
  const ascend::soc chip = soc_named("ascend910b3");
  expect(chip.short_name == "Ascend910B" && chip.full_name == "Ascend910B3" && chip.ai_cores == 20 &&
         chip.vector_cores == 40);
  expect(!ascend::parse_soc("Ascend951") && !ascend::known_socs().empty());
}

#include <npufuse/ascend/op_support.hpp>

static void op_support() {
  expect(ascend::can_run(soc_named("Ascend950"), "SoftmaxGradExt", element::float16));
  expect(!ascend::can_run(soc_named("Ascend910B"), "SoftmaxGradExt", element::float16));
  expect(ascend::why_unsupported(soc_named("Ascend910B"), "SoftmaxGradExt", element::float16));
}

#include <npufuse/ascend/settings.hpp>
static_assert(requires(const ascend::settings& target, const std::vector<ascend::conv_shapes>& shapes) {
  ascend::settings{
      .soc = {}, .cann_compatible = true, .filter_rule = ascend::conv_filter_rule::cores, .transposed_shapes = shapes};
  exist(ascend::conv_filter_rule::fixed, ascend::cann_transposed_shapes[0],
        ascend::conv_shapes{.y = {1, 1, 1, 1, 1}, .filter = {}, .out_backprop = {}});
  are<bool>(target.has_kernel("Op", element::float16));
});

#include <npufuse/ascend/softmax_grad.hpp>

static void softmax_gradient() {
  namespace softmax = ascend::softmax_grad;
  static_assert(requires {
    nf::rules(softmax::fuse_v2, softmax::fuse_any_order);
    exist(softmax::v1, softmax::v2, softmax::any_order, softmax::pytorch);
  });
  graph g;
  const auto grad = g.add_input("grad", {element::float16, nf::dims{2, 8}});
  const auto y = g.add_input("y", {element::float16, nf::dims{2, 8}});
  const auto scale = g.add_input("scale", {element::float16, nf::dims{}});
  const auto axes = g.add_constant(nf::tensor::from_integers(element::int64, {1}, {-1}));
  const auto sum = g.add("ReduceSum", {g.add("Mul", {grad, y}), axes}, {{"keepdims", 1}});
  g.add_output(g.add("Mul", {g.add("Mul", {scale, y}), g.add("Sub", {grad, sum})}));

  int found = 0;
  const auto visit = [&](auto /*index*/, const auto& m) {
    expect(m[softmax::grad] == grad && m[softmax::x1] == y && m[softmax::x2] == scale);
    expect(m[softmax::axes] == axes && m[softmax::keepdims].as_int() == 1);
    ++found;
  };
  nf::for_each_match(g, softmax::fuse_v1, visit, ascend::settings{});
  expect(found == 0);
  nf::for_each_match(g, softmax::fuse_v1, visit, ascend::settings{.soc = soc_named("Ascend950")});
  expect(found == 1);
}

#include <npufuse/ascend/conv3d.hpp>
static_assert(requires { nf::rules(ascend::conv3d_input_to_v2, ascend::conv3d_filter_to_v2); });

#include <npufuse/ascend/add_norm.hpp>
static_assert(requires { nf::rules(ascend::fuse_add_norm); });

#include <npufuse/ascend/upsample.hpp>
static_assert(requires { nf::rules(ascend::resize_to_upsample, ascend::fuse_upsample_grad); });

#include <npufuse/ascend/device_mapping.hpp>

static void device_names() {
  using ascend::device_spec;
  const device_spec cuda = ascend::device{"cuda", 2};
  const device_spec npu = ascend::device{"npu", 2};
  expect(ascend::map_device_name("cuda:3") == "npu:3" && ascend::map_collective_backend("nccl") == "hccl");
  expect(ascend::map_device(cuda) == npu && ascend::map_device(std::int64_t{2}) == device_spec(std::string("npu:2")));
  expect(ascend::map_devices({cuda, true}) == std::vector<device_spec>{npu, true});
  expect(ascend::map_device_pairs(ascend::device_pairs{{cuda, cuda}}) == ascend::device_pairs{{npu, npu}});
  expect(ascend::map_device_argument(ascend::argument_place{.op = "to", .name = "device"}, "cuda") ==
         nf::attribute("npu"));
}

#include <npufuse/ascend/drivers.hpp>

static void drivers() {
  const ascend::driver_probe active = [] { return ascend::driver_state::active; };
  ascend::driver_registry registry;
  expect(registry.add({"first", active}) && registry.add({"idle", [] { return ascend::driver_state::inactive; }}));
  expect(registry.add({.name = "second", .probe = active, .on_disable = [] { return nf::result<>{}; }}));
  expect(!registry.select() && *registry.select("second") == "second");
  expect(*registry.disable("second") == ascend::disable_outcome::disabled);
  expect(*registry.disable("second") == ascend::disable_outcome::already_disabled);
  expect(*registry.disable("other") == ascend::disable_outcome::absent && *registry.select() == "first");
}

#include <npufuse/ascend/probes.hpp>
static_assert(requires {
  are<ascend::driver_probe>(ascend::ascend_probe(), ascend::ascend_probe("root"), ascend::nvidia_probe(),
                            ascend::nvidia_probe("root"));
});

#include <npufuse/ascend/transfer.hpp>
static_assert(requires(nf::pipeline<graph, ascend::settings>& passes) { ascend::add_transfer_pass(passes); });

#include <npufuse/ascend/cann_passes.hpp>
static_assert(requires(nf::pipeline<graph, ascend::settings>& passes) { ascend::add_cann_passes(passes); });

#include <npufuse/ascend/passes.hpp>
static_assert(requires(nf::pipeline<graph, ascend::settings>& passes) { ascend::add_ascend_passes(passes); });

#include <npufuse/ascend/decompositions.hpp>
static_assert(requires(nf::pipeline<graph, ascend::settings>& passes) {
  ascend::decompositions<graph, ascend::settings>(nf::nn::gelu_accuracy::fast);
  passes.add(ascend::decomposition_pass(*ascend::decompositions<graph, ascend::settings>().table_for("triton")));
});

#include <npufuse/ascend/ops.hpp>
static_assert(requires(nf::ir::op_set& ops) {
  ascend::define_ops(ops);
  graph(ascend::all_ops());
  nf::ir::op_set(*ascend::all_ops());
});

int main() {
  socs();
  op_support();
  softmax_gradient();
  device_names();
  drivers();
}
