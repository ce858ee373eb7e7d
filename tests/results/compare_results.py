"""Checks that the rewrite tests keep their results, under onnxruntime.

Each case's input and output run on the same seeded feeds. ONNX's reference evaluator takes the
cases whose input onnxruntime cannot run. Needs onnx and onnxruntime; run it from the project's root.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from cases import RUNNER, case_files, read_cases
from feeds import random_feeds
from judge import (
    MismatchError,
    empties_attention,
    is_valid,
    one_line,
    require_close,
    successful_runs,
    with_reference,
    with_runtime,
)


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
        runs = [(feed, wanted) for feed, wanted in runs if not empties_attention(after, feed)]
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
    parser.add_argument("--runner", default=RUNNER)
    parser.add_argument(
        "--most-not-run",
        type=int,
        default=0,
        help="how many cases neither judge may be able to run",
    )
    arguments = parser.parse_args()
    allowed = arguments.most_not_run
    cases, runner = read_cases(arguments.runner, arguments.files or case_files())
    print(runner.stdout, end="")
    verdicts: Counter[str] = Counter()
    for label, before, after in cases:
        try:
            verdict = compare(before, after, Path(label.split(":")[0]))
        except Exception as error:
            verdict = "failed"
            print(f"FAIL {label}: {one_line(error)}", flush=True)
        if verdict == "not run":
            print(f"NOT RUN {label}", flush=True)
        verdicts[verdict] += 1
    print("results: " + ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    too_many = verdicts["not run"] > allowed
    if too_many:
        print(f"FAIL {verdicts['not run']} cases did not run, and --most-not-run is {allowed}")
    return int(runner.returncode != 0 or verdicts["failed"] > 0 or too_many)


if __name__ == "__main__":
    sys.exit(main())
