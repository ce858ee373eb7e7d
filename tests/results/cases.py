"""The project's text cases as ONNX models, which the case runner reads and rewrites."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import onnx

RUNNER = "bazel-bin/tests/rewrite_cases"


class Case(NamedTuple):
    label: str  # FILE:LINE NAME
    before: onnx.ModelProto
    after: onnx.ModelProto


def case_files() -> list[Path]:
    return [
        *sorted(Path("passes").rglob("*.txt")),
        *sorted(Path("tests/hazards").glob("*.onnxtxt")),
    ]


def read_cases(runner: str, files: list[Path]) -> tuple[list[Case], subprocess.CompletedProcess]:
    """The cases that promise the same results, and the runner's own verdict."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "cases.txt").touch()
        command = [runner, "--dump", folder, *files]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace")

        def load(number: int, side: str) -> onnx.ModelProto:
            return onnx.load(folder / f"{number}.{side}.onnx", load_external_data=False)

        labels = enumerate((folder / "cases.txt").read_text().splitlines(), 1)
        return [Case(label, load(n, "before"), load(n, "after")) for n, label in labels], done
