"""Names the argument at fault when a call fails on a type.

The annotations are read only after a failure, so a call that works pays for no check.
"""

from __future__ import annotations

import functools
import numbers
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar, cast

from graft._errors import RefusalError

if TYPE_CHECKING:
    import ast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

_ALIASES = {
    "RuleSources": "str | PathLike | Rules | Iterable[str | PathLike | Rules]",
    "Names": "str | Iterable[str]",
    "PathName": "str | PathLike",
    "DataMode": "str",
}
# As lenient as the extension is.
_TYPES: dict[str, type | tuple[type, ...]] = {
    "str": (str, bytes),
    "Literal": str,
    "int": numbers.Integral,
    "float": numbers.Real,
    "PathLike": os.PathLike,
    "Iterable": Iterable,
    "Sequence": Collection,
    "tuple": tuple,
    "Mapping": Mapping,
    "_Shapes": Mapping,
}
_ANYTHING = ("Any", "ArrayLike", "object")


def listed(names: str | Iterable[str]) -> list[str]:
    """One string has commas between its names."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names)


def _parsed(annotation: str) -> ast.expr:
    import ast

    return ast.parse(annotation, mode="eval").body


def _misfit(value: Any, wanted: ast.expr) -> str | None:
    """What `value` is, such as "list of int", unless the annotation admits it."""
    import ast

    found = type(value).__name__
    if isinstance(wanted, ast.Constant):
        return None if value is None else found
    if isinstance(wanted, ast.BinOp):
        left, right = _misfit(value, wanted.left), _misfit(value, wanted.right)
        return left and right and max(left, right, key=len)
    outer = wanted.value if isinstance(wanted, ast.Subscript) else wanted
    name = ast.unparse(outer).rpartition(".")[2]
    if name in _ALIASES:
        return _misfit(value, _parsed(_ALIASES[name]))
    if name in _ANYTHING or (name == "bool" and hasattr(value, "__bool__")):
        return None
    if name not in _TYPES:
        return None if any(base.__name__ == name for base in type(value).__mro__) else found
    if not isinstance(value, _TYPES[name]):
        return found
    if not isinstance(wanted, ast.Subscript) or name == "Literal":
        return None
    # An iterator has been used up, and its items are gone.
    items = [(item, wanted.slice) for item in value] if isinstance(value, Collection) else []
    if isinstance(wanted.slice, ast.Tuple):
        rows: Iterable[Any] = value.items() if isinstance(value, Mapping) else [value]
        items = [pair for row in rows for pair in zip(row, wanted.slice.elts)]
    inner = next(filter(None, (_misfit(*item) for item in items)), None)
    return inner and (found if isinstance(value, str) else f"{found} of {inner}")


def _explanation(
    function: Callable[..., Any], error: Exception, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> str | None:
    import inspect

    try:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
    except TypeError:
        return None
    given.pop("self", None)
    place = f"{function.__qualname__}()"
    for name, value in given.items():
        annotation = function.__annotations__[name]
        if found := _misfit(value, _parsed(annotation)):
            for alias, meaning in _ALIASES.items():
                annotation = annotation.replace(alias, meaning)
            return f"{place}: argument {name!r} must be {annotation}, not {found}"
    if not isinstance(error, RefusalError):
        return None
    for name, value in given.items():
        if isinstance(value, numbers.Integral) and not 0 <= int(value) < 2**63:
            return f"{place}: argument {name!r} is out of range"
    return f"{place}: an item of {' or '.join(map(repr, given))} has the wrong type or range"


def explained(function: _Function) -> _Function:
    """Adds a frame, which the `stacklevel` of a warning must count."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (TypeError, AttributeError) as error:
            if message := _explanation(function, error, args, kwargs):
                raise TypeError(message) from None
            raise

    return cast(_Function, call)


def explained_methods(cls: _Class) -> _Class:
    """Applies `explained` to the public methods and setters, and to those for items."""
    for name, member in list(vars(cls).items()):
        if name.startswith("_") and not name.endswith("item__"):
            continue
        if isinstance(member, property) and member.fset is not None:
            setattr(cls, name, member.setter(explained(member.fset)))
        elif isinstance(member, FunctionType):
            setattr(cls, name, explained(member))
    return cls
