// Reads an ONNX model or a GE dump from memory, runs every shipped pass on it, and writes it. The passes must settle
// and leave a valid graph, and what is written must read back.
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <npufuse/compiled/io.hpp>
#include <npufuse/compiled/ops.hpp>
#include <npufuse/compiled/passes.hpp>
#include <npufuse/ir/dot.hpp>
#include <npufuse/ir/validate.hpp>

#include "require.hpp"

namespace {

npufuse::io::loaded read(std::string_view bytes) {
  static const auto ops = npufuse::compiled::ops();
  return npufuse::compiled::is_ge_dump(bytes) ? npufuse::compiled::read_ge_dump(bytes, ops)
                                              : npufuse::compiled::read_onnx(bytes, ops);
}

npufuse::compiled::pipeline all_passes() {
  npufuse::compiled::pipeline passes(npufuse::compiled::infer_types);
  npufuse::compiled::add_all_cann_passes(passes);
  npufuse::compiled::add_cleanup_passes(passes);
  npufuse::compiled::add_fusion_passes(passes);
  npufuse::compiled::add_ascend_passes(passes);
  npufuse::compiled::add_transfer_pass(passes);
  require(npufuse::compiled::add_decomposition_pass(passes, "mlir_dvm", false));
  return passes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const npufuse::compiled::pipeline passes = all_passes();
  const auto file = read({reinterpret_cast<const char*>(data), size});
  if (!file) return 0;
  // The input's length picks the settings, so that a model needs no header to be a seed.
  const npufuse::ascend::settings target{
      .soc = require(npufuse::ascend::parse_soc(size % 2 == 0 ? "Ascend950" : "Ascend910B")),
      .cann_compatible = size % 3 == 0};
  const auto enabled = [&](const npufuse::pass_info& pass) {
    return size % 5 == 0 || pass.name != "DecompositionPass";
  };
  const npufuse::pipeline_report done = passes.run((*file)->graph(), target, {.enabled = enabled});
  if (done.stopped == npufuse::stop_reason::did_not_settle) require(npufuse::result<>(*done.failure));
  require(npufuse::ir::validate((*file)->graph()));
  npufuse::ir::to_dot((*file)->graph());
  require(read(require((*file)->serialize())));
  return 0;
}
