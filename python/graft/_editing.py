"""What `Model.edit` and `Model.metadata` hand to the extension."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

from graft._arrays import from_array


def constant(value: Any) -> dict[str, object]:
    """An array keeps its type. Python's numbers and lists take the input's, as a literal does."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value[-4:].lower() == ".npy"):
        return {"kind": "file", "value": os.fsdecode(value)}
    if isinstance(value, str):
        return {"kind": "literal", "value": value}
    if hasattr(value, "__array__"):
        return {"kind": "array", "value": from_array(value)}
    return {"kind": "literal", "value": json.dumps(value, ensure_ascii=False, default=_plain)}


def _plain(item: Any) -> object:
    if not hasattr(item, "tolist"):
        raise TypeError(f"a constant cannot hold a {type(item).__name__}")
    return item.tolist()


class Metadata(dict[str, str]):
    """The entries as they were read. A change goes to the model too; None removes the key."""

    def __init__(self, entries: Mapping[str, str], store: Callable[[str, str | None], object]):
        super().__init__(entries)
        self._store = store

    def __setitem__(self, key: str, value: str) -> None:
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError("the keys and values of metadata must be str")
        self._store(key, value)
        super().__setitem__(key, value)

    def __delitem__(self, key: str) -> None:
        super().__delitem__(key)
        self._store(key, None)

    def __ior__(self, other: Any) -> Metadata:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


# Those of dict would pass over __setitem__ and __delitem__.
for _name in ("clear", "pop", "popitem", "setdefault", "update", "_MutableMapping__marker"):
    setattr(Metadata, _name, getattr(MutableMapping, _name))
