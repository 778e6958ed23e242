#!/usr/bin/env python3
"""Turn the results in a folder into the tables and plot of docs/performance.md. Rows with no result are left out."""

import argparse
import importlib
import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

# By name: nanoseconds for each node, over all repetitions; or a benchmark's own value.
Figures = dict[str, float]
Row = tuple[str | float, ...]
USUAL_SIZE = 100_000
LARGE_SIZE = 1_000_000
SIZES = (10_000, USUAL_SIZE, LARGE_SIZE)
RULE_COUNTS = (16, 64, 256, 1024, 4096)
HOSTS = {"built_in": "built-in graph", "users_ir": "a user's IR", "mlir": "MLIR", "llvm": "LLVM IR"}
GRAPHS = {
    "synthetic": "the workload",
    "model": "a real model, repeated",
    "chain": "one chain",
    "fan_out": "one value with a user in ten nodes",
    "cycle_prone": "two roots, half of the matches cyclic",
    "far_pairs": "two roots, at opposite ends of the graph",
    "tapped_chain": "a value forwarded backward along a chain",
    "control_hub": "one node with a control edge to every match",
}


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: list[Row]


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


def lookup(figures: Figures, name: str, size: int | None = USUAL_SIZE) -> float:
    """A figure that was not measured is NaN. So is all that is computed from it, and its row is not printed."""
    return figures.get(name if size is None else f"{name}/{size}", math.nan)


def with_ratio(first: float, second: float) -> Row:
    return first, second, first / second


def against_hand(figures: Figures, name: str, size: int = USUAL_SIZE) -> Row:
    """Our time, that of the fastest hand-written form, and their ratio."""
    forms = [time for key, time in figures.items() if key.startswith(f"{name}/hand") and key.endswith(f"/{size}")]
    return with_ratio(lookup(figures, f"{name}/npufuse", size), min(forms, default=math.nan))


def against_ours(figures: Figures, name: str, ours: str, size: int | None = USUAL_SIZE) -> Row:
    """A contender's time, and that time divided by ours."""
    time = lookup(figures, name, size)
    return time, time / lookup(figures, ours, size)


def one_pattern(figures: Figures) -> Iterator[Table]:
    yield Table(
        ("Host", "Compiler", "npufuse, ns", "By hand, ns", "npufuse / by hand"),
        [
            (title, compiler, *against_hand(figures, f"{prefix}match/{host}"))
            for host, title in HOSTS.items()
            for compiler, prefix in (("g++", ""), ("clang", "clang/"))
        ],
    )
    yield Table(
        ("Regular graph", "npufuse, ns", "By hand, ns", "npufuse / by hand"),
        [
            (GRAPHS["model"], *against_hand(figures, "match/model")),
            ("a chain of 1M nodes", *against_hand(figures, "match/chain", LARGE_SIZE)),
            ("1M nodes, one value with 100,000 users", *against_hand(figures, "match/fan_out", LARGE_SIZE)),
        ],
    )
    yield Table(
        ("The host's own matcher", "ns", "Its time / npufuse's"),
        [
            ("LLVM's PatternMatch.h", *against_ours(figures, "match/llvm/pattern_match", "match/llvm/npufuse")),
            ("MLIR's PDL", *against_ours(figures, "match/mlir/pdl", "match/mlir/npufuse")),
        ],
    )
    yield Table(
        ("Completeness", "Share of the matches found"),
        [("PatternMatch.h, with the operands as written", lookup(figures, "share_as_written", None))],
    )


def many_rules(figures: Figures) -> Iterator[Table]:
    at = partial(lookup, figures)

    def title(name: str) -> str:
        shape, count = name.split("/")
        return f"{int(count):,} {shape}"

    def beside(name: str, peer: float) -> Row:
        kept, cold = at(f"{name}/kept"), at(f"{name}/cold")
        return kept, cold, peer, kept / peer, cold / peer

    yield Table(
        ("Rules", "Tables kept, ns", "Cold, ns", "Generated C++, ns", "Kept / generated", "Cold / generated"),
        [
            (title(name), *beside(f"sets/users_ir/{name}", at(f"sets/users_ir/{name}/generated")))
            for name in ("sparse/64", "sparse/256", "sparse/1024", "sparse/4096", "dense/256")
        ],
    )
    yield Table(
        ("Rules", "Tables kept, ns", "Cold, ns", "One inlined rule, ns", "Kept / one", "Cold / one"),
        [
            (title(f"{shape}/{n}"), *beside(f"sets/built_in/{shape}/{n}", at(f"sets/built_in/{shape}/inlined")))
            for shape in ("deep", "sparse")
            for n in (256, 1024, 4096)
        ],
    )
    few_literals = at("sets/built_in/literals/64/kept")
    yield Table(
        (
            "Rules that differ in a literal",
            "Tables kept, ns",
            "Cold, ns",
            "64 such rules, ns",
            "Kept / 64",
            "Cold / 64",
        ),
        [(f"{n:,}", *beside(f"sets/built_in/literals/{n}", few_literals)) for n in (1024, 4096)],
    )
    yield Table(
        ("Rules on MLIR", "PDL, ns", "npufuse, ns", "PDL / npufuse"),
        [
            (f"{title(name)}, {tables}", *with_ratio(at(f"sets/mlir/{name}/pdl"), at(f"sets/mlir/{name}/{how}")))
            for name, how, tables in (("deep/256", "cold", "cold"), ("sparse/1024", "kept", "tables kept"))
        ],
    )
    yield Table(
        ("1,024 prepared sparse rules on", "ns", "On one large graph, ns", "Ratio"),
        [("functions of 30 nodes", *with_ratio(at("sets/small_functions"), at("sets/users_ir/sparse/1024/kept")))],
    )
    yield Table(
        ("Loading", "PDL, µs a rule", "npufuse, µs a rule", "PDL / npufuse"),
        [("1,024 sparse rules", *with_ratio(at("load/pdl", 1024) / 1e3, at("load/npufuse", 1024) / 1e3))],
    )


