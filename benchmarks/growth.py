"""Optimizes hostile models at two sizes ten times apart, and tells the CPU time and peak memory.

    growth.py GRAFT WRITE_GRAPH [--size N] [FAMILY...]

WRITE_GRAPH is //benchmarks:write_graph. It exits 1 if ten times the size takes over 25 times the
time, or the larger model over 1 KiB a node. docs/performance.md lists the families that do.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from hostile import FAMILIES
from measure import Usage, measure

MAX_GROWTH = 25  # Linear work, with room for cache misses.
MAX_BYTES_PER_NODE = 1024


def optimize(arguments: argparse.Namespace, family: str, size: int) -> Usage:
    with tempfile.TemporaryDirectory() as scratch:
        text, source, target = (Path(scratch) / name for name in ("in.onnxtxt", "in", "out"))
        if family in FAMILIES:
            text.write_text(FAMILIES[family](size))
            measure(arguments.graft, "convert", text, source)
        else:
            measure(arguments.write_graph, family, str(size), source)
        runs = [measure(arguments.graft, "optimize", source, target)]
        while len(runs) < 3 and runs[0].cpu < 0.1:
            runs.append(measure(arguments.graft, "optimize", source, target))
        return min(runs, key=lambda usage: usage.cpu)


def holds(arguments: argparse.Namespace, family: str) -> bool:
    size = arguments.size
    try:
        small, large = optimize(arguments, family, size // 10), optimize(arguments, family, size)
    except RuntimeError as error:
        print(f"{family:24} FAILS: {error}", flush=True)
        return False
    growth, per_node = large.cpu / small.cpu, large.peak_bytes // size
    is_good = growth <= MAX_GROWTH and per_node <= MAX_BYTES_PER_NODE
    print(
        f"{family:24} {small.cpu * 1e3:7.1f} ms {large.cpu * 1e3:8.1f} ms {growth:5.1f}x "
        f"{per_node:6} bytes a node{'' if is_good else '  MISSES'}",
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
    missed = [family for family in families if not holds(arguments, family)]
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
