#!/usr/bin/env bash
# The upsample indices are the same whatever flags the including program uses. Usage: check.sh [COMPILER]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
compiler=${1:-c++}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

digest() {
  "$compiler" -std=c++20 -I"$here/../../../include" "$@" "$here/digest.cpp" -o "$scratch/digest" && "$scratch/digest"
}

expected=$(digest -O0 -ffp-contract=off)
for flag in -ffp-contract=fast -ffast-math; do
  found=$(digest -O3 -march=native "$flag")
  if [[ $found != "$expected" ]]; then
    echo "with -O3 -march=native $flag the indices give $found, not $expected" >&2
    exit 1
  fi
done