def rewriting(figures: Figures) -> Iterator[Table]:
    def row(host: str, title: str, name: str, ours: str) -> Row:
        return HOSTS[host], title, *against_ours(figures, f"rewrite/mlir/{name}", f"rewrite/mlir/{ours}")

    yield Table(
        ("Host", "Rewriter", "ns", "Its time / npufuse's"),
        [
            row("built_in", "npufuse", "built_in", "built_in"),
            row("built_in", "hand-written loop", "built_in_by_hand", "built_in"),
            row("mlir", "npufuse", "npufuse", "npufuse"),
            row("mlir", "hand-written loop", "hand", "npufuse"),
            row("mlir", "PDL", "pdl", "npufuse"),
            row("mlir", "greedy driver", "greedy", "npufuse"),
        ],
    )
    yield Table(
        ("Rewriter", "One thread, ns", "Two threads, ns", "Speed-up"),
        [
            (title, *with_ratio(lookup(figures, f"threads/{name}", 1), lookup(figures, f"threads/{name}", 2)))
            for name, title in (("npufuse", "npufuse"), ("hand", "hand-written loop"))
        ],
    )


def growth(figures: Figures) -> Iterator[Table]:
    def time_growth(name: str) -> float:
        return lookup(figures, name, LARGE_SIZE) * LARGE_SIZE / (lookup(figures, name) * USUAL_SIZE)

    def row(graph: str) -> Row:
        times = with_ratio(time_growth(f"growth/{graph}/npufuse"), time_growth(f"growth/{graph}/linear"))
        megabytes = (lookup(figures, f"memory/{graph}", size) / 1e6 for size in (USUAL_SIZE, LARGE_SIZE))
        return GRAPHS[graph], *times, *megabytes

    yield Table(
        ("Graph", "npufuse's time grows by", "A linear pass's by", "Ratio", "MB at 100k", "MB at 1M"),
        [row(graph) for graph in GRAPHS],
    )
    yield Table(
        ("Memory of the built-in graph", "Count"),
        [
            ("bytes a node for structure, use lists, order and op index", lookup(figures, "footprint", None)),
            ("further allocations when a search visits 90,000 more nodes", lookup(figures, "allocations", None)),
        ],
    )


def compiling(figures: Figures) -> Iterator[Table]:
    def at(name: str) -> float:
        return lookup(figures, f"compile/{name}", None)

    spellings = {"halide": "Halide's IRMatch.h", "cpp": "npufuse, C++", "text": "npufuse, rule text"}
    spellings |= {f"{name}_terms": f"{title}, with terms" for name, title in spellings.items()}
    yield Table(
        ("Rules written in", "Each further rule, ms", "Its time / Halide's", "264 rules, seconds", "Peak memory, GB"),
        [
            (
                title,
                1e3 * at(f"{name}/each_rule"),
                at(f"{name}/each_rule")
                / at("halide_terms/each_rule" if name.endswith("terms") else "halide/each_rule"),
                at(f"{name}/264/seconds"),
                at(f"{name}/264/bytes") / 1e9,
            )
            for name, title in spellings.items()
        ],
    )
    files = {
        "halide_header": "only an include of Halide.h",
        "mlir_header": "only an include of MLIR's PatternMatch.h",
        "one_pattern": "a user's host and one pattern",
        "one_rule": "a user's host and one rule",
    }
    yield Table(("A file with", "Seconds"), [(title, at(f"{name}/seconds")) for name, title in files.items()])


