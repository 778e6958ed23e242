"""Usage: headers.py JOBS

Compiles all headers together with g++ and clang, each in C++20 and C++23, and links two copies of each object, which
finds definitions that are not inline. Then compiles each header alone, which finds missing includes. Those depend on
the standard library and not on the compiler, and C++20 includes the least, so that is done with clang in C++20.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.hpp"))
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
ALONE = ["clang++-19", "-std=c++20"]
TOGETHER = [
    (["g++", "-std=c++20"], HEADERS),
    (["g++", "-std=c++23"], HEADERS),
    (ALONE, HEADERS),
    # MLIR 19's own headers do not compile with clang and libstdc++ 12 in C++23.
    (["clang++-19", "-std=c++23"], [header for header in HEADERS if "mlir" not in header]),
]


def fault_of(command: list[str], source: str = "") -> str:
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return f"FAILED: {' '.join(command)}\n{source[:200]}{run.stderr[:4000]}\n" if run.returncode else ""


def check(compiler: list[str], headers: list[str]) -> str:
    source = "".join(f"#include <{header}>\n" for header in headers)
    command = [*compiler, *WARNINGS, f"-I{INCLUDE}", "-DONNX_ML=1", "-DONNX_NAMESPACE=onnx", "-xc++", "-"]
    if "npufuse/io/" not in source:
        command += ["-fno-exceptions", "-fno-rtti"]
    if len(headers) == 1:
        return fault_of([*command, "-fsyntax-only"], source)
    with tempfile.TemporaryDirectory() as folder:
        unit = f"{folder}/all.o"
        link = [compiler[0], "-shared", unit, unit, "-o", f"{folder}/all.so"]
        return fault_of([*command, "-fPIC", "-c", "-o", unit], source) or fault_of(link)


def main(jobs: int) -> str:
    hosts = ["-isystem", subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()]
    work = TOGETHER + [(ALONE, [header]) for header in HEADERS]
    print(f"{len(HEADERS)} headers, {len(work)} compilations", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        return "".join(pool.map(lambda job: check(job[0] + hosts, job[1]), work))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])) or None)
