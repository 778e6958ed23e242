#!/usr/bin/env python3
"""Turn the results in a folder into the table and the plot of docs/performance.md. Rows with no result are left out."""

import argparse
import importlib
import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

# By name: nanoseconds for each node, over all repetitions; or a benchmark's own value.
Figures = dict[str, float]
SIZES = (10_000, 100_000, 1_000_000)
RULE_COUNTS = (1, 4, 16, 64, 256)
HOSTS = {"built_in": "built-in graph", "users_ir": "a user's IR", "mlir": "MLIR", "llvm": "LLVM IR"}
GRAPHS = {
    "synthetic": "the workload",
    "model": "a real model, repeated",
    "chain": "one chain",
    "fan_out": "one value with a user in ten nodes",
    "cycle_prone": "two roots, half of the matches cyclic",
}


class Row(NamedTuple):
    measure: str
    basis: str
    value: float
    target: float | None
    at_least: bool = False


def read_figures(folder: Path) -> Figures:
    figures: Figures = {}
    samples: dict[str, list[float]] = defaultdict(list)
    for file in sorted(folder.glob("*.json")):
        results = json.loads(file.read_text())
        figures |= results.get("figures", {})
        prefix = "clang/" if file.stem.endswith("_clang") else ""
        for run in results.get("benchmarks", []):
            if run.get("error_occurred"):
                raise SystemExit(f"{run['name']}: {run['error_message']}")
            if run["run_type"] == "iteration" and ("value" in run or "items_per_second" in run):
                name = prefix + run["name"].split("/iterations:")[0]
                samples[name].append(run["value"] if "value" in run else 1e9 / run["items_per_second"])
    for name, values in samples.items():
        # On shared cores the least time is a lucky spell, which one thread has far more often than two at once.
        figures[name] = statistics.median(values) if name.startswith("threads/") else min(values)
    return figures


def row_makers(figures: Figures) -> Iterator[Callable[[], Row]]:
    def at(name: str, size: int = 100_000) -> float:
        return figures[f"{name}/{size}"]

    def slower(measure: str, ours: float, theirs: float, target: float | None, unit: str = "ns") -> Row:
        return Row(measure, f"{ours:.3g} against {theirs:.3g} {unit}", ours / theirs, target)

    def faster(measure: str, ours: float, theirs: float, target: float | None, unit: str = "ns") -> Row:
        return Row(f"{measure}: speed-up", f"{ours:.3g} against {theirs:.3g} {unit}", theirs / ours, target, True)

    def against_hand(name: str, title: str, size: int = 100_000) -> Callable[[], Row]:
        forms = [key for key in figures if key.startswith(f"{name}/hand") and key.endswith(f"/{size}")]
        measure = f"`matches` against hand-written, {title}"
        return lambda: slower(measure, at(f"{name}/npufuse", size), min(figures[key] for key in forms), 1.05)

    def peer(measure: str, ours: str, theirs: str, target: float | None) -> Callable[[], Row]:
        return lambda: faster(measure, at(ours), at(theirs), target)

    def rules(kind: str, title: str, target: float | None) -> Callable[[], Row]:
        return lambda: slower(f"256 rules against 1, {title}", at(f"rules/{kind}/256"), at(f"rules/{kind}/1"), target)

    def threads(name: str, title: str, target: float | None) -> Callable[[], Row]:
        return lambda: faster(title, figures[f"threads/{name}/2"], figures[f"threads/{name}/1"], target)

    def growth(graph: str) -> Iterator[Callable[[], Row]]:
        def tenfold(name: str) -> float:
            return at(name, 1_000_000) / at(name)

        name, linear = f"growth/{graph}/npufuse", f"growth/{graph}/linear"
        measure = f"100k to 1M, {GRAPHS[graph]}"
        yield lambda: slower(
            f"{measure}: time's growth against a linear pass's", 10 * tenfold(name), 10 * tenfold(linear), 1.3, "times"
        )
        memory = f"memory/{graph}"
        yield lambda: slower(f"{measure}: memory", at(memory, 1_000_000) / 1e6, at(memory) / 1e6, 11, "MB")

    def optimiser(name: str, title: str, target: float) -> Callable[[], Row]:
        return lambda: faster(
            f"`npufuse-opt` on {figures['optimisers/models']:.0f} models, against {title}",
            figures["optimisers/npufuse"],
            figures[f"optimisers/{name}"],
            target,
            "s",
        )

    def seconds(name: str) -> float:
        return figures[f"compile/{name}/seconds"]

    for host, title in HOSTS.items():
        yield against_hand(f"match/{host}", f"{title}, g++")
        yield against_hand(f"clang/match/{host}", f"{title}, clang")
    yield against_hand("match/model", GRAPHS["model"])
    yield against_hand("match/chain", "a chain of 1M nodes", 1_000_000)
    yield against_hand("match/fan_out", "1M nodes, one value with 100,000 users", 1_000_000)
    yield peer("LLVM IR, against PatternMatch.h reordered by hand", "match/llvm/npufuse", "match/llvm/pattern_match", 1)
    yield lambda: Row(
        "LLVM IR, share of our matches that PatternMatch.h finds as written", "", figures["share_as_written"], None
    )
    yield peer("MLIR, matching, against PDL", "match/mlir/npufuse", "match/mlir/pdl", 6)
    yield peer("MLIR, rewriting, against PDL", "rewrite/mlir/npufuse", "rewrite/mlir/pdl", 2)
    yield peer("MLIR, rewriting, against the lean greedy driver", "rewrite/mlir/npufuse", "rewrite/mlir/greedy", 8)
    yield peer(
        "Built-in graph, rewriting, against a hand-written loop on MLIR",
        "rewrite/mlir/built_in",
        "rewrite/mlir/hand",
        2,
    )
    yield peer(
        "The same loop, written by hand on the built-in graph",
        "rewrite/mlir/built_in_by_hand",
        "rewrite/mlir/hand",
        None,
    )
    yield rules("same", "same shapes", 1.3)
    yield rules("mixed", "mixed shapes", 3)
    yield rules("same_every_op", "same shapes, every op present", None)
    yield rules("mixed_every_op", "mixed shapes, every op present", None)
    yield peer("MLIR, 256 mixed rules, against PDL", "rules/mlir/npufuse", "rules/mlir/pdl", 15)
    yield peer("The same, every op present", "rules/mlir_every_op/npufuse", "rules/mlir_every_op/pdl", None)
    for graph in GRAPHS:
        yield from growth(graph)
    yield lambda: Row(
        "Built-in graph: bytes a node for structure, use lists, order and index", "", figures["footprint"], 64
    )
    yield lambda: Row("Further allocations when a search visits 90,000 more nodes", "", figures["allocations"], 0)
    yield threads("npufuse", "Two threads against one", 1.8)
    yield threads("hand", "The same for the hand-written loop", None)
    yield optimiser("onnxruntime", "ONNX Runtime", 3)
    yield optimiser("onnxscript", "onnxscript", 50)
    yield lambda: slower(
        "Compiling one pattern, against including MLIR's PatternMatch.h",
        seconds("one_pattern"),
        seconds("mlir_header"),
        0.5,
        "s",
    )
    yield lambda: Row("Compiling 64 rules, seconds", "", seconds("64_rules"), 20)
    yield lambda: Row("Compiling 256 rules, seconds", "", seconds("256_rules"), 90)
    yield lambda: Row("Compiling 256 rules, GB", "", figures["compile/256_rules/bytes"] / 1e9, 3)


