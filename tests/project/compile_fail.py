"""Usage: compile_fail.py FILE COMPILER [FLAG...]

Passes if FILE fails to compile, and the first error holds `npufuse:` and the text of the file's `// expect:` line.
A file may hold several `#if CASE == n` blocks, each with an expect line; each is compiled by itself.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def fault(command: list[str], expected: str) -> str | None:
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}, check=False)
    first = re.search(r"\berror: .*", run.stderr)
    if run.returncode == 0 or first is None:
        return "the compiler reported no error"
    if not re.search(r"npufuse:(?!:)", first[0]) or expected not in first[0]:
        return f'the first error should hold "npufuse:" and "{expected}", but is\n  {first[0]}'
    return None


def main(file: str, compiler: list[str]) -> int:
    source = Path(file).read_text(encoding="utf-8")
    cases = re.findall(r"^#\s*(?:el)?if CASE == (\d+)", source, re.MULTILINE) or ["0"]
    expected = re.findall(r"// expect: *(.*\S)", source)
    if len(cases) != len(expected):
        print(f"{file}: {len(cases)} cases, but {len(expected)} expect lines")
        return 1
    status = 0
    for case, text in zip(cases, expected, strict=True):
        if found := fault([*compiler, "-fsyntax-only", f"-DCASE={case}", file], text):
            print(f"{file}, case {case}: {found}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
