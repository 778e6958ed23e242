// A program written for CUDA starts on an NPU: one driver is chosen, its device names are mapped, and the back end's
// table decides which ops are taken apart.
#include <iostream>
#include <string>

#include <npufuse/ascend/device_mapping.hpp>
#include <npufuse/ascend/drivers.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>

namespace nf = npufuse;
namespace ascend = npufuse::ascend;

int main() {
  // As under a compatibility layer, both claim to be active. A real program gives ascend_probe() and nvidia_probe().
  ascend::driver_registry drivers;
  for (const char* name : {"ascend", "nvidia"}) {
    if (!drivers.add({name, [] { return ascend::driver_state::active; }})) return 1;
  }
  if (const auto undecided = drivers.select(); !undecided) std::cout << undecided.error() << '\n';
  if (!drivers.disable("nvidia")) return 1;
  const auto driver = drivers.select();
  if (!driver) return 1;
  std::cout << "driver: " << *driver << '\n';
  std::cout << "cuda:1 is " << ascend::map_device_name("cuda:1") << ", and nccl is "
            << ascend::map_collective_backend("nccl") << '\n';

  nf::ir::graph model(nf::compiled::ops());
  const auto x = model.add_input("x", {nf::element_type::float16, nf::dims{8}});
  model.add_output(model.add("Expm1", {model.add("Gelu", {x})}));
  nf::compiled::infer_types(model);

  const auto registry = nf::compiled::decompositions();  // ascend::decompositions<nf::ir::graph, ascend::settings>()
  for (const char* backend : {"triton", "mlir_dvm", "mlir"}) {
    const auto table = registry.table_for(backend);
    nf::ir::graph graph = model;
    const auto done = table ? table->apply(graph) : table.error();
    if (!done) {
      std::cout << done.error() << '\n';
      continue;
    }
    for (const nf::rule_report& rule : done->rules) {
      if (rule.applied != 0) std::cout << backend << ": " << rule.name << '\n';
    }
  }
}
