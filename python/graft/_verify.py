"""Comparing the results of two models under onnxruntime."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from graft._arguments import explained
from graft._distance import Distance, distance, worst
from graft._errors import Error
from graft._feeds import Feed, advice_on_dims, random_feed, runtime_inputs
from graft._ir import Value
from graft._model import Model, PathName, load

if TYPE_CHECKING:
    import onnx

_HIGHEST_MASK = -1e4
# Inner values fetched in one run, which bounds the memory of the search for a difference.
_PROBES_PER_RUN = 256


@dataclass(frozen=True)
class Verdict:
    """True if the models agree. Otherwise `value` names the first value that differs.

    `distances` has, for each numeric output, the worst figures of all runs.
    """

    ok: bool
    message: str
    value: str | None = None
    distances: Mapping[str, Distance] = field(default_factory=dict, compare=False, repr=False)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.message


class _Tolerance(NamedTuple):
    rtol: float | None
    atol: float | None
    max_error: float | None
    min_cosine: float | None

    def difference(self, a: Any, b: Any) -> str | None:
        """How two results differ; None if they do not."""
        import numpy as np

        if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
            return self.difference(np.array([*a.values()]), np.array([b[key] for key in a]))
        if isinstance(a, list) and isinstance(b, list):
            if len(a) != len(b):
                return f"it has {len(a)} elements against {len(b)}"
            return next(filter(None, map(self.difference, a, b)), None)
        a, b = np.asarray(a), np.asarray(b)
        has_threshold = self.max_error is not None or self.min_cosine is not None
        if has_threshold and a.dtype.kind == b.dtype.kind == "f" and (found := distance(a, b)):
            return self._excess(found)
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"it is {a.dtype}{list(a.shape)} against {b.dtype}{list(b.shape)}"
        if a.dtype.kind in "fc":
            rtol = self.rtol if self.rtol is not None else 2e-2 if a.itemsize <= 2 else 2e-4
            largest = float(np.abs(a[np.isfinite(a)]).max(initial=0))
            atol = self.atol if self.atol is not None else rtol * largest
            wrong = ~np.isclose(b, a, rtol, atol, equal_nan=True)
        else:
            wrong = np.asarray(a != b)
        if not wrong.any():
            return None
        at = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), a.shape))
        return (
            f"{wrong.sum()} of {a.size} elements differ; at {list(at)}, {a[at]!s} against {b[at]!s}"
        )

    def inner_difference(self, a: Any, b: Any) -> str | None:
        """An inner value may be computed in another precision, where masks are not as low."""
        import numpy as np

        if {str(getattr(x, "dtype", "")) for x in (a, b)} != {"float16", "float32"}:
            return self.difference(a, b)
        a, b = (np.maximum(x.astype(np.float32), _HIGHEST_MASK) for x in (a, b))
        return self._replace(rtol=2e-2 if self.rtol is None else self.rtol).difference(a, b)

    def _excess(self, found: Distance) -> str | None:
        if self.max_error is not None and found.relative_error > self.max_error:
            return f"the relative error is {found.relative_error:.3g}, above {self.max_error:g}"
        if self.min_cosine is not None and found.cosine < self.min_cosine:
            return f"the cosine is {found.cosine:.6f}, below {self.min_cosine:g}"
        return None


def _as_taken(data: Any, port: Value) -> Any:
    """Floats in the input's own width, which `convert_ports` may have changed."""
    if (
        hasattr(data, "astype")
        and port.dtype is not None
        and data.dtype.kind == port.dtype.kind == "f"
    ):
        return data.astype(port.dtype, copy=False)
    return data


