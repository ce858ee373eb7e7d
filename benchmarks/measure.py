"""Runs a command and tells what it used. It needs GNU time."""

from __future__ import annotations

import resource
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
MAX_CPU_SECONDS = 60


class Usage(NamedTuple):
    wall: float
    user: float
    system: float
    peak_bytes: int
    messages: str

    @property
    def cpu(self) -> float:
        return self.user + self.system


def measure(*command: str | Path, cpu_seconds: int = MAX_CPU_SECONDS) -> Usage:
    """Raises RuntimeError if the command fails, or runs out of time."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    # A child of Python would count Python's memory in its peak.
    meter = ["prlimit", f"--cpu={cpu_seconds}", "/usr/bin/time", "-f%M"]
    done = subprocess.run([*meter, *command], capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    messages, _, kib = done.stderr.strip().rpartition("\n")
    if done.returncode != 0:
        raise RuntimeError(messages)
    user, system = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
    return Usage(wall, user, system, int(kib) << 10, messages)
