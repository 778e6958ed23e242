"""Usage: headers.py JOBS GE_INCLUDE_DIRECTORY

Checks that each header compiles alone, which finds missing includes. That takes one run of clang, in which each header
is a submodule and sees only what it includes itself. Both compilers use the same standard library, so one is enough.

Also compiles the headers together, so that each meets g++ and clang in both C++20 and C++23. In C++20, those that need
no exceptions or RTTI go without. One object is linked with a copy of itself, which finds definitions that are not
inline.
"""

import functools
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.hpp"))
LLVM = subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()
GE = sys.argv[2]
FLAGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", f"-I{INCLUDE}", "-isystem", LLVM]
FLAGS += ["-isystem", GE, "-DONNX_ML=1", "-DONNX_NAMESPACE=onnx", "-xc++"]
GCC = ["g++", "--param=ggc-min-heapsize=2000000"]
CLANG = ["clang++-19"]
MODULE = ["-fmodules", "-fno-implicit-module-maps", "-fmodule-name=npufuse", "-Xclang", "-emit-module"]
MODULE += ["-Xclang", "-fmodules-local-submodule-visibility"]
SYSTEM_FOLDER = re.compile(r".*/include/(c\+\+/\d+/)?")


@functools.cache
def included_by(header: str) -> frozenset[str]:
    direct = re.findall(r"^#include <(.+)>", (INCLUDE / header).read_text(encoding="utf-8"), re.MULTILINE)
    return frozenset(direct).union(*(included_by(name) for name in direct if name in HEADERS))


def needs_exceptions(header: str) -> bool:
    return any(name.startswith("npufuse/io/") for name in {header, *included_by(header)})


def source_of(headers: list[str]) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


def fault_of(command: list[str], source: str = "") -> str:
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return f"FAILED: {' '.join(command)}\n{run.stderr[:8000]}\n" if run.returncode else ""


def each_alone(compiler: list[str]) -> str:
    """Other libraries' headers are submodules too, so that each is parsed once: those that ours name, and the bulk of
    LLVM's. Warnings are off, since clang would give them for those as well."""
    files = subprocess.check_output([*compiler, *FLAGS, "-M", "-"], input=source_of(HEADERS), text=True).split()
    named = frozenset().union(*map(included_by, HEADERS)) - {*HEADERS, "cassert"}
    theirs = [file for file in files if SYSTEM_FOLDER.sub("", file) in named or re.match(rf"{LLVM}/.+/.+/.+\.h$", file)]
    parts = [f'[system] {{ header "{file}"' for file in theirs] + [f'{{ header "{INCLUDE / name}"' for name in HEADERS]
    with tempfile.NamedTemporaryFile("w", suffix=".modulemap") as module_map:
        submodules = (f"module part_{number} {part} export * }}" for number, part in enumerate(parts))
        print("module npufuse {", *submodules, "}", sep="\n", file=module_map, flush=True)
        return fault_of([*compiler, *MODULE, *FLAGS, "-w", "-fsyntax-only", module_map.name])


def together(compiler: list[str], headers: list[str]) -> str:
    return fault_of([*compiler, *FLAGS, "-fsyntax-only", "-"], source_of(headers))


def linked_twice(compiler: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        unit = f"{folder}/all.o"
        fault = fault_of([*compiler, *FLAGS, "-fPIC", "-c", "-o", unit, "-"], source_of(HEADERS))
        return fault or fault_of([compiler[0], "-shared", unit, unit, "-o", f"{folder}/all.so"])


def main(jobs: int) -> str:
    plain = ["-fno-exceptions", "-fno-rtti"]
    without_io = [header for header in HEADERS if not needs_exceptions(header)]
    # MLIR 19's own headers do not compile with clang and libstdc++ 12 in C++23.
    without_mlir = [header for header in HEADERS if "mlir" not in header]
    with ThreadPoolExecutor(jobs) as pool:
        runs = [
            pool.submit(each_alone, [*CLANG, "-std=c++20"]),
            pool.submit(linked_twice, [*GCC, "-std=c++23"]),
            pool.submit(together, [*CLANG, "-std=c++23"], without_mlir),
            pool.submit(together, [*GCC, "-std=c++20", *plain], without_io),
            pool.submit(together, [*CLANG, "-std=c++20", *plain], without_io),
            pool.submit(together, [*GCC, "-std=c++20"], [header for header in HEADERS if header not in without_io]),
        ]
        return "".join(run.result() for run in runs)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])) or None)
