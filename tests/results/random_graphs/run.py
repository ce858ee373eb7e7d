"""Optimizes seeded random models, and compares their results under onnxruntime.

A fault is narrowed down to the one rewrite that causes it.
"""

import argparse
import bisect
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from generate import generate
from graphs import F16, SPECIAL_FEED, sizes_of
from judge import with_runtime

# Above this share of models that onnxruntime cannot run, the generator itself is broken.
MOST_NOT_RUN = 0.15


class Fault(Exception):
    """graft's output is wrong."""


def run_feeds(model, feeds):
    """For each feed, the results or the error."""
    run = with_runtime(model)
    runs = {}
    for index, feed in feeds.items():
        try:
            runs[index] = run(feed)
        except Exception as error:
            runs[index] = error
    return runs


def operators_of(model):
    return set(re.findall(r'op_type: "(\w+)"', str(model)))


class Case:
    """One model, the flags that it is optimized with, and what it should compute."""

    def __init__(self, seed, graft, folder):
        self.graft, self.folder = graft, folder
        g, self.model, self.outputs = generate(seed)
        self.exact = g.exact
        self.flags = ["--exact"] * g.exact + ["--no-inline"] * g.chance(0.3)
        self.flags += ["--fold-limit", "16"] * g.chance(0.05)
        # Not when exact: onnxruntime's kernels for two versions of an operator may round differently.
        raises = g.opset < 21 and not g.exact and g.chance(0.25)
        self.flags += ["--opset", str(g.pick(21, 23))] * raises
        self.source = folder / "before.onnx"
        onnx.save(self.model, self.source)

        operators = operators_of(self.model)
        # onnxruntime's kernels for these choose between 0 and -0 by the operands' shapes.
        self.signed_zeros = not operators & {"Where", "Min", "Max", "ReduceMax", "MaxPool"}
        # And these make a number of a NaN, depending on where it lies or on its sign bit.
        skips_nan = operators & {
            "MaxPool",
            "ReduceMax",
            "ReduceMin",
            "ArgMax",
            "QuantizeLinear",
            "Erf",
        }
        void = g.void_feeds | ({SPECIAL_FEED} if skips_nan else set())
        has_halves = any(data.dtype == F16 for data in g.feeds[0].values())
        self.tolerance = 3e-2 if has_halves else 5e-4
        self.feeds = {index: feed for index, feed in enumerate(g.feeds) if index not in void}
        self.wanted = {}

    def run_original(self):
        """Keeps the feeds on which the original succeeds."""
        onnx.checker.check_model(self.model, full_check=True)
        for index, run in run_feeds(self.model, self.feeds).items():
            if isinstance(run, Exception):
                continue
            shapes = [tuple(sizes_of(dim)[index] for dim in value.shape) for value in self.outputs]
            # Where onnxruntime departs from the specification, it is no oracle.
            if shapes == [result.shape for result in run] or self.exact:
                self.wanted[index] = run
        self.feeds = {index: self.feeds[index] for index in self.wanted}

    def optimize(self, source, name, *flags):
        """The output's path, and how often each rule fired."""
        target = self.folder / name
        command = [self.graft, "optimize", source, target, "--stats", *self.flags, *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        if "budget" in done.stderr:
            raise Fault("the rules undo each other until their budget is spent")
        if done.returncode != 0:
            raise Fault(f"exit {done.returncode}: {done.stderr[-600:]}")
        counts = re.findall(r"^ *([a-z]+(?:-[a-z]+)+) +(\d+)(?: |$)", done.stderr, re.MULTILINE)
        return target, +Counter({rule: int(count) for rule, count in counts})

    def agree(self, got, want):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return False
        if want.dtype.kind != "f":
            return np.array_equal(got, want)
        if self.exact:
            signs = np.array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))
            return np.array_equal(got, want, equal_nan=True) and (signs or not self.signed_zeros)
        scale = np.abs(want[np.isfinite(want)].astype(float)).max(initial=1)
        return np.allclose(got, want, rtol=0, atol=self.tolerance * scale, equal_nan=True)

    def difference(self, path):
        """What is wrong with the model at `path`, or None."""
        model = onnx.load(path)
        for ports in ("input", "output"):
            old, new = ([v.name for v in getattr(m.graph, ports)] for m in (self.model, model))
            if old != new:
                return f"the {ports}s changed"
        try:
            onnx.checker.check_model(model, full_check=True)
            runs = run_feeds(model, self.feeds)
        except Exception as error:
            return f"it is invalid: {error}"
        for index, run in runs.items():
            if isinstance(run, Exception):
                return f"feed {index} fails: {run}"
            for value, got, want in zip(self.outputs, run, self.wanted[index]):
                if not self.agree(got, want):
                    return f"feed {index}, {value.name}: {describe(got, want)}"
        return None

    def blame(self, rewrites):
        """Bisects to a rewrite before which the model is right and after which it is wrong."""

        def stop_at(count, name="bad.onnx"):
            return self.optimize(self.source, name, "--max-rewrites", str(count))

        first = bisect.bisect(
            range(rewrites + 1), False, key=lambda n: self.difference(stop_at(n)[0]) is not None
        )
        if first == 0:
            return "before any rewrite"
        (good, before), (bad, after) = stop_at(first - 1, "good.onnx"), stop_at(first)
        diff = subprocess.run([self.graft, "diff", good, bad], capture_output=True, text=True)
        return f"rewrite {first}, {' '.join(after - before)}:\n{diff.stdout[:1500]}"

    def check(self):
        """How often each rule fired."""
        output, fired = self.optimize(self.source, "after.onnx", "--verify-each")
        difference = self.difference(output)
        if difference is not None:
            raise Fault(f"{difference[:400]}\n  at {self.blame(sum(fired.values()))}")
        again, fired_again = self.optimize(output, "again.onnx")
        if again.read_bytes() != output.read_bytes():
            raise Fault(f"a second run changes the model: {' '.join(fired_again)}")
        return fired


