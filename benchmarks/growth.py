"""Optimizes hostile models at two sizes ten times apart, and tells the CPU time and peak memory.

    growth.py GRAFT WRITE_GRAPH [--size N] [FAMILY...]

WRITE_GRAPH is //benchmarks:write_graph. It exits 1 if ten times the size takes over 25 times the
time, or the larger model more memory than docs/limits.md allows.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from hostile import FAMILIES
from items import count_items
from measure import MIB, Usage, measure

MAX_GROWTH = 25  # Linear work, with room for cache misses.
# The bound of docs/limits.md, beside the size of the file.
BASE_BYTES = 16 * MIB
MAX_BYTES_PER_ITEM = 256


def write(arguments: argparse.Namespace, family: str, size: int, model: Path) -> None:
    if family in FAMILIES:
        text = model.with_suffix(".onnxtxt")
        text.write_text(FAMILIES[family](size))
        measure(arguments.graft, "convert", text, model)
    else:
        measure(arguments.write_graph, family, str(size), model)


def optimize(graft: str, model: Path) -> Usage:
    """The best of three runs, at both sizes alike."""
    runs = [measure(graft, "optimize", model, model.with_name("optimized.onnx")) for _ in range(3)]
    return min(runs, key=lambda usage: usage.cpu)


def bytes_per_item(graft: str, model: Path, peak_bytes: int) -> int:
    inlined = model.with_name("inlined.onnx")
    measure(graft, "inline", model, inlined)
    items = max(count_items(model), count_items(inlined))
    return max(0, peak_bytes - BASE_BYTES - model.stat().st_size) // items


def holds(arguments: argparse.Namespace, family: str, model: Path) -> bool:
    try:
        write(arguments, family, arguments.size // 10, model)
        small = optimize(arguments.graft, model)
        write(arguments, family, arguments.size, model)
        large = optimize(arguments.graft, model)
        per_item = bytes_per_item(arguments.graft, model, large.peak_bytes)
    except RuntimeError as error:
        print(f"{family:24} FAILS: {error}", flush=True)
        return False
    growth = large.cpu / small.cpu
    is_good = growth <= MAX_GROWTH and per_item <= MAX_BYTES_PER_ITEM
    print(
        f"{family:24} {small.cpu * 1e3:7.1f} ms {large.cpu * 1e3:8.1f} ms {growth:5.1f}x "
        f"{per_item:6} bytes an item{'' if is_good else '  MISSES'}",
        flush=True,
    )
    return is_good


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("graft")
    parser.add_argument("write_graph")
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("families", nargs="*")
    arguments = parser.parse_intermixed_args()
    families = arguments.families or [
        *subprocess.check_output([arguments.write_graph], text=True).split(),
        *FAMILIES,
    ]
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model.onnx"
        missed = [family for family in families if not holds(arguments, family, model)]
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
