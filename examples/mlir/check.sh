#!/usr/bin/env bash
# Usage: check.sh OPTIMIZER LLVM_TOOLS_FOLDER
# Runs the pass without a rule file, with one, and with bad ones.
set -euo pipefail
optimizer=$1
tools=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$(readlink -f "$0")")"

# The host's own mlir-opt reads the result back, and so verifies it.
"$optimizer" --npufuse-rules input.mlir | "$tools/mlir-opt" | diff -uB expected.mlir -
"$optimizer" --npufuse-rules=rules=bits.rules input.mlir | "$tools/mlir-opt" | diff -uB expected.mlir -

# Many functions, so that each thread's copy of the pass meets several.
echo 'func.func private @declared(i32) -> i32' >"$work/many.mlir"
for i in $(seq 64); do
  echo "func.func @f$i(%a: i32, %b: i32) -> i32 {
    %zero = arith.constant 0 : i32
    %0 = arith.xori %b, %a : i32
    %1 = arith.xori %b, %0 : i32
    %2 = arith.subi %zero, %1 : i32
    %3 = arith.maxsi %1, %2 : i32
    return %3 : i32
  }"
done >>"$work/many.mlir"
test "$("$optimizer" --npufuse-rules=rules=bits.rules "$work/many.mlir" | grep -c 'math.absi %arg0')" = 64

# The sum is made outside the region, and is yielded too, so the difference goes only with both settings.
echo 'func.func @f(%a: i32, %b: i32, %c: i1) -> i32 {
  %sum = arith.addi %a, %b : i32
  %r = scf.if %c -> i32 {
    %difference = arith.subi %sum, %a : i32
    scf.yield %difference : i32
  } else {
    scf.yield %sum : i32
  }
  return %r : i32
}' >"$work/apart.mlir"
# counts OPTIONS NUMBER
counts() { "$optimizer" "--npufuse-rules=count $1" "$work/apart.mlir" 2>&1 | grep -F "remark: $2 rewrites"; }
counts 'reach=block sharing=always' 0
counts 'reach=dominating sharing=refuse' 0
counts 'reach=dominating sharing=unless_larger' 1

# fails FILE MESSAGE
fails() {
  if "$optimizer" "--npufuse-rules=rules=$work/$1" input.mlir >/dev/null 2>"$work/errors.txt"; then return 1; fi
  grep -F "$2" "$work/errors.txt"
}
fails missing.rules 'missing.rules: No such file'
printf '\nR: arith.addi(x, y) => z;' >"$work/bad.rules"
fails bad.rules 'bad.rules:2:24: this name is not bound'
echo 'Swap: arith.muli(x, y) => arith.muli(y, x);' >"$work/endless.rules"
fails endless.rules 'this rule kept applying: Swap'
