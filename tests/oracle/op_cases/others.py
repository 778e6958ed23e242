"""Recurrent layers, quantisation, signals, random numbers and control flow."""

import numpy as np
from onnx import TensorProto, helper

from .draw import Draw, Use, element_of, generates, integers


@generates("GRU LSTM RNN")
def recurrent(d: Draw) -> Use:
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[d.schema.name]
    direction, hidden = d.maybe("reverse", "bidirectional"), d.number(1, 3)
    count = 2 if direction == "bidirectional" else 1
    x, w, r = (
        d.data(s) for s in ([*d.numbers(2, 1, 3), 2], [count, gates * hidden, 2], [count, gates * hidden, hidden])
    )
    results = d.number(1, d.schema.max_output)
    return Use(x, w, r, hidden_size=hidden, direction=direction, layout=d.maybe(1), results=results)


@generates("DequantizeLinear QuantizeLinear")
def quantisation(d: Draw) -> Use:
    if d.schema.name == "QuantizeLinear":
        d.dtypes |= {parameter.type_str: d.dtype() for parameter in d.schema.inputs[1:2] if d.opset >= 19}
        to = d.maybe(TensorProto.INT8)
    else:
        to = d.maybe(TensorProto.FLOAT16)
    x, zero = d.data(d.shape(1, 3)), d.maybe(np.zeros([], d.dtype(2)))
    return Use(x, d.data([], 1, positive=True), zero, output_dtype=to if zero is None else None)


@generates("DynamicQuantizeLinear")
def dynamic_quantisation(d: Draw) -> Use:
    return Use(d.data(d.numbers(2, 1, 3)), results=3)


@generates("STFT")
def stft(d: Draw) -> Use:
    step, length = (np.array(number, d.dtype(1)) for number in (d.number(1, 2), 4))
    return Use(d.data([d.number(1, 2), 8, 1]), step, d.data([4], 2), length, onesided=d.pick(0, 1))


@generates("BlackmanWindow HammingWindow HannWindow")
def window(d: Draw) -> Use:
    size = np.array(d.number(2, 6), d.dtype())
    return Use(size, periodic=d.maybe(0), output_datatype=d.maybe(TensorProto.DOUBLE), alpha=d.maybe(0.5))


@generates("Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike")
def random(d: Draw) -> Use:
    if not d.schema.inputs:
        return Use(shape=d.shape(1, 3), dtype=d.maybe(TensorProto.DOUBLE))
    to = TensorProto.INT64 if d.has("sample_size") else TensorProto.DOUBLE
    x = np.full(d.numbers(2, 1, 3), 0.5).astype(d.dtype())
    return Use(x, dtype=d.maybe(to) if x.dtype.kind == "f" else to, sample_size=d.maybe(3))


@generates("Dropout")
def dropout(d: Draw) -> Use:
    return Use(d.data(d.shape(0, 3)), d.maybe(np.float32(0.25)), results=d.number(1, 2))


def body(inputs: dict[str, int], outputs: dict[str, int], *nodes: tuple) -> object:
    """The shapes in it are left to inference. Each node is its op, inputs, result and attributes."""
    ports = [[helper.make_tensor_value_info(*port, None) for port in side.items()] for side in (inputs, outputs)]
    made = [helper.make_node(op, reads.split(), [name], **attributes) for op, reads, name, attributes in nodes]
    return helper.make_graph(made, "body", *ports)


def step(d: Draw, x: str, y: str) -> tuple:
    """A node that keeps a matrix's shape, or does not."""
    return d.pick(("Neg", x, y, {}), ("Concat", f"{x} {x}", y, {"axis": 0}), ("Transpose", x, y, {}))


FLOAT, BOOL, INT64 = (element_of(dtype) for dtype in (np.float32, bool, np.int64))


@generates("If", opsets=range(11, 30))
def branch(d: Draw) -> Use:
    def arm(name: str) -> object:
        value = helper.make_tensor("", FLOAT, shape := d.shape(2), np.ones(shape).flatten())
        return body({}, {name: FLOAT}, ("Constant", "", "c", {"value": value}), step(d, "c", name))

    return Use(d.data([]), then_branch=arm("a"), else_branch=arm("b"))


@generates("Loop", opsets=range(11, 30))
def loop(d: Draw) -> Use:
    nodes = ("Identity", "go", "again", {}), step(d, "v", "next"), ("Identity", "i", "seen", {})
    made = body({"i": INT64, "go": BOOL, "v": FLOAT}, {"again": BOOL, "next": FLOAT, "seen": INT64}, *nodes)
    return Use(integers(d.number(1, 3)), np.array(True), np.ones(d.shape(2), np.float32), body=made, results=2)


@generates("Scan", opsets=range(9, 30))
def scan(d: Draw) -> Use:
    shape, axis = d.numbers(2, 1, 3), d.axis(3)
    rows = np.ones(np.insert(shape, axis % 3, d.number(1, 3)), np.float32)
    nodes = ("Add", "sum row", "next", {}), step(d, "row", "seen")
    made = body({"sum": FLOAT, "row": FLOAT}, {"next": FLOAT, "seen": FLOAT}, *nodes)
    axes = {"scan_input_axes": [axis], "scan_output_axes": d.maybe([d.axis(3)])}
    return Use(np.zeros(shape, np.float32), rows, body=made, num_scan_inputs=1, results=2, **axes)
