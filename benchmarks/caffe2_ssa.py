"""Times `graft ssa`, file to file, beside Caffe2's own rewrite in memory, over growing nets.

    caffe2_ssa.py GRAFT

It needs a Python with Caffe2.
"""

from __future__ import annotations

import logging
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

logging.disable(logging.WARNING)

from caffe2.proto import caffe2_pb2  # noqa: E402
from caffe2.python import workspace  # noqa: E402


def in_place_chain(size: int) -> bytes:
    """A thousand blobs, each written over and over."""
    ops = [
        caffe2_pb2.OperatorDef(type="Add", input=[f"v{i}", f"v{i + 1}"], output=[f"v{i + 1}"])
        for i in range(1000)
    ]
    ports = caffe2_pb2.NetDef(
        external_input=[f"v{i}" for i in range(1001)], external_output=["v1000"]
    )
    return bytes(
        caffe2_pb2.NetDef(op=ops).SerializeToString() * (size // 1000) + ports.SerializeToString()
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        source, target = Path(scratch) / "in.pb", Path(scratch) / "out.pb"
        for size in (10_000, 100_000, 1_000_000):
            net = in_place_chain(size)
            source.write_bytes(net)
            command = [sys.argv[1], "ssa", str(source), str(target), "--from", "caffe2"]
            ours = min(
                timeit.repeat(partial(subprocess.run, command, check=True), number=1, repeat=3)
            )
            theirs = min(timeit.repeat(partial(workspace.C.ssa_rewrite, net), number=1, repeat=3))
            print(
                f"{size} operators: graft {ours * 1e3:.0f} ms, Caffe2 {theirs * 1e3:.0f} ms: {theirs / ours:.1f}x"
            )


if __name__ == "__main__":
    main()