def describe(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} for {want.dtype}{list(want.shape)}"
    got, want = got.ravel().astype(float), want.ravel().astype(float)
    gaps = np.where(np.isnan(got) != np.isnan(want), np.inf, np.nan_to_num(np.abs(got - want)))
    worst = np.argmax(gaps if gaps.any() else (np.signbit(got) != np.signbit(want)) & (want == 0))
    return f"{got[worst]} for {want[worst]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--graft", default="bazel-bin/cli/graft")
    parser.add_argument("--keep", type=Path, help="where the files of each fault go")
    parser.add_argument("--rules", action="store_true", help="list how often each rule fired")
    args = parser.parse_args()

    tally, fired = Counter(), Counter()
    for seed in range(args.first, args.first + args.count):
        with tempfile.TemporaryDirectory() as folder:
            case = Case(seed, args.graft, Path(folder))
            try:
                case.run_original()
            except Exception:
                continue  # onnxruntime has no kernel for one of its nodes.
            if not case.feeds:
                continue
            tally.update(models=1, feeds=len(case.feeds))
            try:
                fired += case.check()
            except Fault as fault:
                tally["faults"] += 1
                print(f"seed {seed} {' '.join(case.flags)}: {fault}", flush=True)
                if args.keep:
                    shutil.copytree(folder, args.keep / str(seed), dirs_exist_ok=True)
    if args.rules:
        print(*(f"{count:7} {rule}" for rule, count in fired.most_common()), sep="\n")
    print(
        f"{tally['models']} of {args.count} models compared on {tally['feeds']} feeds, after "
        f"{sum(fired.values())} rewrites by {len(fired)} rules: {tally['faults']} faults"
    )
    not_run, allowed = args.count - tally["models"], int(MOST_NOT_RUN * args.count)
    print(f"{not_run} models did not run; at most {allowed} may not")
    return int(tally["faults"] > 0 or not_run > allowed or not fired)


if __name__ == "__main__":
    sys.exit(main())
