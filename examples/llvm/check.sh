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

# The sum is made in another block, and is stored too, so the difference goes only with both settings.
cat >"$work/apart.ll" <<'END'
define i32 @f(i32 %a, i32 %b, ptr %p) {
  %sum = add i32 %a, %b
  store i32 %sum, ptr %p
  br label %next
next:
  %difference = sub i32 %sum, %a
  ret i32 %difference
}
END
# counts PARAMETERS NUMBER
counts() {
  "$tools/opt" -load-pass-plugin="$plugin" -passes="npufuse-peepholes<count;$1>" -disable-output "$work/apart.ll" 2>&1 |
    diff -u <(echo "npufuse-peepholes: $2 rewrites") -
}
counts 'reach=block;sharing=always' 0
counts 'reach=dominating;sharing=refuse' 0
counts 'reach=dominating;sharing=unless_larger' 1

# fails PARAMETERS MESSAGE
fails() {
  if optimise "$1" >errors.txt; then return 1; fi
  grep -F "$2" errors.txt
}
cd "$work"
fails '<reprot>' 'the parameters are report, count,'
fails '<reach=far>' 'reach is block or dominating, not far'
fails '<sharing=>' 'sharing is refuse, unless_larger or always, not'
fails '<rules=missing.rules>' 'missing.rules: No such file'
printf '\nR: add(x, y) => z;' >bad.rules
fails '<rules=bad.rules>' 'bad.rules:2:17: this name is not bound'
echo 'Halve: x / 2 => x >> 1;' >signless.rules
fails '<rules=signless.rules>' 'in Halve, signless integers have no /; write sdiv or udiv'
echo 'Typo: fmull(x, y) => x;' >typo.rules
optimise '<rules=typo.rules>' | grep -F 'warning: in Typo, it names the unknown op fmull; did you mean fmul?'
echo 'Swap: xor(x, y) => xor(y, x);' >endless.rules
fails '<rules=endless.rules>' 'this rule kept applying: Swap'
