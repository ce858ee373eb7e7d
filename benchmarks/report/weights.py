"""The time and the memory that rewriting weights takes, beside a copy of the file."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from measure import measure

from . import heavy_models, peers
from .bench import Bench, best_seconds, in_child
from .heavy_models import WIDTH, Draft
from .page import Figures, duration, lead, size, table, taken, times

MIB, GIB = 1 << 20, 1 << 30
MAX_PEAK, CAP = 100 * MIB, 256 * MIB
CONVERSIONS: dict[tuple[str, str], peers.Peer] = {
    ("--precision", "float16"): peers.to_float16,
    **{("--quantize", scheme): peer for scheme, peer in peers.QUANTIZERS.items()},
}


@contextlib.contextmanager
def _drafted(bench: Bench, make: Callable[[Path, int], Draft], full_size: int) -> Iterator[Draft]:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        yield make(Path(folder), 32 * MIB if bench.is_quick else full_size)


def _one_file(bench: Bench, draft: Draft) -> Path:
    path = draft.folder / "in.onnx"
    bench.graft("convert", draft.save(), path, "--embed-data")
    (draft.folder / "w.bin").unlink()
    os.sync()  # Or the disk would still be busy with it during the first timing.
    return path


def _copy_seconds(source: Path) -> float:
    copy = source.with_name("copy")
    # The first copies can be so slow that each uses up all the time for runs.
    seconds = min(best_seconds(partial(shutil.copyfile, source, copy), copy) for _ in range(4))
    copy.unlink()
    return seconds


def precision(bench: Bench) -> Figures:
    rows = []
    with _drafted(bench, heavy_models.plain, GIB) as draft:
        source, output = _one_file(bench, draft), draft.folder / "out.onnx"
        copy = _copy_seconds(source)
        for flags, peer in CONVERSIONS.items():
            ours = bench.cost("optimize", source, output, *flags)
            theirs = in_child(partial(peer, source, output), output)
            mine, other = (f"{taken(cost)} in {size(cost.peak_bytes)}" for cost in (ours, theirs))
            job = f"`{' '.join(flags)}`"
            rows.append([job, mine, times(ours.seconds / copy), other, lead(ours, theirs)])
            if "float16" in flags:
                headline = (
                    f"Converting {size(draft.size)} of weights to float16 takes {mine} of memory. "
                    f"onnxruntime's converter takes {other}."
                )
    header = ["Job", "graft", "Against the copy", "onnxruntime's tool", "graft's lead"]
    text = f"Copying the file takes {duration(copy)}.\n\n{table(header, rows)}"
    return {"precision": text, "precision-headline": headline}


def _check_widened(draft: Draft, output: Path) -> None:
    weights = {tensor.name: tensor for tensor in onnx.load(output).graph.initializer}
    for index in range(len(draft.layers)):
        found = onnx.numpy_helper.to_array(weights[f"f{index}"]).ravel()
        if not np.array_equal(found, draft.noise[index : index + WIDTH * WIDTH]):
            raise RuntimeError(f"onnx reads other numbers for f{index}")


def _fold_table(
    bench: Bench, cases: dict[str, Callable[[Path, int], Draft]], full_size: int
) -> str:
    rows = []
    for name, make in cases.items():
        with _drafted(bench, make, full_size) as draft:
            source, output = _one_file(bench, draft), draft.folder / "out.onnx"
            grows = make is heavy_models.widened
            copy = _copy_seconds(source)
            ours = bench.cost("optimize", source, output, *["--fold-limit=100MB"] * grows)
            bench.graft("check", output)
            if grows:
                _check_widened(draft, output)
        if ours.peak_bytes > MAX_PEAK:
            raise RuntimeError(f"{name}: the peak is {size(ours.peak_bytes)}")
        rows.append([name, taken(ours), times(ours.seconds / copy), size(ours.peak_bytes)])
    return table(["The weights are", "graft", "Against the copy", "Memory"], rows)


def weights(bench: Bench) -> Figures:
    cases: dict[str, Callable[[Path, int], Draft]] = {
        "Left as they are": heavy_models.plain,
        "All transposed": heavy_models.transposed,
    }
    return {"weights": _fold_table(bench, cases, GIB)}


def folds(bench: Bench) -> Figures:
    cases: dict[str, Callable[[Path, int], Draft]] = {
        "Transposed, in float16": partial(heavy_models.transposed, element="float16"),
        "Merged with a BatchNormalization": heavy_models.normalized,
        "The same in float16": partial(heavy_models.normalized, element="float16"),
        "Transposed and scaled twice": heavy_models.rewritten_thrice,
        "Cast to float, past 2 GiB": heavy_models.widened,
    }
    return {"folds": _fold_table(bench, cases, 1100 * MIB)}


def capped(bench: Bench) -> Figures:
    rows = []
    with _drafted(bench, heavy_models.language_model, 16 * GIB) as draft:
        source, output = draft.save(), draft.folder / "out.onnx"
        command = ("prlimit", f"--data={CAP}", os.environ["GRAFT"], "optimize", source, output)
        for flags in ((), *CONVERSIONS):
            usage = measure(*command, *flags, cpu_seconds=1200)
            bench.graft("check", output)
            (draft.folder / "out.onnx.data").unlink()
            job = f"`{' '.join(['optimize', *flags])}`"
            rows.append([job, duration(usage.wall), size(usage.peak_bytes)])
    return {"capped": table(["Job", "Time", "Memory"], rows)}
