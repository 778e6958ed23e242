#!/usr/bin/env python3
"""Time npufuse-opt, ONNX Runtime's offline optimiser and onnxscript's on models, from load to save. Prints JSON.

Each figure is the sum over the models of the least CPU time of a few runs, on one thread. npufuse-opt pays for starting
a process for each model; the peers run in this one, with their imports not counted.
"""

import argparse
import importlib
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Optimiser = Callable[[Path, Path], None]


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def onnxruntime(model: Path, result: Path) -> None:
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(result)
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    runtime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def onnxscript(model: Path, result: Path) -> None:
    ir = importlib.import_module("onnx_ir")
    loaded = ir.load(model)
    importlib.import_module("onnxscript.optimizer").optimize(loaded)
    ir.save(loaded, result)


def least_time(optimise: Optimiser, model: Path, runs: int) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(runs):
            start = cpu_seconds()
            optimise(model, Path(folder, "result.onnx"))
            times.append(cpu_seconds() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path)
    parser.add_argument("folders", type=Path, nargs="+", help="folders of .onnx files")
    arguments = parser.parse_args()
    models = sorted(model for folder in arguments.folders for model in folder.glob("*.onnx"))

    def npufuse(model: Path, result: Path) -> None:
        subprocess.run([arguments.driver, model, "-o", result], check=True, stdout=subprocess.DEVNULL)

    for module in ("onnxruntime", "onnxscript.optimizer"):
        importlib.import_module(module)
    figures = {"optimisers/models": float(len(models))}
    for optimise, runs in ((npufuse, 5), (onnxruntime, 3), (onnxscript, 1)):
        figures[f"optimisers/{optimise.__name__}"] = sum(least_time(optimise, model, runs) for model in models)
    print(json.dumps({"figures": figures}, indent=2))


if __name__ == "__main__":
    main()
