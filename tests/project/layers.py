"""Checks that the library's includes point only down its layers, and that optional dependencies stay in theirs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LIBRARY = Path(__file__).resolve().parents[2] / "include" / "npufuse"

# What each module may include directly; it may also include whatever those may.
ARROWS: dict[str, list[str]] = {
    "core": [],
    "pattern": ["core"],
    "match": ["pattern"],
    "rewrite": ["match"],
    "pass": ["rewrite"],
    "text": ["pass"],
    "tree": ["pass"],
    "kernels": ["core"],
    "ir": ["kernels"],
    "verify": ["ir", "rewrite"],
    "io": ["ir"],
    "adapters": ["rewrite", "io"],
    "nn": ["pass", "ir"],
    "ascend": ["nn"],
    "prove": ["verify", "io"],
    "compiled": ["ascend", "verify", "io"],
}
UMBRELLAS = {"pattern.hpp": "match", "rewrite.hpp": "pass", "rule_text.hpp": "text", "simplify.hpp": "tree"}
ONLY_IN = {"google": "io", "onnx": "io", "nlohmann": "io", "llvm": "adapters", "mlir": "adapters", "graph": "adapters"}


def module_of(header: str) -> str:
    return UMBRELLAS.get(header, header.split("/")[0])


def reach(module: str) -> set[str]:
    return {module}.union(*(reach(lower) for lower in ARROWS[module]))


def faults(header: str) -> Iterator[str]:
    module = module_of(header)
    if module not in ARROWS:
        yield "is in no known module"
        return
    text = (LIBRARY / header).read_text(encoding="utf-8")
    for opener, included in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', text, re.MULTILINE):
        top, _, rest = included.partition("/")
        if opener == '"':
            yield f"includes {included} by a relative path"
        elif top == "npufuse" and module_of(rest) not in reach(module):
            yield f"includes {included}, but {module} may not depend on {module_of(rest)}"
        elif module == "compiled" and rest.startswith(("io/", "compiled/io")) and "/io" not in header:
            yield f"includes {included}, which only the sources of compiled_io may"
        elif ONLY_IN.get(top, module) != module:
            yield f"includes {included}, which only {ONLY_IN[top]} may"


if __name__ == "__main__":
    headers = sorted(path.relative_to(LIBRARY).as_posix() for path in LIBRARY.rglob("*.[ch]pp"))
    sys.exit("\n".join(f"{header} {fault}" for header in headers for fault in faults(header)) or None)
