"""Running both sides of rules that are written as text."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterator, Mapping, Sequence

from graft._arguments import explained
from graft._errors import Error
from graft._model import Model
from graft._rules import Rules, RuleSources, listed, run_alone
from graft._verify import Verdict, verify

# For the inputs that declare no shape: the first that the pattern takes. Unequal dims come first,
# since they show a confusion of axes.
_SHAPES = ((2, 3, 4), (2, 3), (4, 4), (2, 3, 4, 5), (4, 4, 4, 4), (4,), ())
_LEAST_SIZE = 3
_EQUAL_SIZE = 4


def _typed(sample: Model, dims: Mapping[str, int]) -> Iterator[Model]:
    """The sample with static inputs, in each way that is worth trying."""
    shapes = [value.shape for value in sample.graph.inputs]
    symbols = dict.fromkeys(dim for shape in shapes for dim in shape or () if isinstance(dim, str))
    unequal = {symbol: _LEAST_SIZE + i for i, symbol in enumerate(symbols)}
    choices = [{**unequal, **dims}]
    if symbols:
        choices.append({**dict.fromkeys(symbols, _EQUAL_SIZE), **dims})
    for sizes, guess in itertools.product(choices, _SHAPES if None in shapes else [()]):
        model = sample.copy()
        for value in model.graph.inputs:
            element = (value.type or "float").partition("[")[0]
            if "(" in element:
                raise Error(f"the input {value.name!r} is no tensor")
            declared: Sequence[int | str | None] = guess if value.shape is None else value.shape
            shape = [
                sizes[dim] if isinstance(dim, str) else _LEAST_SIZE if dim is None else dim
                for dim in declared
            ]
            value.type = f"{element}{shape}" if shape else element
        yield model


def _verify_rule(
    name: str,
    sample: Model,
    rules: Rules,
    dims: Mapping[str, int],
    runs: int,
    seed: int,
    rtol: float | None,
    atol: float | None,
    custom_lib: str | None,
) -> Verdict:
    causes = []
    for before in _typed(sample, dims):
        try:
            before.infer_shapes()
            verify(before, before, seed=seed, custom_lib=custom_lib)
        except Error as error:
            causes.append(f"its pattern does not run, and may need declared types: {error}")
            continue
        after = before.copy().optimize(rules=rules, passes=[name], max_rewrites=1)
        if not after.report.counts[name]:
            causes.append(f"it does not fire on its own pattern: {after.report.misses[name]}")
            continue
        # A function of the file may have another opset than the pattern.
        with contextlib.suppress(Error):
            after.inline()
        return verify(
            before, after, runs=runs, seed=seed, rtol=rtol, atol=atol, custom_lib=custom_lib
        )
    raise Error(causes[0])


@explained
def verify_rules(
    rules: RuleSources,
    *,
    dims: Mapping[str, int] | None = None,
    runs: int = 1,
    seed: int = 0,
    rtol: float | None = None,
    atol: float | None = None,
    custom_lib: str | None = None,
) -> dict[str, Verdict]:
    """Applies each rule to its own pattern, and compares the results on random inputs.

    A rule that cannot be run gets a false verdict too. The keywords are those of `verify`.
    """
    sources = listed(rules)
    run_alone("check_rules", sources)  # Two files may give one name.
    verdicts = {}
    for source in sources:
        for name, sample in run_alone("rule_samples", [source]).items():
            try:
                if isinstance(sample, str):
                    raise Error(sample)
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # They are about a model that nobody sees.
                    model = Model(sample, False)
                    verdicts[name] = _verify_rule(
                        name, model, source, dims or {}, runs, seed, rtol, atol, custom_lib
                    )
            except Error as error:
                verdicts[name] = Verdict(False, str(error))
    return verdicts
