"""Convolutions, pools, resampling, norms and attention."""

from typing import Any

import numpy as np

from .draw import FLOATS, Draw, Use, generates, integers


def window(d: Draw, kernel: list[int]) -> dict[str, Any]:
    rank = len(kernel)
    auto_pad = d.pick(None, None, None, "VALID", "SAME_UPPER", "SAME_LOWER")
    pads = [d.number(0, size - 1) for size in kernel * 2] if auto_pad is None and d.chance(0.7) else None
    strides, dilations = d.maybe(d.numbers(rank, 1, 3)), d.maybe(d.numbers(rank, 1, 2))
    return {"auto_pad": auto_pad, "pads": pads, "strides": strides, "dilations": dilations}


def image(d: Draw, channels: int, rank: int = 2) -> list[int]:
    return [d.extent(), channels, *d.numbers(rank, 5, 7)]


@generates("Conv ConvInteger QLinearConv")
@generates("Conv")
def conv(d: Draw) -> Use:
    kernel, (group, inputs, outputs) = d.numbers(d.number(1, 2), 1, 3), d.numbers(3, 1, 2)
    x = d.data(image(d, group * inputs, len(kernel)))
    w = d.data([group * outputs, inputs, *kernel], 3 if d.schema.name == "QLinearConv" else 1)
    attributes = window(d, kernel) | {"group": group, "kernel_shape": d.maybe(kernel)}
    if d.schema.name == "QLinearConv":
        scales = [d.data([], place, positive=place in (1, 4, 6)) for place in (1, 2, 4, 5, 6, 7)]
        return Use(x, *scales[:2], w, *scales[2:], **attributes)
    return Use(x, w, d.maybe(d.data([len(w)])) if d.schema.name == "Conv" else None, **attributes)


@generates("ConvTranspose", weight=2)
def conv_transpose(d: Draw) -> Use:
    kernel, (group, inputs, outputs) = d.numbers(d.number(1, 2), 1, 3), d.numbers(3, 1, 2)
    x = d.data([d.extent(), group * inputs, *d.numbers(len(kernel), 3, 4)])
    attributes = window(d, kernel)
    strides = attributes["strides"] or [1] * len(kernel)
    attributes["output_padding"] = d.maybe([d.number(0, stride - 1) for stride in strides])
    if not attributes["auto_pad"] and not attributes["pads"] and d.chance(0.4):
        attributes["output_shape"] = [(n - 1) * s + k for n, s, k in zip(x.shape[2:], strides, kernel, strict=True)]
    w = d.data([group * inputs, outputs, *kernel])
    return Use(x, w, d.maybe(d.data([group * outputs])), group=group, **attributes)


@generates("AveragePool LpPool MaxPool", weight=2)
def pool(d: Draw) -> Use:
    kernel = d.numbers(d.number(1, 2), 1, 3)
    x, results = d.data(image(d, 2, len(kernel))), d.number(1, d.schema.max_output)
    switches = {"ceil_mode": d.maybe(1), "count_include_pad": d.maybe(1)}
    return Use(x, kernel_shape=kernel, results=results, **switches, **window(d, kernel))


