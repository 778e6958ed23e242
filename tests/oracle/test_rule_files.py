"""Rules from a file: what they make is valid, and computes the same."""

import json
from pathlib import Path

import onnx
import pytest
from oracle import assert_equivalent, assert_settled, op_counts, random_feeds, rewrite
from test_variants import Model

EXAMPLE = str(Path(__file__).resolve().parents[2] / "examples" / "fusions.rules")


@pytest.mark.parametrize("opset", [11, 13, 18])
def test_the_example_file(opset: int, tmp_path: Path) -> None:
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    m = Model(opset, "float32", dynamic=True)
    x = m.input(m.batch, m.length, 48)
    mish = m("Mul", m("Tanh", m("Softplus", x)), x)
    e = m("Exp", m("Div", mish, m("Add", 1, m("Abs", mish))))
    total = m("ReduceSum", e, axes=[-1]) if opset < 13 else m("ReduceSum", e, m.constant([-1], "int64"))
    m.save(m("Div", e, total), source)

    assert rewrite(source, target, "--rules", EXAMPLE, "--passes", "none", "--verify") == {"fusions": 3}
    assert json.loads(target.with_suffix(".json").read_text())["verification"]["passed"] == 3
    assert op_counts(target) == {"Mish": 1, "Softsign": 1, "Softmax": 1}
    assert_equivalent(source, target, random_feeds(source))
    assert_settled(target, "--rules", EXAMPLE)


def test_an_op_of_the_runtimes_own_domain(tmp_path: Path) -> None:
    source, target, rules = tmp_path / "in.onnx", tmp_path / "out.onnx", tmp_path / "quick.rules"
    m = Model(17, "float32", dynamic=True)
    x = m.input(m.batch, 48)
    m.save(m("Neg", m("Mul", x, m("Sigmoid", m("Mul", x, 1.5)))), source)
    rules.write_text("Quick: Mul(x, Sigmoid(Mul(x, 1.5))) => com.microsoft::QuickGelu(x){alpha = 1.5};")

    assert rewrite(source, target, "--rules", str(rules)) == {"quick": 1}
    graph = onnx.load(target).graph
    assert [(info.name, info.type) for info in graph.value_info] == [(graph.node[0].output[0], graph.input[0].type)]
    assert_equivalent(source, target, random_feeds(source))
