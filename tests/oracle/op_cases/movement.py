"""The ops that read or change shapes, and those that move or select elements."""

import numpy as np
from onnx import numpy_helper

from .draw import DTYPES, FLOATS, Draw, Use, element_of, generates, integers


def result_dtype(d: Draw) -> np.dtype:
    return d.pick(*(dtype for name, dtype in DTYPES.items() if name in d.schema.outputs[0].types))


@generates("Constant")
def constant(d: Draw) -> Use:
    return Use(
        value=numpy_helper.from_array(np.asarray(d.random.integers(0, 4, d.shape(0, 2))).astype(result_dtype(d)))
    )


@generates("ConstantOfShape")
def constant_of_shape(d: Draw) -> Use:
    value = numpy_helper.from_array(np.array([d.number(0, 3)]).astype(result_dtype(d)))
    return Use(integers(d.shape(0, 3)), value=d.maybe(value, value))


@generates("NonZero Shape Size")
def of_data(d: Draw) -> Use:
    return Use(d.data(d.shape(0, 4)), start=d.maybe(d.number(-5, 5)), end=d.maybe(d.number(-5, 5)))


@generates("Reshape")
def reshape(d: Draw) -> Use:
    shape = d.shape(0, 4)
    cut = d.number(0, len(shape))
    wanted = d.pick([int(np.prod(shape[:cut])), *shape[cut:]], shape[::-1], [*shape, 1])
    allow_zero = d.has("allowzero") and d.chance()
    if not allow_zero:
        wanted = shape if 0 in shape else wanted
        wanted = [0 if shape[i : i + 1] == [size] and d.chance() else size for i, size in enumerate(wanted)]
    if wanted and 0 not in shape and d.chance():
        wanted[d.number(0, len(wanted) - 1)] = -1
    return Use(d.data(shape), integers(wanted), allowzero=1 if allow_zero else None)


@generates("Flatten")
def flatten(d: Draw) -> Use:
    x = d.data(d.shape(1, 4))
    return Use(x, axis=d.maybe(x.ndim, d.axis(x.ndim), d.axis(x.ndim)))


@generates("Squeeze")
def squeeze(d: Draw) -> Use:
    shape = d.shape(1, 4)
    axes = d.axes(len(shape))
    for axis in axes:
        shape[axis] = 1
    return Use(d.data(shape), integers(d.maybe(axes, axes)))


@generates("Unsqueeze")
def unsqueeze(d: Draw) -> Use:
    rank = d.number(1, 4)
    axes = d.axes(rank)
    return Use(d.data(d.shape(rank - len(axes))), integers(axes))


@generates("Expand")
def expand(d: Draw) -> Use:
    shape = d.shape(0, 4)
    return Use(d.data(d.part_of(shape)), integers(d.part_of(shape)))


@generates("Range")
def arange(d: Draw) -> Use:
    start, limit, delta = d.data([]), d.data([]), d.pick(1, 1, 2, -1, -3, *([0.3] if d.dtype() in FLOATS else []))
    return Use(start * d.pick(0, 1), limit, np.array(delta).astype(d.dtype()), stash_type=d.maybe(1))


@generates("Transpose")
def transpose(d: Draw) -> Use:
    x = d.data(d.shape(1, 4))
    return Use(x, perm=d.maybe(*[d.random.permutation(x.ndim).tolist()] * 3))


@generates("Concat")
def concat(d: Draw) -> Use:
    shape = d.shape(1, d.pick(1, 3))
    axis = d.axis(len(shape))
    at = axis % len(shape)
    return Use(*(d.data([*shape[:at], d.extent(), *shape[at + 1 :]]) for _ in range(d.number(1, 3))), axis=axis)


@generates("Split")
def split(d: Draw) -> Use:
    shape, lengths = d.shape(1, 3), d.shape(1, 3)
    axis, count = d.axis(len(shape)), len(lengths)
    if d.chance():
        shape[axis] = sum(lengths)
        return Use(d.data(shape), integers(lengths), axis=axis, results=count)
    shape[axis] = lengths[0] * count - (d.number(0, 1) if d.has("num_outputs") and lengths[0] > 1 else 0)
    return Use(d.data(shape), axis=axis, num_outputs=count, results=count)


@generates("Slice", weight=2)
def slice_(d: Draw) -> Use:
    x = d.data(d.shape(1, d.pick(1, 3)))
    axes = d.maybe(d.axes(x.ndim))
    count = len(axes) if axes else d.number(1, x.ndim)
    dtype = d.dtype(1) if d.opset >= 10 else np.int64
    extremes = (np.iinfo(dtype).min, np.iinfo(dtype).max)
    starts = [d.pick(0, 0, d.number(-5, 5), d.number(-5, 5), d.pick(*extremes)) for _ in range(count)]
    ends = [d.pick(d.number(0, 5), d.number(-5, 5), d.pick(*extremes)) for _ in range(count)]
    steps = d.maybe([d.pick(1, 1, 2, -1, -2) for _ in range(count)])
    if steps and (x.dtype != np.float32 or d.opset > 28):
        # Stepping back from before the first element, the reference evaluator departs from the standard. It may be the
        # only judge here.
        starts = [max(start, -1) if step < 0 else start for start, step in zip(starts, steps, strict=True)]
    return Use(x, *(None if one is None else np.array(one, dtype) for one in (starts, ends, axes, steps)))


