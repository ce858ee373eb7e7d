"""Converts a model that is far larger than the memory that graft may have.

    capped.py GRAFT [--gib 16] [--cap-mib 256] [--jobs int4 ...]

It needs onnx, and twice the model's size in the temporary folder. A sixteenth of the model is one
transposed weight. It exits 1 if a job fails under the cap.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

from measure import MIB, measure
from weights import WIDTH, Draft

JOBS = {
    "transposes": (),
    "float16": ("--precision", "float16"),
    "int8": ("--quantize", "int8"),
    "dynamic-int8": ("--quantize", "dynamic-int8"),
    "int4": ("--quantize", "int4"),
}


def language_model(folder: Path, size: int) -> Path:
    draft = Draft(folder, "float", f"1,1,{WIDTH}")
    while draft.size < size * 15 // 16:
        plain, turned = draft.weight(WIDTH, WIDTH), draft.weight(WIDTH, WIDTH)
        draft.layer(
            f"p# = MatMul(v#, {plain}) q# = Tanh(p#) t# = Transpose({turned}) "
            "r# = MatMul(q#, t#) v@ = Tanh(r#)"
        )
    head = draft.weight(size // 16 // (4 * WIDTH), WIDTH)
    draft.layer(f"t# = Transpose({head}) v@ = MatMul(v#, t#)")
    return draft.save()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graft")
    parser.add_argument("--gib", type=float, default=16)
    parser.add_argument("--cap-mib", type=int, default=256)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    args = parser.parse_args()

    all_pass = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = language_model(folder, int(args.gib * 2**30))
        target, data = folder / "out.onnx", folder / "out.onnx.data"
        start = time.perf_counter()
        shutil.copyfile(folder / "w.bin", data)
        copy = time.perf_counter() - start
        print(f"copying {data.stat().st_size // MIB} MiB takes {copy:.2f} s", flush=True)
        for job in args.jobs:
            data.unlink(missing_ok=True)
            capped = ("prlimit", f"--data={args.cap_mib * MIB}", args.graft)
            try:
                usage = measure(*capped, "optimize", source, target, *JOBS[job], cpu_seconds=1200)
                measure(args.graft, "check", target)
            except RuntimeError as error:
                print(f"{job:13} FAILS: {error}", flush=True)
                all_pass = False
                continue
            print(
                f"{job:13} {data.stat().st_size // MIB:6} MiB, peak {usage.peak_bytes // MIB} MiB, "
                f"{usage.user:.2f} s in graft, {usage.system:.2f} s in the kernel, "
                f"{usage.wall:.2f} s in all, {usage.wall / copy:.2f} times the copy",
                flush=True,
            )
    return 0 if all_pass else 1


if __name__ == "__main__":
    sys.exit(main())
