"""Turns a use of an op into models, and asks ONNX and ONNX Runtime what they make of a model."""

import warnings
from typing import Any

import numpy as np
import onnx
import onnx.inliner
from onnx import ModelProto, defs, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from op_cases import Draw, Use
from oracle import negative_axes, session

OWN_DOMAIN = "npufuse"


def spell(use: Use, op: str, schema: defs.OpSchema | None) -> tuple[onnx.NodeProto, dict[str, Any]]:
    """The node as `schema` spells it, and its inputs. What that version of the op lacks is left out."""
    inputs, attributes = list(use.inputs), dict(use.attributes)
    if schema:
        for place, parameter in enumerate(defs.get_schema(op).inputs[: len(inputs)]):
            name = {"constant_value": "value", "K": "k"}.get(parameter.name, parameter.name)
            if name in schema.attributes and inputs[place] is not None:
                is_list = schema.attributes[name].type.name.endswith("S")
                attributes[name] = inputs[place].tolist() if is_list else inputs[place].item()
        inputs = inputs[: schema.max_input]
        attributes = {name: value for name, value in attributes.items() if name in schema.attributes}
    while inputs and inputs[-1] is None:
        inputs.pop()
    names = ["" if value is None else f"x{place}" for place, value in enumerate(inputs)]
    node = helper.make_node(op, names, [f"y{place}" for place in range(use.results)], "subject", **attributes)
    return node, {name: value for name, value in zip(names, inputs, strict=True) if name}


def model_of(node: onnx.NodeProto, opset: int, domain: str = "") -> ModelProto:
    """With no inputs yet, and outputs of no declared type."""
    graph = helper.make_graph([node], "use", [], [onnx.ValueInfoProto(name=name) for name in node.output])
    graph.node[0].domain = domain
    imports = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def with_constants(model: ModelProto, inputs: dict[str, Any]) -> ModelProto:
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in inputs.items())
    return model


def declare(model: ModelProto, name: str, value: Any, shape: Any) -> None:
    model.graph.input.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape))


def with_inputs(model: ModelProto, inputs: dict[str, Any]) -> ModelProto:
    for name, value in inputs.items():
        declare(model, name, value, value.shape)
    return model


def with_unknowns(model: ModelProto, inputs: dict[str, Any], d: Draw, is_static: bool) -> dict[str, Any]:
    """Gives the model inputs that tell inference only a part, and returns their values.

    A dim's name ends in its size. An operand may be a constant, or the Shape of another input.
    """
    feed, hidden = {}, 0 if is_static else d.pick(0, 0.3, 0.6, 1)
    for name, value in inputs.items():
        is_list = value.dtype == np.int64 and value.ndim == 1 and len(value) < 6 and all(0 <= n < 8 for n in value)
        if is_list and d.chance(0.4):
            model.graph.node.insert(0, helper.make_node("Shape", [f"{name}_of"], [name]))
            name, value = f"{name}_of", np.zeros(value, np.float32)
        elif name != "x0" and d.chance(0.6):
            with_constants(model, {name: value})
            continue
        shape = [d.pick(f"a{size}", f"a{size}", f"b{size}", None) if d.chance(hidden) else size for size in value.shape]
        declare(model, name, value, None if d.chance(hidden / 8) else shape)
        feed[name] = value
    return feed


def checked_types(model: ModelProto) -> list[onnx.TypeProto.Tensor]:
    """The outputs' types. Raises if the checker refuses the model, with its local functions inlined."""
    bare = (
        onnx.inliner.inline_local_functions(model)
        if model.functions
        else onnx.load_from_string(model.SerializeToString())
    )
    del bare.graph.output[:]  # the checker wants a declared type for each
    onnx.checker.check_model(bare)
    assert not negative_axes(bare)
    inferred = onnx.shape_inference.infer_shapes(bare, check_type=True, strict_mode=True)
    types = {info.name: info.type.tensor_type for info in inferred.graph.value_info}
    return [types.get(output.name, onnx.TypeProto.Tensor()) for output in model.graph.output]


def misleads_reference(node: onnx.NodeProto, opset: int) -> bool:
    """ONNX's reference evaluator gives these wrong values."""
    if node.op_type == "ConvTranspose":
        return len(node.input) > 2 and any(entry.name == "group" and entry.i > 1 for entry in node.attribute)
    return node.op_type in ("Hardmax", "LogSoftmax", "Softmax") and opset < 13


def fits(declared: onnx.TypeProto.Tensor, value: Any) -> bool:
    """For some pools, the reference evaluator contradicts ONNX's own inference."""
    sizes = zip(declared.shape.dim, value.shape, strict=False)
    return all(extent.dim_value == size for extent, size in sizes if extent.HasField("dim_value"))


def results_of(model: ModelProto, feed: dict[str, Any], types: list[onnx.TypeProto.Tensor]) -> dict[str, list[Any]]:
    """By the name of each judge that can run the model. Neither covers every element type and attribute."""

    def runtime() -> Any:
        return session(model.SerializeToString()).run(None, feed)

    def reference() -> Any:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return ReferenceEvaluator(model).run(None, feed)

    found = {}
    for judge in (runtime, reference):
        try:
            found[judge.__name__] = [np.asarray(value) for value in judge()]
        except Exception:  # the two raise many unrelated types
            continue
    is_misled = any(misleads_reference(node, model.opset_import[0].version) for node in model.graph.node)
    if is_misled or not all(map(fits, types, found.get("reference", []))):
        found.pop("reference", None)
    return found
