"""`--for`: the next tool takes the result, and ONNX Runtime loses none of its own fusions."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.version_converter
import pytest
import test_variants as variants
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16
from oracle import Level, assert_equivalent, assert_settled, op_counts, random_feeds, rewrite, session
from small_models import Rewritten, drive, noise, save
from test_exports import DATA

STANDARD, RUNTIME = ("--for", "standard"), ("--for", "onnxruntime")
NORM = """mu = ReduceMean<axes=[-1]>(a)  c = Sub(a, mu)  sq = Pow(c, two)  var = ReduceMean<axes=[-1]>(sq)
    ve = Add(var, eps)  sd = Sqrt(ve)  unit = Div(c, sd)  scaled = Mul(unit, gamma)  h = Add(scaled, beta)"""
GELU = "d = Div(a, root2)  e = Erf(d)  g = Add(e, one)  p = Mul(a, g)  h = Mul(p, half)"
HARD_SWISH = "s = Add(a, three)  c = Clip(s, zero, six)  p = Mul(a, c)  h = Div(p, six)"
ATTENTION = "kt = Transpose<perm=[0,1,3,2]>(a)  s = MatMul(a, kt)  p = Softmax<axis=3>(s)  h = MatMul(p, a)"
NUMBERS = {"zero": 0.0, "half": 0.5, "one": 1.0, "two": 2.0, "three": 3.0, "six": 6.0, "root2": 2**0.5, "eps": 1e-5}


def norm_weights(width: int) -> dict[str, Any]:
    return {**NUMBERS, "gamma": noise(width) + 2, "beta": noise(width)}


def assert_plain(path: Path) -> None:
    model = onnx.load(path)
    assert not model.functions
    assert [one.domain for one in model.opset_import] == [""]


def assert_runtime_loses_nothing(source: Path, target: Path) -> None:
    counts = []
    for path in (source, target):
        session(path, Level.ORT_ENABLE_EXTENDED, target.with_name("runtime.onnx"))
        counts.append(op_counts(target.with_name("runtime.onnx")))
    assert counts[1].total() <= counts[0].total(), counts


def quantised(path: Path) -> onnx.ModelProto:
    quantize_dynamic(path, path.with_name("quantised.onnx"))
    return onnx.load(path.with_name("quantised.onnx"))


def halved(path: Path) -> onnx.ModelProto:
    return convert_float_to_float16(onnx.load(path), keep_io_types=True)


def upgraded(path: Path) -> onnx.ModelProto:
    return onnx.version_converter.convert_version(onnx.load(path), 23)


@pytest.mark.parametrize("convert", [quantised, halved, upgraded])
@pytest.mark.parametrize(
    ("opset", "body"), [(14, NORM), (17, NORM), (17, GELU), (11, HARD_SWISH), (17, ATTENTION), (23, ATTENTION)]
)
def test_converters(opset: int, body: str, convert: Callable[[Path], onnx.ModelProto], tmp_path: Path) -> None:
    text = f"g (float[n,2,5,8] x) => (float[n,2,5,8] y) {{ a = MatMul(x, w)  {body}  y = MatMul(h, w) }}"
    made = Rewritten(tmp_path, opset, text, *STANDARD, w=noise(8, 8) / 3, **norm_weights(8)).check()
    assert_plain(made.target)
    feed = random_feeds(made.source)[0]
    (wanted,), (found,) = (session(convert(p).SerializeToString()).run(None, feed) for p in (made.source, made.target))
    np.testing.assert_allclose(found, wanted, atol=0.05 * np.abs(wanted).max())


@pytest.mark.parametrize("opset", [9, 14, 17, 20, 23, 24, 25])
@pytest.mark.parametrize("build", [composite[0] for composite in variants.COMPOSITES])
def test_composites_for_the_runtime(build: Callable[[variants.Model], str], opset: int, tmp_path: Path) -> None:
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    model = variants.Model(opset, "float32", dynamic=True)
    model.save(build(model), source)
    rewrite(source, target, *RUNTIME)
    assert_plain(target)
    assert_equivalent(source, target, random_feeds(source))
    assert_settled(target, *RUNTIME)
    assert_runtime_loses_nothing(source, target)


@pytest.mark.parametrize("opset", [13, 17, 23])
@pytest.mark.parametrize(("width", "weights"), [("w", 3), ("16", 1), ("16", 16)])
def test_the_runtime_fuses_a_sum_and_a_norm(opset: int, width: str, weights: int, tmp_path: Path) -> None:
    norm = NORM if opset < 18 else NORM.replace("<axes=[-1]>(a)", "(a, last)").replace("<axes=[-1]>(sq)", "(sq, last)")
    text = f"g (float[n,5,{width}] x, float[n,5,{width}] r) => (float[n,5,{width}] h) {{ a = Add(x, r)  {norm} }}"
    made = Rewritten(tmp_path, opset, text, *RUNTIME, last=[-1], **norm_weights(weights)).check()
    assert_runtime_loses_nothing(made.source, made.target)


@pytest.mark.parametrize("body", [NORM, GELU])
def test_the_end_of_a_composite_is_not_folded_away(body: str, tmp_path: Path) -> None:
    text = f"g (float[n,5,8] a) => (float[n,5,8] y) {{ {body}  l = MatMul(h, w)  y = Add(l, beta) }}"
    made = Rewritten(tmp_path, 13, text, *RUNTIME, w=noise(8, 8), **norm_weights(8)).check()
    assert_runtime_loses_nothing(made.source, made.target)


@pytest.mark.parametrize("dims", ["b,s", "b,5", "2,5"])
def test_the_runtime_fuses_a_layer_of_bert(dims: str, tmp_path: Path) -> None:
    heads = " ".join(
        f"{n}0 = MatMul(h, w{n})  {n}1 = Add({n}0, beta)  {n}2 = Reshape({n}1, split)  {n} = Transpose<perm={p}>({n}2)"
        for n, p in (("q", [0, 2, 1, 3]), ("k", [0, 2, 3, 1]), ("v", [0, 2, 1, 3]))
    )
    text = f"""g (int64[{dims}] ids, int64[{dims}] parts, int64[{dims}] mask) => (float[{dims},16] y) {{
        s1 = Shape(ids)  n = Gather(s1, i1)  end = Cast<to=7>(n)  r = Range(i0, end, i1)  row = Unsqueeze<axes=[0]>(r)
        s2 = Shape(ids)  at = Expand(row, s2)
        e1 = Gather(wq, ids)  e2 = Gather(wk, at)  e3 = Gather(wv, parts)  e4 = Add(e1, e2)  a = Add(e4, e3)
        {NORM}  {heads}  m1 = Unsqueeze<axes=[1]>(mask)  m2 = Unsqueeze<axes=[2]>(m1)  m3 = Cast<to=1>(m2)
        m4 = Sub(one, m3)  m5 = Mul(m4, low)
        t0 = MatMul(q, k)  t1 = Div(t0, two)  t2 = Add(t1, m5)  p = Softmax<axis=3>(t2)  c0 = MatMul(p, v)
        c1 = Transpose<perm=[0,2,1,3]>(c0)  c2 = Reshape(c1, merge)  o0 = MatMul(c2, wq)  o1 = Add(o0, beta)
        y = Add(o1, h) }}"""
    weights = {f"w{name}": noise(16, 16) / (4 + i) for i, name in enumerate("qkv")} | norm_weights(16)
    made = Rewritten(
        tmp_path, 11, text, *RUNTIME, i0=0, i1=1, low=-1e4, split=[0, 0, 4, 4], merge=[0, 0, 16], **weights
    )
    assert_runtime_loses_nothing(made.check().source, made.target)


@pytest.mark.parametrize("name", ["bert_opset14", "control_flow_opset14", "mobilenetv3_opset13"])
def test_a_target_takes_our_functions_out_of_a_saved_model(name: str, tmp_path: Path) -> None:
    source, fused, target = DATA / f"{name}.onnx", tmp_path / "fused.onnx", tmp_path / "out.onnx"
    assert "--for standard" in drive(source, "-o", fused).stdout
    assert onnx.load(fused).functions
    assert "local functions" not in drive(fused, "-o", target, *STANDARD).stdout
    assert_plain(target)
    assert_equivalent(source, target, random_feeds(source))
    rewrite(source, target, *RUNTIME)
    assert_runtime_loses_nothing(source, target)


def test_the_op_of_a_users_rule_is_written_out(tmp_path: Path) -> None:
    (tmp_path / "my.rules").write_text("Mish: Mul(x, Tanh(Softplus(x))) => Mish(x);")
    text = "g (float[8] x) => (float[8] y) { s = Softplus(x)  t = Tanh(s)  y = Mul(x, t) }"
    source, target = save(tmp_path / "in.onnx", 13, text), tmp_path / "out.onnx"
    assert rewrite(source, target, "--rules", str(tmp_path / "my.rules"), *STANDARD)["my"] == 1
    assert_plain(target)
    assert_equivalent(source, target, random_feeds(source))
