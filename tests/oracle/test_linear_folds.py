"""Constant scales, shifts and Pads beside a layer go into it where that is exact, and stay where it is not."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
from small_models import Rewritten, noise

# Each has 4 input channels and 6 output channels: its text, the shapes of x and w, and what is left of it.
LAYERS = {
    "conv": ("Conv({}, w, b)", "n,4,5,5", (6, 4, 3, 3), "Conv"),
    "conv_without_bias": ("Conv({}, w)", "n,4,5", (6, 4, 1), "Conv"),
    "grouped": ("Conv<group=2, strides=[2,1]>({}, w, b)", "n,4,5,5", (6, 2, 2, 2), "Conv"),
    "padded": ("Conv<pads=[1,1,1,1]>({}, w, b)", "n,4,5,5", (6, 4, 3, 3), "Conv"),
    "same": ('Conv<auto_pad="SAME_UPPER">({}, w, b)', "n,4,5,5", (6, 4, 3, 3), "Conv"),
    "transposed": ("ConvTranspose<group=2>({}, w, b)", "n,4,5,5", (4, 3, 2, 2), "ConvTranspose"),
    "gemm": ("Gemm<alpha=0.5, beta=3.0>({}, w, b)", "n,4", (4, 6), "Gemm"),
    "gemm_transposed": ("Gemm<transB=1>({}, w)", "n,4", (6, 4), "Gemm"),
    "matmul": ("MatMul({}, w)  l = Add(b, l0)", "n,5,4", (4, 6), "MatMul Add"),
}
STEPS = {"Mul": "Mul(c, {})", "Div": "Div({}, c)", "Add": "Add({}, c)", "Sub": "Sub({}, c)", "Sub_from": "Sub(c, {})"}


def graph(x: str, body: str, rank: int | None = None, element: str = "float") -> str:
    y = ",".join("?" * (rank or len(x.split(","))))
    return f"g ({element}[{x}] x) => ({element}[{y}] y) {{ {body} }}"


def layer_on(name: str, data: str) -> str:
    return ("l0 = " if name == "matmul" else "l = ") + LAYERS[name][0].format(data)


def constants(name: str, channels: int | None) -> dict[str, Any]:
    spatial = 0 if name == "matmul" else len(LAYERS[name][2]) - 2
    c = 1.7 if channels is None else np.abs(noise(channels, *[1] * spatial)) + 0.5
    return {"w": noise(*LAYERS[name][2]), "b": noise(6), "c": c}


@pytest.mark.parametrize("channels", [None, 6])
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("name", [name for name in LAYERS if name != "same"])
def test_after_a_layer(name: str, step: str, channels: int | None, tmp_path: Path) -> None:
    text = graph(LAYERS[name][1], f"{layer_on(name, 'x')}  y = {STEPS[step].format('l')}")
    Rewritten(tmp_path, 13, text, "--verify", **constants(name, channels)).leaves(LAYERS[name][3])


@pytest.mark.parametrize("step", ["Mul", "Div", "Add", "Sub_from"])
@pytest.mark.parametrize("name", LAYERS)
def test_before_a_layer(name: str, step: str, tmp_path: Path) -> None:
    text = graph(LAYERS[name][1], f"s = {STEPS[step].format('x')}  {layer_on(name, 's')}  y = Relu(l)")
    stays = step[:3] if step in ("Add", "Sub_from") and name in ("padded", "same", "transposed") else ""
    Rewritten(tmp_path, 13, text, "--verify", **constants(name, 4)).leaves(f"{stays} {LAYERS[name][3]} Relu")


@pytest.mark.parametrize(("name", "ops"), [("conv", "Conv Relu"), ("padded", "Add Conv Relu")])
def test_scale_and_shift_before_a_layer(name: str, ops: str, tmp_path: Path) -> None:
    text = graph(LAYERS[name][1], f"p = Mul(c, x)  s = Add(p, d)  {layer_on(name, 's')}  y = Relu(l)")
    Rewritten(tmp_path, 12, text, "--verify", d=0.8, **constants(name, None)).leaves(ops)


@pytest.mark.parametrize(
    ("x", "body", "c", "rank", "ops"),
    [
        ("n,4,6,6", "l = Conv(x, w)  y = Mul(l, c)", noise(6), 4, "Conv Mul"),
        ("n,4,6,6", "l = Conv(x, w)  y = Add(l, c)", noise(1, 1, 1, 1, 1), 5, "Conv Add"),
        ("n,4,6,6", "l = Conv(x, w)  y = Div(c, l)", 2.0, 4, "Conv Div"),
        ("n,4,6,6", "l = Conv(x, w)  m = Mul(l, c)  y = Add(m, l)", 2.0, 4, "Conv Mul Add"),
        ("n,1,6,6", "s = Mul(x, c)  y = Conv(s, w)", noise(4, 1, 1), 4, "Mul Conv"),
        ("n,4,6,6", "s = Sub(x, c)  y = Conv(s, w)", 1e6, 4, "Sub Conv"),
    ],
    ids=["along_the_width", "raises_the_rank", "divisor", "second_reader", "broadcasts_the_input", "large_shift"],
)
def test_what_stays(x: str, body: str, c: Any, rank: int, ops: str, tmp_path: Path) -> None:
    Rewritten(tmp_path, 13, graph(x, body, rank), w=noise(6, 4, 1, 1), c=c).leaves(ops)


def test_float16_weights_must_not_overflow(tmp_path: Path) -> None:
    text = graph("n,4,3", "l = Conv(x, w)  y = Mul(l, c)", element="float16")
    made = Rewritten(tmp_path, 13, text, w=np.full((6, 4, 1), 300, np.float16), c=np.float16(300))
    assert made.ops["Mul"] == 1


def test_a_large_shared_weight_is_not_copied(tmp_path: Path) -> None:
    text = graph("n,3,64", "a = MatMul(x, w)  s = Mul(a, c)  r = Relu(s)  y = MatMul(r, w)")
    Rewritten(tmp_path, 13, text, w=noise(64, 64), c=0.3).leaves("MatMul Mul Relu MatMul")


@pytest.mark.parametrize(
    ("view", "c", "rank", "ops"),
    [
        ("Squeeze(l, last)", noise(1, 6, 1), 3, "Conv Squeeze"),
        ("Unsqueeze(l, first)", noise(6, 1, 1), 5, "Conv Unsqueeze"),
        ("Transpose<perm=[0,3,2,1]>(l)", noise(6), 4, "Conv Transpose"),
        ("Transpose<perm=[0,2,1,3]>(l)", noise(6, 1, 1), 4, "Conv Transpose Add"),
    ],
)
def test_bias_behind_a_view(view: str, c: Any, rank: int, ops: str, tmp_path: Path) -> None:
    text = graph("n,4,6,1", f"l = Conv(x, w)  v = {view}  y = Add(v, c)", rank)
    Rewritten(tmp_path, 13, text, "--verify", w=noise(6, 4, 1, 1), c=c, last=[-1], first=[0]).leaves(ops)


@pytest.mark.parametrize(("perm", "norm"), [("0,2,1", ""), ("1,0,2", "BatchNormalization")])
def test_batch_norm_behind_a_transpose(perm: str, norm: str, tmp_path: Path) -> None:
    body = f"{layer_on('matmul', 'x')}  t = Transpose<perm=[{perm}]>(l)  y = BatchNormalization(t, c, b, b, c)"
    Rewritten(tmp_path, 17, graph("6,6,4", body), **constants("matmul", 6)).leaves(f"MatMul Add Transpose {norm}")


@pytest.mark.parametrize(
    ("opset", "pad", "pads", "conv", "stays"),
    [
        (10, "Pad<pads=[0,0,1,2,0,0,0,3]>(x)", [], "", ""),
        (12, "Pad(x, pads)", [0, 0, 1, 1] * 2, "<pads=[1,0,2,0], strides=[2,2]>", ""),
        (12, "Pad(x, pads, zero)", [0, 0, 1, 1] * 2, '<auto_pad="VALID">', ""),
        (18, "Pad(x, pads, , axes)", [1, 2, 0, 3], "", ""),
        (12, "Pad(x, pads)", [0, 0, 1, 1] * 2, '<auto_pad="SAME_UPPER">', "Pad"),
        (12, "Pad(x, pads, one)", [0, 0, 1, 1] * 2, "", "Pad"),
        (12, 'Pad<mode="reflect">(x, pads)', [0, 0, 1, 1] * 2, "", "Pad"),
        (12, "Pad(x, pads)", [0, 0, -1, 1] * 2, "", "Pad"),
        (12, "Pad(x, pads)", [1, 0, 1, 1] * 2, "", "Pad"),
    ],
)
def test_pad(opset: int, pad: str, pads: list[int], conv: str, stays: str, tmp_path: Path) -> None:
    text = graph("n,4,6,7", f"p = {pad}  y = Conv{conv}(p, w)")
    weights = {"w": noise(6, 4, 3, 3), "pads": pads, "zero": 0.0, "one": 1.0, "axes": [-1, 2]}
    Rewritten(tmp_path, opset, text, **weights).leaves(f"{stays} Conv")
