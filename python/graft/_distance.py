"""How far one result lies from another."""

from __future__ import annotations

import math
from typing import Any, NamedTuple


class Distance(NamedTuple):
    """A NaN or an infinity that only one result has makes the errors infinite and the cosine -1."""

    largest_error: float
    relative_error: float  # The norm of the difference over that of the first result.
    cosine: float


def worst(a: Distance, b: Distance) -> Distance:
    return Distance(
        max(a.largest_error, b.largest_error),
        max(a.relative_error, b.relative_error),
        min(a.cosine, b.cosine),
    )


def _paired_numbers(a: Any, b: Any) -> tuple[Any, Any] | None:
    """The elements of two tensors, sequences or maps, if they are real numbers and pair up."""
    import numpy as np

    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        a, b = np.array([*a.values()]), np.array([b[key] for key in a])
    if isinstance(a, list) and isinstance(b, list):
        pairs = [pair for pair in map(_paired_numbers, a, b) if pair is not None]
        if not pairs or not len(pairs) == len(a) == len(b):
            return None
        return np.concatenate([x for x, _ in pairs]), np.concatenate([y for _, y in pairs])
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape or a.dtype.kind not in "biuf" or b.dtype.kind not in "biuf":
        return None
    return a.astype(np.float64).ravel(), b.astype(np.float64).ravel()


def distance(first: Any, second: Any) -> Distance | None:
    """None for results that are not numbers of one shape."""
    import numpy as np

    pair = _paired_numbers(first, second)
    if pair is None:
        return None
    a, b = pair
    finite = np.isfinite(a) & np.isfinite(b)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return Distance(math.inf, math.inf, -1.0)
    a, b = a[finite], b[finite]
    if np.array_equal(a, b):
        return Distance(0.0, 0.0, 1.0)
    # In units of the largest element, no square overflows.
    unit = float(max(np.abs(a).max(), np.abs(b).max()))
    a, b = a / unit, b / unit
    norm_a, norm_b, norm_error = (float(np.linalg.norm(x)) for x in (a, b, b - a))
    return Distance(
        float(np.abs(b - a).max()) * unit,
        norm_error / norm_a if norm_a else math.inf,
        max(-1.0, min(1.0, float(a @ b) / norm_a / norm_b)) if norm_a and norm_b else 0.0,
    )
