"""Checks that the rewrite tests keep their results, under onnxruntime.

Each case's input and output run on the same seeded feeds. ONNX's reference evaluator takes the
cases whose input onnxruntime cannot run. Needs onnx and onnxruntime; run it from the project's root.
"""

import argparse
import contextlib
import math
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx.reference import ReferenceEvaluator

Feed = dict[str, Any]
Runner = Callable[[Feed], Any]

PRIMES = (2, 3, 5, 7, 11, 13)
MAX_SYMBOLS_VARIED = 4
MAX_ELEMENTS = 1 << 22


class MismatchError(Exception):
    """The output does not do what the input does."""


def with_runtime(model: onnx.ModelProto) -> Runner:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda feed: session.run(None, feed)


def with_reference(model: onnx.ModelProto) -> Runner:
    evaluator = ReferenceEvaluator(model)
    return lambda feed: evaluator.run(None, feed)


class FeedMaker:
    """Makes random values of declared types. `sizes` fixes dynamic dims, by their order."""

    def __init__(self, seed: int, sizes: Callable[[int], int]) -> None:
        self.seed = seed
        self.sizes = sizes
        self.random = np.random.default_rng(seed)
        self.symbols: dict[object, int] = {}

    def extent(self, dim: onnx.TensorShapeProto.Dimension) -> int:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return int(dim.dim_value)
        key = dim.dim_param if dim.dim_param not in ("", "?") else len(self.symbols)
        return self.symbols.setdefault(key, self.sizes(len(self.symbols)))

    def value(self, declared: onnx.TypeProto) -> object:
        if declared.HasField("sequence_type"):
            return [self.value(declared.sequence_type.elem_type) for _ in range(2)]
        if declared.HasField("optional_type"):
            return self.value(declared.optional_type.elem_type)
        tensor = declared.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [self.extent(d) for d in tensor.shape.dim] if tensor.HasField("shape") else [2, 3]
        if math.prod(shape) > MAX_ELEMENTS:
            raise ValueError("an input is too large")
        if dtype.kind == "b" and math.prod(shape) == 1:
            return np.full(shape, self.seed % 2 == 0)
        if dtype.kind == "O":
            return np.asarray(self.random.choice(["a", "b", ""], shape)).astype(object)
        if dtype.kind in "biu":
            # Small ones serve as indices, and positive ones as divisors and sizes.
            low, high = ((0, 2), (1, 4), (-5, 6))[self.seed % 3 if dtype.kind != "b" else 0]
            return np.asarray(self.random.integers(low, high, shape)).astype(dtype)
        # Positive floats keep Log, Sqrt and Pow from giving NaN on both sides.
        least = 0.25 if self.seed % 3 == 1 else -3
        return np.asarray(self.random.uniform(least, 3, shape)).astype(dtype)


def random_feeds(before: onnx.ModelProto, after: onnx.ModelProto) -> Iterator[Feed]:
    """Dynamic dims are distinct, all alike, and each in turn 0 or 1. Defaults are overridden once."""

    def distinct(index: int) -> int:
        return PRIMES[index % len(PRIMES)]

    def all_of(size: int) -> Callable[[int], int]:
        return lambda _: size

    def one_of(size: int, position: int) -> Callable[[int], int]:
        return lambda index: size if index == position else distinct(index)

    weights = {tensor.name for tensor in before.graph.initializer}
    overridable = {value.name for value in after.graph.input} if before.ir_version > 3 else set()
    plans = [distinct] * 4 + [all_of(size) for size in (0, 1, 2, 4, 6)]
    plans += [one_of(size, i) for i in range(MAX_SYMBOLS_VARIED) for size in (0, 1)]
    for seed, sizes in enumerate(plans):
        maker = FeedMaker(seed, sizes)
        fixed = weights - overridable if seed == 3 else weights
        yield {v.name: maker.value(v.type) for v in before.graph.input if v.name not in fixed}
        if seed >= 3 and not maker.symbols:
            return


