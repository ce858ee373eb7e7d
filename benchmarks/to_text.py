"""Times printing a loaded model, beside onnx.printer: python benchmarks/to_text.py MODEL..."""

from __future__ import annotations

import argparse
import timeit
from collections.abc import Callable
from functools import partial

import onnx.printer

import graft


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    for path in parser.parse_args().models:
        model, proto = graft.load(path), onnx.load(path)
        jobs: dict[str, Callable[[], str]] = {
            "onnx.printer.to_text(proto)": partial(onnx.printer.to_text, proto),
            "graft.printer.to_text(proto)": partial(graft.printer.to_text, proto),
            "model.to_text()": model.to_text,
            "str(model), without weights": model.__str__,
        }
        print(f"{path}: {len(proto.graph.node):,} nodes")
        for name, job in jobs.items():
            seconds = min(timeit.repeat(job, number=1, repeat=5))
            print(f"  {name:30} {seconds * 1000:9.2f} ms {len(job()):13,} characters")


if __name__ == "__main__":
    main()
