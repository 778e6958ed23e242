"""Small models at the edges of shapes, number ranges and opsets. Each keeps its results, and stays a valid model."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from small_models import Rewritten, noise

ATTEND = "kt = Transpose<perm=[0,1,3,2]>(k)  s = MatMul(q, kt)  p = Softmax<axis=-1>(s)  a = MatMul(p, v)"
NORMALISE = """square = Mul(r, r)  mean = ReduceMean(square, last)  sum = Add(mean, epsilon)  root = Sqrt(sum)
    y = Div(r, root)"""


@pytest.mark.parametrize("axis", [0, 1])
def test_attention_that_broadcasts_keeps_the_reshape_after_it(axis: int, tmp_path: Path) -> None:
    text = f"""g (float[b,h,3,4] q, float[c,i,5,4] k, float[c,i,5,4] v) => (float[?,?,?,?] y) {{
        {ATTEND}  dims = Shape(q)  front = Slice(dims, zero, two)
        to = Concat<axis=0>(front, rest)  y = Reshape(a, to) }}"""
    made = Rewritten(tmp_path, 17, text, "--verify", zero=[0], two=[2], rest=[-1, 4])
    shared = (3, 1, 5, 4) if axis == 0 else (1, 3, 5, 4)
    made.check({"q": noise(1, 1, 3, 4), "k": noise(*shared), "v": noise(*shared)})
    assert (made.ops["Attention"], made.ops["Reshape"]) == (1, 1)


@pytest.mark.parametrize("opset", [23, 25])
@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize(
    "selection",
    ["q = Compress<axis={}>(x, keep)", "at = NonZero(keep)  flat = Squeeze(at, zero)  q = Gather<axis={}>(x, flat)"],
    ids=["Compress", "NonZero"],
)
def test_attention_over_a_selection_may_be_empty(selection: str, axis: int, opset: int, tmp_path: Path) -> None:
    text = f"""g (float[2,2,2,2] x, bool[2] keep) => (float[?,?,?,?] a) {{
        {selection.format(axis)}  k = Neg(q)  v = Abs(q)  {ATTEND} }}"""
    made = Rewritten(tmp_path, opset, text, zero=[0])
    made.check(*({"x": noise(2, 2, 2, 2), "keep": np.array([keeps, keeps])} for keeps in (True, False)))
    assert made.domain_of("Attention") == "npufuse"


def test_attention_over_dynamic_inputs_is_the_standard_op(tmp_path: Path) -> None:
    text = f"""g (float[b,2,n,4] q, float[b,2,past,4] old) => (float[?,?,?,?] a) {{
        k = Concat<axis=2>(old, q)  v = Neg(k)  {ATTEND} }}"""
    assert Rewritten(tmp_path, 23, text).check().domain_of("Attention") == ""


@pytest.mark.parametrize(
    ("shape", "rows", "domain"),
    [
        ("2,0", "Abs(x)", "npufuse"),
        ("2,2", "Compress<axis=1>(x, keep)", "npufuse"),
        ("2,2", "Compress<axis=0>(x, keep)", ""),
    ],
)
def test_a_norm_of_empty_rows_runs(shape: str, rows: str, domain: str, tmp_path: Path) -> None:
    text = f"g (float[{shape}] x, bool[2] keep) => (float[?,?] y) {{ r = {rows}  {NORMALISE} }}"
    made = Rewritten(tmp_path, 23, text, last=[-1], epsilon=np.float32(1e-5))
    made.check({"x": noise(*map(int, shape.split(","))), "keep": np.zeros(2, bool)})
    assert made.domain_of("RMSNormalization") == domain


@pytest.mark.parametrize("sizes", [(0, 2, 2), (2, 0, 2), (2, 2, 0)])
def test_a_gemm_of_empty_matrices(sizes: tuple[int, int, int], tmp_path: Path) -> None:
    text = "g (float[m,k] a, float[k,n] b, float[n] c) => (float[m,n] y) { p = MatMul(a, b)  y = Add(p, c) }"
    feed = {"a": noise(*sizes[:2]), "b": noise(*sizes[1:]), "c": noise(sizes[2])}
    assert Rewritten(tmp_path, 13, text).check(feed).ops == Counter(Gemm=1)


@pytest.mark.parametrize(
    ("layer", "x", "w"),
    [("Conv", [1, 8, 1], [2, 8, 1]), ("ConvTranspose", [1, 8, 1], [8, 2, 1]), ("MatMul", [1, 8], [8, 2])],
)
@pytest.mark.parametrize(
    ("dtype", "gamma", "beta", "is_folded"),
    [
        ("float16", [1, 0.5], 0, True),
        ("float16", [1, 1e-4], 0, False),  # one channel is enough
        ("float16", [1, 1e-4], 1, False),
        ("float32", [1, 1e-39], 0, False),
        ("float32", [1, 1e-39], 1, True),  # a channel that gives its bias whatever comes in
    ],
)
def test_no_fold_underflows(
    layer: str, x: list[int], w: list[int], dtype: str, gamma: list[float], beta: float, is_folded: bool, tmp_path: Path
) -> None:
    element = dtype.removesuffix("32")
    text = f"""g ({element}{x} x) => ({element}{[1, 2, 1][: len(x)]} y) {{
        c = {layer}(x, w)  y = BatchNormalization(c, gamma, beta, zero, one) }}"""
    weights = {"w": noise(*w) / 100, "gamma": gamma, "beta": [beta] * 2, "zero": [0, 0], "one": [1, 1]}
    made = Rewritten(tmp_path, 17, text, **{name: np.array(value, dtype) for name, value in weights.items()})
    assert made.check().ops["BatchNormalization"] == (not is_folded)


@pytest.mark.parametrize(("a", "b", "is_folded"), [(0.3, 0.7, True), (1e-4, 1e-4, False), (300, 300, False)])
def test_float16_constants_are_folded_only_within_its_range(
    a: float, b: float, is_folded: bool, tmp_path: Path
) -> None:
    text = "g (float16[2] x) => (float16[2] y) { c = Mul(a, b)  d = Mul(c, x)  y = Div(d, b) }"
    assert Rewritten(tmp_path, 17, text, a=np.float16(a), b=np.float16(b)).check().ops["Mul"] == 2 - is_folded


@pytest.mark.parametrize(("number", "is_folded"), [(7.5, True), (-1, False), (300, False), (np.nan, False)])
def test_a_cast_is_folded_only_where_it_is_defined(number: float, is_folded: bool, tmp_path: Path) -> None:
    text = "g (uint8[2] x) => (uint8[2] y) { c = Cast<to=2>(number)  y = Add(x, c) }"
    assert Rewritten(tmp_path, 17, text, number=np.float32(number)).check().ops["Cast"] == (not is_folded)


@pytest.mark.parametrize(
    ("call", "numbers"), [("ReduceMean(c)", []), ("ReduceMax(c)", [1, np.nan]), ("Clip(c, , one)", [-np.inf])]
)
def test_a_value_that_runtimes_dispute_is_not_folded(call: str, numbers: list[float], tmp_path: Path) -> None:
    text = f"g (float[1] x) => (float[1] y) {{ d = {call}  y = Add(x, d) }}"
    assert Rewritten(tmp_path, 17, text, c=np.array(numbers, np.float32), one=np.float32(1)).check().ops.total() == 2


@pytest.mark.parametrize("factor", [300, 1e-2, 6e4, 2e-5])
def test_the_scales_of_float16_attention_are_merged_only_within_its_range(factor: float, tmp_path: Path) -> None:
    text = """g (float16[1,2,3] x) => (float16[1,2,3] y) {
        u = Div(x, f)  ut = Transpose<perm=[0,2,1]>(u)  q = Mul(u, f)  kt = Mul(ut, f)
        s = MatMul(q, kt)  p = Softmax<axis=-1>(s)  y = MatMul(p, x) }"""
    made = Rewritten(tmp_path, 17, text, f=np.float16(factor))
    assert made.ops["Attention"] == 1
    made.check({"x": noise(1, 2, 3, dtype=np.float16) / 4})


def test_a_float16_gelu_does_not_overflow(tmp_path: Path) -> None:
    text = """g (float16[1] x) => (float16[1] y) {
        h = Mul(x, half)  d = Div(x, root)  e = Erf(d)  gate = Add(e, one)  y = Mul(h, gate) }"""
    made = Rewritten(tmp_path, 17, text, half=np.float16(0.5), root=np.float16(2**0.5), one=np.float16(1))
    x = np.array([4e4], np.float16)
    assert made.ops == Counter(Gelu=1)
    assert ReferenceEvaluator(made.model).run(None, {"x": x})[0] == x  # ONNX Runtime would compute in float32


@pytest.mark.parametrize(
    ("opset", "call", "mask"),
    [
        (23, "Attention(q, q, v, mask)", [[True, False], [False, False]]),
        (23, "Attention<is_causal=1>(q, q, v, mask)", np.array([[-np.inf, 0], [0, 1]], np.float32)),
        (24, "Attention(q, q, v, mask)", np.zeros((2, 1), np.float32)),
        (25, "Attention<left_window_size=0>(q, q, v)", []),
        (25, "Attention<right_window_size=0>(q, q, v)", []),
    ],
)
def test_attention_of_constants_is_folded_as_the_standard_defines_it(
    opset: int, call: str, mask: Any, tmp_path: Path
) -> None:
    text = f"g (float[1,1,2,3] x) => (float[1,1,2,3] y) {{ a = {call}  y = Add(x, a) }}"
    made = Rewritten(tmp_path, opset, text, q=noise(1, 1, 2, 2), v=noise(1, 1, 2, 3), mask=mask)
    assert made.check_by_reference().ops == Counter(Add=1)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool", "LpPool"])
def test_a_length_that_runtimes_dispute_is_not_folded(pool: str, tmp_path: Path) -> None:
    text = f"""g (float[1,1,9] x) => (int64[3] y) {{
        p = {pool}<kernel_shape=[2], dilations=[3], auto_pad="SAME_LOWER">(x)  dims = Shape(p)  y = Neg(dims) }}"""
    Rewritten(tmp_path, 19, text).check()


@pytest.mark.parametrize("batch", ["n", "-1"])
def test_a_dim_of_minus_one_contradicts_nothing_after_a_fold(batch: str, tmp_path: Path) -> None:
    text = f"""g (float[{batch},8] x) => (float[-1,-1] y) <float[-1,-1] r> {{
        dims = Shape(x)  width = Gather(dims, one)  half = Div(width, two)  to = Concat<axis=0>(rest, half)
        r = Reshape(x, to)  y = Relu(r) }}"""
    assert Rewritten(tmp_path, 13, text, one=[1], two=[2], rest=[-1]).check({"x": noise(3, 8)}).ops["Shape"] == 0


@pytest.mark.parametrize(
    ("batch", "declared", "nodes", "left"),
    [
        ("2", "float[n,m,k] a", "a = Relu(x)  dims = Shape(a)  y = Reshape(x, dims)", {"Identity": 1}),
        ("n", "float[unk0,unk1,4] a", "a = Relu(x)  dims = Shape(x)  y = Reshape(a, dims)", {"Relu": 1}),
        (
            "n",
            "float[rows,4] a, float[more_rows,4] b",
            "a = Reshape(x, flat)  b = Reshape(x, flat)  dims = Shape(b)  c = Expand(a, dims)  y = Unsqueeze(c, zero)",
            {"Reshape": 1, "Unsqueeze": 1},
        ),
        (
            "2",
            "float[p,q,r] a, float[p,q,r] b",
            """s = Shape(x)  real = Cast<to=1>(s)  whole = Cast<to=7>(real)
            a = Expand(one, whole)  b = Expand(one, whole)
            dims = Shape(a)  c = Add(x, b)  y = Reshape(c, dims)""",
            {"Expand": 1, "Add": 1},
        ),
    ],
    ids=["a number", "an input's dim", "a product", "a number that folding finds"],
)
def test_a_declared_name_hides_nothing(
    batch: str, declared: str, nodes: str, left: dict[str, int], tmp_path: Path
) -> None:
    text = f"g (float[{batch},3,4] x) => (float[?,?,?] y) <{declared}> {{ {nodes} }}"
    made = Rewritten(tmp_path, 17, text, flat=[-1, 4], zero=[0], one=np.float32(1)).check()
    assert made.ops["Shape"] == 0
    assert made.ops.total() <= sum(left.values())


def test_an_integer_constant_can_be_an_output_before_opset_9(tmp_path: Path) -> None:
    text = """g (float[2,3] x) => (int64[?] y) {
        dims = Shape(x)  rank = Shape(dims)  real = Cast<to=1>(rank)  whole = Cast<to=7>(real)
        y = Reshape(dims, whole) }"""
    assert not Rewritten(tmp_path, 8, text).check().ops


def test_opset_29_is_rewritten(tmp_path: Path) -> None:
    text = """g (float[2,3] x) => (float[2,3] y) {
        unread = Log1p(x)  a = Transpose(x)  b = Transpose(a)  y = Expm1(b) }"""
    made = Rewritten(tmp_path, 29, text).check_by_reference()
    assert (made.ops, made.model.opset_import[0].version) == (Counter(Expm1=1), 29)


@pytest.mark.parametrize("shape", [[3, 2], [3, 2, 2]])
def test_a_norm_is_folded_into_a_gemm_only_for_a_matrix(shape: list[int], tmp_path: Path) -> None:
    text = f"g (float{shape} x) => (float{shape} y) {{ c = Gemm(x, w, b)  y = BatchNormalization(c, b, b, b, b) }}"
    made = Rewritten(tmp_path, 29, text, w=noise(2, 2), b=np.array([1, 4], np.float32))
    assert made.check_by_reference().ops["BatchNormalization"] == (len(shape) > 2)
