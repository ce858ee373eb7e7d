"""The wheel's `graft` command: the native one, and `graft verify`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence

import graft

_NATIVE = os.path.join(os.path.dirname(__file__), "bin", "graft")
_FLAGS = {
    "dims": "--dim",
    "shapes": "--input-shape",
    "inputs": "--inputs",
    "max_error": "--max-error",
    "min_cosine": "--min-cosine",
}


def shape(text: str) -> tuple[str, list[int]]:
    name, sizes = text.rsplit(":", 1)
    return name, [int(size) for size in sizes.split(",") if size.strip()]


def binding(text: str) -> dict[str, int]:
    pairs = (item.rsplit("=", 1) for item in text.split(","))
    return {symbol.strip(): int(size) for symbol, size in pairs}


def _read_inputs(path: str | None) -> dict[str, object]:
    import zipfile

    import numpy as np

    if path is None:
        return {}
    with open(path, "rb") as file:
        if not zipfile.is_zipfile(file):
            raise graft.Error(f"{path}: not an .npz file")
    with np.load(path) as arrays:
        return dict(arrays)


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _shown(message: str) -> str:
    return "\n".join(map(_printable, message.split("\n")))


def _table(distances: Mapping[str, graft.Distance]) -> str:
    rows = [("output", "largest error", "relative error", "cosine")]
    rows += [
        (_printable(name), f"{largest:.3g}", f"{relative:.3g}", f"{cosine:.6f}")
        for name, (largest, relative, cosine) in distances.items()
    ]
    width = max(len(row[0]) for row in rows)
    return "\n".join(f"{a:<{width}}  {b:>13}  {c:>14}  {d:>9}" for a, b, c, d in rows)


def _verify(arguments: Sequence[str]) -> int:
    import argparse

    parser = argparse.ArgumentParser(
        "graft verify",
        description="Compare the results of two models under onnxruntime.",
        epilog="To compare the two sides of rules instead, see graft verify --rules FILE --help.",
    )
    add = parser.add_argument
    add("a", metavar="A")
    add("b", metavar="B")
    add("--inputs", metavar="FILE.npz", help="arrays by input name; other inputs are random")
    add(
        "--input-shape",
        metavar="NAME:DIMS",
        type=shape,
        action="append",
        default=[],
        help="of a random input",
    )
    add("--dim", metavar="SYMBOL=N", type=binding, action="append", default=[], help="default: 2")
    add("--runs", metavar="N", type=int, default=1, help="default: 1")
    add("--seed", metavar="N", type=int, default=0, help="default: 0")
    add("--rtol", metavar="X", type=float, help="default: 2e-4, or 2e-2 for float16")
    add("--atol", metavar="X", type=float, help="default: rtol times the largest element")
    add("--max-error", metavar="X", type=float, help="judge floats by their relative error")
    add("--min-cosine", metavar="X", type=float, help="judge floats by their cosine")
    options = parser.parse_args(arguments)
    try:
        verdict = graft.verify(
            options.a,
            options.b,
            _read_inputs(options.inputs),
            shapes=dict(options.input_shape),
            dims={symbol: size for each in options.dim for symbol, size in each.items()},
            runs=options.runs,
            seed=options.seed,
            rtol=options.rtol,
            atol=options.atol,
            max_error=options.max_error,
            min_cosine=options.min_cosine,
        )
    except (ValueError, OSError) as error:
        message = str(error)
        for keyword, flag in _FLAGS.items():
            message = message.replace(f"`{keyword}`", flag)
        sys.exit(_shown(f"graft: {message}"))
    if verdict.distances:
        print(_table(verdict.distances))
    print(verdict)
    return 0 if verdict else 1


def _verify_rules(arguments: Sequence[str]) -> int:
    import argparse
    from pathlib import Path

    parser = argparse.ArgumentParser(
        "graft verify", description="Compare the two sides of each rule under onnxruntime."
    )
    add = parser.add_argument
    add("--rules", metavar="FILE", type=Path, action="append", required=True)
    add("--dim", metavar="SYMBOL=N", type=binding, action="append", default=[])
    add("--runs", metavar="N", type=int, default=1, help="default: 1")
    add("--seed", metavar="N", type=int, default=0, help="default: 0")
    add("--rtol", metavar="X", type=float, help="default: 2e-4, or 2e-2 for float16")
    add("--atol", metavar="X", type=float, help="default: rtol times the largest element")
    add("--custom-lib", metavar="FILE", help="a library of custom operators for onnxruntime")
    options = vars(parser.parse_args(arguments))
    dims = {symbol: size for each in options.pop("dim") for symbol, size in each.items()}
    try:
        verdicts = graft.verify_rules(dims=dims, **options)
    except (ValueError, OSError) as error:
        sys.exit(_shown(f"graft: {error}"))
    for name, verdict in verdicts.items():
        print(_shown(f"{name}: {verdict}"))
    return 0 if all(verdicts.values()) else 1


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["verify"]:
        has_rules = any(argument.partition("=")[0] == "--rules" for argument in arguments)
        try:
            return (_verify_rules if has_rules else _verify)(arguments[1:])
        except ModuleNotFoundError as error:
            sys.exit(f"graft: verify needs {error.name}: pip install {error.name}")
    if arguments in (["--help"], ["-h"]):
        status = os.spawnv(os.P_WAIT, _NATIVE, ["graft", *arguments])
        print("\nWith onnxruntime:")
        print("  verify  Compare the results of two models, or the two sides of each of --rules")
        return status
    import signal

    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(_NATIVE, ["graft", *arguments])


if __name__ == "__main__":
    sys.exit(main())
