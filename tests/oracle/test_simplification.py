"""Shapes, repeated nodes, constants, and nodes that do nothing."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from oracle import assert_equivalent, assert_settled, op_counts, random_feeds, rewrite
from small_models import Rewritten, drive, noise, save

DIMS = """dims = Shape(x)  n = Gather(dims, zero)  s = Gather(dims, one)  ns = Mul(n, s)"""
NUMBERS = {"zero": [0], "one": [1], "two": [2], "four": [4], "rest": [-1]}


@pytest.mark.parametrize(
    ("shape", "ops"),
    [
        ("n, s, four, four", "Reshape"),
        ("ns, four, four", "Reshape"),
        ("n, rest, four", "Reshape"),
        ("s, n, four, four", "Shape Gather Gather Concat Reshape"),
    ],
)
@pytest.mark.parametrize("allowzero", [0, 1])
def test_reshape_gets_a_constant_shape(shape: str, ops: str, allowzero: int, tmp_path: Path) -> None:
    y = ",".join("?" * len(shape.split(",")))
    text = f"""g (float[N,S,16] x) => (float[{y}] y) {{
        {DIMS}  to = Concat<axis=0>({shape})  y = Reshape<allowzero={allowzero}>(x, to) }}"""
    Rewritten(tmp_path, 14, text, **NUMBERS).leaves(ops).check({"x": noise(2, 5, 16)})


def test_a_constant_shape_still_takes_an_empty_batch(tmp_path: Path) -> None:
    text = f"""g (float[N,S,4] x) => (float[?,?] y) {{
        {DIMS}  wide = Mul(s, four)  to = Concat<axis=0>(n, wide)  y = Reshape(x, to) }}"""
    Rewritten(tmp_path, 14, text, **NUMBERS).check({"x": noise(0, 5, 4)}, {"x": noise(2, 5, 4)})


def test_a_wrong_name_for_an_output_dim_is_not_believed(tmp_path: Path) -> None:
    text = f"""g (float[N,S,16] x) => (float[N,4,4] y) {{
        {DIMS}  to = Concat<axis=0>(ns, four, four)  y = Reshape(x, to) }}"""
    Rewritten(tmp_path, 14, text, **NUMBERS).leaves("Reshape")


def test_equal_dims_are_computed_once(tmp_path: Path) -> None:
    text = """g (float[N,S] x) => (int64[1] y) {
        t = Transpose(x)  a = Shape(x)  b = Shape(t)  s = Gather(a, one)
        again = Gather(b, zero)  y = Mul(s, again) }"""
    Rewritten(tmp_path, 14, text, **NUMBERS).leaves("Shape Gather Mul").check({"x": noise(2, 5)})


def test_shapes_in_a_body(tmp_path: Path) -> None:
    branch = f"b () => (float[?,?,?,?] r) {{ {DIMS}  to = Concat<axis=0>(n, s, four, four)  r = Reshape(x, to) }}"
    text = (
        f"g (float[N,S,16] x, bool c) => (float[?,?,?,?] y) {{ y = If<then_branch={branch}, else_branch={branch}>(c) }}"
    )
    Rewritten(tmp_path, 14, text, **NUMBERS).leaves("If Reshape Reshape")


@pytest.mark.parametrize(("name", "declared"), [("c", [1, 4, "floor(s/2)", "floor(s/2)"]), ("dims", ["unk__0"])])
def test_a_declared_name_costs_no_fold(name: str, declared: list[int | str], tmp_path: Path) -> None:
    text = """g (float[1,3,8,8] x) => (float[?,4,?] y) { c = Conv<strides=[2,2]>(x, w)  dims = Shape(c)
        head = Slice(dims, zero, two)  to = Concat<axis=0>(head, rest)  y = Reshape(c, to) }"""
    source = save(tmp_path / "in.onnx", 17, text, w=noise(4, 3, 2, 2), **NUMBERS)
    model = onnx.load(source)
    model.graph.value_info.append(helper.make_tensor_value_info(name, 1 if name == "c" else 7, declared))
    onnx.save(model, source)
    rewrite(source, tmp_path / "out.onnx")
    assert op_counts(tmp_path / "out.onnx") == {"Conv": 1, "Reshape": 1}


@pytest.mark.parametrize(
    ("a", "b", "count"),
    [
        ("Add(x, c)", "Add(same, x)", 1),
        ("LeakyRelu(x)", "LeakyRelu<alpha=0.2>(x)", 2),
        ("Softmax(x)", "Softmax<axis=-1>(x)", 1),
        ("Div(x, c)", "Div(same, x)", 2),
        ("Add(x, c)", "Add(x, other)", 2),
        ("RandomNormalLike<seed=1.0>(x)", "RandomNormalLike<seed=1.0>(x)", 2),
    ],
)
def test_repeated_nodes(a: str, b: str, count: int, tmp_path: Path) -> None:
    text = f"g (float[n,8] x) => (float[n,8] y) {{ a = {a}  b = {b}  y = Max(a, b) }}"
    made = Rewritten(tmp_path, 15, text, c=2.0, same=2.0, other=3.0).check()
    assert made.ops.total() == count + 1


def test_equal_outputs_keep_their_names(tmp_path: Path) -> None:
    text = "g (float[3] x) => (float[3] y, float[3] z) { a = Exp(x)  y = Exp(x)  z = Exp(x)  }"
    Rewritten(tmp_path, 15, text).leaves("Exp Exp")


def test_a_grid_of_anchors_is_folded(tmp_path: Path) -> None:
    text = """g (float[n,100,2] x) => (float[n,100,2] y) {
        r = Range(start, end, step)  row = Reshape(r, wide)  column = Reshape(r, tall)
        gx = Expand(row, grid)  gy = Expand(column, grid)  both = Concat<axis=-1>(gx, gy)
        anchors = Reshape(both, pairs)  y = Add(x, anchors) }"""
    shapes = {"wide": [1, -1, 1], "tall": [-1, 1, 1], "grid": [10, 10, 1], "pairs": [-1, 2]}
    Rewritten(tmp_path, 17, text, start=0.5, end=10.0, step=1.0, **shapes).leaves("Add")


def test_a_transposed_weight_is_folded(tmp_path: Path) -> None:
    text = "g (float[n,3,200] x) => (float[n,3,300] y) { t = Transpose(w)  y = MatMul(x, t) }"
    Rewritten(tmp_path, 17, text, w=noise(300, 200)).leaves("MatMul")


def test_all_folds_together_grow_the_file_little(tmp_path: Path) -> None:
    lines = [f"c{i} = ConstantOfShape<value=float[1] {{{i + 1}}}>(size)  x{i + 1} = Max(x{i}, c{i})" for i in range(20)]
    source = save(tmp_path / "in.onnx", 17, f"g (float[1] x0) => (float[?] x20) {{ {' '.join(lines)} }}", size=[5000])
    done = drive(source, "-o", tmp_path / "out.onnx", "--explain", "ConstantFoldingPass")
    assert op_counts(tmp_path / "out.onnx")["ConstantOfShape"] == 17
    assert "limit on the file's growth" in done.stdout
    assert "found     20000" in done.stdout
    assert "Only the nearest 10" in done.stdout
    assert_settled(tmp_path / "out.onnx")


def test_a_second_run_folds_no_more_in_a_body_that_has_no_initializers(tmp_path: Path) -> None:
    lines = [f"c{i} = ConstantOfShape<value=float[1] {{{i + 1}}}>(size)  x{i + 1} = Max(x{i}, c{i})" for i in range(6)]
    branches = f"then_branch = a () => (float[?] x6) {{ {' '.join(lines)} }}"
    branches += ", else_branch = b () => (float[?] e) { e = Neg(x0) }"
    text = f"g (float[1] x0, bool p, int64[1] size) => (float[?] y) {{ y = If<{branches}>(p) }}"
    model = onnx.load(save(tmp_path / "in.onnx", 9, text, size=[5000]))
    model.ir_version = 3
    onnx.save(model, tmp_path / "in.onnx")
    rewrite(tmp_path / "in.onnx", tmp_path / "out.onnx")
    counts = op_counts(tmp_path / "out.onnx")
    assert (counts["Constant"], counts["ConstantOfShape"]) == (3, 3)
    assert_settled(tmp_path / "out.onnx")


def test_quantised_weights_stay_quantised(tmp_path: Path) -> None:
    text = """g (float[n,4] x) => (float[n,4] y) {
        a = DequantizeLinear(w, scale)  b = DequantizeLinear(w, scale)  p = MatMul(x, a)  y = MatMul(p, b) }"""
    made = Rewritten(tmp_path, 17, text, w=np.eye(4, dtype=np.int8), scale=0.5)
    made.leaves("DequantizeLinear DequantizeLinear MatMul MatMul")


@pytest.mark.parametrize(
    ("node", "stays"),
    [
        ("Slice(x, zeros, far, inner)", ""),
        ("Slice(x, zero, endless, zero)", ""),
        ("Slice(x, zero, four, zero)", "Slice"),
        ("Slice(x, zero, four, one)", "Slice"),
        ("Slice(x, zero, endless, one, two)", "Slice"),
        ("Slice(x, rest, lowest, one, rest)", "Slice"),
        ("Pad(x, none)", ""),
        ("Concat<axis=1>(x)", ""),
        ("Mul(unit, x)", ""),
        ("Div(unit, x)", "Div"),
        ("Sub(x, nought)", ""),
        ("Add(x, nought)", "Add"),
        ("Dropout(x, nought, training)", ""),
    ],
)
def test_nodes_that_do_nothing(node: str, stays: str, tmp_path: Path) -> None:
    text = f"g (float[n,6,4] x) => (float[?,?,?] y) {{ c = {node}  y = Relu(c) }}"
    lists = {"zeros": [0, 0], "far": [10**9] * 2, "inner": [2, 1], "endless": [2**31 - 1], "lowest": [-99]}
    made = Rewritten(tmp_path, 15, text, **NUMBERS, **lists, none=[0] * 6, unit=1.0, nought=0.0, training=True)
    made.leaves(f"{stays} Relu").check({"x": noise(5, 6, 4)})


@pytest.mark.parametrize("version", [3, 7])
@pytest.mark.parametrize(("last", "options"), [("Identity", ()), ("Neg", ("--for", "standard"))])
def test_weights_become_initializers(version: int, last: str, options: tuple[str, ...], tmp_path: Path) -> None:
    text = f"g (float[n,4] x) => (float[n,6] y) {{ w = Constant<value=float[4,6] {{{', '.join('1' * 24)}}}>() "
    source = save(tmp_path / "in.onnx", 8, text + f"p = MatMul(x, w)  r = Relu(p)  y = {last}(r) }}")
    model = onnx.load(source)
    model.ir_version = version
    onnx.save(model, source)
    rewrite(source, tmp_path / "out.onnx", *options)
    (stored,) = onnx.load(tmp_path / "out.onnx").graph.initializer
    assert (stored.name, numpy_helper.to_array(stored).shape) == ("w", (4, 6))
    assert_equivalent(source, tmp_path / "out.onnx", random_feeds(source))
