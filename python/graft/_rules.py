"""Rewrite rules that are written as text."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Union

from graft import _native
from graft._errors import Error, ParseError
from graft._ir import Match, match_of

if TYPE_CHECKING:
    from graft._model import Model, PathName


class Rules:
    """The pairs of `match` and `replace` functions in a text or a file.

    A string is the text itself if it has "=>" or a line break, and otherwise a path. With a
    `condition`, a rule fires only where that returns true. It may read the model, but not edit it.
    """

    __slots__ = ("_condition", "_file", "_text")

    def __init__(
        self, source: PathName, condition: Callable[[Match], object] | None = None
    ) -> None:
        if condition is not None and not callable(condition):
            raise TypeError(f"a condition must be callable, not {type(condition).__name__}")
        self._condition = condition
        self._text: str | bytes
        if isinstance(source, str) and ("=>" in source or "\n" in source):
            self._file, self._text = "", source
        else:
            self._file = os.fsdecode(source)
            with open(self._file, "rb") as file:
                self._text = file.read()
        try:
            run_alone("check_rules", [self])
        except Error as error:
            raise ParseError(*error.args) from None


RuleSources = Union[str, "os.PathLike[str]", Rules, Iterable[Union[str, "os.PathLike[str]", Rules]]]


def listed(sources: RuleSources) -> list[Rules]:
    if isinstance(sources, (str, os.PathLike, Rules)):
        sources = [sources]
    return [source if isinstance(source, Rules) else Rules(source) for source in sources]


def _keywords(rules: Rules, condition: object = None) -> dict[str, object]:
    return {"text": rules._text, "file": rules._file, "condition": condition}


def run_alone(verb: str, rules: Iterable[Rules]) -> dict[str, Any]:
    """Runs a verb that needs no model."""
    return _native.run(_native.parse("g () => () {}"), verb, {"rules": [*map(_keywords, rules)]})


@contextmanager
def bound(sources: RuleSources, model: Model) -> Iterator[list[dict[str, object]]]:
    """The rules as the extension takes them. What a condition raises leaves this block."""
    raised: list[BaseException] = []

    def asking(condition: Callable[[Match], object]) -> object:
        def ask(found: Mapping[str, Any]) -> bool | None:
            try:
                return bool(condition(match_of(model, found)))
            except BaseException as error:  # It cannot pass through the library.
                raised.append(error)
                return None

        return ask

    try:
        yield [
            _keywords(rules, None if rules._condition is None else asking(rules._condition))
            for rules in listed(sources)
        ]
    except Error:
        if not raised:
            raise
    if raised:
        raise raised[0]
