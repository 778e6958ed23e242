"""Usage: headers.py JOBS

Compiles each header alone, which finds missing includes. Both compilers use the same standard library, so one of them
is enough for that. Then, with g++ and clang, each in C++20 and C++23, compiles all headers together into an object that
is linked with a copy of itself, which finds definitions that are not inline. Headers that need no exceptions or RTTI
are also compiled together without them.

To save time, one file checks a chain of headers in which each includes the one before. By the time that a header's own
text is read, the file has then included exactly what that header would include alone.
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
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
ALONE = ["clang++-19", "-std=c++20"]
PAIRINGS = [
    (["g++", "-std=c++20"], HEADERS),
    (["g++", "-std=c++23"], HEADERS),
    (["clang++-19", "-std=c++20"], HEADERS),
    # MLIR 19's own headers do not compile with clang and libstdc++ 12 in C++23.
    (["clang++-19", "-std=c++23"], [header for header in HEADERS if "mlir" not in header]),
]


@functools.cache
def included_by(header: str) -> frozenset[str]:
    direct = re.findall(r"^#include <(npufuse/.+)>", (INCLUDE / header).read_text(), re.MULTILINE)
    return frozenset(direct).union(*map(included_by, direct))


def needs_exceptions(header: str) -> bool:
    return any(name.startswith("npufuse/io/") for name in {header, *included_by(header)})


def chains_of(headers: list[str]) -> list[list[str]]:
    """Cover the headers with as few chains as can be, by matching each to one that includes it. Large ones go first."""
    below: dict[str, str] = {}

    def place(header: str, tried: set[str]) -> bool:
        for above in headers:
            if above not in tried and header in included_by(above):
                tried.add(above)
                if above not in below or place(below[above], tried):
                    below[above] = header
                    return True
        return False

    def chain_to(top: str) -> list[str]:
        return [*chain_to(below[top]), top] if top in below else [top]

    by_size = sorted(headers, key=lambda header: -len(included_by(header)))
    return [chain_to(top) for top in [header for header in by_size if not place(header, set())]]


def fault_of(command: list[str], source: str = "") -> str:
    run = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    return f"FAILED: {' '.join(command)}\n{source[:400]}{run.stderr[:4000]}\n" if run.returncode else ""


def check(compiler: list[str], headers: list[str], links: bool) -> str:
    source = "".join(f"#include <{header}>\n" for header in headers)
    command = [*compiler, *WARNINGS, f"-I{INCLUDE}", "-DONNX_ML=1", "-DONNX_NAMESPACE=onnx", "-xc++", "-"]
    if not any(map(needs_exceptions, headers)):
        command += ["-fno-exceptions", "-fno-rtti"]
    if not links:
        return fault_of([*command, "-fsyntax-only"], source)
    with tempfile.TemporaryDirectory() as folder:
        unit = f"{folder}/all.o"
        link = [compiler[0], "-shared", unit, unit, "-o", f"{folder}/all.so"]
        return fault_of([*command, "-fPIC", "-c", "-o", unit], source) or fault_of(link)


def main(jobs: int) -> str:
    hosts = ["-isystem", subprocess.check_output(["llvm-config-19", "--includedir"], text=True).strip()]
    work = []
    for compiler, headers in PAIRINGS:
        work.append((compiler + hosts, headers, True))
        work.append((compiler + hosts, [header for header in headers if not needs_exceptions(header)], False))
    work += [(ALONE + hosts, chain, False) for chain in chains_of(HEADERS)]
    print(f"{len(HEADERS)} headers, {len(work)} compilations", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        return "".join(pool.map(lambda job: check(*job), work))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])) or None)
