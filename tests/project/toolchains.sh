#!/usr/bin/env bash
# Usage: toolchains.sh GCC_PREFIX PROTOBUF_PREFIX LLVM_PREFIX WORK_FOLDER JOBS
# Builds a part of the project with a new g++ and a new clang, and runs it. The first two prefixes are conda
# environments, and the third holds clang, LLVM and MLIR.
set -euo pipefail
gcc=$1
protobuf=$2
llvm=$3
work=$4
jobs=$5
cd "$(dirname "$(readlink -f "$0")")/../.."
mkdir -p "$work"
flags=(-std=c++20 -O0 -Wall -Wextra -Wpedantic -Wconversion -Werror -Iinclude -Itests -DONNX_ML=1 -DONNX_NAMESPACE=onnx)

# ONNX is Debian's, so protobuf must be Debian's too.
check_configuring() {
  PATH=$protobuf/bin:$PATH cmake -S . -B "$work/configured" --fresh -G Ninja -DCMAKE_CXX_COMPILER=/usr/bin/g++ \
    -DNPUFUSE_BUILD_TESTS=OFF >/dev/null
  if grep -F "$protobuf/" "$work/configured/build.ninja" >/dev/null; then
    echo "The build uses files of $protobuf"
    return 1
  fi
}

# Every header but the adapters', and a program that uses most of the pattern and rule language. This compiler has
# its own C library, so Debian's headers come last.
check_gcc() {
  local compile=("$gcc/bin/g++" "${flags[@]}" -idirafter /usr/include)
  find include -name '*.hpp' ! -path '*/adapters/*' -printf '#include <%P>\n' | sort >"$work/headers.cpp"
  "${compile[@]}" -fsyntax-only "$work/headers.cpp"
  "${compile[@]}" tests/compatibility/engine.cpp "-Wl,-rpath,$gcc/lib" -o "$work/engine"
  "$work/engine"
}

# The adapters' tests run the whole engine, and the other headers are compiled with them, but for those that need GE's.
# The warning that is switched off is about Catch2's macros.
check_clang() {
  local sources
  export LD_LIBRARY_PATH=$llvm/lib
  mapfile -t sources < <(python3 tests/project/merge.py "$work/hosts.cpp" "$PWD"/tests/adapters/{llvm,mlir}{,_blocks,_peepholes}.cpp)
  find include -name '*.hpp' ! -path '*/compiled/*' ! -path '*/adapters/ge.hpp' ! -path '*/adapters/detail/ge/*' \
    -printf '#include <%P>\n' | sort >>"$work/hosts.cpp"
  "$llvm/bin/clang++" "${flags[@]}" -Itests/adapters -isystem "$llvm/include" -Wno-c2y-extensions \
    "-DNPUFUSE_TEST_DATA=\"$PWD/tests/data\"" "${sources[@]}" tests/support/main.cpp "-L$llvm/lib" -lMLIR -lLLVM -o "$work/hosts"
  "$work/hosts"
}

check_configuring
check_gcc &
((jobs > 1)) || wait $!
check_clang
wait $!
