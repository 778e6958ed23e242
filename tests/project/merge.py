"""Usage: merge.py OUTPUT FILE...

Joins C++ source files into one, so that their headers are parsed, and their templates instantiated, only once. Prints
what is then left to compile, a file on each line: OUTPUT, and the files that cannot be joined.

Each file gets a namespace of its own, so that the files may use the same names. The text is copied and not included,
since compilers warn of an unused constant only in the main file.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

INCLUDE = re.compile(r'^#include (<.+?>|".+?").*', re.MULTILINE)
# A macro would reach the files after it, and the rest mean something else inside a namespace.
NOT_IN_A_NAMESPACE = re.compile(
    r"^(#(?!include)|namespace [\w:]+ \{|template <.*>\s+struct \w+::|void\* operator new)", re.MULTILINE
)


def fits_in_a_namespace(source: Path) -> bool:
    """A file that has a header of the same name defines what that header declares, and so does not."""
    return not source.with_suffix(".hpp").exists() and not NOT_IN_A_NAMESPACE.search(source.read_text(encoding="utf-8"))


def without_entry_points(text: str) -> str:
    """Turns `main` and `extern "C"` functions into ordinary ones. Every line keeps its number."""
    text = re.sub(r"^(int main\([^\n]*\{\n.*?)^\}", r"\1return 0; }", text, flags=re.MULTILINE | re.DOTALL)
    return re.sub(r'^extern "C" ', "", text, flags=re.MULTILINE)


def merged(sources: Sequence[Path], namespaces: bool = True) -> str:
    includes: list[str] = []
    bodies: list[str] = []
    for number, source in enumerate(sources):
        text = source.read_text(encoding="utf-8")
        for name in INCLUDE.findall(text):
            beside = source.parent / name.strip('"')
            includes.append(f'#include "{beside}"\n' if beside.is_file() else f"#include {name}\n")
        body = f'#line 1 "{source}"\n{INCLUDE.sub("", text)}'
        bodies.append(f"namespace file_{number} {{\n{without_entry_points(body)}}}\n" if namespaces else body)
    return "".join([*dict.fromkeys(includes), *bodies])


def main(output: Path, sources: list[Path]) -> list[Path]:
    joined = [source for source in sources if fits_in_a_namespace(source)]
    if len(joined) < 2:
        return sources
    text = merged(joined)
    if not output.exists() or output.read_text(encoding="utf-8") != text:  # a newer file would be compiled again
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    return [output, *(source for source in sources if source not in joined)]


if __name__ == "__main__":
    print(*main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]), sep="\n")
