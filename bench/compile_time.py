#!/usr/bin/env python3
"""Time g++ -O2 on files that use the library, and on one that only includes MLIR's PatternMatch.h. Prints JSON."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

RULES = """
#include "built_in.hpp"
#include "rule_sets.hpp"
npufuse::report run(npufuse::ir::graph& g) { return npufuse::rewrite(g, bench::rule_set<bench::family::mixed, %d>); }
"""

# The text, and how many runs to take the least of.
SOURCES = {
    "mlir_header": ("#include <mlir/IR/PatternMatch.h>\n", 3),
    "one_pattern": ((ROOT / "tests/package/own_graph.cpp").read_text(), 3),
    "64_rules": (RULES % 64, 1),
    "256_rules": (RULES % 256, 1),
}


def compile_once(text: str, flags: list[str]) -> tuple[float, float]:
    """Return the compiler's CPU seconds and its peak memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.cpp")
        source.write_text(text)
        compiler = subprocess.Popen(["g++", "-std=c++20", "-O2", "-DNDEBUG", *flags, "-c", source, "-o", os.devnull])
        _, status, usage = os.wait4(compiler.pid, 0)
        compiler.returncode = os.waitstatus_to_exitcode(status)
    if compiler.returncode != 0:
        sys.exit("a probe did not compile")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024.0


def main() -> None:
    llvm = subprocess.run(["llvm-config-19", "--includedir"], check=True, capture_output=True, text=True).stdout.strip()
    flags = [f"-I{ROOT / 'include'}", f"-I{ROOT / 'bench'}", "-isystem", llvm]
    figures: dict[str, float] = {}
    for name, (text, runs) in SOURCES.items():
        seconds, memory = min(compile_once(text, flags) for _ in range(runs))
        figures[f"compile/{name}/seconds"] = seconds
        figures[f"compile/{name}/bytes"] = memory
    print(json.dumps({"figures": figures}, indent=2))


if __name__ == "__main__":
    main()
