"""Runs the driver, and judges what it writes with ONNX's checker and ONNX Runtime."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnxruntime

Feed = Mapping[str, Any]
Level = onnxruntime.GraphOptimizationLevel


def rewrite(source: Path, target: Path, *options: str) -> Counter[str]:
    """Returns how often each pass was applied."""
    report = target.with_suffix(".json")
    command = [os.environ["NPUFUSE_OPT"], str(source), "-o", str(target), "--report", str(report), *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return +Counter({entry["name"]: entry["applied"] for entry in json.loads(report.read_text())["passes"]})


def nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.type == onnx.AttributeProto.GRAPH:
                yield from nodes(attribute.g)


def op_counts(path: Path) -> Counter[str]:
    return Counter(node.op_type for node in nodes(onnx.load(path).graph))


def session(path: Path | bytes, level: Level = Level.ORT_DISABLE_ALL, save_as: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if save_as:
        options.optimized_model_filepath = str(save_as)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def assert_close(wanted: Any, found: Any) -> None:
    """Floats may differ by rounding, measured against the largest of them."""
    if isinstance(wanted, list):
        for left, right in zip(wanted, found, strict=True):
            assert_close(left, right)
    elif isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f":
        size = max(float(np.abs(wanted[np.isfinite(wanted)]).max(initial=0)), 1e-3)
        margin = size * {"float16": 1e-2, "float32": 1e-4, "float64": 1e-10}[wanted.dtype.name]
        np.testing.assert_allclose(found, wanted, rtol=0, atol=margin, strict=True)
    else:
        np.testing.assert_array_equal(found, wanted, strict=True)


def negative_axes(model: onnx.ModelProto) -> list[str]:
    """The ops that have one although the opset is before 11, which the checker does not notice."""
    return [
        node.op_type
        for node in nodes(model.graph)
        for entry in node.attribute
        if model.opset_import[0].version < 11 and entry.name in ("axis", "axes") and min([entry.i, *entry.ints]) < 0
    ]


def assert_valid(path: Path) -> None:
    """The checker passes over type errors in the body of a local function, so those are inlined too."""
    onnx.checker.check_model(path, full_check=True)
    inlined = onnx.inliner.inline_local_functions(onnx.load(path))
    onnx.checker.check_model(inlined, full_check=True)
    assert not negative_axes(inlined)


def assert_equivalent(source: Path, target: Path, feeds: Sequence[Feed]) -> None:
    assert_valid(target)
    before, after = session(source), session(target)
    for ports in ("get_inputs", "get_outputs"):
        assert [(p.name, p.type) for p in getattr(after, ports)()] == [
            (p.name, p.type) for p in getattr(before, ports)()
        ]
    for feed in feeds:
        assert_close(before.run(None, feed), after.run(None, feed))


def assert_settled(target: Path, *options: str) -> None:
    again = target.with_name("again.onnx")
    assert not rewrite(target, again, *options)
    assert again.read_bytes() == target.read_bytes()


def random_feeds(path: Path) -> list[Feed]:
    """Integers are 0 or 1, and dims that have no number are 3. The last feed is all zeros, which masks every key."""
    random = np.random.default_rng(5)

    def draw(port: onnx.ValueInfoProto, size: float) -> Any:
        shape = [dim.dim_value or 3 for dim in port.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        values = random.standard_normal(shape) if dtype.kind == "f" else random.integers(0, 2, shape)
        return np.asarray(values * size, dtype)

    graph = onnx.load(path).graph
    stored = {tensor.name for tensor in graph.initializer}
    return [{p.name: draw(p, size) for p in graph.input if p.name not in stored} for size in (1, 1, 1, 0)]
