"""Models that are all weights. Each takes a folder to lie in, and its size in bytes."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

WIDTH = 2048


class Draft:
    """A chain of layers whose weights are in a data file."""

    def __init__(self, folder: Path, element: str, dims: str) -> None:
        self.folder, self.element, self.dims = folder, element, dims
        self.dtype = np.dtype({"float": "float32", "float16": "float16"}[element])
        self.noise = np.random.default_rng(0).normal(0, 0.02, 2 * WIDTH * WIDTH).astype(self.dtype)
        self.constants: list[str] = []
        self.layers: list[str] = []
        self.size = 0

    def weight(self, *dims: int, mean: float = 0) -> str:
        index, count = len(self.constants), math.prod(dims)
        with open(self.folder / "w.bin", "ab") as file:
            for done in range(0, count, WIDTH * WIDTH):
                piece = self.noise[index : index + min(count - done, WIDTH * WIDTH)]
                file.write((piece + mean if mean else piece).data)
        size = count * self.dtype.itemsize
        place = f'"location": "w.bin", "offset": "{self.size}", "length": "{size}"'
        self.constants.append(f"{self.element}{list(dims)} w{index} = [{place}]")
        self.size += size
        return f"w{index}"

    def layer(self, nodes: str) -> None:
        """`nodes` lead from v# to v@."""
        index = len(self.layers)
        self.layers.append(nodes.replace("#", str(index)).replace("@", str(index + 1)))

    def save(self) -> Path:
        path = self.folder / "in.onnxtxt"
        kind, last = f"{self.element}[{self.dims}]", len(self.layers)
        result = f"{self.element}[{','.join('?' * len(self.dims.split(',')))}]"
        path.write_text(
            '<ir_version: 9, opset_import: ["": 18]>\n'
            f"g ({kind} v0) => ({result} v{last}) <{', '.join(self.constants)}>\n"
            f"{{ {' '.join(self.layers)} }}"
        )
        return path


def plain(folder: Path, size: int) -> Draft:
    draft = Draft(folder, "float", f"1,1,{WIDTH}")
    while draft.size < size:
        draft.layer(f"p# = MatMul(v#, {draft.weight(WIDTH, WIDTH)}) v@ = Tanh(p#)")
    return draft


def transposed(folder: Path, size: int, element: str = "float") -> Draft:
    draft = Draft(folder, element, f"1,1,{WIDTH}")
    while draft.size < size:
        weight = draft.weight(WIDTH, WIDTH)
        draft.layer(f"t# = Transpose({weight}) p# = MatMul(v#, t#) v@ = Tanh(p#)")
    return draft


def normalized(folder: Path, size: int, element: str = "float") -> Draft:
    """Every other Conv has a BatchNormalization."""
    draft = Draft(folder, element, "1,512,8,8")
    conv = "Conv <pads = [1, 1, 1, 1]>"
    while draft.size < size:
        first, second = (draft.weight(512, 512, 3, 3) for _ in range(2))
        statistics = ", ".join(draft.weight(512, mean=1) for _ in range(4))
        draft.layer(
            f"c# = {conv} (v#, {first}) n# = BatchNormalization(c#, {statistics}) "
            f"r# = Relu(n#) d# = {conv} (r#, {second}) v@ = Tanh(d#)"
        )
    return draft


def rewritten_thrice(folder: Path, size: int) -> Draft:
    draft = Draft(folder, "float", f"1,{WIDTH}")
    while draft.size < size:
        weight, factors = draft.weight(WIDTH, WIDTH), draft.weight(WIDTH, mean=1)
        draft.layer(
            f"t# = Transpose({weight}) s# = Mul(t#, {factors}) p# = MatMul(v#, s#) "
            f"q# = Mul(p#, {factors}) v@ = Tanh(q#)"
        )
    return draft


def widened(folder: Path, size: int) -> Draft:
    """Its halves are embedded first, and folding makes floats of them, which no longer fit."""
    draft = Draft(folder, "float16", f"1,{WIDTH}")
    while draft.size < size:
        weight = draft.weight(WIDTH, WIDTH)
        draft.layer(
            f"f# = Cast <to = 1> ({weight}) x# = Cast <to = 1> (v#) p# = MatMul(x#, f#) "
            "v@ = Cast <to = 10> (p#)"
        )
    return draft


def language_model(folder: Path, size: int) -> Draft:
    """Half of its layers are transposed, and so is one weight that is a sixteenth of it."""
    draft = Draft(folder, "float", f"1,1,{WIDTH}")
    while draft.size < size * 15 // 16:
        straight, turned = draft.weight(WIDTH, WIDTH), draft.weight(WIDTH, WIDTH)
        draft.layer(
            f"p# = MatMul(v#, {straight}) q# = Tanh(p#) t# = Transpose({turned}) "
            "r# = MatMul(q#, t#) v@ = Tanh(r#)"
        )
    head = draft.weight(size // 16 // (4 * WIDTH), WIDTH)
    draft.layer(f"t# = Transpose({head}) v@ = MatMul(v#, t#)")
    return draft
