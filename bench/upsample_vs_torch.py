#!/usr/bin/env python3
"""Time the upsample gradient and PyTorch's CPU kernel in turns, and print a Markdown table.

Needs PyTorch, which nothing else in the project does. Each cell is the least of the rounds' mean times.
"""

import argparse
import importlib
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

SIDES = (128, 150)
INPUT_SIZE = [8, 64, 64, 64]
ROUND_SECONDS = 0.05

# Milliseconds, by row name and side.
Times = dict[tuple[str, int], float]


def time_npufuse(program: Path) -> Times:
    command = [str(program), "--benchmark_format=json", f"--benchmark_min_time={ROUND_SECONDS}"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    times: Times = {}
    for run in json.loads(output)["benchmarks"]:
        name, side, *flags = run["name"].split("/")
        times[name, int(side)] = run["real_time" if "real_time" in flags else "cpu_time"]
    return times


def time_torch(torch: Any, side: int, threads: int) -> float:
    """As on the other side: no allocation is timed, and the clock is CPU time for one thread, wall time for two."""
    torch.set_num_threads(threads)
    clock = time.thread_time if threads == 1 else time.perf_counter
    grad_output = torch.rand(*INPUT_SIZE[:2], side, side)
    grad_input = torch.zeros(INPUT_SIZE)
    kernel = torch.ops.aten.upsample_nearest2d_backward.grad_input
    kernel(grad_output, [side, side], INPUT_SIZE, grad_input=grad_input)
    calls = 0
    start = clock()
    while clock() - start < ROUND_SECONDS:
        kernel(grad_output, [side, side], INPUT_SIZE, grad_input=grad_input)
        calls += 1
    return (clock() - start) * 1000 / calls


def print_table(best: Times) -> None:
    print("| ms | " + " | ".join(f"from {side}x{side}" for side in SIDES) + " |")
    print("|---|" + "---:|" * len(SIDES))
    for name in dict.fromkeys(name for name, _ in best):
        print(f"| {name} | " + " | ".join(f"{best[name, side]:.2f}" for side in SIDES) + " |")
    for slow, fast in (("torch", "tuned"), ("torch_two_threads", "tuned_two_threads"), ("tuned", "read_once")):
        ratios = (f"{best[slow, side] / best[fast, side]:.1f}x" for side in SIDES)
        print(f"| {slow} / {fast} | " + " | ".join(ratios) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bench_upsample")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} is not a file; bench/run builds it")
    if arguments.rounds < 1:
        parser.error("--rounds must be positive")
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        sys.exit("this comparison needs PyTorch: pip install torch")

    best: Times = {}
    for _ in range(arguments.rounds):
        times = time_npufuse(arguments.program.resolve())
        for side in SIDES:
            times["torch", side] = time_torch(torch, side, threads=1)
            times["torch_two_threads", side] = time_torch(torch, side, threads=2)
        best = {key: min(value, best.get(key, value)) for key, value in times.items()}
    print(f"PyTorch {torch.__version__}\n")
    print_table(best)


if __name__ == "__main__":
    main()
