"""ONNX's backend test models, read where they are installed. All go through; those that change keep their results."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests
from oracle import assert_close, assert_settled, random_feeds, rewrite, session

FOLDERS = {
    "python": Path(onnx.__file__).parent / "backend" / "test" / "data",
    "debian": Path("/usr/share/libonnx-testdata/data"),
}
MODELS = [
    pytest.param(path, id=f"{name}-{path.parent.name if path.stem == 'model' else path.stem}")
    for name, folder in FOLDERS.items()
    for path in sorted(folder.rglob("*.onnx"))
]
# ONNX's package holds the models of single nodes as code, which overflows on purpose.
with warnings.catch_warnings(action="ignore"):
    NODE_CASES = [pytest.param(case, id=case.name) for case in load_model_tests(kind="node")]
READERS = {
    "tensor_type": (onnx.TensorProto, numpy_helper.to_array),
    "sequence_type": (onnx.SequenceProto, numpy_helper.to_list),
    "optional_type": (onnx.OptionalProto, numpy_helper.to_optional),
}


def stored_feed(path: Path, graph: onnx.GraphProto) -> dict[str, Any]:
    stored = {tensor.name for tensor in graph.initializer}
    feed = {}
    for index, port in enumerate(port for port in graph.input if port.name not in stored):
        message, read = READERS[port.type.WhichOneof("value")]
        feed[port.name] = read(message.FromString((path.parent / "test_data_set_0" / f"input_{index}.pb").read_bytes()))
    return feed


@pytest.mark.parametrize("name", FOLDERS)
def test_the_data_is_installed(name: str) -> None:
    assert any(FOLDERS[name].rglob("model.onnx"))


def check(source: Path, target: Path, feed_for: Callable[[onnx.GraphProto], dict[str, Any]]) -> None:
    model = onnx.load(source)
    if not rewrite(source, target):
        assert onnx.load(target) == model
        return
    assert_settled(target)
    onnx.checker.check_model(target, full_check=True)
    feed = feed_for(model.graph)
    try:
        wanted = session(source).run(None, feed)
    except Exception as error:  # the runtime's errors have no common base
        pytest.skip(f"ONNX Runtime does not run the original: {error}")
    assert_close(wanted, session(target).run(None, feed))


@pytest.mark.parametrize("source", MODELS)
def test_backend_model(source: Path, tmp_path: Path) -> None:
    is_stored = source.stem == "model"
    check(
        source,
        tmp_path / "out.onnx",
        lambda graph: stored_feed(source, graph) if is_stored else random_feeds(source)[0],
    )


@pytest.mark.parametrize("case", NODE_CASES)
def test_backend_node(case: Any, tmp_path: Path) -> None:
    def feed_for(graph: onnx.GraphProto) -> dict[str, Any]:
        given = (np.asarray(one) if isinstance(one, np.generic) else one for one in case.data_sets[0][0])
        return {port.name: value for port, value in zip(graph.input, given, strict=True)}

    onnx.save(case.model, tmp_path / "in.onnx")
    check(tmp_path / "in.onnx", tmp_path / "out.onnx", feed_for)
