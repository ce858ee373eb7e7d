"""Random inputs on which two models can be compared."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from graft._errors import Error
from graft._ir import Value
from graft._model import Model

_DEFAULT_DIM = 2
_MAX_DIM_TRIALS = 16


class Feed(NamedTuple):
    data: dict[str, Any]
    sizes: dict[str, int]  # That each symbol has in the data.
    guessed: list[str | None]  # The dims whose size is a guess: their symbols, or None.


def runtime_inputs(model: Model) -> list[Value]:
    """The inputs without a default."""
    defaults = set(model.graph.initializers)
    return [value for value in model.graph.inputs if value not in defaults]


def _random_array(name: str, dtype: Any, shape: Sequence[int], random: Any) -> Any:
    import numpy as np

    if dtype.kind == "f":
        return np.asarray(random.standard_normal(shape)).astype(dtype)
    data = np.asarray(random.integers(0, 2, shape))  # Valid as nearly any index or mask.
    if shape and data.size:
        # Attention shows only in a row with two tokens that differ, and a mask where it hides one.
        rows = data.reshape(-1, shape[-1])
        if "mask" in name.lower():
            rows[-1, -1] = 0
            rows[0, :2] = 1
            rows[:, 0] = 1  # What a model gives for a row without any token hangs on rounding.
        elif len(shape) > 1 and dtype.kind in "iu":
            rows[:, 1:2] = 1 - rows[:, :1]
    return data.astype(str if dtype.kind == "O" else dtype)


def random_feed(
    models: Sequence[Model],
    given: Mapping[str, Any],
    shapes: Mapping[str, Sequence[int]],
    dims: Mapping[str, int],
    random: Any,
) -> Feed:
    import numpy as np

    first, second = ({value.name: value for value in runtime_inputs(m)} for m in models)
    known: dict[Any, int] = {}
    for name, value in first.items():
        # A size that the second model or the caller fixes holds for the symbol everywhere.
        fixed = np.shape(given[name]) if name in given else shapes.get(name, second[name].shape)
        for dim, size in zip(value.shape or (), fixed or ()):
            if isinstance(dim, str) and isinstance(size, int):
                known[dim] = size
    sizes, data, guessed = {**known, **dims}, dict(given), []
    for name, value in first.items():
        if name in data:
            continue
        declared = shapes.get(name, second[name].shape if value.shape is None else value.shape)
        if value.dtype is None or declared is None:
            raise Error(f"input {name!r} is no tensor of known rank, so its data must be given")
        other = second[name].shape or declared
        shape = [
            next((d for d in pair if isinstance(d, int)), sizes.get(pair[0], _DEFAULT_DIM))
            for pair in zip(declared, other)
        ]
        guessed += [
            dim
            for dim, twin in zip(declared, other)
            if not isinstance(dim, int) and not isinstance(twin, int) and dim not in sizes
        ]
        data[name] = _random_array(name, value.dtype, shape, random)
    guesses = {symbol: _DEFAULT_DIM for symbol in guessed if symbol is not None}
    return Feed(data, {**sizes, **known, **guesses}, list(dict.fromkeys(guessed)))


def advice_on_dims(
    failure: Error, feed: Feed, run_with: Callable[[Mapping[str, int]], object]
) -> str:
    """For a run that failed on guessed sizes. Most often one dim is the sum of two others."""
    symbols = [symbol for symbol in feed.guessed if symbol is not None]
    used = [f"{symbol}={size}" for symbol, size in feed.sizes.items()]
    used += [f"unnamed dims of {_DEFAULT_DIM}"] if None in feed.guessed else []
    node = re.search(r"running (\w+) node\. Name:'([^']*)'", str(failure))
    place = f" (it fails at the {node[1]} node {node[2]!r})" if node else ""
    start = f"does not run with {', '.join(used)}{place}"
    totals = sorted({size + _DEFAULT_DIM for size in feed.sizes.values()})
    totals += [a + b for a, b in itertools.combinations(set(feed.sizes.values()), 2)]
    trials = itertools.product(dict.fromkeys(totals), symbols)
    for total, symbol in itertools.islice(trials, _MAX_DIM_TRIALS):
        with contextlib.suppress(Error):
            run_with({symbol: total})
            cure = f"{symbol}={total}"
            return f"{start}. The dims depend on each other; it runs with `dims` {cure!r}"
    cures = [f"the sizes of {', '.join(map(repr, symbols))} with `dims`"] if symbols else []
    cures += ["whole shapes with `shapes`"] if None in feed.guessed else []
    reason = str(failure).rpartition("Status Message: ")[2].strip()
    return (
        f"{start}. Give {' and '.join(cures)}, or real data with `inputs`. "
        f"onnxruntime says: {reason}"
    )