@generates("Tile")
def tile(d: Draw) -> Use:
    x = d.data(d.shape(1, 3))
    return Use(x, integers([min(size, 2) for size in d.shape(x.ndim)]))


@generates("Pad", weight=2)
def pad(d: Draw) -> Use:
    mode = d.pick(None, None, "constant", "edge", "reflect", "wrap" if d.opset >= 19 else None)
    shape = d.shape(1, 3) if mode in (None, "constant") else d.numbers(d.number(1, 3), 3, 4)
    axes = d.maybe(d.axes(len(shape))) if d.opset >= 18 else None
    least = -1 if min(shape) > 1 and d.chance(0.3) else 0
    pads = d.numbers(2 * len(axes or shape), least, 2 + least)
    return Use(d.data(shape), integers(pads), d.maybe(d.data([])), integers(axes), mode=mode)


def indexed(d: Draw) -> tuple[np.ndarray, int]:
    """Data, and an axis along which it is not empty."""
    shape = d.shape(1, d.pick(1, 3))
    axis = d.axis(len(shape))
    shape[axis] = max(shape[axis], 1)
    return d.data(shape), axis


@generates("Gather")
def gather(d: Draw) -> Use:
    x, axis = indexed(d)
    return Use(x, d.indices(d.shape(0, 2), x.shape[axis]), axis=axis)


@generates("GatherElements ScatterElements")
@generates("Scatter", opsets=range(9, 11))
def elements(d: Draw) -> Use:
    x, axis = indexed(d)
    shape = list(x.shape)
    shape[axis] = d.extent() if d.schema.name == "GatherElements" else 1
    reduction = d.maybe("add", "max" if d.opset >= 18 else "mul") if d.dtype() == np.float32 else None
    return Use(x, d.indices(shape, x.shape[axis]), d.data(shape), axis=axis, reduction=reduction)


@generates("GatherND")
def gather_nd(d: Draw) -> Use:
    batch, used = d.numbers(d.number(0, 1) if d.has("batch_dims") else 0, 1, 3), d.numbers(d.number(1, 2), 1, 3)
    indices = d.indices([*batch, *d.shape(0, 2), len(used)], min(used))
    return Use(d.data([*batch, *used, *d.shape(0, 1)]), indices, batch_dims=len(batch))


@generates("ScatterND")
def scatter_nd(d: Draw) -> Use:
    rest = d.shape(0, 2)
    reduction = d.maybe("mul", "min" if d.opset >= 18 else "add") if d.dtype() == np.float32 else None
    return Use(d.data([3, *rest]), np.array([[2], [0]], d.dtype(1)), d.data([2, *rest]), reduction=reduction)


@generates("TensorScatter")
def tensor_scatter(d: Draw) -> Use:
    batch, width = d.shape(2)
    return Use(d.data([batch, 4, width]), d.data([batch, 2, width]), d.maybe(integers(d.numbers(batch, 0, 2))))


@generates("Trilu")
def trilu(d: Draw) -> Use:
    return Use(d.data(d.shape(2, 3)), d.maybe(integers(d.number(-2, 2))), upper=d.maybe(0))


@generates("EyeLike")
def eye_like(d: Draw) -> Use:
    return Use(d.data(d.shape(2)), k=d.maybe(1), dtype=d.maybe(element_of(result_dtype(d))))


@generates("ReverseSequence")
def reverse_sequence(d: Draw) -> Use:
    batch = d.extent()
    return Use(d.data([3, batch, *d.shape(0, 1)]), integers(d.numbers(batch, 1, 3)))


@generates("TopK")
def top_k(d: Draw) -> Use:
    x, axis = indexed(d)
    return Use(x, integers([d.number(1, x.shape[axis])]), axis=axis, largest=d.maybe(0), results=2)


@generates("OneHot")
def one_hot(d: Draw) -> Use:
    indices = np.asarray(d.random.integers(0, 3, d.shape(1, 2))).astype(d.dtype())
    depth = np.array(d.pick(3, [4])).astype(d.dtype(1))
    return Use(indices, depth, d.data([2], 2), axis=d.maybe(d.axis(indices.ndim + 1)))


@generates("Compress")
def compress(d: Draw) -> Use:
    x = d.data(d.shape(1, 3))
    axis = d.maybe(d.axis(x.ndim))
    return Use(x, d.data([x.size if axis is None else x.shape[axis]], 1), axis=axis)


@generates("Unique")
def unique(d: Draw) -> Use:
    x = d.data(d.numbers(d.number(1, 2), 1, 3))
    return Use(x, axis=d.maybe(d.axis(x.ndim)), results=d.pick(1, 4))