def require_close(name: str, got: object, want: object) -> None:
    """The same type and shape; floats within rounding of the largest, and all else equal."""
    if isinstance(want, dict) and isinstance(got, dict):
        got, want = [got.get(key) for key in want], list(want.values())
    if isinstance(want, list):
        if not isinstance(got, list) or len(got) != len(want):
            raise MismatchError(f"{name} is not a sequence of {len(want)}")
        for got_item, want_item in zip(got, want, strict=True):
            require_close(name, got_item, want_item)
        return
    a, b = (np.asarray(x) for x in (got, want))
    if b.dtype.kind in "OUS":
        a, b = a.astype(object), b.astype(object)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise MismatchError(f"{name} is {a.dtype}{list(a.shape)}, not {b.dtype}{list(b.shape)}")
    if b.dtype.kind in "biuO":
        close = a == b
    else:
        tolerance = 2e-2 if b.dtype.itemsize <= 2 else 1e-4
        a, b = (x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (a, b))
        scale = np.abs(b[np.isfinite(b)]).max(initial=0)
        close = np.isclose(a, b, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    if not np.all(close):
        first = int(np.argmin(close))
        raise MismatchError(f"{name} has {a.flat[first]} for {b.flat[first]} at element {first}")


def successful_runs(
    load: Callable[[onnx.ModelProto], Runner], model: onnx.ModelProto, feeds: list[Feed]
) -> list[tuple[Feed, Any]]:
    """The feeds that the model takes, with its results. A rewrite owes nothing to the others."""
    try:
        run = load(model)
    except Exception:
        return []
    runs = []
    for feed in feeds:
        with contextlib.suppress(Exception):
            runs.append((feed, run(feed)))
    return runs


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError):
        return False
    return True


def compare(before: onnx.ModelProto, after: onnx.ModelProto, source: Path) -> str:
    """Returns how the case was judged. A hazard may have feeds and a stand-in for itself beside it."""
    if before == after:
        return "unchanged"
    stand_in = source.with_suffix(".expected.onnxtxt")
    if stand_in.exists():
        before = onnx.parser.parse_model(stand_in.read_text())
    if is_valid(before):
        onnx.checker.check_model(after, full_check=True)
    if source.suffix == ".onnxtxt" and "# nondeterministic" in source.read_text():
        return "nondeterministic"
    feeds = [dict(np.load(path)) for path in source.parent.glob(f"{source.stem}.inputs*.npz")]
    try:
        feeds = feeds or list(random_feeds(before, after))
    except (KeyError, ValueError):
        return "not run"
    for judge, load in (("onnxruntime", with_runtime), ("reference evaluator", with_reference)):
        runs = successful_runs(load, before, feeds)
        if not runs:
            continue
        run = load(after)
        for feed, wanted in runs:
            try:
                for port, got, want in zip(before.graph.output, run(feed), wanted, strict=True):
                    require_close(port.name, got, want)
            except Exception as error:
                shapes = {name: list(np.shape(value)) for name, value in feed.items()}
                raise MismatchError(f"{judge}, on inputs {shapes}: {error}") from error
        return f"same under {judge}"
    return "not run"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="files of cases (default: all)")
    parser.add_argument("--runner", default="bazel-bin/tests/rewrite_cases")
    arguments = parser.parse_args()
    files = arguments.files or [
        *sorted(Path("passes/testdata").rglob("*.txt")),
        *sorted(Path("tests/hazards").glob("*.onnxtxt")),
    ]
    onnxruntime.set_default_logger_severity(4)
    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        folder = Path(scratch)
        (folder / "cases.txt").touch()
        cases = subprocess.run([arguments.runner, "--dump", folder, *files], check=False)
        for number, label in enumerate((folder / "cases.txt").read_text().splitlines(), 1):
            before, after = (
                onnx.load(folder / f"{number}.{side}.onnx", load_external_data=False)
                for side in ("before", "after")
            )
            try:
                verdict = compare(before, after, Path(label.split(":")[0]))
            except Exception as error:
                verdict = "failed"
                print(f"FAIL {label}: {' '.join(str(error).split())[:400]}", flush=True)
            if verdict == "not run":
                print(f"NOT RUN {label}", flush=True)
            verdicts[verdict] += 1
    print("results: " + ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    return int(cases.returncode != 0 or verdicts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