@generates("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(d: Draw) -> Use:
    return Use(d.data(d.shape(3, 4)))


@generates("Resize", opsets=range(11, 30))
@generates("Resize", opsets=range(18, 30))
def resize(d: Draw) -> Use:
    x = d.data([1, 2, *d.numbers(2, 1, 5)])
    transform = d.maybe(
        *("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize"),
        "half_pixel_symmetric" if d.opset >= 19 else "tf_half_pixel_for_nn" if d.opset < 13 else None,
    )
    axes = d.maybe([2, 3], [-1, 2]) if d.has("axes") else None
    kept = 0 if axes else 2
    crops = transform == "tf_crop_and_resize"
    nothing = np.zeros(0, np.float32) if d.opset < 13 else None
    roi = np.array([0] * kept + [0.25, 0.5] + [1] * kept + [1, 0.75], np.float32) if crops else nothing
    attributes = {
        "axes": axes,
        "coordinate_transformation_mode": transform,
        "mode": d.maybe("nearest", "nearest", "linear" if d.dtype() in FLOATS else None),
        "nearest_mode": d.maybe("floor", "ceil", "round_prefer_ceil"),
    }
    if d.chance():
        return Use(x, roi, np.array([1] * kept + [d.pick(1, 1.25, 2, 3), d.pick(1, 1.5, 2)], np.float32), **attributes)
    sizes = [1, 2][:kept] + d.pick(d.numbers(2, 1, 6), list(x.shape[2:]))
    policy = d.maybe("not_larger") if axes else None
    return Use(x, roi, nothing, integers(sizes), keep_aspect_ratio_policy=policy, **attributes)


@generates("Resize-10")
@generates("Upsample", opsets=range(7, 10))
def old_resize(d: Draw) -> Use:
    scales = [1, 1, d.pick(1, 2, 3), d.pick(1.5, 2, 0.5 if d.opset == 10 else 1)]
    return Use(d.data([1, 2, *d.numbers(2, 2, 5)]), np.array(scales, np.float32), mode=d.maybe("nearest"))


@generates("DepthToSpace SpaceToDepth")
def block_move(d: Draw) -> Use:
    shape = np.array(d.shape(4)) * ([1, 4, 1, 1] if d.schema.name == "DepthToSpace" else [1, 1, 2, 2])
    return Use(d.data(shape), blocksize=2, mode=d.maybe("DCR", "CRD"))


@generates("GridSample")
def grid_sample(d: Draw) -> Use:
    batch, mode = d.number(1, 2), d.maybe("nearest", "linear" if d.opset >= 20 else "bilinear")
    return Use(d.data([batch, 2, 3, 3]), d.data([batch, *d.numbers(2, 1, 2), 2], 1), mode=mode)


@generates("RoiAlign")
def roi_align(d: Draw) -> Use:
    count = d.extent()
    rois = np.tile([0, 0, 2, 3], (count, 1)).astype(d.dtype(1))
    transform = d.maybe("output_half_pixel")
    x, batches = d.data([1, 2, 4, 4]), integers([0] * count)
    return Use(x, rois, batches, output_height=d.maybe(2), coordinate_transformation_mode=transform)


@generates("NonMaxSuppression")
def suppression(d: Draw) -> Use:
    return Use(d.data([1, 3, 4]), d.data([1, 2, 3], 1), d.maybe(integers([2])))


@generates("BatchNormalization")
def batch_norm(d: Draw) -> Use:
    shape = d.shape(2, 4)
    weights = [d.data([shape[1]], place, positive=True) for place in range(1, 5)]
    trains = d.has("training_mode") and 0 not in shape and d.chance(0.4)
    mode = {"training_mode": 1, "results": 3, "momentum": d.maybe(0.5)} if trains else {}
    return Use(d.data(shape), *weights, epsilon=d.maybe(0.5), **mode)


@generates("GroupNormalization", opsets=range(21, 30))
@generates("InstanceNormalization GroupNormalization-18 GroupNormalization-19 GroupNormalization-20")
def channel_norm(d: Draw) -> Use:
    count = 2 if d.has("num_groups") and d.opset < 21 else 4
    return Use(d.data([d.extent(), 4, *d.numbers(2, 1, 3)]), d.data([count]), d.data([count]), num_groups=2)


@generates("LRN MeanVarianceNormalization")
def image_norm(d: Draw) -> Use:
    x = d.data(d.numbers(4, 2, 3)).astype(np.float32)  # ONNX's inference fails on other types, and without axes
    return Use(x, size=3, axes=d.pick([1, 2], [0, 2, 3]), epsilon=d.maybe(0.5))


@generates("LayerNormalization RMSNormalization", weight=2)
def norm(d: Draw) -> Use:
    x, is_centred = d.data(d.shape(1, 4)), d.schema.name == "LayerNormalization"
    axis = d.maybe(d.axis(x.ndim))
    row = x.shape[-1 if axis is None else axis :]
    scale, bias = (d.data(d.pick(row, d.part_of(row))) for _ in range(2))
    results = d.pick(1, 1, 3) if is_centred else 1
    return Use(x, scale, d.maybe(bias), axis=axis, epsilon=d.maybe(0.5), stash_type=d.maybe(1), results=results)


def attention_mask(d: Draw, shape: list[int]) -> np.ndarray:
    """Some keys are hidden, and often all of one query's."""
    kept = np.asarray(d.random.random(shape) < d.pick(0.4, 1))
    return kept if d.chance() else np.where(kept, d.data(shape), -np.inf).astype(d.dtype())


@generates("Attention", weight=3)
def attention(d: Draw) -> Use:
    (batch, rows), (keys, depth, width) = d.shape(2), d.numbers(3, 1, 4)
    heads, sharing = d.number(1, 2), d.pick(1, 1, 2)
    q, k, v = (
        d.data([batch, count, length, size])
        for count, length, size in ((heads * sharing, rows, depth), (heads, keys, depth), (heads, keys, width))
    )
    attributes = {"scale": d.maybe(0.25, 1.5)}
    if d.chance():
        attributes |= {"is_causal": d.maybe(1), "softcap": d.maybe(None, 1.5), "softmax_precision": d.maybe(1)}
    if d.chance(0.15):
        past = [d.data([batch, heads, 2, size]) for size in (depth, width)]
        return Use(q, k, v, None, *past, results=d.pick(3, 4), **attributes)
    columns = d.number(1, keys) if d.opset >= 24 and d.is_native else keys
    mask = d.maybe(*[attention_mask(d, [*d.part_of([batch, heads * sharing]), rows, columns])] * 2)
    if d.chance(0.15):
        q, k, v = (x.swapaxes(1, 2).reshape(batch, x.shape[2], x.shape[1] * x.shape[3]) for x in (q, k, v))
        attributes |= {"q_num_heads": heads * sharing, "kv_num_heads": heads}
    return Use(q, k, v, mask, **attributes).static(sharing > 1 and not d.is_native)


@generates("Attention", opsets=range(25, 30), weight=2)
def attention_to_some_keys(d: Draw) -> Use:
    """Windows, and masks that are shorter than the keys."""
    rows, keys = d.numbers(2, 2, 4)
    mask = d.maybe(attention_mask(d, [rows, d.pick(1, keys - 1, keys) if d.is_native else keys]))
    windows = {"left_window_size": d.maybe(-1, 0, 1), "right_window_size": d.maybe(0, 1)}
    return Use(*(d.data([1, 2, length, 2]) for length in (rows, keys, keys)), mask, **windows)


@generates("RotaryEmbedding")
def rotary(d: Draw) -> Use:
    batch, length = d.numbers(2, 1, 3)
    return Use(d.data([batch, 2, length, 4]), *(d.data([batch, length, 2]) for _ in range(2)), interleaved=d.maybe(1))
