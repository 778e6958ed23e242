#!/usr/bin/env bash
# Usage: real_code.sh PLUGIN LLVM_TOOLS_FOLDER
# Runs peepholes.rules on what clang and mem2reg make of real_code.c, with the defaults and then across blocks and
# shared values. The IR must verify, and the program print the same. Prints the number of rewrites.
set -euo pipefail
plugin=$1
tools=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$(readlink -f "$0")")"

# run NAME: builds NAME.bc and leaves its output in NAME.txt.
run() { "$tools/clang" "$work/$1.bc" -lm -o "$work/$1" && "$work/$1" >"$work/$1.txt"; }

"$tools/clang" -c -emit-llvm -O0 -Xclang -disable-O0-optnone real_code.c -o "$work/before.bc"
run before
test -s "$work/before.txt"

fewest=1
for settings in 'reach=block;sharing=refuse' 'reach=dominating;sharing=unless_larger'; do
  echo "$settings"
  "$tools/opt" -load-pass-plugin="$plugin" "$work/before.bc" -o "$work/after.bc" \
    -passes="mem2reg,npufuse-peepholes<count;rules=peepholes.rules;$settings>,verify" 2>&1 | tee "$work/count.txt"
  run after
  diff -u "$work/before.txt" "$work/after.txt"
  rewrites=$(tr -cd 0-9 <"$work/count.txt")
  test "$rewrites" -ge "$fewest"
  fewest=$((rewrites + 1))
done
