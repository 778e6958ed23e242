"""Checks that the C++ in the manual is compiled somewhere, and that its links lead to files.

A cpp block follows a line `<!-- from: path -->`, and its lines stand in that file in the same order, whatever their
indentation. A line `// ...` marks a gap.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"(?:<!-- from: (\S+) -->\s*)?^ *```(?:cpp|c\+\+)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def block_fault(origin: str | None, code: str) -> str | None:
    if origin is None:
        return "a cpp block has no <!-- from: path --> line above it"
    if not (ROOT / origin).is_file():
        return f"{origin} does not exist"
    remaining = (line.split() for line in (ROOT / origin).read_text(encoding="utf-8").splitlines())
    for line in code.splitlines():
        if line.strip() not in ("", "// ...") and line.split() not in remaining:
            return f"this line is not in {origin}, or is out of order: {line.strip()}"
    return None


def faults(page: Path) -> Iterator[str]:
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        if fault := block_fault(block[1], block[2]):
            line = text.count("\n", 0, block.start(2))
            yield f"{page.relative_to(ROOT)}:{line}: {fault}"
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\(([^)#:\s]+)[)#]", prose):
        if not (page.parent / target).exists():
            yield f"{page.relative_to(ROOT)}: the link to {target} leads nowhere"


if __name__ == "__main__":
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    sys.exit("\n".join(fault for page in pages for fault in faults(page)) or None)
