"""Runs the export and the padded ONNX payload of each case under onnxruntime.

check_cases.py GRAFT FOLDER
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
from judge import one_line, require_close, session

BATCH, SEQUENCE = 8, 32
# So many cases stay on the host, and have no padded payload to run.
MOST_NOT_LOWERED = 12


def checked_session(model):
    onnx.checker.check_model(model, full_check=True)
    return session(model)


def require_same(name, got, want):
    require_close(name, got, want, tolerance=1e-5, least_scale=1)


def check(graft, folder):
    """Returns whether the operator was lowered."""
    runs = [
        [dict(np.load(folder / f"{side}{batch}.npz")) for side in ("in", "out")] for batch in (3, 5)
    ]
    flags = ["--init", "init.pb", "--quiet"]
    for name, data in runs[0][0].items():
        dims = [
            "count" if name in ("ids", "weights", "rows") else "batch",
            *map(str, data.shape[1:]),
        ]
        flags += [
            "--input-shape",
            f"{name}:{data.dtype.name.replace('float32', 'float')}[{','.join(dims)}]",
        ]
    subprocess.run([graft, "convert", "net.pb", "net.onnx", *flags], cwd=folder, check=True)
    exported = checked_session(onnx.load(folder / "net.onnx"))
    for feeds, wanted in runs:
        for name, got in zip(wanted, exported.run(list(wanted), feeds), strict=True):
            require_same(name, got, wanted[name])

    bounds = ["--max-batch-size", str(BATCH), "--max-seq-size", str(SEQUENCE), "--debug-dir", "."]
    subprocess.run(
        [graft, "partition", "net.pb", "cut.pb", *flags, *bounds], cwd=folder, check=True
    )
    dump = folder / "debug_onnxifi_net_0.onnx_txt"
    if not dump.exists():
        return False
    payload = checked_session(onnx.load(dump, format="textproto"))
    blobs, wanted = {**np.load(folder / "weights.npz"), **runs[0][0]}, runs[0][1]
    feeds = {}
    for port in payload.get_inputs():
        data = blobs[port.name.removesuffix("_post_adjust_batch")]
        feeds[port.name] = np.pad(
            data, [(0, size - have) for size, have in zip(port.shape, data.shape, strict=True)]
        )
    for port, got in zip(payload.get_outputs(), payload.run(None, feeds), strict=True):
        name = port.name.removesuffix("_pre_adjust_batch")
        require_same(name, got if name == port.name else got[: len(wanted[name])], wanted[name])
    return True


def main():
    graft, passed, lowered, failed = Path(sys.argv[1]).resolve(), 0, 0, 0
    for folder in sorted(Path(sys.argv[2]).iterdir()):
        try:
            lowered += check(graft, folder)
            passed += 1
        except Exception as error:
            failed += 1
            print(f"FAIL {folder.name}: {one_line(error)}")
    print(f"Caffe2 operators: {passed} passed, {failed} failed; {lowered} also as padded payloads")
    print(f"{passed - lowered} had no payload to run; at most {MOST_NOT_LOWERED} may have none")
    return int(failed > 0 or passed == 0 or passed - lowered > MOST_NOT_LOWERED)


if __name__ == "__main__":
    sys.exit(main())
