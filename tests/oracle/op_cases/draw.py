"""What a generator draws from, and what it gives."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, defs, helper

DTYPES = {
    f"tensor({name.lower()})": helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
    for name in (
        *("FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"),
        *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}
FLOATS = list(DTYPES.values())[:4]


class Use:
    """One node, in its op's newest spelling. An input or attribute that is None is left out."""

    def __init__(self, *inputs: Any, results: int = 1, **attributes: Any) -> None:
        self.inputs = [None if one is None else np.asarray(one) for one in inputs]
        self.attributes = {name: value for name, value in attributes.items() if value is not None}
        self.results = results
        self.expected: list[Any] | None = None
        self.is_static = False

    def gives(self, *expected: Any) -> "Use":
        """For an op that ONNX does not define: its results, by its mathematics."""
        self.expected, self.results = [np.asarray(one) for one in expected], len(expected)
        return self

    def static(self, is_static: bool = True) -> "Use":
        """The use is valid only where its dims are known."""
        self.is_static = is_static
        return self


class Draw:
    """The random choices for one use. Each of the schema's type variables gets one of the types that it allows."""

    def __init__(
        self,
        random: np.random.Generator,
        opset: int,
        schema: defs.OpSchema | None,
        is_native: bool,
        data_type: Any = None,
    ) -> None:
        self.random, self.opset, self.schema = random, opset, schema
        # Whether the use goes into a model of this opset, or into another as a rule would put it there.
        self.is_native = is_native
        self.dtypes: dict[str, Any] = {}
        self.data_type = data_type  # if given, the choice wherever it is allowed
        self.may_be_empty = self.chance(0.2)

    def chance(self, share: float = 0.5) -> bool:
        return bool(self.random.random() < share)

    def pick(self, *choices: Any) -> Any:
        return choices[self.random.integers(len(choices))]

    def maybe(self, *choices: Any) -> Any:
        return self.pick(None, *choices)

    def number(self, low: int, high: int) -> int:
        return int(self.random.integers(low, high, endpoint=True))

    def numbers(self, count: int, low: int, high: int) -> list[int]:
        return [self.number(low, high) for _ in range(count)]

    def has(self, attribute: str) -> bool:
        return attribute in self.schema.attributes

    def dtype(self, place: int = 0) -> Any:
        parameter = self.schema.inputs[min(place, len(self.schema.inputs) - 1)] if self.schema else None
        key = parameter.type_str if parameter else ""
        if key not in self.dtypes:
            allowed = [dtype for name, dtype in DTYPES.items() if name in parameter.types] if parameter else FLOATS
            allowed = [self.data_type] if self.data_type is not None and self.data_type in allowed else allowed
            usual = [dtype for dtype in allowed if dtype in (np.float32, np.int64)]
            self.dtypes[key] = self.pick(*(usual if usual and self.chance(0.4) else allowed))
        return self.dtypes[key]

    def extent(self) -> int:
        return 0 if self.may_be_empty and self.chance(0.3) else self.number(1, 4)

    def shape(self, least: int = 0, most: int | None = None) -> list[int]:
        """Of the rank `least`, or up to `most`."""
        return [self.extent() for _ in range(self.number(least, least if most is None else most))]

    def part_of(self, shape: Sequence[int]) -> list[int]:
        """A shape that broadcasts to `shape`."""
        return [1 if self.chance(0.3) else size for size in shape[self.pick(0, self.number(0, len(shape))) :]]

    def axis(self, rank: int) -> int:
        return self.number(-rank if self.opset >= 11 else 0, rank - 1)

    def axes(self, rank: int, least: int = 1) -> list[int]:
        chosen = self.random.permutation(rank)[: self.number(least, rank)]
        return [int(axis) - (rank if self.opset >= 11 and self.chance() else 0) for axis in chosen]

    def data(self, shape: Sequence[int], place: int = 0, *, positive: bool = False, special: bool = False) -> Any:
        """For input `place`. Floats are often halves, so that there are ties; `special` adds extremes and NaN."""
        dtype = self.dtype(place)
        if dtype not in FLOATS:
            low = 1 if positive else 0 if dtype.kind in "ub" else -4
            values = np.asarray(self.random.integers(low, 2 if dtype.kind == "b" else 5, shape)).astype(dtype)
            if special and dtype.kind != "b" and self.chance(0.25):
                values = np.where(self.random.random(shape) < 0.5, np.iinfo(dtype).max - np.abs(values), values)
            return np.asarray(values, dtype)
        values = np.asarray(self.random.standard_normal(shape) * 2)
        values = np.round(values * 2) / 2 if self.chance(0.3) else values
        if special and self.chance(0.25):
            odd = self.random.choice([np.inf, -np.inf, np.nan, -0.0], shape)
            values = np.where(self.random.random(shape) < 0.3, odd, values)
        return np.asarray(np.abs(values) + 0.25 if positive else values).astype(dtype)

    def indices(self, shape: Sequence[int], size: int, place: int = 1) -> Any:
        """Into a dim of `size`, which is not 0."""
        return np.asarray(self.random.integers(-size if self.opset >= 11 else 0, size, shape), self.dtype(place))


@dataclass(frozen=True)
class Generator:
    draw: Callable[[Draw], Use]
    # The op's type in a file, and the opsets to draw from, if those are not all that have it.
    onnx_type: str | None
    opsets: range | None
    # How many times the usual number of uses to draw.
    weight: int


GENERATORS: dict[str, list[Generator]] = defaultdict(list)


def generates(names: str, *, opsets: range | None = None, own: bool = False, weight: int = 1) -> Callable[[Any], Any]:
    """Registers a generator for the ops of these names. One that is `own` states the results itself."""

    def register(function: Callable[[Draw], Use]) -> Callable[[Draw], Use]:
        for name in names.split():
            onnx_type, _, opset = name.partition("-")
            only = range(int(opset), int(opset) + 1) if opset else opsets
            GENERATORS[name].append(Generator(function, None if own else onnx_type, only, weight))
        return function

    return register


def integers(values: Any) -> Any:
    return None if values is None else np.array(values, np.int64)


def element_of(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
