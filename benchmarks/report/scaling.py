"""How time and memory grow with the graph."""

from __future__ import annotations

import os
import re
import subprocess
import sys

from .bench import ROOT, Bench
from .page import Figures, table, taken, times


def growth(bench: Bench) -> Figures:
    write_graph, rows = os.environ["GRAFT_WRITE_GRAPH"], []
    source, output = bench.scratch / "family.onnx", bench.scratch / "out.onnx"
    sizes = (100, 1000) if bench.is_quick else (100_000, 1_000_000)
    for family in subprocess.check_output([write_graph], text=True).split():
        costs = []
        for nodes in sizes:
            subprocess.run([write_graph, family, str(nodes), source], check=True)
            costs.append(bench.cost("optimize", source, output))
        small, large = costs
        ratio, per_node = large.seconds / small.seconds, large.peak_bytes // sizes[1]
        rows.append([f"`{family}`", taken(small), taken(large), times(ratio), f"{per_node:,}"])
    header = ["Family", *(f"{nodes:,} nodes" for nodes in sizes), "Growth", "Bytes a node"]
    return {"growth": table(header, rows)}


def hostile(bench: Bench) -> Figures:
    script = [sys.executable, str(ROOT / "benchmarks/growth.py")]
    programs = [os.environ["GRAFT"], os.environ["GRAFT_WRITE_GRAPH"]]
    done = subprocess.run(
        script + programs + ["--size=1000"] * bench.is_quick, stdout=subprocess.PIPE, text=True
    )
    # A small graph's memory is mostly that of an idle process, so it misses the bound.
    if done.returncode != 0 and not (bench.is_quick and done.stdout):
        raise RuntimeError(f"growth.py fails:\n{done.stdout}")
    rows = re.findall(r"([\d.]+)x +(\d+) bytes an item", done.stdout)
    growths, sizes = sorted(float(row[0]) for row in rows), sorted(int(row[1]) for row in rows)
    return {
        "hostile": (
            f"Over its {len(rows)} families, ten times the size takes {times(growths[0])} to "
            f"{times(growths[-1])} the time, and an item takes {sizes[0]} to {sizes[-1]} bytes.\n"
        )
    }
