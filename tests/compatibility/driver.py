"""Usage: driver.py NPUFUSE_OPT

The flags, exit statuses and report of the driver, and the files that release 1.0 wrote.
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent / "data"
DUMP = DATA / "softmax_grad.txt"
MODEL = DATA / "fused.onnx"
SOFTMAX = "SoftmaxGradExtFusionPass"
PASSES = """
    IdentityEliminationPass CastEliminationPass TransposeEliminationPass ReshapeEliminationPass ConstantFoldingPass
    DeadNodeEliminationPass LateDeadNodeEliminationPass LayerNormFusionPass RMSNormFusionPass GeluFusionPass
    SwishFusionPass HardSwishFusionPass AttentionFusionPass MatMulBiasFusionPass BatchNormFoldingPass TransferToNpuPass
    SoftmaxGradExtFusionPass SoftmaxGradExtV2FusionPass Conv3DBackpropInputToV2FusionPass
    Conv3DBackpropFilterToV2FusionPass SoftmaxGradExtAnyOrderFusionPass AddNormFusionPass ResizeToUpsampleNearestPass
    UpsampleNearest2dGradFusionPass DecompositionPass
"""


class Driver(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "out"

    def opt(self, *arguments: str | Path, status: int = 0) -> subprocess.CompletedProcess[str]:
        run = subprocess.run([sys.argv[1], *arguments], capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, status, run.stderr)
        return run

    def report(self, *arguments: str | Path, status: int = 0) -> dict[str, Any]:
        """The report, with its passes also under their names."""
        self.opt(*arguments, "--report", self.folder / "report", status=status)
        report = json.loads((self.folder / "report").read_text())
        return {**report, **{entry["name"]: entry for entry in report["passes"]}}

    def test_pass_names(self) -> None:
        self.assertLessEqual(set(PASSES.split()), set(self.opt("--list-passes").stdout.split()))

    def test_report(self) -> None:
        report = self.report(DUMP, "--soc", "Ascend950", "--verify", "-o", self.out)
        self.assertEqual((report["nodes_before"], report["nodes_after"]), (10, 5))
        self.assertEqual([report[SOFTMAX][key] for key in ("matched", "applied", "declined")], [1, 1, {}])
        self.assertEqual([report["verification"][key] for key in ("passed", "failed", "unverified")], [1, [], {}])
        self.assertNotIn("failure", report)
        self.assertEqual(self.report(self.out, "--passes", "none")["nodes_before"], 5)

    def test_declined(self) -> None:
        report = self.report(DUMP, "--soc", "Ascend910B", "--passes", SOFTMAX, "--explain", SOFTMAX)
        self.assertEqual((len(report["passes"]), list(report[SOFTMAX]["declined"].values())), (1, [1]))

    def test_options(self) -> None:
        for options, nodes in [
            ("--cann-compatible --level-1-dump", 5),
            ("--conv-filter-rule fixed --backend triton --fast-gelu", 5),
            ("--conv-filter-rule cores --passes none", 10),
            (f"--passes TransferToNpuPass,{SOFTMAX}", 5),
            ("--max-rewrites 0", 10),
        ]:
            with self.subTest(options):
                self.assertEqual(self.report(DUMP, "--soc", "Ascend950", *options.split())["nodes_after"], nodes)

    def test_other_files(self) -> None:
        switches, result, drawing = (self.folder / name for name in ("switches", "result", "drawing"))
        switches.write_text(json.dumps({"Switch": {"GraphFusion": {"ALL": "off", SOFTMAX: "on"}}}))
        options: list[str | Path] = ["--fusion-switch-file", switches, "--fusion-result", result, "--dot", drawing]
        self.assertEqual(len(self.report(DUMP, "--soc", "Ascend950", *options)["passes"]), 1)
        counts = json.loads(result.read_text())["session_and_graph_id_0_0"]["graph_fusion"][SOFTMAX]
        self.assertEqual((counts["match_times"], counts["effect_times"]), ("1", "1"))
        self.assertIn("digraph", drawing.read_text())

    def test_exit_statuses(self) -> None:
        self.opt(self.folder / "missing", "-o", self.out, status=1)
        self.opt(DUMP, "-o", self.folder / "missing" / "out", status=1)
        for option in ("--no-such-option", "--passes=NoSuchPass", "--soc=NoSuchSoc", "--backend=no_such_backend"):
            self.opt(DUMP, option, "-o", self.out, status=2)

        # With square shapes and no keep_dims, CANN's pass changes the values.
        text = DUMP.read_text().replace("b: true", "b: false").replace("dim: 2 dim: 1", "dim: 8")
        text = text.replace("i: 2 i: 1", "i: 8").replace("dim: 2 dim: 8", "dim: 8 dim: 8")
        wrong = self.folder / "wrong"
        wrong.write_text(text.replace("i: 2 i: 8", "i: 8 i: 8"))
        report = self.report(wrong, "--soc", "Ascend950", "--cann-compatible", "--verify", "-o", self.out, status=3)
        self.assertTrue(report["verification"]["failed"])
        self.assertFalse(self.out.exists())

    def test_released_model_opens_whole(self) -> None:
        self.assertEqual(self.opt(MODEL, "--passes", "none", "-o", self.out).stderr, "")
        self.assertEqual(self.out.read_bytes(), MODEL.read_bytes())
        # Its four calls of npufuse's Gelu are still read as that op.
        report = self.report(MODEL, "--backend", "mlir_dvm", "--passes", "none")
        self.assertEqual((report["nodes_before"], report["DecompositionPass"]["applied"]), (51, 4))

    def test_released_dumps_open_whole(self) -> None:
        for dump in (DATA / "fused.txt", DATA / "fused.pbtxt"):
            with self.subTest(dump.name):
                self.assertEqual(self.opt(dump, "--passes", "none", "-o", self.out).stderr, "")
                self.assertEqual(self.report(self.out, "--soc", "Ascend950")["nodes_after"], 5)
                strings = set(dump.read_text().split('"')[1::2])
                self.assertLessEqual(strings, set(self.out.read_text().split('"')[1::2]))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
