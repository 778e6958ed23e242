"""Each composite as a small model, in every kind of opset and element type, with static and dynamic shapes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from oracle import assert_equivalent, assert_settled, assert_valid, op_counts, random_feeds, rewrite


class Model:
    """Builds a graph as `opset` spells it. A number among the operands becomes a constant of the data's type."""

    def __init__(self, opset: int, dtype: str, dynamic: bool) -> None:
        self.opset, self.dtype = opset, np.dtype(dtype)
        self.element = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.batch, self.length = ("batch", "length") if dynamic else (2, 5)
        self.graph = onnx.GraphProto(name="variant")
        self.random = np.random.default_rng(3)

    def input(self, *shape: int | str, element: int | None = None) -> str:
        name = f"input{len(self.graph.input)}"
        self.graph.input.append(helper.make_tensor_value_info(name, element or self.element, shape))
        return name

    def constant(self, values: Any, dtype: Any = None) -> str:
        name = f"constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(values, dtype or self.dtype), name))
        return name

    def weight(self, *shape: int) -> str:
        return self.constant(self.random.uniform(0.5, 1.5, shape))

    def __call__(self, op: str, *operands: str | float, **attributes: Any) -> str:
        names = [one if isinstance(one, str) else self.constant(one) for one in operands]
        self.graph.node.append(helper.make_node(op, names, [f"value{len(self.graph.node)}"], **attributes))
        return str(self.graph.node[-1].output[0])

    def mean(self, x: str) -> str:
        if self.opset < 18:
            return self("ReduceMean", x, axes=[2])
        return self("ReduceMean", x, self.constant([-1], np.int64))

    def save(self, result: str, path: Path) -> None:
        self.graph.output.append(helper.make_tensor_value_info(result, self.element, None))
        opsets = [helper.make_opsetid("", self.opset)]
        version = max(4, helper.find_min_ir_version_for(opsets))
        model = helper.make_model(self.graph, opset_imports=opsets, ir_version=version)
        model.graph.output[0].CopyFrom(onnx.shape_inference.infer_shapes(model).graph.output[0])
        onnx.save(model, path)


def plain_layer_norm(m: Model) -> str:
    x = m.input(m.batch, m.length, 48)
    centred = m("Sub", x, m.mean(x))
    return m("Div", centred, m("Sqrt", m("Add", m.mean(m("Mul", centred, centred)), 1e-3)))


def layer_norm(m: Model) -> str:
    return m("Add", m("Mul", plain_layer_norm(m), m.weight(48)), m.weight(48))


def rms_norm(m: Model) -> str:
    wide = np.promote_types(m.dtype, np.float32)
    x = m("Cast", m.input(m.batch, m.length, 8), to=helper.np_dtype_to_tensor_dtype(wide))
    root = m("Sqrt", m("Add", m.mean(m("Pow", x, m.constant(2, wide))), m.constant(1e-6, wide)))
    return m("Mul", m.weight(8), m("Cast", m("Mul", x, m("Div", m.constant(1, wide), root)), to=m.element))


def erf_gelu(m: Model) -> str:
    x = m.input(m.batch, 8)
    return m("Mul", x, m("Mul", 0.5, m("Add", m("Erf", m("Div", x, 2**0.5)), 1)))


def tanh_gelu(m: Model) -> str:
    x = m.input(m.batch, 8)
    inner = m("Mul", m("Mul", x, 0.7978845608), m("Add", 1, m("Mul", m("Mul", x, 0.044715), x)))
    return m("Mul", m("Mul", x, 0.5), m("Add", 1, m("Tanh", inner)))


def swish(m: Model) -> str:
    x = m.input(m.batch, 8)
    return m("Mul", x, m("Sigmoid", m("Mul", x, 1.702)))


def hard_swish(m: Model) -> str:
    x = m.input(m.batch, 8)
    shifted = m("Add", x, 3)
    return m("Div", m("Mul", x, m("Clip", shifted, min=0.0, max=6.0) if m.opset < 11 else m("Clip", shifted, 0, 6)), 6)


def conv_batch_norm(m: Model) -> str:
    y = m("Conv", m.input(m.batch, 2, 6, 6), m.weight(4, 2, 3, 3), pads=[1, 1, 1, 1])
    return m("BatchNormalization", y, *(m.weight(4) for _ in range(4)))


def dense_batch_norm(m: Model) -> str:
    y = m("Add", m("MatMul", m.input(m.batch, 6), m.weight(6, 4)), m.weight(4))
    return m("BatchNormalization", y, *(m.weight(4) for _ in range(4)), epsilon=0.1)


