"""Runs models under onnxruntime, and says whether two results are the same."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import onnx
import onnxruntime

Feed = dict[str, Any]
Runner = Callable[[Feed], Any]

onnxruntime.set_default_logger_severity(4)
np.seterr(all="ignore")


class MismatchError(Exception):
    """The output does not do what the input does."""


class ValuesError(MismatchError):
    """A result has the right type and shape, and other elements."""


def session(model: onnx.ModelProto, optimized: bool = False) -> onnxruntime.InferenceSession:
    """One that runs on one thread, and unless `optimized`, runs the nodes as they stand."""
    options = onnxruntime.SessionOptions()
    if not optimized:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    # It would sum a product in another order once the weights are a constant.
    options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def with_runtime(model: onnx.ModelProto) -> Runner:
    loaded = session(model)
    has_einsum = any(node.op_type == "Einsum" for node in model.graph.node)

    def run(feed: Feed) -> Any:
        if has_einsum and any(np.size(value) == 0 for value in feed.values()):
            raise ValueError("onnxruntime's Einsum would divide by zero and kill the process")
        return loaded.run(None, feed)

    return run


def with_reference(model: onnx.ModelProto) -> Runner:
    from onnx.reference import ReferenceEvaluator  # Slow to import, and seldom needed.

    evaluator = ReferenceEvaluator(model)
    return lambda feed: evaluator.run(None, feed)


def successful_runs(
    load: Callable[[onnx.ModelProto], Runner], model: onnx.ModelProto, feeds: Iterable[Feed]
) -> list[tuple[Feed, Any]]:
    """The feeds that the model takes, with its results. A rewrite owes nothing to the others."""
    try:
        run = load(model)
    except Exception:
        return []
    runs = []
    for feed in feeds:
        with contextlib.suppress(Exception):
            runs.append((feed, run(feed)))
    return runs


def empties_attention(model: onnx.ModelProto, feed: Feed) -> bool:
    """A fused attention needs a query and a key. Of its inputs, only a cache may be empty."""
    fused = [n for n in model.graph.node if n.op_type in ("Attention", "MultiHeadAttention")]
    caches = {name for node in fused for name in node.input[4:] if len(node.output) > 1}
    return bool(fused) and any(np.size(x) == 0 for name, x in feed.items() if name not in caches)


def is_valid(model: onnx.ModelProto) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError):
        return False
    return True


def require_close(
    name: str, got: object, want: object, tolerance: float | None = None, least_scale: float = 0
) -> None:
    """The same type and shape, floats within `tolerance` of the largest, and all else equal.

    The largest counts as at least `least_scale`. The default tolerance follows the element type.
    """
    if isinstance(want, dict) and isinstance(got, dict):
        got, want = [got.get(key) for key in want], list(want.values())
    if isinstance(want, list):
        if not isinstance(got, list) or len(got) != len(want):
            raise MismatchError(f"{name} is not a sequence of {len(want)}")
        for got_item, want_item in zip(got, want, strict=True):
            require_close(name, got_item, want_item, tolerance, least_scale)
        return
    a, b = (np.asarray(x) for x in (got, want))
    if b.dtype.kind in "OUS":
        a, b = a.astype(object), b.astype(object)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        raise MismatchError(f"{name} is {a.dtype}{list(a.shape)}, not {b.dtype}{list(b.shape)}")
    if b.dtype.kind in "biuO":
        close = a == b
    else:
        if tolerance is None:
            tolerance = 2e-2 if b.dtype.itemsize <= 2 else 1e-4
        a, b = (x.astype(np.complex128 if x.dtype.kind == "c" else np.float64) for x in (a, b))
        scale = np.abs(b[np.isfinite(b)]).max(initial=least_scale)
        close = np.isclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True)
    if not np.all(close):
        first = int(np.argmin(close))
        raise ValuesError(f"{name} has {a.flat[first]} for {b.flat[first]} at element {first}")


def one_line(error: object, width: int = 400) -> str:
    return " ".join(str(error).split())[:width]
