"""Prints io/detail/onnx/signature_table.hpp from the schemas of the installed ONNX package."""

from collections.abc import Iterator
from itertools import groupby
from string import ascii_lowercase

from onnx import TensorProto, defs

OLDEST_OPSET = 7
Option = defs.OpSchema.FormalParameterOption
KINDS = {"INT": "i", "FLOAT": "f", "STRING": "s", "INTS": "I", "FLOATS": "F", "STRINGS": "S", "TENSOR": "t"}
ELEMENTS = {f"tensor({name.lower()})": number for name, number in TensorProto.DataType.items()}
HEAD = """\
// What each version of each standard ONNX op takes and gives. Do not edit: tests/oracle/signatures.py prints this file.
#pragma once

#include <npufuse/io/detail/onnx/signature.hpp>

namespace npufuse::detail::onnx_io {

/// Sorted by op, and then by opset.
// clang-format off
inline constexpr signature signature_table[] = {
"""
TAIL = """\
};
// clang-format on

}  // namespace npufuse::detail::onnx_io
"""


def versions() -> Iterator[tuple[str, list[defs.OpSchema]]]:
    """Each op with its versions, from the one that the oldest known opset has."""
    standard = (schema for schema in defs.get_all_schemas_with_history() if not schema.domain)
    for name, group in groupby(sorted(standard, key=lambda s: (s.name, s.since_version)), lambda s: s.name):
        schemas = list(group)
        old = sum(schema.since_version <= OLDEST_OPSET for schema in schemas)
        yield name, schemas[max(old - 1, 0) :]


def fields(schema: defs.OpSchema) -> str:
    if schema.deprecated:
        return ""
    masks: dict[str, int] = {}

    def spell(parameter: defs.OpSchema.FormalParameter) -> str:
        if not parameter.is_homogeneous:
            return ".*"
        masks.setdefault(parameter.type_str, sum(1 << ELEMENTS[name] for name in parameter.types if name in ELEMENTS))
        letter = ascii_lowercase[list(masks).index(parameter.type_str)]
        return {Option.Single: letter, Option.Optional: letter.upper(), Option.Variadic: f"{letter}*"}[parameter.option]

    inputs, outputs = ("".join(map(spell, parameters)) for parameters in (schema.inputs, schema.outputs))
    attributes = " ".join(
        f"{name}{'!' if entry.required else ':'}{KINDS[entry.type.name]}"
        for name, entry in sorted(schema.attributes.items())
        if entry.type.name in KINDS
    )
    return f', "{inputs}", "{outputs}", {{{", ".join(map(hex, masks.values()))}}}, "{attributes}"'


def header() -> str:
    rows = [
        f'    {{"{name}", {max(next(same).since_version, OLDEST_OPSET)}{text}}},\n'
        for name, schemas in versions()
        for text, same in groupby(schemas, fields)
    ]
    return HEAD + "".join(rows) + TAIL


if __name__ == "__main__":
    print(header(), end="")
