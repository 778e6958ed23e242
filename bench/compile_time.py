#!/usr/bin/env python3
"""Time g++ -O2 on files that use the library, and on the same rules in Halide's IRMatch.h. Prints JSON."""

import importlib.util
import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FEW, MANY = 8, 264

# A variable, or an op with two operands.
Term = str | tuple[str, "Term", "Term"]
Rule = tuple[Term, Term]
OPS = ("Add", "Min", "Max", "Sub", "Mul", "Div")
COMMUTATIVE = ("Add", "Min", "Max", "Mul")
# In the order of Halide's IRNodeType.
HALIDE_OPS = {
    "Add": "({} + {})",
    "Sub": "({} - {})",
    "Mul": "({} * {})",
    "Div": "({} / {})",
    "Min": "min({}, {})",
    "Max": "max({}, {})",
}
HOST = '#include "own_ir/adapter.hpp"\nnamespace nf = npufuse;\n'


def dense_rules(count: int) -> list[Rule]:
    """Distinct rules of three or four ops over x, y and z. Each replacement is one op over variables of its pattern."""
    draw = random.Random(1)

    def tree(ops: int, names: list[str]) -> Term:
        if ops == 0:
            names.append(draw.choice("xyz"))
            return names[-1]
        left = draw.randrange(ops)
        return draw.choice(OPS), tree(left, names), tree(ops - 1 - left, names)

    rules: dict[Term, Term] = {}
    while len(rules) < count:
        names: list[str] = []
        pattern = tree(draw.choice((3, 4)), names)
        rules.setdefault(pattern, (draw.choice(OPS), draw.choice(names), draw.choice(names)))
    return list(rules.items())


def rules_with_terms(count: int) -> list[Rule]:
    """Distinct rules of two or three ops that bind the numbers c0 and c1. Each replacement folds them into one."""
    draw = random.Random(2)
    rules: dict[Term, Term] = {}
    while len(rules) < count:
        pattern: Term = (draw.choice(OPS), "x", "c0")
        pattern = (draw.choice(OPS), pattern, draw.choice("xy")) if draw.random() < 0.8 else pattern
        folded = f"fold({infix((draw.choice(OPS), 'c0', 'c1'))})"
        rules.setdefault((draw.choice(OPS), pattern, "c1"), (draw.choice(OPS), "x", folded))
    return list(rules.items())


