"""Every defined op's inference, evaluation and saved form, against ONNX's checker, its reference and ONNX Runtime.

OP_SEED and OP_USES set the seed and the number of uses that each generator draws.
"""

import json
import os
import subprocess
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import pytest
import signatures
from onnx import defs, helper
from op_cases import GENERATORS, Draw
from op_cases.draw import FLOATS, Generator
from op_models import OWN_DOMAIN, checked_types, model_of, results_of, spell, with_constants, with_inputs, with_unknowns

SEED, USES = int(os.environ.get("OP_SEED", "1")), int(os.environ.get("OP_USES", "16"))
OPSETS = range(7, 30)
NEWEST_IN_RUNTIME = 28
# As a share of the largest value. Some of the judges compute float64 with float32 constants.
TOLERANCES = {"float64": 1e-5, "float32": 1e-4, "float16": 2e-2, "bfloat16": 1e-1}


def probe(paths: Sequence[Path]) -> list[Any]:
    program = Path(os.environ["NPUFUSE_OPT"]).with_name("probe_ops")
    done = subprocess.run(
        [program], input="".join(f"{path}\n" for path in paths), capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


(DEFINED,) = probe([])


def is_close(wanted: Any, found: Any, coarsest: float) -> bool:
    if wanted.shape != found.shape:
        return False
    if found.dtype not in FLOATS:
        return bool(np.array_equal(wanted, found))
    tolerance = max(TOLERANCES[found.dtype.name], coarsest)
    wanted, found = wanted.astype(np.float64), found.astype(np.float64)
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    return bool(np.allclose(found, wanted, rtol=0, atol=size * tolerance, equal_nan=True))


class Target(NamedTuple):
    opset: int
    data_type: Any


def plans(op: str) -> Iterator[tuple[Generator, Target | None]]:
    """Random uses. An op with a body, which rules make, is also put into each opset with each floating-point type."""
    for generator in GENERATORS[op]:
        yield from [(generator, None)] * USES * generator.weight
        if DEFINED[op]["has_body"] and not (generator.onnx_type and generator.opsets):
            yield from ((generator, Target(opset, dtype)) for opset in generator.opsets or OPSETS for dtype in FLOATS)


class Case:
    """One use of an op. A native one goes into a model of the opset that it was drawn for. Any other is drawn in the
    newest spelling and put into a model of any opset, which may have to refuse it or save its body."""

    def __init__(
        self, op: str, generator: Generator, random: np.random.Generator, path: Path, target: Target | None
    ) -> None:
        self.op, self.path, kind = op, path, generator.onnx_type
        opsets = [n for n in generator.opsets or OPSETS if not kind or defs.has(kind, n)]
        has_graph = op in ("If", "Loop", "Scan")
        newest = max(NEWEST_IN_RUNTIME, defs.get_schema(kind).since_version) if kind else OPSETS[-1]
        self.is_native = bool(kind) and (newest not in opsets or has_graph or random.random() < 0.6)
        self.opset = int(random.choice(opsets if self.is_native or not kind else OPSETS))
        if target:
            self.is_native, self.opset = False, target.opset
        drawn_for = self.opset if self.is_native else newest
        schema = defs.get_schema(kind, drawn_for) if kind else None
        d = Draw(random, drawn_for, schema, self.is_native, target.data_type if target else None)
        use = generator.draw(d)
        node, self.inputs = spell(use, kind or op, schema)
        self.coarsest = max((TOLERANCES.get(value.dtype.name, 0) for value in self.inputs.values()), default=0)
        shown = [(x.dtype.name, x.shape) if x.size > 6 else x for x in self.inputs.values()]
        self.text = f"opset {self.opset}, native {self.is_native}: {helper.printable_node(node)} {shown}"

        self.judged = {"mathematics": use.expected} if use.expected else {}
        self.elements = [helper.np_dtype_to_tensor_dtype(value.dtype) for value in use.expected or []]
        if kind:
            source = with_inputs(model_of(node, drawn_for), self.inputs)
            types = [] if schema.deprecated else checked_types(source)
            self.elements = [one.elem_type for one in types]
            self.judged = results_of(source, self.inputs, types)

        domain = "" if self.is_native else OWN_DOMAIN
        onnx.save(
            with_constants(model_of(node, self.opset, domain), self.inputs), path.with_suffix(".fixed"), "protobuf"
        )
        self.open = model_of(node, self.opset, domain)
        self.feed = with_unknowns(self.open, self.inputs, d, use.is_static)
        self.watch_contents()
        onnx.save(self.open, path.with_suffix(".open"), "protobuf")

    def watch_contents(self) -> None:
        """If the result is a list of sizes, a further output has that shape. It shows what inference follows."""
        y = next(iter(self.judged.values()), [np.zeros(0)])[0]
        if self.opset >= 9 and y.dtype == np.int64 and y.ndim == 1 and len(y) < 6 and all(0 <= n < 8 for n in y):
            self.open.graph.node.append(helper.make_node("ConstantOfShape", ["y0"], ["watched"]))
            self.open.graph.output.add(name="watched")

    def shapes(self) -> list[Sequence[int]]:
        """Where the judges dispute a shape, models are run by ONNX Runtime, so inference must agree with that."""
        values = next(iter(self.judged.values()))
        return [value.shape for value in values] + [values[0].tolist()]

    def type_faults(self, types: list[Any]) -> Iterator[str]:
        meanings: dict[str, int] = {}
        for found, element in zip(types, self.elements, strict=False):
            if element and found["element"] not in (element, 0):
                yield f"the element type {element} is inferred as {found['element']}"
        for found, shape in zip(types, self.shapes() if self.judged else [], strict=False):
            sizes = [
                extent
                if isinstance(extent, int)
                else meanings.setdefault(extent, size)
                if extent[0] == "#"
                else int(extent[1:])
                for extent, size in zip(found["shape"] or [], shape, strict=False)
            ]
            if found["shape"] is not None and (len(found["shape"]) != len(shape) or sizes != list(shape)):
                yield f"the shape {shape} is inferred as {found['shape']}"

    def agrees(self, values: list[Any]) -> bool:
        """With one of the judges, since each has faults of its own."""
        return any(
            all(is_close(*pair, self.coarsest) for pair in zip(wanted, values, strict=False))
            for wanted in self.judged.values()
        )

    def value_faults(self, fixed: Any, tally: Counter[str]) -> Iterator[str]:
        if "values" not in fixed or not self.judged:
            return
        tally["evaluated"] += 1
        yield from self.type_faults(fixed["values"])
        values = [
            np.frombuffer(bytes(one["bytes"]), helper.tensor_dtype_to_np_dtype(one["element"])).reshape(one["shape"])
            for one in fixed["values"]
        ]
        if not self.agrees(values):
            yield f"it is evaluated as {values}, not {self.judged}"

    def saved_faults(self, found: Any, tally: Counter[str]) -> Iterator[str]:
        path = self.path.with_suffix(".open.saved")
        has_ranks = all(port.type.tensor_type.HasField("shape") for port in self.open.graph.input)
        if "unsaved" in found:
            yield f"a rule may make it, but it cannot be saved: {found['unsaved']}"
        if "refused" in found and self.is_native and has_ranks and "-" not in self.op:
            yield f"a valid node is refused: {found['refused']}"
        if not path.exists() or not self.judged:
            return
        saved = onnx.load(path, "protobuf")
        tally["saved as its body" if saved.functions else "saved"] += 1
        del saved.graph.input[:]  # the checker sees more with the true shapes
        with_inputs(saved, self.feed)
        try:
            types = checked_types(saved)
        except Exception as error:  # the checker raises several unrelated types
            yield f"the saved model is invalid: {error}"
            return
        results = results_of(saved, self.feed, types)
        if "runtime" not in results and self.must_run():
            yield "ONNX Runtime does not run the saved model"
        is_random = self.op.startswith("Random") or self.op in ("Bernoulli", "Multinomial")
        if results and not is_random and not any(self.agrees(self.unmasked(one, saved)) for one in results.values()):
            yield f"the saved model gives {results}, not {self.judged}"

    def must_run(self) -> bool:
        """Whether ONNX Runtime must run the saved model: if it runs the node, and for what fusions make of float32."""
        if self.is_native and "runtime" in self.judged:
            return True
        is_ordinary = all(x.dtype == np.float32 and x.size for x in self.inputs.values())
        is_plain = self.op != "Attention" or "mathematics" in self.judged  # the kernel refuses some valid forms
        return DEFINED[self.op]["has_body"] and self.opset <= NEWEST_IN_RUNTIME and is_ordinary and is_plain

    def unmasked(self, values: list[Any], saved: onnx.ModelProto) -> list[Any]:
        """For a query with no key, Attention's body gives NaN as the nodes that it replaces do, and not zeros."""
        if self.op != "Attention" or not saved.functions or "x3" not in self.inputs:
            return values
        no_key = np.isneginf(np.atleast_1d(self.inputs["x3"]).astype(float)).all(-1, keepdims=True)
        return [np.where(no_key, 0, values[0]).astype(values[0].dtype)]

    def faults(self, fixed: Any, found: Any, tally: Counter[str]) -> Iterator[str]:
        tally["judged"] += bool(self.judged)
        for one in (fixed, found):
            if "unread" in one or (self.is_native and one["op"] != self.op):
                yield f"it is not read as {self.op}: {one}"
                return
            yield from self.type_faults(one["types"])
        if not fixed["types"][0]["element"]:
            yield f"nothing is inferred: {fixed}"
        yield from self.value_faults(fixed, tally)
        yield from self.saved_faults(found, tally)


# The ops that only GE has need no generator: tests/data/ge/op_values.txt has their values.
@pytest.mark.parametrize("op", sorted({op for op in DEFINED if not DEFINED[op]["only_in_ge"]} | GENERATORS.keys()))
def test_op(op: str, tmp_path: Path) -> None:
    assert op in DEFINED
    assert op in GENERATORS, "each defined op needs a generator in op_cases/"
    random = np.random.default_rng([SEED, zlib.crc32(op.encode())])
    cases = [Case(op, generator, random, tmp_path / str(i), target) for i, (generator, target) in enumerate(plans(op))]
    answers = probe([case.path.with_suffix(suffix) for case in cases for suffix in (".fixed", ".open")])[1:]
    tally: Counter[str] = Counter()
    faults = [
        " ".join(f"{case.path.name}, {case.text}: {fault}".split())
        for case, fixed, found in zip(cases, answers[::2], answers[1::2], strict=True)
        for fault in case.faults(fixed, found, tally)
    ]
    assert not faults, f"{len(faults)} faults:\n" + "\n".join(faults[:3])
    # Refusing everything would be no disagreement.
    assert tally["judged"] >= len(cases) / 4
    assert tally["evaluated"] or not DEFINED[op]["evaluates"]
    assert tally["saved as its body"] or not DEFINED[op]["has_body"]


def test_each_attribute_of_the_standard_is_defined() -> None:
    """An evaluation that does not know an attribute would ignore it."""
    for op, schemas in signatures.versions():
        names = {name for name, entry in schemas[-1].attributes.items() if entry.type.name in signatures.KINDS}
        if op in DEFINED and op != "Constant":  # whose other spellings the reader turns into `value`
            assert names <= set(DEFINED[op]["attributes"]), op


def test_the_signatures_are_those_of_the_standard() -> None:
    header = Path(__file__).resolve().parents[2] / "include/npufuse/io/detail/onnx/signature_table.hpp"
    assert header.read_text() == signatures.header()
    assert defs.onnx_opset_version() == OPSETS[-1]
