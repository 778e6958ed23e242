#!/usr/bin/env bash
# Usage: check_package.sh COMPILER GE_INCLUDE_DIRECTORY
# Configures the example plug-in on an installed npufuse, and checks the commands that would build it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset ASCEND_HOME_PATH

options=(-G Ninja --no-warn-unused-cli -DCMAKE_CXX_COMPILER="$1" -DCMAKE_DISABLE_FIND_PACKAGE_Protobuf=ON)
cmake -S "$root" -B "$work/library" "${options[@]}" -DNPUFUSE_BUILD_EXAMPLES=OFF -DNPUFUSE_BUILD_TESTS=OFF >/dev/null
cmake --install "$work/library" --prefix "$work/prefix" >/dev/null

# commands NAME OPTION...
commands() {
  cmake -S "$root/examples/ge" -B "$work/$1" "${options[@]}" -DCMAKE_PREFIX_PATH="$work/prefix" "${@:2}" >/dev/null &&
    ninja -C "$work/$1" -t commands
}

set -x
from_headers=$(commands headers -DNPUFUSE_GE_ROOT="$2")
[[ $(grep -c -- "-D_GLIBCXX_USE_CXX11_ABI=0 .*-isystem $2 .*-fPIC .* -c " <<<"$from_headers") == 2 ]]

mkdir -p "$work/cann/lib64"
cp -R "$2" "$work/cann/include"
touch "$work/cann/lib64"/lib{graph,register}.so
[[ $(ASCEND_HOME_PATH=$work/cann commands installation | tail -1) == *graph*register* ]]

[[ $(commands nothing 2>&1 || true) == *NPUFUSE_GE_ROOT* ]]
