#!/usr/bin/env bash
# Usage: check.sh installed|fetched|with_io COMPILER BUILD_DIRECTORY
# Builds and runs a user's program outside the checkout. Only with_io may find any package but range-v3.
set -euo pipefail
way=$1
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

options=(-G Ninja --no-warn-unused-cli -DCMAKE_CXX_COMPILER="$2")
if [[ $way != with_io ]]; then
  for package in Protobuf ONNX nlohmann_json CLI11 Catch2 benchmark LLVM MLIR; do
    options+=("-DCMAKE_DISABLE_FIND_PACKAGE_$package=ON")
  done
fi

case $way in
  installed)
    cmake -S "$root" -B "$work/library" "${options[@]}" -DNPUFUSE_BUILD_EXAMPLES=OFF -DNPUFUSE_BUILD_TESTS=OFF
    cmake --install "$work/library" --prefix "$work/staged" >/dev/null
    mv "$work/staged" "$work/prefix" # the package must not remember where it was installed
    ;;
  fetched) # from the files as they are now, committed or not
    mkdir "$work/origin"
    cp -R "$root"/{.cmake,CMakeLists.txt,bench,examples,include,tests} "$work/origin"
    git() { env -u GIT_DIR -u GIT_INDEX_FILE GIT_CONFIG_GLOBAL=/dev/null git -C "$work/origin" "$@"; }
    git init -q -b main
    git add .
    git -c user.name=test -c user.email=test@example.invalid commit -qm Snapshot
    ;;
  with_io)
    cmake --install "$3" --prefix "$work/prefix" >/dev/null
    "$work/prefix/bin/npufuse-opt" --version
    ;;
esac

cp -R "$root/tests/package" "$work/user"
cmake -S "$work/user" -B "$work/build" "${options[@]}" -DWAY="$way" -DURL="file://$work/origin" \
  -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"
"$work/build/user"
