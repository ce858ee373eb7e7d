"""What the sections share: where graft is, the models, and how time is taken."""

from __future__ import annotations

import functools
import multiprocessing
import os
import resource
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import onnx
from measure import measure

from .architectures import Decoder, decoder

ROOT = Path(__file__).resolve().parents[2]
BERT = ROOT / "examples/bert.onnx"


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int = 0
    was_stopped: bool = False


def best_seconds(action: Callable[[], object], output: Path | None = None) -> float:
    """The fastest of 20 runs, or of as many as start within two seconds. Each writes a new file."""
    times: list[float] = []
    while len(times) < 20 and sum(times) < 2:
        if output:
            output.unlink(missing_ok=True)
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def in_child(action: Callable[[], object], output: Path, limit: float = 300) -> Cost:
    """Times a peer in a process that can be stopped. The peak is what the action adds."""
    context = multiprocessing.get_context("fork")
    seconds, added_kib = context.Value("d", 0), context.Value("q", 0)

    def run() -> None:
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        seconds.value = best_seconds(action, output)
        added_kib.value = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before

    child = context.Process(target=run)
    child.start()
    # A second run may have begun just before the two seconds were up.
    child.join(limit + 2)
    if child.is_alive():
        child.kill()
        child.join()
        return Cost(limit, was_stopped=True)
    if child.exitcode != 0:
        raise RuntimeError(f"a peer failed with status {child.exitcode}")
    return Cost(seconds.value, added_kib.value << 10)


@dataclass
class Bench:
    scratch: Path
    is_quick: bool

    def graft(self, *arguments: str | Path) -> None:
        subprocess.run([os.environ["GRAFT"], *arguments, "--quiet"], check=True)

    def cost(self, verb: str, source: Path, output: Path, *flags: str) -> Cost:
        """Of the whole process."""
        output.unlink(missing_ok=True)
        peak = measure(os.environ["GRAFT"], verb, source, output, *flags).peak_bytes
        return Cost(best_seconds(lambda: self.graft(verb, source, output, *flags), output), peak)

    def save(self, name: str, model: onnx.ModelProto) -> Path:
        path = self.scratch / f"{name}.onnx"
        onnx.save(model, path)
        return path

    @functools.cached_property
    def llama(self) -> Path:
        return self.save("llama", decoder(Decoder(layers=2 if self.is_quick else 80)))

    @functools.cached_property
    def mixtral(self) -> Path:
        layers, experts = (1, 4) if self.is_quick else (56, 16)
        return self.save("mixtral", decoder(Decoder(layers, experts=experts)))

    @property
    def large_graphs(self) -> dict[str, Path]:
        return {"Llama": self.llama, "Mixtral": self.mixtral}


def count_nodes(path: Path) -> int:
    return len(onnx.load(path, load_external_data=False).graph.node)