def condition_of(place: int, rule: Rule) -> str:
    """Every second rule with terms has one."""
    return ("c0 > 0", "c0 != c1 && c1 > 1")[place // 2 % 2] if place % 2 and has_terms(rule) else ""


def has_terms(rule: Rule) -> bool:
    return rule[0][2] == "c1"


def calls(term: Term) -> str:
    return term if isinstance(term, str) else f"{term[0]}({calls(term[1])}, {calls(term[2])})"


def infix(term: Term) -> str:
    """Halide insists that, of two ops below a commutative one, the later in its order comes first."""
    if isinstance(term, str):
        return term
    op, left, right = term
    if op in COMMUTATIVE and not isinstance(left, str) and not isinstance(right, str):
        left, right = sorted((left, right), key=lambda operand: -list(HALIDE_OPS).index(operand[0]))
    return HALIDE_OPS[op].format(infix(left), infix(right))


def in_cpp(rules: list[Rule]) -> str:
    names = "".join(f'constexpr auto {name} = nf::var<"{name}">;\n' for name in "xyz")
    for op in OPS:
        names += f'constexpr auto {op} = nf::{"commutative" if op in COMMUTATIVE else "op"}<"{op}">;\n'
    spell = infix if has_terms(rules[0]) else calls
    if spell is infix:
        names += 'using namespace nf::infix;\nconstexpr auto c0 = nf::num<"c0">;\nconstexpr auto c1 = nf::num<"c1">;\n'
    guards = [f".when({test})" if (test := condition_of(i, rule)) else "" for i, rule in enumerate(rules)]
    listed = ",\n".join(
        f'nf::rule<"R{i}">({spell(old)}){guards[i]}.to({spell(new)})' for i, (old, new) in enumerate(rules)
    )
    return (
        f"#include <npufuse/rewrite.hpp>\n{HOST}{names}"
        f"constexpr auto all = {listed if len(rules) == 1 else f'nf::rules({listed})'};\n"
        "nf::report run(calc::sheet& g) { return nf::rewrite(g, all); }\n"
    )


def in_text(rules: list[Rule]) -> str:
    spell = infix if has_terms(rules[0]) else calls
    guards = [f" if {test}" if (test := condition_of(i, rule)) else "" for i, rule in enumerate(rules)]
    listed = "\n".join(f"R{i}: {spell(old)} => {spell(new)}{guards[i]};" for i, (old, new) in enumerate(rules))
    return (
        f"#include <npufuse/rule_text.hpp>\n{HOST}"
        f'constexpr nf::rule_text all = R"(numbers c0, c1; commutative {", ".join(COMMUTATIVE)};\n{listed})";\n'
        "nf::report run(calc::sheet& g) { return nf::rewrite(g, all); }\n"
    )


def in_halide(rules: list[Rule]) -> str:
    """One function for each root op, as in Halide's simplifier. Each rule is written in one operand order only."""
    text = "#include <Halide.h>\nnamespace Halide::Internal::IRMatcher {\nWild<0> x; Wild<1> y; Wild<2> z;\n"
    text += "WildConst<0> c0; WildConst<1> c1;\n"
    guards = [f", {test}" if (test := condition_of(i, rule)) else "" for i, rule in enumerate(rules)]
    for op in OPS:
        tests = "".join(
            f"rewrite({infix(old)}, {infix(new)}{guards[i]}) ||\n" for i, (old, new) in enumerate(rules) if old[0] == op
        )
        text += (
            (
                f"Expr simplify(const {op}* op) {{\n"
                f"auto rewrite = rewriter({op.lower()}(op->a, op->b), op->type);\n"
                f"return {tests}false ? rewrite.result : Expr(op);\n}}\n"
            )
            .replace("min(op", "IRMatcher::min(op")
            .replace("max(op", "IRMatcher::max(op")
        )
    return text + "}\n"


def sources() -> dict[str, str]:
    spellings: dict[str, Callable[[list[Rule]], str]] = {"cpp": in_cpp, "text": in_text, "halide": in_halide}
    return {
        "halide_header": "#include <Halide.h>\n",
        "mlir_header": "#include <mlir/IR/PatternMatch.h>\n",
        "one_pattern": (ROOT / "tests/package/own_graph.cpp").read_text(),
        "one_rule": in_cpp(dense_rules(1)),
        **{f"{name}/{count}": write(dense_rules(count)) for name, write in spellings.items() for count in (FEW, MANY)},
        **{
            f"{name}_terms/{count}": write(rules_with_terms(count))
            for name, write in spellings.items()
            for count in (FEW, MANY)
        },
    }


def compile_once(text: str, flags: list[str]) -> tuple[float, float]:
    """Return the compiler's CPU seconds and its peak memory in bytes."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.cpp")
        source.write_text(text)
        compiler = subprocess.Popen(["g++", "-std=c++20", "-O2", "-DNDEBUG", *flags, "-c", source, "-o", os.devnull])
        _, status, usage = os.wait4(compiler.pid, 0)
        compiler.returncode = os.waitstatus_to_exitcode(status)
    if compiler.returncode != 0:
        sys.exit("a probe did not compile")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024.0


def main() -> None:
    llvm = subprocess.run(["llvm-config-19", "--includedir"], check=True, capture_output=True, text=True).stdout.strip()
    halide = importlib.util.find_spec("halide")
    if halide is None or halide.origin is None:
        sys.exit("this needs the Python package halide, which bench/run installs")
    flags = [f"-I{ROOT / 'include'}", f"-I{ROOT / 'examples'}", "-isystem", llvm]
    flags += ["-isystem", str(Path(halide.origin).parent / "include")]
    # The files take turns, so that a slow spell of the machine falls on all alike.
    rounds = [{name: compile_once(text, flags) for name, text in sources().items()} for _ in range(2)]
    figures: dict[str, float] = {}
    for name in rounds[0]:
        figures[f"compile/{name}/seconds"], figures[f"compile/{name}/bytes"] = min(one[name] for one in rounds)
    for name in ("cpp", "text", "halide", "cpp_terms", "text_terms", "halide_terms"):
        more = figures[f"compile/{name}/{MANY}/seconds"] - figures[f"compile/{name}/{FEW}/seconds"]
        figures[f"compile/{name}/each_rule"] = more / (MANY - FEW)
    print(json.dumps({"figures": figures}, indent=2))


if __name__ == "__main__":
    main()
