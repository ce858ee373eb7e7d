"""Fuses attention layers of random spellings for each target, undoes that, and compares results."""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.defs
from judge import MismatchError, is_valid, one_line, require_close, session
from layers import HEADS, Spelling, make_feeds, make_layer

FUSED = {"Attention", "MultiHeadAttention", "RotaryEmbedding"}
PLAIN = ",".join(sorted({schema.name for schema in onnx.defs.get_all_schemas()} - FUSED))


class Trial:
    """One layer, and its results."""

    def __init__(self, spelling: Spelling, graft: str, folder: Path) -> None:
        self.spelling, self.graft, self.folder = spelling, graft, folder
        layer = make_layer(spelling)
        onnx.save(layer, folder / "layer.onnx")
        runner = session(layer)
        self.runs = [(feed, runner.run(None, feed)) for feed in make_feeds(spelling)]

    def optimize(
        self, source: str, result: str, *flags: str, tolerance: float | None = None
    ) -> Counter[str]:
        """Compares the results, and counts the operators."""
        paths = [self.folder / f"{name}.onnx" for name in (source, result)]
        subprocess.run([self.graft, "optimize", *paths, *flags], check=True, capture_output=True)
        model = onnx.load(paths[1])
        if not is_valid(model):
            raise MismatchError(f"{result} is invalid")
        for optimized in (False, True):
            runner = session(model, optimized)
            for feed, wanted in self.runs:
                got = runner.run(None, feed)
                if "float16" in flags:  # A row that is masked throughout need only be finite.
                    is_padding = feed["tokens"][:, -got[0].shape[1] :, None] == 0
                    got[0] = np.where(is_padding & np.isfinite(got[0]), wanted[0], got[0])
                require_close(result, got, wanted, tolerance)
        return Counter(node.op_type for node in model.graph.node)

    def run(self) -> None:
        """Raises MismatchError at the first fault."""
        self.optimize("layer", "default")
        # Nothing shows that the mask is as long as the cache, and an Einsum would broadcast.
        fuses = not (self.spelling.product == "einsum" and self.spelling.has_cache)

        ops = self.optimize("layer", "standard", "--opset", "23")
        rotations = 0 if self.spelling.rotary == "none" else 2
        require(ops["Attention"] == fuses, "no Attention at opset 23")
        require(ops["RotaryEmbedding"] == rotations, "no RotaryEmbedding at opset 23")
        ops = self.optimize("standard", "lowered", "--opset", "17")
        require(not FUSED & ops.keys(), "a fusion stays at opset 17")

        ops = self.optimize("layer", "runtime", "--target", "onnxruntime")
        if self.spelling.key_heads == HEADS:
            require(ops["MultiHeadAttention"] == fuses, "no MultiHeadAttention")
        ops = self.optimize("runtime", "listed", "--target-ops", PLAIN)
        require(not FUSED & ops.keys(), "a fusion stays that is not listed")

        for target in (("--opset", "23"), ("--target", "onnxruntime")):
            self.optimize("layer", "half", *target, "--precision", "float16", tolerance=2e-2)
            self.optimize("layer", "quantized", *target, "--quantize", "int8", tolerance=1e-1)


def require(holds: bool, fault: str) -> None:
    """Like an assertion."""
    if not holds:
        raise MismatchError(fault)


def main() -> int:
    """Prints each fault with its spelling."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--graft", default="bazel-bin/cli/graft")
    parser.add_argument("--keep", type=Path, help="a folder for the last layer's models")
    args = parser.parse_args()
    faults = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(args.first, args.first + args.count):
            spelling = Spelling.draw(seed)
            try:
                Trial(spelling, args.graft, args.keep or Path(scratch)).run()
            except Exception as error:
                faults += 1
                print(f"seed {seed}, {spelling}: {one_line(error)}", flush=True)
    print(f"attention: {args.count} layers, {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