class _Subject:
    """One of the two models. A file goes to onnxruntime as it is, not as graft reads it."""

    def __init__(self, source: Any, label: str, scratch: str, custom_lib: str | None) -> None:
        self.model = source.to_onnx() if isinstance(source, Model) else load(source)
        is_path = isinstance(source, (str, os.PathLike))
        self.label = os.fspath(source) if is_path else f"the {label} model"
        self._scratch = os.path.join(scratch, f"{label}.onnx")
        self._custom_lib = custom_lib
        self._saved: Model | None = None
        is_binary = is_path and self.label.lower().endswith((".onnx", ".pb"))
        self._session = self._open(self.label if is_binary else self._copy())

    def run(self, feed: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
        return self._run(self._session, feed, names)

    def probe(self, feed: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
        """Runs it for inner values."""
        self._session = None
        model = self._copy()
        inner = set(names) - set(model.graph.output_names)
        for node in model.graph.nodes:
            for value in node.outputs:
                if value is not None and value.name in inner:
                    inner.remove(value.name)
                    model.graph.add_output(value)
        return self._run(self._open(model), feed, names)

    def _copy(self) -> Model:
        """One whose weights lie in the scratch folder, where they are written only once."""
        if self._saved is None:
            path = self._scratch + ".whole"
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # That the weights went to a file.
                self.model.copy().save(path)
            self._saved = load(path)
        return self._saved.copy()

    def _open(self, source: str | Model) -> Any:
        import onnxruntime

        if isinstance(source, Model):
            source.save(self._scratch, data="keep")
            source = self._scratch
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        try:
            if self._custom_lib:
                options.register_custom_ops_library(self._custom_lib)
            return onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        except Exception as error:  # Its exceptions have no closer base.
            raise Error(f"onnxruntime cannot load {self.label}: {error}") from None

    def _run(self, session: Any, feed: Mapping[str, Any], names: Sequence[str]) -> list[Any]:
        taken = {
            v.name: _as_taken(feed[v.name], v) for v in self.model.graph.inputs if v.name in feed
        }
        try:
            return session.run(list(names), taken)
        except Exception as error:
            raise Error(f"onnxruntime cannot run {self.label}: {error}") from None


def _sources(model: Model, output: str) -> Iterator[str]:
    """The names of the results that `output` depends on, last first."""
    needed = {model.graph.value(output)}
    for node in reversed(model.graph.nodes):
        results = [
            value for value in reversed(node.outputs) if value is not None and value in needed
        ]
        if results:
            readers = [node, *(inner for body in node.subgraphs for inner in body.walk())]
            needed.update(value for reader in readers for value in reader.inputs if value)
            yield from (value.name for value in results if value.name)


def _first_difference(
    a: _Subject, b: _Subject, output: str, feed: Mapping[str, Any], tolerance: _Tolerance
) -> tuple[str, str] | None:
    in_both = set(_sources(b.model, output))
    names = [name for name in _sources(a.model, output) if name in in_both][::-1]
    for start in range(0, len(names), _PROBES_PER_RUN):
        batch = names[start : start + _PROBES_PER_RUN]
        for name, left, right in zip(batch, a.probe(feed, batch), b.probe(feed, batch)):
            if how := tolerance.inner_difference(left, right):
                return name, how
    return None


def _explain(
    a: _Subject, b: _Subject, output: str, how: str, feed: Mapping[str, Any], tolerance: _Tolerance
) -> Verdict:
    message = f"output {output!r} differs: {how}"
    try:
        first = _first_difference(a, b, output, feed, tolerance)
    except Error as error:
        return Verdict(False, f"{message}\ninner values were not compared: {error}", output)
    if first is None or first[0] == output:
        return Verdict(False, message, output)
    return Verdict(
        False, f"{message}\nthe first value to differ is {first[0]!r}: {first[1]}", first[0]
    )


def _compare_interfaces(a: Model, b: Model) -> Verdict | None:
    inputs = [{value.name for value in runtime_inputs(model)} for model in (a, b)]
    outputs = [set(model.graph.output_names) for model in (a, b)]
    for kind, (first, second) in (("input", inputs), ("output", outputs)):
        for name in sorted(first ^ second):
            owner = "first" if name in first else "second"
            return Verdict(False, f"only the {owner} model has the {kind} {name!r}", name)
    return None


def _check_names(model: Model, inputs: Sequence[str], symbols: Sequence[str]) -> None:
    known = {value.name: value.shape or () for value in model.graph.inputs}
    for name in inputs:
        if name not in known:
            raise Error(f"the first model has no input named {name!r}")
    for symbol in symbols:
        if not any(symbol in shape for shape in known.values()):
            raise Error(f"no input of the first model has a dim named {symbol!r}")


@explained
def verify(
    a: PathName | bytes | Model | onnx.ModelProto,
    b: PathName | bytes | Model | onnx.ModelProto,
    inputs: Mapping[str, Any] | None = None,
    *,
    shapes: Mapping[str, Sequence[int]] | None = None,
    dims: Mapping[str, int] | None = None,
    runs: int = 1,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    custom_lib: str | None = None,
    max_error: float | None = None,
    min_cosine: float | None = None,
) -> Verdict:
    """Runs both models under onnxruntime and compares their outputs.

    Inputs that are not given are random; a dynamic dim comes from `shapes` or `dims`, or is 2.
    `rtol` is 2e-4, or 2e-2 for float16, and `atol` is that times the value's largest element.
    For a lossy result give `max_error` or `min_cosine`: floats of any width are then judged by
    their relative error or their cosine, and not element by element.
    Raises Error if a model cannot be run.
    """
    import tempfile

    import numpy as np

    if runs < 1:
        raise Error("runs must be at least 1")
    if max_error is not None and not max_error >= 0:
        raise Error("`max_error` must be at least 0")
    if min_cosine is not None and not -1 <= min_cosine <= 1:
        raise Error("`min_cosine` must be from -1 to 1")
    tolerance, random = _Tolerance(rtol, atol, max_error, min_cosine), np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        first = _Subject(a, "first", scratch, custom_lib)
        second = _Subject(b, "second", scratch, custom_lib)
        mismatch = _compare_interfaces(first.model, second.model)
        if mismatch is not None:
            return mismatch
        _check_names(first.model, [*(inputs or ()), *(shapes or ())], [*(dims or ())])
        names = first.model.graph.output_names

        def draw(sizes: Mapping[str, int]) -> Feed:
            models, fixed = (first.model, second.model), {**(dims or {}), **sizes}
            return random_feed(models, inputs or {}, shapes or {}, fixed, random)

        distances: dict[str, Distance] = {}
        failed = None
        for _ in range(runs):
            drawn = draw({})
            feed = drawn.data
            try:
                wanted = first.run(feed, names)
            except Error as error:
                if not drawn.guessed or "Non-zero status code" not in str(error):
                    raise
                advice = advice_on_dims(error, drawn, lambda s: first.run(draw(s).data, names))
                raise Error(f"{first.label} {advice}") from None
            for name, left, right in zip(names, wanted, second.run(feed, names)):
                if found := distance(left, right):
                    distances[name] = worst(found, distances.get(name, found))
                if failed is None and (how := tolerance.difference(left, right)):
                    failed = name, how, feed
        if failed is not None:
            return replace(_explain(first, second, *failed, tolerance), distances=distances)
    message = f"the outputs agree in {runs} {'run' if runs == 1 else 'runs'}"
    for symbol, size in (dims or {}).items():
        if (used := drawn.sizes.get(symbol, size)) != size:
            message += f"\n{symbol!r} was {used}, not {size}, where an input's shape fixes it"
    return Verdict(True, message, distances=distances)
