#!/usr/bin/env bash
# Usage: check.sh PLUGIN LLVM_TOOLS_FOLDER
# Runs the plug-in on what clang makes of sample.c, and compares the program's output before and after.
set -euo pipefail
plugin=$1
tools=$2
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$tools/clang" -S -emit-llvm -g -O0 -Xclang -disable-O0-optnone -ffp-contract=off -fno-signed-zeros \
  "$here/sample.c" -o "$work/before.ll"
"$tools/opt" -load-pass-plugin="$plugin" -passes='mem2reg,npufuse-peepholes<report>,verify' \
  -S "$work/before.ll" -o "$work/after.ll" 2>&1 | diff -u "$here/expected.txt" -
"$tools/lli" "$work/before.ll" >"$work/before.txt"
"$tools/lli" "$work/after.ll" >"$work/after.txt"
test -s "$work/before.txt"
diff -u "$work/before.txt" "$work/after.txt"
