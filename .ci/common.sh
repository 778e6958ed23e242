# shellcheck shell=bash
# What examples/run, tests/run and bench/run share. Progress goes to standard error, and nothing changes directory, so
# that a program's output and relative arguments stay its own.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

# Debian packages. In "a|b", either will do, and the first that the release has is installed.
driver_packages=(g++ cmake ninja-build librange-v3-dev libprotobuf-dev libonnx-dev libcli11-dev nlohmann-json3-dev)
# shellcheck disable=SC2034  # used by the scripts that read this file
host_packages=(llvm-19-dev libmlir-19-dev mlir-19-tools clang-19 libstb-dev)

say() { printf '==> %s\n' "$*" >&2; }
fail() {
  say "$@"
  exit 1
}

is_installed() {
  local name
  for name in ${1//|/ }; do
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$name" 2>/dev/null) == *'<installed>'* ]] && return 0
  done
  return 1
}

# need PACKAGE...: installs those that are missing, and what the driver needs.
need() {
  local package name missing=() chosen=() as_root=()
  if ! command -v apt-get >/dev/null; then
    say "There is no apt here. If the build fails, install the equivalents of: ${driver_packages[*]} $*"
    return
  fi
  for package in "${driver_packages[@]}" "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "Installing with apt: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "That needs root, and there is no sudo. Install them, then run this again."
    as_root=(sudo)
  fi
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  "${apt[@]}" update >&2 || say "apt could not update every package list; going on with those that it has"
  for package in "${missing[@]}"; do
    for name in ${package//|/ }; do
      [[ $name == "${package##*|}" || $(LC_ALL=C apt-cache policy "$name") == *"Candidate: "[0-9]* ]] && break
    done
    chosen+=("$name")
  done
  "${apt[@]}" install -y --no-install-recommends "${chosen[@]}" >/dev/null || fail "apt could not install: ${chosen[*]}"
}

# configure PRESET [-DOPTION=VALUE...]. The scripts share build/release, so each only ever switches options on.
configure() {
  local preset=$1 cache=$root/build/$1/CMakeCache.txt first=() log
  shift
  if ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then # new, or the checkout has moved
    first=(--fresh)
    [[ $preset != release ]] || first+=(-DNPUFUSE_BUILD_TESTS=OFF)
  fi
  log=$(cmake -S "$root" --preset "$preset" "${first[@]}" "$@" 2>&1) || fail "CMake failed:"$'\n'"$log"
}

# build PRESET TARGET...
build() {
  say "Building ${*:2} in build/$1"
  cmake --build "$root/build/$1" --parallel "$jobs" --target "${@:2}" >&2
}

# python_env NAME REQUIREMENTS: keeps build/venv/NAME in step with that file, and puts it first on PATH.
python_env() {
  local venv=$root/build/venv/$1
  if ! cmp -s "$2" "$venv/requirements.txt" || ! grep -qsF "$venv" "$venv/bin/activate"; then
    need python3-venv
    say "Installing with pip into build/venv/$1: $(grep -v '^#' "$2" | xargs)"
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$2" >&2
    cp "$2" "$venv/requirements.txt"
  fi
  PATH=$venv/bin:$PATH
}

# Installs Halide's Python package, which holds its header and library, and prints the CMake option that names it.
halide_option() {
  set -e # which a command substitution switches off
  python_env halide "$root/examples/halide/requirements.txt"
  python -c 'import sysconfig; print("-DNPUFUSE_HALIDE=" + sysconfig.get_path("platlib") + "/halide")'
}

# Unpacks GE's public headers from the wheel of torch-npu into build/unpacked/ge, and prints their folder. Their licence
# keeps them out of the repository.
ge_headers() {
  set -e
  local prefix=$root/build/unpacked/ge wheel=torch-npu==2.14.0
  if [[ $(cat "$prefix/wanted.txt" 2>/dev/null) != "$wheel" ]]; then
    python_env tests "$root/tests/requirements.txt"
    say "Unpacking into build/unpacked/ge: $wheel"
    rm -rf "$prefix"
    python -m pip install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary :all: \
      --python-version 3.11 --target "$prefix/wheel" "$wheel" >&2
    mv "$prefix/wheel/torch_npu/include/third_party/acl/inc" "$prefix/include"
    rm -r "$prefix/wheel"
    echo "$wheel" >"$prefix/wanted.txt"
  fi
  echo "$prefix/include"
}

# conda_env NAME ARGUMENT...: keeps build/conda/NAME in step with those packages from conda-forge.
conda_env() {
  local prefix=$root/build/conda/$1
  [[ $(cat "$prefix/wanted.txt" 2>/dev/null) != "$prefix $*" ]] || return 0
  command -v micromamba >/dev/null || fail "This needs micromamba on the PATH, to install from conda-forge: ${*:2}"
  say "Installing with micromamba into build/conda/$1: ${*:2}"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" >&2
  echo "$prefix $*" >"$prefix/wanted.txt"
}

# unpacked NAME PACKAGE...: unpacks Debian packages into build/unpacked/NAME, for those that cannot be installed beside
# others, as two versions of MLIR cannot.
unpacked() {
  local prefix=$root/build/unpacked/$1 archive
  [[ $(cat "$prefix/wanted.txt" 2>/dev/null) != "$*" ]] || return 0
  say "Unpacking into build/unpacked/$1: ${*:2}"
  rm -rf "$prefix"
  mkdir -p "$prefix"
  (cd "$prefix" && apt-get -qq download "${@:2}") || fail "apt could not fetch them. Run apt-get update, then this again."
  for archive in "$prefix"/*.deb; do
    dpkg-deb --extract "$archive" "$prefix"
    rm "$archive"
  done
  echo "$*" >"$prefix/wanted.txt"
}
