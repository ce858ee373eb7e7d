"""Times models under onnxruntime before and after `graft optimize`, as a Markdown table.

    python benchmarks/runtime.py FOLDER_OR_MODEL... [--graft BINARY] [--seconds S]

NAME.inputs0.npz beside NAME.onnx holds its feed. Both versions run in turn on one thread, with
onnxruntime's own optimizations on, as by default, and off. A time is that of the fastest run.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

LEAST_RUNS = 10


@dataclass
class Times:
    """Seconds before and after."""

    load: list[float]
    run: list[float]


def measure(models: list[Path], feed: dict[str, Any], optimized: bool, seconds: float) -> Times:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    sessions, loads = [], []
    for model in models:
        start = time.perf_counter()
        sessions.append(ort.InferenceSession(model, options, providers=["CPUExecutionProvider"]))
        loads.append(time.perf_counter() - start)
    # Taking turns spreads the machine's noise over both.
    runs: list[list[float]] = [[] for _ in models]
    deadline = time.perf_counter() + seconds
    while len(runs[0]) < LEAST_RUNS or time.perf_counter() < deadline:
        for session, times in zip(sessions, runs):
            start = time.perf_counter()
            session.run(None, feed)
            times.append(time.perf_counter() - start)
    return Times(loads, [min(times) for times in runs])


def cell(pair: list[float]) -> str:
    before, after = (f"{one * 1e3:.{2 if one < 0.01 else 0}f}" for one in pair)
    return f"{before} → {after} ({pair[1] / pair[0]:.2f})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="models, or folders of them")
    parser.add_argument("--graft", default="bazel-bin/cli/graft")
    parser.add_argument("--seconds", type=float, default=1, help="for each pair of times")
    args = parser.parse_args()
    ort.set_default_logger_severity(4)

    print("| Model | Load, ms | Run, ms | Run without onnxruntime's optimizations, ms |")
    print("|---|---|---|---|")
    rows = []
    for path in args.paths:
        for model in sorted(path.glob("*.onnx")) if path.is_dir() else [path]:
            feed = dict(np.load(model.with_suffix(".inputs0.npz")))
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder, model.name)
                subprocess.run([args.graft, "optimize", model, output, "--quiet"], check=True)
                try:
                    ort.InferenceSession(model, providers=["CPUExecutionProvider"])
                except Exception:
                    print(f"{model}: onnxruntime cannot load the original", file=sys.stderr)
                    continue
                on, off = (measure([model, output], feed, x, args.seconds) for x in (True, False))
            rows.append([on.load, on.run, off.run])
            print(f"| {model.stem} | {' | '.join(map(cell, rows[-1]))} |", flush=True)
    if not rows:
        parser.error("there is no model to time")
    means = (statistics.geometric_mean(b / a for a, b in column) for column in zip(*rows))
    print(f"| Geometric mean | {' | '.join(f'{mean:.2f}' for mean in means)} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