def driver(figures: Figures) -> Iterator[Table]:
    optimisers = {"npufuse": "`npufuse-opt`", "onnxruntime": "ONNX Runtime", "onnxscript": "onnxscript"}
    models = lookup(figures, "optimisers/models", None)
    yield Table(
        ("Optimiser", f"Seconds for {models:.0f} models", "Its time / npufuse's"),
        [
            (title, *against_ours(figures, f"optimisers/{name}", "optimisers/npufuse", None))
            for name, title in optimisers.items()
        ],
    )


def trees(figures: Figures) -> Iterator[Table]:
    """The table of docs/trees.md."""
    contenders = {
        "irmatch": "IRMatch.h",
        "simplifier": "`simplifier`, rules with op names",
        "infix": "`simplifier`, infix rules",
        "simplify": "`simplify` for each tree, prepared",
    }

    def cells(workload: str, name: str) -> Row:
        return against_ours(figures, f"trees/{workload}/{name}", f"trees/{workload}/irmatch", None)

    yield Table(
        ("Rules run by", "Small, ns", "/ IRMatch.h", "Large, ns", "/ IRMatch.h", "Settled, ns", "/ IRMatch.h"),
        [
            (title, *cells("small", name), *cells("large", name), *cells("settled", name))
            for name, title in contenders.items()
        ],
    )


SECTIONS = {
    "How fast is one pattern?": one_pattern,
    "What do many rules cost?": many_rules,
    "How fast is rewriting?": rewriting,
    "How fast are trees simplified?": trees,
    "How do time and memory grow?": growth,
    "How long does it take to compile?": compiling,
    "How fast is the driver?": driver,
}


def cell_text(cell: str | float) -> str:
    """A number gets three significant digits: 0.809, 25, 1,210."""
    return cell if isinstance(cell, str) else f"{float(f'{cell:.3g}'):,g}"


def markdown(table: Table) -> str:
    """The rows that were measured, with numbers aligned right. Empty if there are none."""
    rows = [row for row in table.rows if all(isinstance(cell, str) or not math.isnan(cell) for cell in row)]
    if not rows:
        return ""
    header, *body = ("| " + " | ".join(map(cell_text, row)) + " |" for row in (table.columns, *rows))
    alignment = "|" + "".join("---|" if isinstance(cell, str) else "---:|" for cell in rows[0])
    return "\n".join([header, alignment, *body])


def print_tables(figures: Figures) -> None:
    for question, make_tables in SECTIONS.items():
        if tables := [text for table in make_tables(figures) if (text := markdown(table))]:
            print(f"## {question}", *tables, sep="\n\n", end="\n\n")


def by_count(host: str, contender: str) -> dict[int, str]:
    return {count: f"sets/{host}/sparse/{count}/{contender}/100000" for count in RULE_COUNTS}


def draw(figures: Figures, file: Path) -> None:
    plots = importlib.import_module("matplotlib.pyplot")
    plots.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "npufuse"})
    figure, (by_rules, by_size) = plots.subplots(1, 2, figsize=(10, 3.8), sharey=True, layout="constrained")
    lines = [
        (by_rules, "a user's IR", "C0o-", by_count("users_ir", "kept")),
        (by_rules, "generated C++ on that IR", "C9s--", by_count("users_ir", "generated")),
        (by_rules, "MLIR", "C1o-", by_count("mlir", "kept")),
        (by_rules, "PDL on MLIR", "C7s--", by_count("mlir", "pdl")),
        (by_size, "built-in", "C0o-", {n: f"match/built_in/npufuse/{n}" for n in SIZES}),
        (by_size, "LLVM IR", "C2o-", {n: f"match/llvm/npufuse/{n}" for n in SIZES}),
        (by_size, "MLIR", "C1o-", {n: f"match/mlir/npufuse/{n}" for n in SIZES}),
        (by_size, "PDL on MLIR", "C7o-", {n: f"match/mlir/pdl/{n}" for n in SIZES}),
    ]
    for axes, label, style, names in lines:
        points = {x: 1e3 / figures[name] for x, name in names.items() if name in figures}
        axes.loglog(list(points), list(points.values()), style, label=label)
    by_rules.set(title="Matching sparse sets, 100k nodes", xlabel="rules", ylabel="million nodes a second")
    by_rules.set_xticks(RULE_COUNTS, [str(n) for n in RULE_COUNTS])
    by_size.set(title="Matching, one pattern", xlabel="nodes")
    by_size.set_xticks(SIZES, ["10k", "100k", "1M"])
    for axes in (by_rules, by_size):
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="best", fontsize="small")
    figure.savefig(file, metadata={"Date": None} if file.suffix == ".svg" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    figures = read_figures(arguments.results)
    print_tables(figures)
    if arguments.plot:
        draw(figures, arguments.plot)


if __name__ == "__main__":
    main()
