#!/usr/bin/env bash
# Usage: check.sh installed|fetched|with_io|compiled COMPILER BUILD_DIRECTORY
# Builds and runs a user's program outside the checkout. Only with_io and compiled_io may find any package but range-v3.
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
  installed | compiled)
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
    "$work/prefix/bin/npufuse-rules" --version
    ;;
esac

cp -R "$root/tests/package" "$work/user"

# Configures a user of a compiled component, and checks that the build would compile exactly the sources of that one.
plans() {
  local from=$1 component=$2 expected
  shift 2
  cmake -S "$work/user" -B "$work/$from-$component" "$@" -DWAY=compiled -DFROM="$from" -DCOMPONENT="$component" \
    -DSOURCE="$root" -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
  expected=$(ls "$root/include/npufuse/compiled/src")
  [[ $component == compiled_io ]] || expected=$(grep -v '^io_' <<<"$expected")
  diff <(ninja -C "$work/$from-$component" -t commands all | sed -n 's|.* -c .*/compiled/src/||p' | sort) - <<<"$expected"
}
if [[ $way == compiled ]]; then
  for from in package subdirectory fetch; do
    plans "$from" compiled "${options[@]}"
    plans "$from" compiled_io -G Ninja --no-warn-unused-cli -DCMAKE_CXX_COMPILER="$2"
  done
  options+=(-DFROM=package -DCOMPONENT=compiled -DONLY_NEEDED=ON "-DCMAKE_CXX_FLAGS=-fno-exceptions -fno-rtti")
fi

cmake -S "$work/user" -B "$work/build" "${options[@]}" -DWAY="$way" -DURL="file://$work/origin" \
  -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"
"$work/build/user"
