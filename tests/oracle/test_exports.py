"""Exported models: each composite is fused, and the results stay the same."""

from pathlib import Path

import numpy as np
import pytest
from oracle import Level, assert_equivalent, assert_settled, op_counts, random_feeds, rewrite, session

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data" / "onnx"
COUNTED = ("LayerNormalization", "Gelu", "Swish", "HardSwish", "Attention", "BatchNormalization", "SoftmaxGradExt")
ASCEND = ("--soc", "Ascend950")

# The counts are those of the PyTorch modules that were exported.
CASES = [
    (DATA / "bert_opset14.onnx", (), {"LayerNormalization": 25, "Gelu": 12, "Attention": 12}),
    (DATA / "control_flow_opset14.onnx", (), {"LayerNormalization": 6, "Gelu": 4, "Swish": 2}),
    (DATA / "mobilenetv3_opset13.onnx", (), {"HardSwish": 21}),
    (DATA / "unet_fpn_opset13.onnx", (), {"Swish": 7}),
    (DATA / "unet_fpn_opset13.onnx", ASCEND, {"Swish": 7}),
    (DATA / "attention_backward_torch.onnx", (), {}),
    (DATA / "attention_backward_torch.onnx", ASCEND, {"SoftmaxGradExt": 12}),
    (DATA / "attention_backward_mixed.onnx", ASCEND, {"SoftmaxGradExt": 10}),
    (ROOT / "examples" / "models" / "attention_backward.onnx", ASCEND, {"SoftmaxGradExt": 12}),
]


@pytest.mark.parametrize(("source", "options", "fused"), CASES, ids=["-".join((c[0].stem, *c[1][1:])) for c in CASES])
def test_export(source: Path, options: tuple[str, ...], fused: dict[str, int], tmp_path: Path) -> None:
    target = tmp_path / "out.onnx"
    rewrite(source, target, *options)
    assert {op: count for op, count in op_counts(target).items() if op in COUNTED} == fused
    assert_equivalent(source, target, random_feeds(source))
    assert_settled(target, *options)


def test_every_branch_of_the_control_flow(tmp_path: Path) -> None:
    source, target = DATA / "control_flow_opset14.onnx", tmp_path / "out.onnx"
    rewrite(source, target)
    data = random_feeds(source)[0]
    assert_equivalent(source, target, [{**data, "steps": np.array(4), "flag": np.array(flag)} for flag in (0, 1)])


def test_the_runtime_finds_its_own_fusions_in_our_bodies(tmp_path: Path) -> None:
    source, target = DATA / "bert_opset14.onnx", tmp_path / "out.onnx"
    rewrite(source, target)
    session(source, Level.ORT_ENABLE_EXTENDED, tmp_path / "before.onnx")
    session(target, Level.ORT_ENABLE_EXTENDED, tmp_path / "after.onnx")
    before, after = op_counts(tmp_path / "before.onnx"), op_counts(tmp_path / "after.onnx")
    for op in ("LayerNormalization", "BiasGelu", "FusedMatMul"):
        assert after[op] >= before[op] > 0
    assert after["Transpose"] <= before["Transpose"]
