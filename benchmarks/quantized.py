"""Times graft's quantized models in onnxruntime beside those of its own quantizers.

    python benchmarks/quantized.py FOLDER_OR_MODEL... [--graft BINARY] [--seconds S] [--feeds FOLDER]

NAME.inputs0.npz holds the feed of NAME.onnx. The models run in turn on one thread. onnxruntime's
blocks get graft's size and the fastest accuracy level. It exits 1 if graft's are slower on the mean.
"""

from __future__ import annotations

import argparse
import logging
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from runtime import measure

TARGETS = {
    "int4": ("standard", "onnxruntime"),
    "int8": ("standard", "onnxruntime"),
    "dynamic-int8": ("standard",),
}
# Two timings of one model differ by about this much.
NOISE = 1.02


def quantize_with_onnxruntime(model: Path, scheme: str, output: Path) -> None:
    if scheme == "dynamic-int8":
        quantize_dynamic(model, output, per_channel=True, op_types_to_quantize=["MatMul", "Gemm"])
        return
    bits = int(scheme[3:])
    quantizer = MatMulNBitsQuantizer(
        onnx.load(model), bits=bits, block_size=32, is_symmetric=bits == 8, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, output)


def first_result(model: Path, feed: dict[str, Any]) -> Any:
    return ort.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, feed)[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("paths", nargs="+", type=Path, help="models, or folders of them")
    parser.add_argument("--graft", default="bazel-bin/cli/graft")
    parser.add_argument("--seconds", type=float, default=1, help="for each scheme of each model")
    parser.add_argument("--feeds", type=Path, help="by default the model's own folder")
    args = parser.parse_args()
    ort.set_default_logger_severity(4)
    logging.disable(logging.WARNING)

    print("| Model | Scheme | Target | onnxruntime's, ms | graft's, ms | Ratio | Errors |")
    print("|---|---|---|---|---|---|---|")
    ratios: dict[tuple[str, str], list[float]] = {}
    models = [m for p in args.paths for m in (sorted(p.glob("*.onnx")) if p.is_dir() else [p])]
    for model in models:
        feed = dict(np.load((args.feeds or model.parent) / f"{model.stem}.inputs0.npz"))
        wanted = first_result(model, feed)
        for scheme, targets in TARGETS.items():
            with tempfile.TemporaryDirectory() as folder:
                theirs, *ours = (Path(folder, f"{name}.onnx") for name in ("theirs", *targets))
                try:
                    quantize_with_onnxruntime(model, scheme, theirs)
                    their_result = first_result(theirs, feed)
                except Exception as error:
                    print(f"{model.stem}: onnxruntime's {scheme} fails: {error}", file=sys.stderr)
                    continue
                for target, output in zip(targets, ours):
                    flags = ["--quiet", "--quantize", scheme, "--target", target]
                    subprocess.run([args.graft, "optimize", model, output, *flags], check=True)
                their_time, *our_times = measure([theirs, *ours], feed, True, args.seconds).run
                for target, output, seconds in zip(targets, ours, our_times):
                    errors = (
                        np.linalg.norm(result - wanted) / np.linalg.norm(wanted)
                        for result in (their_result, first_result(output, feed))
                    )
                    ratios.setdefault((scheme, target), []).append(seconds / their_time)
                    print(
                        f"| {model.stem} | {scheme} | {target} | {their_time * 1e3:.2f} | "
                        f"{seconds * 1e3:.2f} | {seconds / their_time:.2f} | "
                        f"{' and '.join(f'{error:.1%}' for error in errors)} |",
                        flush=True,
                    )
    if not ratios:
        parser.error("there is no model to time")
    means = {key: statistics.geometric_mean(values) for key, values in ratios.items()}
    for (scheme, target), mean in means.items():
        print(f"| Geometric mean | {scheme} | {target} | | | {mean:.2f} | |")
    return 0 if max(means.values()) <= NOISE else 1


if __name__ == "__main__":
    sys.exit(main())
