"""Usage: merge.py OUTPUT FILE...

Joins C++ source files into one, so that their headers are parsed, and their templates instantiated, only once. Prints
what is then left to compile, a file on each line: OUTPUT, and the files that cannot be joined. If the files are whole
programs, the first argument of the joined program says which to run, by the stem of its file's name.

Each file gets a namespace of its own, so that the files may use the same names. The text is copied and not included,
since compilers warn of an unused constant only in the main file.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The files of each of these folders define one library or program together.
WHOLE_FOLDERS = (ROOT / "include/npufuse/compiled/src", ROOT / "examples/npufuse-opt")

INCLUDE = re.compile(r'^#include (<.+?>|".+?").*', re.MULTILINE)
MACRO = re.compile(r"^#define (\w+)", re.MULTILINE)
MAIN = re.compile(r"^(int main\([^\n]*\{\n.*?)^\}", re.MULTILINE | re.DOTALL)
NAME = re.compile(r'"[^"\n]*"|(?:\.|->|::)?\w+')  # a string or a member is one word, and so never a type
TYPE = re.compile(r"^(?:struct|class|enum class|using) (\w+)\b(?!::)", re.MULTILINE)
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$.*?^\}  // namespace$", re.MULTILINE | re.DOTALL)
SPECIALISATION = re.compile(r"^template <.*>\s+struct \w+::(?:.*\};$|(?s:.*?)^\};$)", re.MULTILINE)
# Includes are moved to the top, so none may depend on a condition or a macro. The rest would change in a namespace.
UNJOINABLE = re.compile(
    r"^(#(?!include|define)|#define(?s:.*)^#include|namespace (?!bench )[\w:]+ \{|\S.* operator new\()", re.MULTILINE
)


def text_of(source: Path) -> str:
    return source.read_text(encoding="utf-8")


def defines_a_header(source: Path) -> bool:
    """Such a file gets no namespace, since its definitions must be where the header declares them."""
    return source.with_suffix(".hpp").exists() or any(map(source.is_relative_to, WHOLE_FOLDERS))


def can_join(source: Path) -> bool:
    return defines_a_header(source) or not UNJOINABLE.search(UNNAMED_NAMESPACE.sub("", text_of(source)))


def in_namespace(text: str, name: str) -> str:
    """Every line keeps its number. `main` and `extern "C"` functions become ordinary ones."""
    text = MAIN.sub(r"\1return 0; }", text)
    text = re.sub(r'^extern "C" ', "", text, flags=re.MULTILINE)
    text = text.replace("\nnamespace bench {", "\nnamespace bench { using namespace ::bench;")
    types = TYPE.findall(text)

    def outside(specialisation: re.Match[str]) -> str:
        """It cannot be in the namespace. The file's types are qualified, since other files may have the same."""
        qualified = NAME.sub(lambda word: f"{name}::{word[0]}" if word[0] in types else word[0], specialisation[0])
        return f"}} using namespace {name}; {qualified} namespace {name} {{"

    text = SPECIALISATION.sub(outside, text)
    return f"namespace {name} {{ {text}}}\n"


def merged(sources: Sequence[Path]) -> str:
    includes: list[str] = []
    bodies: list[str] = []
    calls: list[str] = []
    # The files whose names reach those after them go last.
    order = sorted(sources, key=lambda source: (bool(SPECIALISATION.search(text_of(source))), defines_a_header(source)))
    for number, source in enumerate(order):
        text = text_of(source)
        for name in INCLUDE.findall(text):
            beside = source.parent / name.strip('"')
            includes.append(f'#include "{beside}"\n' if beside.is_file() else f"#include {name}\n")
        text = INCLUDE.sub("", text)
        bodies += [f'#line 1 "{source}"\n', text if defines_a_header(source) else in_namespace(text, f"file_{number}")]
        bodies += [f"#undef {macro}\n" for macro in MACRO.findall(text)]
        if "\nint main(" in text:
            call = f"file_{number}::main({'' if 'int main()' in text else '1, arguments'})"
            calls.append(f'  if (std::string_view(arguments[1]) == "{source.stem}") return {call};\n')
    if len(calls) == len(sources):
        includes.append("#include <string_view>\n")
        bodies += ["int main(int count, char** arguments) {\n  if (count != 2) return 2;\n", *calls, "  return 2;\n}\n"]
    return "".join([*dict.fromkeys(includes), *bodies])


def main(output: Path, sources: list[Path]) -> list[Path]:
    joined = list(filter(can_join, sources))
    if len(joined) < 2:
        return sources
    text = merged(joined)
    if not output.exists() or text_of(output) != text:  # a newer file would be compiled again
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, encoding="utf-8")
    return [output, *(source for source in sources if source not in joined)]


if __name__ == "__main__":
    print(*main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]), sep="\n")
