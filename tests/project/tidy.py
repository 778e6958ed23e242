"""Usage: tidy.py BUILD_DIRECTORY[,...] JOBS [FILE...]

Runs clang-tidy on every source file that the builds compile, or on those named. Most of its time goes to the headers,
so the files are first merged into a few (see merge.py). Findings are reported at their places in the original files.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from merge import ROOT, can_join, merged

# A file is in the first batch whose pattern its path holds. Each batch has much of the library to itself.
BATCHES = (
    "mlir|llvm",
    "halide|ggml",
    "/ge/",
    "^include/|^examples/|^tests/(ascend|compatibility|driver|fuzz|io|ir|kernels|nn|oracle|prove|verify)/",
    "",
)

Flag = tuple[str, ...]


def flags_by_source(build: Path) -> dict[Path, list[Flag]]:
    flags: dict[Path, list[Flag]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        words = words[1 : words.index("-o")]
        flags[Path(entry["file"])] = [
            (word, words[at + 1]) if word == "-isystem" else (word,) for at, word in enumerate(words) if word[0] == "-"
        ]
    return flags


def batches_of(sources: list[Path]) -> list[list[Path]]:
    """The slowest come first, as far as their size tells."""
    groups: dict[str, list[Path]] = defaultdict(list)
    for source in sorted(sources):
        name = str(source.relative_to(ROOT))
        groups[next(batch for batch in BATCHES if re.search(batch, name)) if can_join(source) else name].append(source)
    return sorted(groups.values(), key=lambda batch: -sum(source.stat().st_size for source in batch))


def with_original_places(output: str, unit: Path) -> str:
    """clang-tidy pays no heed to #line."""
    lines = unit.read_text(encoding="utf-8").split("\n")

    def original(place: re.Match[str]) -> str:
        for number, line in enumerate(reversed(lines[: int(place[1]) - 1]), 1):
            if marker := re.fullmatch(r'#line 1 "(.+)"', line):
                return f"{marker[1]}:{number}"
        return place[0]

    return re.sub(re.escape(str(unit)) + r":(\d+)", original, output)


def is_clean(batch: list[Path], flags: dict[Path, list[Flag]], build: Path) -> bool:
    unit = batch[0]
    if len(batch) > 1:
        unit = build / "merged" / "_".join(batch[0].relative_to(ROOT).parts)
        unit.write_text(merged(batch), encoding="utf-8")
    words = [word for flag in dict.fromkeys(flag for source in batch for flag in flags[source]) for word in flag]
    command = ["clang-tidy-19", "-quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit), "--", *words]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    names = " ".join(str(source.relative_to(ROOT)) for source in batch)
    findings = with_original_places(run.stdout + run.stderr, unit)
    print(f"FAILED: {names}\n{findings}" if run.returncode else f"Clean: {names}", flush=True)
    return run.returncode == 0


def main(builds: list[Path], jobs: int, named: list[Path]) -> int:
    build = builds[0]
    flags = {source: own for one in builds for source, own in flags_by_source(one).items()}
    sources = named or list(flags)
    (build / "merged").mkdir(exist_ok=True)
    with ThreadPoolExecutor(jobs) as pool:
        outcomes = list(pool.map(lambda batch: is_clean(batch, flags, build), batches_of(sources)))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    folders = [Path(name).resolve() for name in sys.argv[1].split(",")]
    sys.exit(main(folders, int(sys.argv[2]), [Path(n).resolve() for n in sys.argv[3:]]))
