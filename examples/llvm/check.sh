#!/usr/bin/env bash
# Usage: check.sh PLUGIN LLVM_TOOLS_FOLDER
# Runs the plug-in on what clang makes of sample.c, and compares the program's output before and after. Then
# does so with a rule file, and tries bad ones.
set -euo pipefail
plugin=$1
tools=$2
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$tools/clang" -S -emit-llvm -g -O0 -Xclang -disable-O0-optnone -ffp-contract=off -fno-signed-zeros \
  "$here/sample.c" -o "$work/before.ll"
"$tools/lli" "$work/before.ll" >"$work/before.txt"
test -s "$work/before.txt"

# optimise PARAMETERS. opt's pipelines cannot hold every path, so rule files are named from their own folder.
optimise() {
  "$tools/opt" -load-pass-plugin="$plugin" -passes="mem2reg,npufuse-peepholes$1,verify" \
    -S "$work/before.ll" -o "$work/after.ll" 2>&1
}
prints_the_same() { "$tools/lli" "$work/after.ll" | diff -u "$work/before.txt" -; }

optimise '' | diff -u /dev/null -
optimise '<report>' | diff -u "$here/expected.txt" -
prints_the_same
cd "$here"
optimise '<report;rules=bits.rules>' | diff -u <(cat expected.txt && printf 'bits: %s applied 1\n' Absorb XorTwice) -
prints_the_same

# fails PARAMETERS MESSAGE
fails() {
  if optimise "$1" >errors.txt; then return 1; fi
  grep -F "$2" errors.txt
}
cd "$work"
fails '<reprot>' 'the parameters are report and one rules=FILE'
fails '<rules=missing.rules>' 'missing.rules: No such file'
printf '\nR: add(x, y) => z;' >bad.rules
fails '<rules=bad.rules>' 'bad.rules:2:17: this name is not bound'
echo 'Swap: xor(x, y) => xor(y, x);' >endless.rules
fails '<rules=endless.rules>' 'this rule kept applying: Swap'
