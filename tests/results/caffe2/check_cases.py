"""Runs the export and the padded ONNX payload of each case under onnxruntime.

check_cases.py GRAFT FOLDER
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

BATCH, SEQUENCE = 8, 32


def session(model):
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString())


def require_close(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), (
        got.dtype,
        got.shape,
        want.dtype,
        want.shape,
    )
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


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
    exported = session(onnx.load(folder / "net.onnx"))
    for feeds, wanted in runs:
        for got, want in zip(exported.run(list(wanted), feeds), wanted.values(), strict=True):
            require_close(got, want)

    bounds = ["--max-batch-size", str(BATCH), "--max-seq-size", str(SEQUENCE), "--debug-dir", "."]
    subprocess.run(
        [graft, "partition", "net.pb", "cut.pb", *flags, *bounds], cwd=folder, check=True
    )
    dump = folder / "debug_onnxifi_net_0.onnx_txt"
    if not dump.exists():
        return False
    payload = session(onnx.load(dump, format="textproto"))
    blobs, wanted = {**np.load(folder / "weights.npz"), **runs[0][0]}, runs[0][1]
    feeds = {}
    for port in payload.get_inputs():
        data = blobs[port.name.removesuffix("_post_adjust_batch")]
        feeds[port.name] = np.pad(
            data, [(0, size - have) for size, have in zip(port.shape, data.shape, strict=True)]
        )
    for port, got in zip(payload.get_outputs(), payload.run(None, feeds), strict=True):
        name = port.name.removesuffix("_pre_adjust_batch")
        require_close(got if name == port.name else got[: len(wanted[name])], wanted[name])
    return True


def main():
    graft, passed, lowered, failed = Path(sys.argv[1]).resolve(), 0, 0, 0
    for folder in sorted(Path(sys.argv[2]).iterdir()):
        try:
            lowered += check(graft, folder)
            passed += 1
        except Exception as error:
            failed += 1
            print(f"FAIL {folder.name}: {' '.join(str(error).split())[:300]}")
    print(f"Caffe2 operators: {passed} passed, {failed} failed; {lowered} also as padded payloads")
    return int(failed > 0 or lowered < passed // 2)


if __name__ == "__main__":
    sys.exit(main())
