"""Times load, optimize and save in memory, beside onnxruntime's basic level.

    python benchmarks/latency.py MODEL

onnxruntime writes its result only to a file, so it is timed without writing.
"""

from __future__ import annotations

import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import onnxruntime as ort

import graft


def percentiles(action: Callable[[], object], runs: int) -> tuple[float, float]:
    """The median and the 99th percentile, in milliseconds."""
    cuts = statistics.quantiles(
        timeit.repeat(action, number=1, repeat=runs), n=100, method="inclusive"
    )
    return cuts[49] * 1e3, cuts[98] * 1e3


def main() -> None:
    data = Path(sys.argv[1]).read_bytes()
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    ours = percentiles(lambda: graft.load(data).optimize().to_bytes(), 1000)
    theirs = percentiles(lambda: ort.InferenceSession(data, options), 100)
    for name, mine, peer in zip(("median", "99th percentile"), ours, theirs):
        print(f"{name}: graft {mine:.2f} ms, onnxruntime {peer:.0f} ms: {peer / mine:.0f}x")


if __name__ == "__main__":
    main()
