"""Small models in ONNX's text form, and what the driver makes of them."""

import os
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from oracle import assert_close, assert_equivalent, assert_settled, assert_valid, op_counts, random_feeds, rewrite


def save(path: Path, opset: int, text: str, **weights: Any) -> Path:
    """A Python float among the weights becomes a float32."""
    model = parser.parse_model(f'<ir_version: 7, opset_import: ["": {opset}]> {text}')
    for name, weight in weights.items():
        array = np.asarray(weight, np.float32 if type(weight) is float else None)
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
    return path


def drive(*arguments: str | Path) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([os.environ["NPUFUSE_OPT"], *arguments], capture_output=True, text=True, check=False)


class Rewritten:
    """A model in ONNX's text form, and what the driver makes of it."""

    def __init__(self, folder: Path, opset: int, text: str, *options: str, **weights: Any) -> None:
        self.source, self.target = save(folder / "in.onnx", opset, text, **weights), folder / "out.onnx"
        rewrite(self.source, self.target, *options)
        assert_valid(self.target)
        assert_settled(self.target, *(options if "--for" in options else ()))
        self.model = onnx.load(self.target)
        self.ops = op_counts(self.target) - Counter(Constant=1000)

    def check(self, *feeds: dict[str, Any]) -> "Rewritten":
        assert_equivalent(self.source, self.target, feeds or random_feeds(self.source)[:1])
        return self

    def leaves(self, ops: str) -> "Rewritten":
        """Checks the results, and that the nodes other than constants are these."""
        assert self.ops == Counter(ops.split())
        return self.check()

    def check_by_reference(self) -> "Rewritten":
        """For what ONNX Runtime does not run."""
        feed = random_feeds(self.source)[0]
        assert_close(*(ReferenceEvaluator(str(path)).run(None, feed) for path in (self.source, self.target)))
        return self

    def domain_of(self, op: str) -> str:
        (domain,) = (node.domain for node in self.model.graph.node if node.op_type == op)
        return domain


def noise(*shape: int, dtype: Any = np.float32) -> Any:
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)
