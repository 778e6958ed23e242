"""The ops that ONNX does not define. Each generator states the results by the op's mathematics, in float64."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import numpy_helper

from .draw import Draw, Use, element_of, generates, integers

erfc = np.vectorize(math.erfc, otypes=[float])


def wide(*arrays: Any) -> list[Any]:
    return [array.astype(np.float64) for array in arrays]


def rounded(d: Draw, *arrays: Any) -> list[Any]:
    return [np.asarray(array).astype(d.dtype()) for array in arrays]


@generates("Const", own=True)
def const(d: Draw) -> Use:
    value = d.data(d.shape(0, 2))
    return Use(value=numpy_helper.from_array(value)).gives(value)


@generates("ge::Transpose", own=True)
def transpose(d: Draw) -> Use:
    x = d.data(d.shape(1, 4))
    perm = d.random.permutation(x.ndim)
    return Use(x, integers(perm)).gives(x.transpose(perm))


@generates("Erfc", own=True)
def complementary_erf(d: Draw) -> Use:
    x = d.data(d.shape(0, 3))
    return Use(x).gives(*rounded(d, erfc(*wide(x))))


@generates("GeluGrad", own=True)
def gelu_grad(d: Draw) -> Use:
    shape, form = d.shape(0, 3), d.maybe("tanh")
    grad, x = d.data(d.part_of(shape)), d.data(d.part_of(shape))

    def gelu(t: Any) -> Any:
        return (
            t * (1 + np.tanh(math.sqrt(2 / math.pi) * (t + 0.044715 * t**3)) if form else erfc(-t / math.sqrt(2))) / 2
        )

    g, t = wide(grad, x)
    return Use(grad, x, approximate=form).gives(*rounded(d, g * (gelu(t + 1e-5) - gelu(t - 1e-5)) / 2e-5))


@generates("SoftmaxGrad", own=True)
def softmax_grad(d: Draw) -> Use:
    shape = d.shape(1, 3)
    grad, y, axis, to = d.data(shape), d.data(shape), d.axis(len(shape)), d.maybe(np.float16)
    g, p = wide(grad, y)
    made = (p * (g - (g * p).sum(axis, keepdims=True))).astype(to or d.dtype())
    return Use(grad, y, axis=axis, to=to and element_of(to)).gives(made)


@generates("SoftmaxGradExt", own=True, weight=2)
def softmax_grad_ext(d: Draw) -> Use:
    shape = d.shape(1, 3)
    inputs, axis = (
        [d.data(s) for s in (shape, d.part_of(shape), d.part_of(shape))],
        d.number(-len(shape), len(shape) - 1),
    )
    g, p, factor = wide(*inputs)
    return Use(*inputs, axes=axis).gives(*rounded(d, factor * p * (g - (g * p).sum(axis, keepdims=True))))


def mean(x: Any, axes: tuple[int, ...]) -> Any:
    return x.sum(axes, keepdims=True) / max(math.prod(x.shape[axis] for axis in axes), 1)


def add_norm(d: Draw, is_centred: bool) -> Use:
    shape = d.shape(1, 3)
    axis = d.number(-len(shape), len(shape) - 1)
    a, b, *weights = (d.data(s) for s in (shape, d.part_of(shape), shape[axis:], shape[axis:]))
    weights = weights[: 2 if is_centred and d.chance() else 1]
    (total,) = rounded(d, sum(wide(a, b)))
    x, scale, *bias = wide(total, *weights)
    axes = tuple(range(axis % len(shape), len(shape)))
    x = x - mean(x, axes) if is_centred else x
    y = x / np.sqrt(mean(x * x, axes) + 0.25) * scale + sum(bias)
    return Use(*d.pick((a, b), (b, a)), *weights, axis=axis, epsilon=0.25).gives(*rounded(d, y), total)


generates("AddLayerNormalization", own=True, weight=2)(lambda d: add_norm(d, True))
generates("AddRMSNormalization", own=True, weight=2)(lambda d: add_norm(d, False))


@generates("BatchNorm", own=True)
def batch_norm(d: Draw) -> Use:
    shape = [3, *d.numbers(d.number(1, 3), 1, 3)]
    inputs = [d.data(shape), *(d.data([shape[1]], positive=True) for _ in range(4))]
    x, *weights = wide(*inputs)
    scale, bias, centre, spread = (one.reshape(-1, *[1] * (x.ndim - 2)) for one in weights)
    if d.chance():
        return Use(*inputs, epsilon=0.25).gives(*rounded(d, (x - centre) / np.sqrt(spread + 0.25) * scale + bias))
    axes = (0, *range(2, x.ndim))
    y = (x - mean(x, axes)) / np.sqrt(x.var(axes, keepdims=True) + 0.25) * scale + bias
    running = (0.9 * old + 0.1 * new for old, new in zip(weights[2:], (x.mean(axes), x.var(axes, ddof=1)), strict=True))
    return Use(*inputs, epsilon=0.25, training=1).gives(*rounded(d, y, *running))


@generates("Attention", own=True, opsets=range(7, 23), weight=3)
def broadcasting_attention(d: Draw) -> Use:
    """Before opset 23 the op is its body, in which every operand may broadcast."""
    (batch, heads, rows, width), (keys, depth) = d.shape(4), d.numbers(2, 1, 3)

    def operand(*last: int) -> Any:
        return d.data([d.pick(batch, 1), d.pick(heads, 1), *last])

    inputs = [operand(d.pick(rows, 1), depth), operand(keys, depth), operand(keys, width)]
    inputs += [d.data(d.part_of([batch, heads, rows, keys]))] * d.number(0, 1)
    q, k, v, *mask = wide(*inputs)
    scale = d.maybe(0.25, 1.0, 1.5)
    scores = q @ k.swapaxes(2, 3) * (scale or depth**-0.5) + sum(mask)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return Use(*inputs, scale=scale).gives(*rounded(d, weights / weights.sum(-1, keepdims=True) @ v))


class Convolution:
    """A random y = x * w, with channels first. Each of the three is the gradient of `sum(y * (x * w))` by itself."""

    def __init__(self, d: Draw, rank: int) -> None:
        self.group, inputs, outputs = d.numbers(3, 1, 2)
        self.strides, self.dilations, kernel = (d.numbers(rank, 1, 2) for _ in range(3))
        self.before, self.after, sizes = d.numbers(rank, 0, 1), d.numbers(rank, 0, 1), d.numbers(rank, 3, 4)
        spans = np.add(sizes, self.before) + self.after - np.multiply(np.subtract(kernel, 1), self.dilations) - 1
        self.unreached = (spans % self.strides).tolist()
        self.x = d.data([2, self.group * inputs, *sizes])
        self.w = d.data([self.group * outputs, inputs, *kernel])
        self.y = d.data([2, self.group * outputs, *(spans // self.strides + 1)])

    def gradients(self) -> tuple[Any, Any, Any]:
        x, w, y = wide(self.x, self.w, self.y)
        x = np.pad(x, [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)])
        dx, dw, dy = (np.zeros_like(one) for one in (x, w, y))
        for output, tap in ((output, tap) for output in range(len(w)) for tap in np.ndindex(w.shape[2:])):
            first = output // (len(w) // self.group) * w.shape[1]
            steps = zip(tap, self.dilations, self.strides, y.shape[2:], strict=True)
            places = (slice(t * gap, t * gap + (count - 1) * stride + 1, stride) for t, gap, stride, count in steps)
            seen = (slice(None), slice(first, first + w.shape[1]), *places)
            weights = w[output, :, *tap].reshape(-1, *[1] * len(tap))
            dy[:, output] += (x[seen] * weights).sum(1)
            dx[seen] += y[:, [output]] * weights
            dw[output, :, *tap] = (x[seen] * y[:, [output]]).sum((0, *range(2, x.ndim)))
        inside = (slice(first, first + size) for first, size in zip(self.before, self.x.shape[2:], strict=True))
        return dx[:, :, *inside], dw, dy


@generates("ConvolutionBackward", own=True)
def convolution_backward(d: Draw) -> Use:
    c, is_transposed, wanted = Convolution(d, d.number(1, 2)), d.chance(), d.numbers(3, 0, 1)
    dx, dw, dy = c.gradients()
    grad, data, of_data = (c.x, c.y, dy) if is_transposed else (c.y, c.x, dx)
    results = (of_data, dw, wide(grad)[0].sum((0, *range(2, grad.ndim))))
    window = {"strides": c.strides, "dilations": c.dilations, "pads": c.before + c.after, "group": c.group}
    window |= {"transposed": 1, "output_padding": c.unreached} if is_transposed else {}
    kept = (result if is_wanted else [] for result, is_wanted in zip(results, wanted, strict=True))
    return Use(grad, data, c.w, output_mask=wanted, **window).gives(*rounded(d, *kept))


def conv3d_backprop(name: str) -> Callable[[Draw], Use]:
    def generate(d: Draw) -> Use:
        c, layout, filter_layout = Convolution(d, 3), d.pick("NCDHW", "NDHWC"), d.pick("NCDHW", "NDHWC", "DHWCN")
        order, filter_order = (["NCDHW".index(letter) for letter in one] for one in (layout, filter_layout))
        dx, dw, _ = c.gradients()
        x, dx, y = (one.transpose(order) for one in (c.x, dx, c.y))
        w, dw = (one.transpose(filter_order) for one in (c.w, dw))
        attributes = {
            "strides": [[1, 1, *c.strides][axis] for axis in order],
            "dilations": [[1, 1, *c.dilations][axis] for axis in order],
            "pads": [pad for pair in zip(c.before, c.after, strict=True) for pad in pair],
            "groups": c.group,
            "data_format": layout,
            "_filter_format": filter_layout,
        }
        if "Input" in name:
            return Use(integers(x.shape), w, y, **attributes).gives(*rounded(d, dx))
        return Use(x, integers(w.shape), y, **attributes).gives(dw.astype(np.float32 if "V2" in name else d.dtype()))

    return generate


for op in ("Conv3DBackpropInput", "Conv3DBackpropInputV2", "Conv3DBackpropFilter", "Conv3DBackpropFilterV2"):
    generates(op, own=True)(conv3d_backprop(op))


def resampling(d: Draw, is_exact: bool) -> tuple[list[int], list[int], list[Any]]:
    """An image's shape, its new height and width, and for each of those a matrix of 0s and 1s that copies pixels."""
    shape = [*d.numbers(2, 1, 2), d.pick(1, 2, 4), d.pick(2, 4)]
    size = [extent * d.pick(1, 2, 4) // d.pick(1, 1, 2) or 1 for extent in shape[2:]]
    if d.chance():
        shape[3] = 3  # an uneven ratio that float32 still holds exactly
    sources = (
        ((np.arange(new) + is_exact / 2) * old / new).astype(int) for old, new in zip(shape[2:], size, strict=True)
    )
    return shape, size, [np.eye(old)[source] for old, source in zip(shape[2:], sources, strict=True)]


@generates("UpsampleNearest", own=True, weight=2)
def upsample(d: Draw) -> Use:
    is_exact = d.chance()
    shape, size, (rows, columns) = resampling(d, is_exact)
    x = d.data(shape)
    return Use(x, output_size=size, exact_mode=int(is_exact)).gives(*rounded(d, rows @ wide(x)[0] @ columns.T))


def upsample_grad(d: Draw, is_exact: bool) -> Use:
    shape, size, (rows, columns) = resampling(d, is_exact)
    grad = d.data([*shape[:2], *size])
    return Use(grad, output_size=size, input_size=shape).gives(*rounded(d, rows.T @ wide(grad)[0] @ columns))


generates("UpsampleNearest2dGrad", own=True, weight=2)(lambda d: upsample_grad(d, False))
generates("UpsampleNearestExact2dGrad", own=True, weight=2)(lambda d: upsample_grad(d, True))
