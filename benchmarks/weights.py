"""Optimizes models of gigabytes, and tells the peak memory and where the time goes.

    weights.py GRAFT [CASE...]

It needs onnx, and 11 GiB in the temporary folder. It exits 1 if a peak misses its goal.
"""

from __future__ import annotations

import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from hostile import model
from measure import MIB, measure

MAX_PEAK = 100 * MIB
WIDTH = 2048


class Draft:
    """A chain of layers whose weights are in a data file."""

    def __init__(self, folder: Path, element: str, dims: str) -> None:
        self.folder, self.element, self.dims = folder, element, dims
        self.dtype = np.dtype({"float": "float32", "float16": "float16"}[element])
        self.noise = np.random.default_rng(0).uniform(0.5, 1, 2 * WIDTH * WIDTH).astype(self.dtype)
        self.constants: list[str] = []
        self.layers: list[str] = []
        self.size = self.rewritten = 0

    def weight(self, *dims: int, is_rewritten: bool = False) -> str:
        index, count = len(self.constants), math.prod(dims)
        with open(self.folder / "w.bin", "ab") as file:
            for done in range(0, count, WIDTH * WIDTH):
                file.write(self.noise[index : index + min(count - done, WIDTH * WIDTH)].data)
        size = count * self.dtype.itemsize
        place = f'"location": "w.bin", "offset": "{self.size}", "length": "{size}"'
        self.constants.append(f"{self.element}{list(dims)} w{index} = [{place}]")
        self.size += size
        self.rewritten += size if is_rewritten else 0
        return f"w{index}"

    def layer(self, nodes: str) -> None:
        """`nodes` lead from v# to v@."""
        index = len(self.layers)
        self.layers.append(nodes.replace("#", str(index)).replace("@", str(index + 1)))

    def save(self) -> Path:
        path = self.folder / "in.onnxtxt"
        result, inputs = f"v{len(self.layers)}", f"{self.element}[{self.dims}] v0"
        constants = ", ".join(self.constants)
        path.write_text(
            model(
                "\n".join(self.layers),
                result,
                constants=constants,
                inputs=inputs,
                element=self.element,
            )
        )
        return path


def untouched(folder: Path) -> Draft:
    draft = Draft(folder, "float", f"{WIDTH},{WIDTH}")
    while draft.size < 5 << 30:
        a, b, c, d = (draft.weight(WIDTH, WIDTH) for _ in range(4))
        draft.layer(f"p# = MatMul(v#, {a}) q# = Add(p#, {b}) r# = Mul(q#, {c}) v@ = Max(r#, {d})")
    return draft


def transposed(folder: Path, element: str = "float") -> Draft:
    draft = Draft(folder, element, f"1,1,{WIDTH}")
    while draft.size < 1 << 30:
        weight = draft.weight(WIDTH, WIDTH, is_rewritten=True)
        draft.layer(f"t# = Transpose({weight}) p# = MatMul(v#, t#) v@ = Tanh(p#)")
    return draft


def normalized(folder: Path, element: str = "float") -> Draft:
    """Every other Conv has a BatchNormalization."""
    draft = Draft(folder, element, "1,512,8,8")
    conv = "Conv <pads = [1, 1, 1, 1]>"
    while draft.size < 2 << 30:
        first, second = (draft.weight(512, 512, 3, 3, is_rewritten=x) for x in (True, False))
        statistics = ", ".join(draft.weight(512) for _ in range(4))
        draft.layer(
            f"c# = {conv} (v#, {first}) n# = BatchNormalization(c#, {statistics}) "
            f"r# = Relu(n#) d# = {conv} (r#, {second}) v@ = Tanh(d#)"
        )
    return draft


def rewritten_thrice(folder: Path) -> Draft:
    draft = Draft(folder, "float", f"1,{WIDTH}")
    while draft.size < 1 << 30:
        weight, factors = draft.weight(WIDTH, WIDTH, is_rewritten=True), draft.weight(WIDTH)
        draft.layer(
            f"t# = Transpose({weight}) s# = Mul(t#, {factors}) p# = MatMul(v#, s#) "
            f"q# = Mul(p#, {factors}) v@ = Tanh(q#)"
        )
    return draft


def widened(folder: Path) -> Draft:
    """Its halves are embedded first, and folding makes floats of them, which no longer fit."""
    draft = Draft(folder, "float16", f"1,{WIDTH}")
    while draft.size < 1100 * MIB:
        weight = draft.weight(WIDTH, WIDTH, is_rewritten=True)
        draft.layer(
            f"f# = Cast <to = 1> ({weight}) x# = Cast <to = 1> (v#) p# = MatMul(x#, f#) "
            "v@ = Cast <to = 10> (p#)"
        )
    draft.rewritten *= 2
    return draft


CASES: dict[str, Callable[[Path], Draft]] = {
    "untouched": untouched,
    "transposed": transposed,
    "transposed_halves": lambda folder: transposed(folder, "float16"),
    "normalized": normalized,
    "normalized_halves": lambda folder: normalized(folder, "float16"),
    "rewritten_thrice": rewritten_thrice,
    "widened": widened,
}


def check_widened(draft: Draft, target: Path) -> None:
    weights = {tensor.name: tensor for tensor in onnx.load(target).graph.initializer}
    for index in range(len(draft.layers)):
        found = onnx.numpy_helper.to_array(weights[f"f{index}"]).ravel()
        if not np.array_equal(found, draft.noise[index : index + WIDTH * WIDTH]):
            sys.exit(f"onnx reads other numbers for f{index}")


def holds(graft: str, case: str, folder: Path) -> bool:
    draft = CASES[case](folder)
    source, target = folder / "in.onnx", folder / "out.onnx"
    grows = case == "widened"
    measure(graft, "convert", draft.save(), source, "--embed-data" if grows else "--keep-data")
    usage = measure(graft, "optimize", source, target, *(["--fold-limit=100000000"] * grows))
    measure(graft, "check", target)
    if grows:
        check_widened(draft, target)
    is_good = usage.peak_bytes <= MAX_PEAK
    print(
        f"{case:18} {draft.size // MIB:5} MiB, {draft.rewritten // MIB:5} rewritten: peak "
        f"{usage.peak_bytes // MIB:5} MiB, {usage.user:.2f} s in graft, {usage.system:.2f} s in "
        f"the kernel, {usage.wall:.2f} s in all{'' if is_good else '  MISSES'}",
        flush=True,
    )
    return is_good


def main() -> None:
    all_hold = True
    for case in sys.argv[2:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            all_hold &= holds(sys.argv[1], case, Path(scratch))
    sys.exit(0 if all_hold else 1)


if __name__ == "__main__":
    main()
