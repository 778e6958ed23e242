"""Composites as JAX, Hugging Face and ONNX's own function bodies spell them."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import pytest
from oracle import assert_equivalent, op_counts, random_feeds, rewrite
from small_models import Rewritten, noise, save

LOWEST = float(np.finfo(np.float32).min)


@pytest.mark.parametrize("opset", [14, 23])
@pytest.mark.parametrize(
    ("masking", "fill", "fuses"),
    [
        ("u = Where(hide, fill, t)", LOWEST, True),
        ("u = Where(hide, t, fill)", LOWEST, True),
        ("a = Add(t, bias)  u = Where(hide, fill, a)", LOWEST, True),
        ("a = Where(hide, fill, t)  u = Add(a, bias)", LOWEST, True),
        ("u = Where(hide, fill, t)", -1e4, False),
    ],
)
def test_attention_masked_by_where(opset: int, masking: str, fill: float, fuses: bool, tmp_path: Path) -> None:
    text = f"""g (float[n,2,4,8] q, float[n,2,8,4] kt, float[n,2,4,8] v, bool[n,1,4,4] hide) => (float[n,2,4,8] y) {{
        s = MatMul(q, kt)  t = Mul(s, scale)  {masking}  p = Softmax<axis=-1>(u)  y = MatMul(p, v) }}"""
    made = Rewritten(tmp_path, opset, text, "--verify", scale=0.35, fill=fill, bias=noise(2, 4, 4))
    assert made.ops["Attention"] == fuses
    # The first row is all true, and the last all false.
    hide = np.broadcast_to(np.arange(4) >= np.array([[0], [1], [3], [4]]), (3, 1, 4, 4)).copy()
    made.check({**random_feeds(made.source)[0], "hide": hide})


@pytest.mark.parametrize("opset", [14, 23])
@pytest.mark.parametrize("batch", ["2", "n"])
@pytest.mark.parametrize(
    ("middle", "fuses"),
    [
        ("t = Reshape(m, joined)  p = Softmax<axis=2>(t)", True),
        ("t = Softmax<axis=3>(m)  p = Reshape(t, joined)", True),
        ("t = Softmax<axis=2>(m)  p = Reshape(t, joined)", False),
    ],
)
def test_attention_reshaped_around_its_mask(opset: int, batch: str, middle: str, fuses: bool, tmp_path: Path) -> None:
    text = f"""g (float[{batch},3,4,8] x, float[{batch},1,4,4] mask) => (float[?,4,8] y) {{
        q = Reshape(x, rows)  kt = Transpose<perm=[0,2,1]>(q)  s = MatMul(q, kt)  s4 = Reshape(s, apart)
        m = Add(s4, mask)  {middle}  y = MatMul(p, q) }}"""
    made = Rewritten(tmp_path, opset, text, "--verify", rows=[-1, 4, 8], apart=[-1, 3, 4, 4], joined=[-1, 4, 4])
    assert made.check().ops["Attention"] == fuses


@pytest.mark.parametrize("scaling", ["t = Mul(s, k)  u = Reshape(t, apart)", "t = Reshape(s, apart)  u = Mul(t, k)"])
def test_attention_scaled_beside_its_reshape(scaling: str, tmp_path: Path) -> None:
    text = f"""g (float[6,4,8] q, float[6,8,4] kt) => (float[6,4,8] y) {{
        s = MatMul(q, kt)  {scaling}  w = Softmax(u)  p = Reshape(w, joined)  y = MatMul(p, q) }}"""
    assert Rewritten(tmp_path, 23, text, k=0.3, apart=[2, 3, 4, 4], joined=[6, 4, 4]).check().ops["Attention"] == 1


def test_attention_with_weights_reshaped_and_back(tmp_path: Path) -> None:
    text = """g (float[n,2,5,8] x) => (float[?,5,8] y) {
        dims = Shape(x)  batch = Gather(dims, zero)  rows = Mul(batch, two)
        merged = Concat<axis=0>(rows, tokens)  q = Reshape(x, merged)  kt = Transpose<perm=[0,2,1]>(q)
        scores = MatMul(q, kt)  p = Softmax<axis=2>(scores)
        apart = Concat<axis=0>(batch, two, square)  weights = Reshape(p, apart)
        together = Concat<axis=0>(rows, square)  back = Reshape(weights, together)  y = MatMul(back, q) }"""
    assert Rewritten(tmp_path, 14, text, zero=[0], two=[2], tokens=[5, 8], square=[5, 5]).check().ops["Attention"] == 1


@pytest.mark.parametrize("opset", [14, 23])
@pytest.mark.parametrize("masking", ["Identity(t)", "Add(t, mask)"])
def test_attention_cast_before_its_scale(opset: int, masking: str, tmp_path: Path) -> None:
    text = f"""g (float16[2,2,4,8] q, float16[2,2,8,4] kt, float16[2,2,4,8] v) => (float16[2,2,4,8] y) {{
        s = MatMul(q, kt)  wide = Cast<to=1>(s)  t = Mul(wide, scale)  u = {masking}  p = Softmax<axis=-1>(u)
        narrow = Cast<to=10>(p)  y = MatMul(narrow, v) }}"""
    mask = np.triu(np.full((4, 4), -1e9, np.float32))  # float16 cannot hold that
    assert Rewritten(tmp_path, opset, text, scale=0.35, mask=mask).check().ops["Attention"] == 1


@pytest.mark.parametrize("form", ["none", "tanh"])
def test_gelu_as_its_function_body(form: str, tmp_path: Path) -> None:
    source = save(
        tmp_path / "in.onnx", 20, f'g (float[2,8] x) => (float[2,8] y) {{ y = Gelu<approximate="{form}">(x) }}'
    )
    onnx.save(onnx.inliner.inline_selected_functions(onnx.load(source), [("", "Gelu")], False, True), source)
    assert not op_counts(source)["Gelu"]
    rewrite(source, tmp_path / "out.onnx")
    assert op_counts(tmp_path / "out.onnx") == {"Gelu": 1}
    assert_equivalent(source, tmp_path / "out.onnx", random_feeds(source))


@pytest.mark.parametrize(
    ("argument", "k", "fuses"),
    [
        ("n = Neg(x)  a = Mul(n, k)", 0.5**0.5, True),
        ("a = Div(x, k)", -(2**0.5), True),
        ("n = Div(x, k)  a = Neg(n)", 2**0.5, True),
        ("a = Div(x, k)", 2**0.5, False),
    ],
)
def test_gelu_by_erfc(argument: str, k: float, fuses: bool, tmp_path: Path) -> None:
    text = f"""g (float[2,8] x) => (float[2,8] y) {{
        h = Mul(half, x)  {argument}  e = Erf(a)  c = Sub(one, e)  y = Mul(h, c) }}"""
    assert Rewritten(tmp_path, 20, text, "--verify", half=0.5, one=1.0, k=k).check().ops["Gelu"] == fuses


@pytest.mark.parametrize("options", [(), ("--for", "standard")])
@pytest.mark.parametrize(
    ("changes", "fuses"),
    [({}, True), ({"share": 1 / 9}, False), ({"column": [1, -1]}, False), ({"other": [0]}, False)],
)
def test_flax_layer_norm(changes: dict[str, Any], fuses: bool, options: tuple[str, ...], tmp_path: Path) -> None:
    text = """g (float[8,8] x) => (float[8,8] y) {
        sum = ReduceSum<keepdims=0>(x, axes)  mean = Mul(sum, share)  mean2 = Mul(mean, mean)
        centre = Reshape(mean, column)  c = Sub(x, centre)  xx = Mul(x, x)  sum2 = ReduceSum<keepdims=0>(xx, other)
        power = Mul(sum2, share)  raw = Sub(power, mean2)  variance = Max(zero, raw)  v = Reshape(variance, column)
        e = Add(v, epsilon)  root = Sqrt(e)  inverse = Reciprocal(root)  f = Mul(inverse, scale)  p = Mul(c, f)
        y = Add(p, bias) }"""
    numbers = {"share": 1 / 8, "zero": 0.0, "epsilon": 1e-6, "axes": [1], "other": [-1], "column": [-1, 1]}
    made = Rewritten(tmp_path, 15, text, *options, scale=noise(1, 8), bias=noise(8), **(numbers | changes))
    assert bool(made.check().ops["Max"]) != fuses


@pytest.mark.parametrize(
    ("peak", "axes", "column", "ops"),
    [
        (1, [1], [-1, 1], "Softmax"),
        (0, [0], [1, -1], "Softmax"),
        (0, [1], [-1, 1], "ReduceMax Max Reshape Sub Softmax"),
        (1, [1], [1, -1], "ReduceMax Max Reshape Sub Exp ReduceSum Reshape Div"),
    ],
)
def test_softmax(peak: int, axes: list[int], column: list[int], ops: str, tmp_path: Path) -> None:
    text = f"""g (float[6,6] x) => (float[6,6] y) {{
        top = ReduceMax<axes=[{peak}], keepdims=0>(x)  least = Max(lowest, top)  t = Reshape(least, column)
        d = Sub(x, t)  e = Exp(d)  sum = ReduceSum<keepdims=0>(e, axes)  total = Reshape(sum, column)
        y = Div(e, total) }}"""
    Rewritten(tmp_path, 15, text, "--verify", lowest=-np.inf, column=column, axes=axes).leaves(ops)


@pytest.mark.parametrize(("opset", "options"), [(24, ()), (14, ()), (14, ("--for", "standard"))])
def test_new_nodes_keep_metadata(opset: int, options: tuple[str, ...], tmp_path: Path) -> None:
    text = "g (float[8] x) => (float[8] y) { n = Neg(x)  e = Exp(n)  s = Add(one, e)  y = Div(x, s) }"
    source = save(tmp_path / "in.onnx", opset, text, one=1.0)
    model = onnx.load(source)
    for line, node in enumerate(model.graph.node):
        node.metadata_props.add(key="source", value=f"net.py:{line}")
    model.graph.node[0].metadata_props.add(key="scope", value="gate")
    onnx.save(model, source)
    assert rewrite(source, tmp_path / "out.onnx", *options)["SwishFusionPass"] == 1
    for node in onnx.load(tmp_path / "out.onnx").graph.node:
        assert [(one.key, one.value) for one in node.metadata_props] == [("source", "net.py:3"), ("scope", "gate")]