def print_table(figures: Figures) -> None:
    print("| Measure | From | Result | Target | Met |\n|---|---|---|---|---|")
    for make in row_makers(figures):
        try:
            row = make()
        except KeyError:
            continue
        verdict = " | "
        if row.target is not None:
            met = row.value >= row.target if row.at_least else row.value <= row.target
            verdict = f"{'at least' if row.at_least else 'at most'} {row.target:g} | {'yes' if met else '**no**'}"
        print(f"| {row.measure} | {row.basis} | {row.value:.3g} | {verdict} |")


def by_count(kind: str) -> dict[int, str]:
    return {count: f"rules/{kind}/{count}/100000" for count in RULE_COUNTS}


def draw(figures: Figures, file: Path) -> None:
    plots = importlib.import_module("matplotlib.pyplot")
    plots.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "npufuse"})
    figure, (by_rules, by_size) = plots.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    lines = [
        (by_rules, "built-in, mixed shapes", "C0s--", by_count("mixed")),
        (by_rules, "built-in, same shapes, every op", "C9o-", by_count("same_every_op")),
        (by_rules, "built-in, mixed shapes, every op", "C9s--", by_count("mixed_every_op")),
        (by_rules, "MLIR, mixed shapes", "C1s--", {1: "match/mlir/npufuse/100000", 256: "rules/mlir/npufuse/100000"}),
        (by_rules, "PDL on MLIR, mixed shapes", "C7s--", {1: "match/mlir/pdl/100000", 256: "rules/mlir/pdl/100000"}),
        (by_size, "built-in", "C0o-", {n: f"match/built_in/npufuse/{n}" for n in SIZES}),
        (by_size, "LLVM IR", "C2o-", {n: f"match/llvm/npufuse/{n}" for n in SIZES}),
        (by_size, "MLIR", "C1o-", {n: f"match/mlir/npufuse/{n}" for n in SIZES}),
        (by_size, "PDL on MLIR", "C7o-", {n: f"match/mlir/pdl/{n}" for n in SIZES}),
    ]
    for axes, label, style, names in lines:
        points = {x: 1e3 / figures[name] for x, name in names.items() if name in figures}
        axes.loglog(list(points), list(points.values()), style, label=label)
    by_rules.set(title="Matching, 100k nodes", xlabel="rules", ylabel="million nodes a second")
    by_rules.set_xticks(RULE_COUNTS, [str(n) for n in RULE_COUNTS])
    by_size.set(title="Matching, one pattern", xlabel="nodes")
    by_size.set_xticks(SIZES, ["10k", "100k", "1M"])
    for axes in (by_rules, by_size):
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left", fontsize="small")
    figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figures = read_figures(arguments.results)
    print_table(figures)
    if arguments.plot:
        draw(figures, arguments.plot)


if __name__ == "__main__":
    main()
