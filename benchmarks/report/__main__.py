"""Measures the figures of docs/performance.md. benchmarks/run starts it, and has the usage."""

from __future__ import annotations

import argparse
import contextlib
import importlib
import importlib.metadata
import logging
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import onnxruntime as ort

from . import page
from .bench import Bench

# A section is the function of its name in this module. Only in_python needs graft's module.
SECTIONS = {
    "simplify": "graph_work",
    "nodes": "graph_work",
    "verbs": "graph_work",
    "libprotobuf": "graph_work",
    "python": "in_python",
    "rules": "in_python",
    "precision": "weights",
    "weights": "weights",
    "folds": "weights",
    "capped": "weights",
    "runtime": "runtime",
    "quantized": "runtime",
    "growth": "scaling",
    "hostile": "scaling",
}


def machine() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    graft = subprocess.check_output([os.environ["GRAFT"], "--version"], text=True).strip()
    packages = ("onnx", "onnxruntime", "onnxscript", "onnxslim")
    peers = ", ".join(f"{each} {importlib.metadata.version(each)}" for each in packages)
    return (
        f"Measured on {len(os.sched_getaffinity(0))} cores of "
        f"{name[1] if name else platform.machine()} under "
        f"{platform.freedesktop_os_release()['PRETTY_NAME']}, with {graft}, {peers}.\n"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="benchmarks/run")
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true")
    mode.add_argument("--write", action="store_true")
    arguments = parser.parse_intermixed_args()
    logging.disable(logging.CRITICAL)
    ort.set_default_logger_severity(4)

    print(machine(), flush=True)
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.quick)
        for name in arguments.sections:
            print(f"## {name}\n", flush=True)
            start = time.perf_counter()
            try:
                module = importlib.import_module(f".{SECTIONS[name]}", __package__)
                with contextlib.redirect_stdout(sys.stderr):  # Some peers print.
                    figures = getattr(module, name)(bench)
            except Exception:  # The other sections are still worth having.
                traceback.print_exc()
                failed.append(name)
                continue
            for key, text in figures.items():
                if not key.endswith(".svg"):
                    print(text.rstrip(), end="\n\n")
            print(f"Measured in {time.perf_counter() - start:.0f} s.\n", flush=True)
            if arguments.write:
                page.write({**figures, "machine": machine()})
    if failed:
        print(f"These sections failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