def padded_attention(m: Model) -> str:
    """As BERT's: the mask has one row, and holds the type's lowest number."""
    q, k, v = (m.input(m.batch, 2, m.length, 4) for _ in range(3))
    keep = m("Cast", m.input(m.batch, 1, 1, m.length, element=TensorProto.INT64), to=m.element)
    mask = m("Mul", m("Sub", 1, keep), float(np.finfo(m.dtype).min))
    scores = m("Add", m("Div", m("MatMul", q, m("Transpose", k, perm=[0, 1, 3, 2])), 3), mask)
    wide = helper.np_dtype_to_tensor_dtype(np.promote_types(m.dtype, np.float32))
    return m("MatMul", m("Cast", m("Softmax", m("Cast", scores, to=wide), axis=3), to=m.element), v)


def batched_attention(m: Model) -> str:
    """As PyTorch's own: the scale is split, and a row with no key gives zeros."""
    q, kt, v = m.input(m.batch, m.length, 4), m.input(m.batch, 4, 3), m.input(m.batch, 3, 4)
    mask = m("Where", m.input(m.batch, m.length, 3, element=TensorProto.BOOL), 0, -np.inf)
    weights = m("Softmax", m("Add", m("MatMul", m("Mul", q, 0.7), m("Mul", kt, 0.7)), mask), axis=2)
    return m("MatMul", m("Where", m("IsNaN", weights), 0, weights), v)


ALL = ("float32", "float16", "float64")
# The composite, the op that it becomes, an op that must be gone, its first opset, and the types that the runtime takes.
COMPOSITES = [
    (layer_norm, "LayerNormalization", "Mul", 7, ALL),
    (plain_layer_norm, "LayerNormalization", "Sqrt", 8, ALL),
    (rms_norm, "RMSNormalization", "Cast", 7, ALL),
    (erf_gelu, "Gelu", "Mul", 9, ALL[:2]),
    (tanh_gelu, "Gelu", "Mul", 7, ALL),
    (swish, "Swish", "Mul", 7, ALL),
    (hard_swish, "HardSwish", "Clip", 7, ALL[:2]),
    (conv_batch_norm, "Conv", "BatchNormalization", 7, ALL[:2]),
    (dense_batch_norm, "Gemm", "BatchNormalization", 7, ALL),
    (padded_attention, "Attention", "Softmax", 7, ALL),
    (batched_attention, "Attention", "Softmax", 9, ALL[:2]),
]
CASES = [
    pytest.param(build, made, gone, opset, dtype, id=f"{build.__name__}-{opset}-{dtype}")
    for build, made, gone, first, dtypes in COMPOSITES
    for opset in (first, 11, 14, 17, 20, 23, 24, 25, 28)
    for dtype in dtypes
    if dtype == "float32" or opset >= 14
]


@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize(("build", "made", "gone", "opset", "dtype"), CASES)
def test_variant(
    build: Callable[[Model], str], made: str, gone: str, opset: int, dtype: str, dynamic: bool, tmp_path: Path
) -> None:
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    model = Model(opset, dtype, dynamic)
    model.save(build(model), source)
    rewrite(source, target)
    counts = op_counts(target)
    assert (counts[made], counts[gone]) == (1, 0)
    feeds = random_feeds(source)
    if build is padded_attention and dtype == "float16" and opset >= 23:
        # The runtime adds the original's mask in float32, so a row with no key keeps scores that float16 would lose.
        for feed in feeds:
            feed["input3"][..., 0] = 1
    assert_equivalent(source, target, feeds)
    assert_settled(target)


@pytest.mark.parametrize("opset", [13, 14, 16, 22, 29])
@pytest.mark.parametrize("build", [layer_norm, rms_norm, erf_gelu, tanh_gelu, swish, hard_swish, batched_attention])
def test_bfloat16(build: Callable[[Model], str], opset: int, tmp_path: Path) -> None:
    """Ops took this type at different opsets. The runtime has few kernels for it, so the checker alone judges."""
    source, target = tmp_path / "in.onnx", tmp_path / "out.onnx"
    model = Model(opset, "bfloat16", dynamic=True)
    model.save(build(model), source)
    if build is batched_attention and opset < 16:
        pytest.skip("Where has no bfloat16 yet")
    assert_valid(source)
    assert rewrite(source, target) or build is hard_swish
    assert_valid(target)
