#!/usr/bin/env bash
# Usage: check_plugin.sh RUN_GE_PLUGIN PLUGIN
# Runs the example plug-in, which has GE's ABI, in the double of GE.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
run=("$1" "$2")
block=$root/tests/data/ge/llm_block.txt
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset NPUFUSE_RULES

# expect PATTERN DUMP [SOC]: the output, then the exit status.
expect() {
  local output status=0
  output=$("${run[@]}" "${@:2}" 2>&1) || status=$?
  # shellcheck disable=SC2053  # it is a pattern
  [[ "$output, $status" == $1 ]] || { echo "For ${*:2}, expected $1 but got $output, $status" && exit 1; }
}

symbols=$(nm --dynamic --demangle "$2")
[[ $symbols == *"std::string::"* && $symbols != *__cxx11::basic_string* && $symbols != *protobuf* ]] ||
  { echo "The plug-in does not have GE's ABI, or needs protobuf" && exit 1; }

expect 'Add\*2 AddRmsNorm AddRmsNormDynamicQuantV2 BatchMatMulV3\*2 DynamicQuant MatMulV3 QuantBatchMatmulV3\*3 QuantUpdateScatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2, 0' "$block" Ascend950
expect 'AddRmsNormDynamicQuantV2 AscendQuantV2 BatchMatMul BatchMatMulV2 MatMulV2 MultiAddRmsNormDynamicQuant QuantBatchMatmulV3\*3 Scatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2, 0' "$block" Ascend910B3
expect 'AscendQuantV2 BatchMatMul BatchMatMulV2 Cast MatMulV2 MultiAddRmsNormDynamicQuant\*2 QuantBatchMatmulV3\*3 Scatter SoftmaxV2 SwiGlu WeightQuantBatchMatmulV2, 0' "$block" Ascend910_9391

# The norms stay without a SoC, with an unknown one, and on the first-generation part that GE calls Ascend910B.
expect '* AddRmsNorm\*2 *, 0' "$block"
expect 'npufuse: only the portable passes run: unknown SoC* AddRmsNorm\*2 *, 0' "$block" Ascend1000
expect '* AddRmsNorm\*2 *, 0' "$block" Ascend910B

# op NAME TYPE INPUT...
op() {
  local input port='{ dtype: DT_FLOAT shape { dim: 4 } layout: "ND" }'
  echo "op { name: \"$1\" type: \"$2\" output_desc $port"
  for input in "${@:3}"; do echo "input: \"$input:0\" input_desc $port"; done
  echo "}"
}
echo "graph { $(op x Data && op a Neg x && op b Neg a && op y Mul b x && op out NetOutput y) }" >"$work/square.txt"
echo "graph { $(op a Neg b && op b Neg a) }" >"$work/cycle.txt"
echo "Broken: Mul(x" >"$work/broken.rules"
echo "Own: Mul(x, y) => ge::Own(x, y);" >"$work/own.rules"

expect 'Mul, 0' "$work/square.txt"
NPUFUSE_RULES=$root/examples/ge/fusions.rules expect 'Square, 0' "$work/square.txt"
NPUFUSE_RULES=$work/own.rules expect 'npufuse: * has not registered*Mul, 0' "$work/square.txt"
NPUFUSE_RULES=$work/broken.rules expect 'Mul Neg\*2*NpufusePass failed: *broken.rules:*, 1' "$work/square.txt"
NPUFUSE_RULES=$work/missing.rules expect 'Mul Neg\*2*NpufusePass failed: *missing.rules*, 1' "$work/square.txt"
expect 'npufuse: the graph is left as it is: *cycle*Neg\*2, 0' "$work/cycle.txt"
