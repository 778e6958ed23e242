"""Usage: compile_fail.py FILE COMPILER [FLAG...]

Passes if FILE fails to compile, and the first error holds `npufuse:` and the text of the file's `// expect:` line.
With several expect lines, each of the others must be in an `npufuse:` error of its own.
Instead of those, a `// shows:` line gives a regular expression to find anywhere in what the compiler says.
A file may hold several `#if CASE == n` blocks, each with its expect lines; each is compiled by itself. The
file's headers are precompiled once for all of them.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def fault(command: list[str], expected: list[str], shown: list[str]) -> str | None:
    if not expected and not shown:
        return "there is no expect line"
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}, check=False)
    errors: list[str] = re.findall(r"\berror: .*", run.stderr)
    if run.returncode == 0 or not errors:
        return "the compiler reported no error"
    if shown:
        return next((f'the compiler does not show "{text}"' for text in shown if not re.search(text, run.stderr)), None)
    ours = [error for error in errors if re.search(r"npufuse:(?!:)", error)]
    if errors[0] not in ours or not any(text in errors[0] for text in expected):
        return f'the first error should hold "npufuse:" and "{expected[0]}", but is\n  {errors[0]}'
    for text in expected:
        found = next((error for error in ours if text in error), None)
        if found is None:
            return f'no error holds "npufuse:" and "{text}"'
        ours.remove(found)
    return None


def main(file: str, compiler: list[str]) -> int:
    source = Path(file).read_text(encoding="utf-8")
    _, *blocks = re.split(r"^#\s*(?:el)?if CASE == (\d+)", source, flags=re.MULTILINE)
    cases = list(zip(blocks[::2], blocks[1::2], strict=True)) or [("0", source)]
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        headers = Path(folder, "headers.hpp")
        headers.write_text("".join(re.findall(r"^#include .*\n", source, re.MULTILINE)), encoding="utf-8")
        compiler = [*compiler, f"-iquote{Path(file).parent}"]
        if len(cases) > 1:
            subprocess.run([*compiler, "-xc++-header", headers, "-o", f"{headers}.gch"], check=True)
        for case, block in cases:
            expected = re.findall(r"// expect: *(.*\S)", block)
            command = [*compiler, "-include", str(headers), "-fsyntax-only", f"-DCASE={case}", file]
            if found := fault(command, expected, re.findall(r"// shows: *(.*\S)", block)):
                print(f"{file}, case {case}: {found}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
