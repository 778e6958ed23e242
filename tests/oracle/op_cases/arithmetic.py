"""The ops that work element by element, along axes, or as products."""

import numpy as np

from .draw import DTYPES, FLOATS, Draw, Use, element_of, generates, integers


@generates(
    "Abs Acos Acosh Asin Asinh Atan Atanh BitwiseNot Ceil Cos Cosh Erf Exp Expm1 Floor HardSwish Identity IsNaN Log "
    "Mish Neg Not Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh "
    "Celu Elu HardSigmoid IsInf LeakyRelu Selu Shrink Swish ThresholdedRelu"
)
def unary(d: Draw) -> Use:
    choices = {"FLOAT": (0.25, 1.5), "INT": (0, 1)}
    attributes = {name: d.maybe(*choices[entry.type.name]) for name, entry in sorted(d.schema.attributes.items())}
    return Use(d.data(d.shape(0, 3), special=True), **attributes)


@generates("Gelu")
def gelu(d: Draw) -> Use:
    return Use(d.data(d.shape(0, 3)), approximate=d.maybe("none"))


@generates("Gelu")
def tanh_gelu(d: Draw) -> Use:
    return Use(d.data(d.shape(0, 3)), approximate="tanh")


@generates("Clip")
def clip(d: Draw) -> Use:
    return Use(d.data(d.shape(0, 3), special=True), d.maybe(d.data([])), d.maybe(d.data([])))


@generates("Cast CastLike")
def cast(d: Draw) -> Use:
    allowed = [dtype for name, dtype in DTYPES.items() if name in d.schema.outputs[0].types]
    to = np.dtype(d.pick(*allowed))
    x = d.data(
        d.shape(0, 3), positive=to.kind == "u" and d.dtype() in FLOATS, special=d.dtype() not in FLOATS or to in FLOATS
    )
    return Use(x, to=element_of(to), saturate=d.maybe(1)) if d.has("to") else Use(x, np.zeros(d.shape(0, 2), to))


@generates(
    "Add And BitwiseAnd BitwiseOr BitwiseXor Equal Greater GreaterOrEqual Less LessOrEqual Mul Or Sub Xor BitShift"
)
def binary(d: Draw) -> Use:
    shape = d.shape(0, 4)
    a, b = (d.data(d.part_of(shape), special=True) for _ in range(2))
    return Use(a, b, direction=d.pick("LEFT", "RIGHT"))


@generates("Div Mod")
def division(d: Draw) -> Use:
    shape = d.shape(0, 3)
    a, b = (d.data(d.part_of(shape), special=True) for _ in range(2))
    is_float = d.dtype() in FLOATS
    return Use(a, b if is_float else np.where(b == 0, b + 1, b), fmod=1 if is_float and d.opset < 28 else d.maybe(0, 1))


@generates("Pow")
def power(d: Draw) -> Use:
    shape = d.shape(0, 3)
    if d.dtype() in FLOATS:
        return Use(d.data(d.part_of(shape)), d.data(d.part_of(shape), 1))
    return Use(d.data(d.part_of(shape)), np.asarray(d.random.integers(0, 4, d.part_of(shape))).astype(d.dtype(1)))


@generates("Max Mean Min Sum")
def variadic(d: Draw) -> Use:
    shape = d.shape(0, 3)
    return Use(*(d.data(d.part_of(shape) if d.opset > 7 else shape, special=True) for _ in range(d.number(1, 3))))


@generates("PRelu")
def prelu(d: Draw) -> Use:
    shape = d.shape(1, 3)
    return Use(d.data(shape), d.data(d.part_of(shape)))


@generates("Where")
def where(d: Draw) -> Use:
    shape = d.shape(0, 3)
    return Use(*(d.data(d.part_of(shape), place, special=True) for place in range(3)))


@generates(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"
)
def reduction(d: Draw) -> Use:
    x = d.data(
        d.shape(0, 2 if d.schema.name == "ReduceProd" else 3), positive=d.schema.name == "ReduceLogSum", special=True
    )
    axes = d.maybe(*[d.axes(x.ndim, 0)] * 3)
    axes = (axes or None) if d.has("axes") else axes
    return Use(x, integers(axes), keepdims=d.maybe(0, 1), noop_with_empty_axes=d.maybe(0, 1))


@generates("ArgMax ArgMin Hardmax LogSoftmax LpNormalization Softmax")
def along_axis(d: Draw) -> Use:
    x = d.data(d.shape(1, 4))
    axis = d.axis(x.ndim) if x.ndim < 2 or d.chance(0.7) else None
    return Use(x, axis=axis, keepdims=d.maybe(0), select_last_index=d.maybe(1), p=d.maybe(1))


@generates("CumProd CumSum")
def cumulative(d: Draw) -> Use:
    x = d.data(d.shape(1, 3))
    return Use(x, np.array(d.axis(x.ndim), d.dtype(1)), exclusive=d.maybe(1), reverse=d.maybe(1))


def factors(d: Draw, second: int = 1) -> tuple[np.ndarray, np.ndarray]:
    batch, (rows, depth, columns) = d.shape(0, 2), d.shape(3)
    a = [*d.part_of(batch), rows, depth] if d.chance(0.8) else [depth]
    b = [*d.part_of(batch), depth, columns] if d.chance(0.8) else [depth]
    return d.data(a), d.data(b, second)


@generates("MatMul MatMulInteger")
def matmul(d: Draw) -> Use:
    return Use(*factors(d))


@generates("QLinearMatMul")
def quantised_matmul(d: Draw) -> Use:
    a, b = factors(d, 3)
    scales = [d.data([], place, positive=place in (1, 4, 6)) for place in (1, 2, 4, 5, 6, 7)]
    return Use(a, *scales[:2], b, *scales[2:])


@generates("Gemm")
@generates("Gemm", opsets=range(29, 30))
def gemm(d: Draw) -> Use:
    leading, (depth, columns) = d.shape(0, 3) if d.opset >= 29 else d.shape(1), d.shape(2)
    a, b, flips = d.data([*leading, depth]), d.data([depth, columns]), (d.maybe(0, 1), d.maybe(0, 1))
    c = d.data(d.part_of([*leading, columns])) if d.opset < 11 or d.chance(0.7) else None
    a = a.swapaxes(-1, -2) if flips[0] and leading else a
    use = Use(
        a, b.T if flips[1] else b, c, transA=flips[0], transB=flips[1], alpha=d.maybe(2.0), beta=d.maybe(0.0, 3.0)
    )
    return use.static(a.ndim != 2 and not d.is_native)  # a new Gemm takes an operand of unknown rank for a matrix


@generates("Einsum")
def einsum(d: Draw) -> Use:
    equation = d.pick("ij,jk->ik", "bij, bjk -> bki", "ii->i", "ij->", "i,j->ij", "ij,jk", "...i,...i->...", "ij,ij->j")
    sizes = dict(zip("bijk.", d.shape(5), strict=True))
    operands = equation.replace(" ", "").replace("...", ".").partition("->")[0].split(",")
    return Use(*(d.data([sizes[label] for label in labels]) for labels in operands), equation=equation)
