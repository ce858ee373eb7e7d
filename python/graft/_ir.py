"""Handles to the parts of a model.

A handle keeps its model alive, equals any other handle to the same part, and raises ErasedError
once that part is gone. Lists are snapshots, so a loop over one may edit the graph.
"""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from graft import _arrays, _native
from graft._arguments import explained_methods
from graft._errors import ErasedError, Error

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

_NO_KEY = -1
_Part = TypeVar("_Part", bound="_Handle")


class _Owner(Protocol):
    """What a handle needs of its Model."""

    _session: _native.Session


class _Handle:
    __slots__ = ("_key", "_model", "_session")

    def __init__(self, model: _Owner, key: int, /) -> None:
        self._model = model
        self._session = model._session
        self._key = key

    @property
    def model(self) -> Any:
        """The `graft.Model` that it is a part of."""
        return self._model

    @property
    def is_erased(self) -> bool:
        try:
            self._label()
        except ErasedError:
            return True
        return False

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return self._session is other._session and self._key == other._key

    def __hash__(self) -> int:
        return hash((id(self._session), self._key))

    def __repr__(self) -> str:
        return f"<graft.{type(self).__name__} {'(erased)' if self.is_erased else self._label()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled, but its Model can")

    def _label(self) -> str:
        raise NotImplementedError

    def _optional(self, kind: type[_Part], key: int) -> _Part | None:
        return None if key == _NO_KEY else kind(self._model, key)

    def _key_of(self, other: _Handle, kind: type[_Handle]) -> int:
        if not isinstance(other, kind):
            raise TypeError(f"expected a {kind.__name__}, not {type(other).__name__}")
        if other._session is not self._session:
            raise Error(f"the {kind.__name__.lower()} belongs to another model")
        return other._key

    def _keys_of(self, values: Iterable[Value | None]) -> list[int]:
        return [_NO_KEY if value is None else self._key_of(value, Value) for value in values]


@dataclass(frozen=True)
class Use:
    """Input `position` of `node` or, if `node` is None, output `position` of `graph`."""

    node: Node | None
    position: int
    graph: Graph


@dataclass(frozen=True)
class Reference:
    """In a function's body, an attribute that stands for the call's attribute `name`.

    It can be read but not set.
    """

    name: str


@explained_methods
class Value(_Handle):
    """A node's result, a graph's input, or an initializer."""

    __slots__ = ()

    @property
    def name(self) -> str:
        """A label: saving makes inner names distinct. Setting it renames an output too."""
        return _native.value_name(self._session, self._key)

    @name.setter
    def name(self, name: str) -> None:
        _native.set_value_name(self._session, self._key, name)

    @property
    def graph(self) -> Graph:
        return Graph(self._model, _native.value_graph(self._session, self._key))

    @property
    def producer(self) -> Node | None:
        return self._optional(Node, _native.value_producer(self._session, self._key))

    @property
    def uses(self) -> list[Use]:
        """In no particular order, with those in subgraphs."""
        keys = _native.value_uses(self._session, self._key)
        return [
            Use(self._optional(Node, node), position, Graph(self._model, graph))
            for node, graph, position in zip(keys[::3], keys[1::3], keys[2::3])
        ]

    @property
    def type(self) -> str | None:
        """Such as "float[batch,3]": as the last pass inferred it, or else as it is declared.

        Setting it declares it.
        """
        return _native.value_type(self._session, self._key)[0] or None

    @type.setter
    def type(self, text: str | None) -> None:
        _native.declare_type(self._session, self._key, text or "")

    @property
    def dtype(self) -> np.dtype[Any] | None:
        element = _native.value_type(self._session, self._key)[1]
        return _arrays.dtype_of(element) if element else None

    @property
    def shape(self) -> tuple[int | str | None, ...] | None:
        """Each dim is a number, an expression such as "2*batch", or None."""
        dims = _native.value_type(self._session, self._key)[2]
        return None if dims is None else tuple(None if dim in ("", "?") else dim for dim in dims)

    @property
    def initializer(self) -> NDArray[Any] | None:
        """A read-only view of its stored data. Setting it copies the array in."""
        view = _native.value_initializer(self._session, self._key)
        return view and _arrays.to_array(view)

    @initializer.setter
    def initializer(self, data: ArrayLike) -> None:
        _native.set_initializer(self._session, self._key, _arrays.from_array(data))

    @property
    def constant(self) -> NDArray[Any] | None:
        """What it is in every run: a Constant node's value, or an initializer but no default."""
        view = _native.value_constant(self._session, self._key)
        return view and _arrays.to_array(view)

    def replace_all_uses_with(self, other: Value) -> None:
        """Makes its readers read `other`, except the node that computes `other`."""
        _native.replace_all_uses(self._session, self._key, self._key_of(other, Value))

    def erase(self) -> None:
        """Removes an unused input or initializer."""
        _native.erase_value(self._session, self._key)

    def _label(self) -> str:
        return f"{self.name!r}: {self.type or '?'}"


class _Kind(IntEnum):
    """Of an attribute, numbered as in ONNX."""

    UNDEFINED = 0
    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TENSORS = 9
    GRAPHS = 10
    TYPE = 13


_SINGLE_KINDS = (_Kind.FLOAT, _Kind.INT, _Kind.STRING, _Kind.TENSOR, _Kind.GRAPH, _Kind.TYPE)


def _attribute_parts(name: str, value: object) -> _native.AttributeParts:
    is_list = isinstance(value, (list, tuple, range))
    items: list[Any] = list(value) if isinstance(value, (list, tuple, range)) else [value]
    if all(isinstance(item, numbers.Integral) for item in items):
        return name, _Kind.INTS if is_list else _Kind.INT, [*map(int, items)], [], [], []
    if all(isinstance(item, numbers.Real) for item in items):
        return name, _Kind.FLOATS if is_list else _Kind.FLOAT, [], [*map(float, items)], [], []
    if all(isinstance(item, (str, bytes)) for item in items):
        return name, _Kind.STRINGS if is_list else _Kind.STRING, [], [], items, []
    if all(hasattr(item, "__array__") for item in items):
        tensors = [*map(_arrays.from_array, items)]
        return name, _Kind.TENSORS if is_list else _Kind.TENSOR, [], [], [], tensors
    raise TypeError(
        f"attribute {name!r} must be a number, a string, an array or a list of one kind"
    )


@explained_methods
class _Attributes(MutableMapping[str, Any]):
    __slots__ = ("_key", "_node", "_session")

    def __init__(self, node: Node) -> None:
        self._node = node
        self._session = node._session
        self._key = node._key

    def __getitem__(self, name: str) -> Any:
        view = _native.attribute(self._session, self._key, name)
        if view is None:
            raise KeyError(name)
        kind, reference, ints, floats, texts, tensors = view
        if reference is not None:
            return Reference(reference)
        items: list[Any] = [*ints, *floats, *texts, *map(_arrays.to_array, tensors)]
        if kind in (_Kind.GRAPH, _Kind.GRAPHS):
            items = [Graph(self._node.model, key) for key in ints]
        if kind in _SINGLE_KINDS or kind == _Kind.UNDEFINED:
            return items[0] if items else None
        return items

    def __setitem__(self, name: str, value: object) -> None:
        _native.set_attribute(self._session, self._key, _attribute_parts(name, value))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        _native.remove_attribute(self._session, self._key, name)

    def __contains__(self, name: object) -> bool:
        return name in _native.attribute_names(self._session, self._key)

    def __iter__(self) -> Iterator[str]:
        return iter(_native.attribute_names(self._session, self._key))

    def __len__(self) -> int:
        return len(_native.attribute_names(self._session, self._key))

    def __repr__(self) -> str:
        return repr(dict(self))


@explained_methods
class Node(_Handle):
    """One application of an operator. An absent optional input or result is None."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return _native.node_name(self._session, self._key)

    @name.setter
    def name(self, name: str) -> None:
        _native.set_node_name(self._session, self._key, name)

    @property
    def op_type(self) -> str:
        return _native.node_operator(self._session, self._key)[1]

    @op_type.setter
    def op_type(self, op_type: str) -> None:
        _native.set_operator(self._session, self._key, self.domain, op_type)

    @property
    def domain(self) -> str:
        return _native.node_operator(self._session, self._key)[0]

    @domain.setter
    def domain(self, domain: str) -> None:
        _native.set_operator(self._session, self._key, domain, self.op_type)

    @property
    def overload(self) -> str:
        return _native.node_operator(self._session, self._key)[2]

    @property
    def graph(self) -> Graph:
        return Graph(self._model, _native.node_graph(self._session, self._key))

    @property
    def inputs(self) -> tuple[Value | None, ...]:
        keys = _native.node_inputs(self._session, self._key)
        return tuple(self._optional(Value, key) for key in keys)

    @inputs.setter
    def inputs(self, values: Iterable[Value | None]) -> None:
        _native.set_inputs(self._session, self._key, self._keys_of(values))

    def set_input(self, index: int, value: Value | None) -> None:
        """`value` must be computed before this node. An index just past the end appends."""
        _native.set_input(self._session, self._key, index, *self._keys_of([value]))

    @property
    def outputs(self) -> tuple[Value | None, ...]:
        keys = _native.node_outputs(self._session, self._key)
        return tuple(self._optional(Value, key) for key in keys)

    @property
    def output(self) -> Value:
        """The first result."""
        first = next(iter(self.outputs), None)
        if first is None:
            raise Error(f"{self!r} has no first result")
        return first

    @property
    def attributes(self) -> MutableMapping[str, Any]:
        """Numbers, strings, arrays, graphs and lists of them, as a dict that edits the node."""
        return _Attributes(self)

    @property
    def subgraphs(self) -> tuple[Graph, ...]:
        keys = _native.node_subgraphs(self._session, self._key)
        return tuple(Graph(self._model, key) for key in keys)

    def add_subgraph(self, attribute: str) -> Graph:
        """Sets `attribute` to an empty graph, which can read what this node can."""
        return Graph(self._model, _native.add_subgraph(self._session, self._key, attribute))

    def erase(self) -> None:
        """Removes it with its subgraphs. Its results must be unused."""
        _native.erase_node(self._session, self._key)

    def __str__(self) -> str:
        return _native.node_text(self._session, self._key).rstrip("\n")

    def _label(self) -> str:
        return f"{self.op_type} {self.name!r}" if self.name else self.op_type


@dataclass(frozen=True)
class Match:
    """One place where a pattern stands. `values` and `attributes` go by the pattern's names."""

    rule: str
    nodes: tuple[Node, ...]
    values: Mapping[str, Value]
    attributes: Mapping[str, Any]


def match_of(model: _Owner, found: Mapping[str, Any]) -> Match:
    nodes = tuple(Node(model, key) for key in found["nodes"])
    values = {name: Value(model, key) for name, key in found["values"].items()}
    return Match(found["rule"], nodes, values, found["attributes"])


@explained_methods
class Graph(_Handle):
    """The main graph, a function's body, or a subgraph of a node."""

    __slots__ = ()

    @property
    def name(self) -> str:
        return _native.graph_name(self._session, self._key)

    @name.setter
    def name(self, name: str) -> None:
        _native.set_graph_name(self._session, self._key, name)

    @property
    def owner(self) -> Node | None:
        """The node that it is a subgraph of."""
        return self._optional(Node, _native.graph_owner(self._session, self._key))

    @property
    def opsets(self) -> Mapping[str, int]:
        """What its function, or else its model, imports."""
        return dict(_native.imports(self._session, self._key))

    def import_opset(self, domain: str, version: int) -> None:
        """Adds or changes an import of its function or model, and converts nothing."""
        _native.set_import(self._session, self._key, domain, version)

    @property
    def nodes(self) -> tuple[Node, ...]:
        """In topological order."""
        return tuple(Node(self._model, key) for key in _native.nodes(self._session, self._key))

    def walk(self) -> Iterator[Node]:
        """Each node that is still there at its turn, followed by those of its subgraphs."""
        for node in self.nodes:
            if not node.is_erased:
                yield node
            for body in () if node.is_erased else node.subgraphs:
                yield from () if body.is_erased else body.walk()

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self._values(_native.inputs(self._session, self._key))

    @property
    def initializers(self) -> tuple[Value, ...]:
        return self._values(_native.initializers(self._session, self._key))

    @property
    def outputs(self) -> tuple[Value, ...]:
        return self._values(_native.outputs(self._session, self._key))

    @property
    def output_names(self) -> tuple[str, ...]:
        """An output keeps its name when another value takes its place."""
        return tuple(_native.output_names(self._session, self._key))

    def value(self, name: str) -> Value:
        """The value of this graph with that name, found in linear time."""
        value = self._optional(Value, _native.find_value(self._session, self._key, name))
        if value is None:
            raise KeyError(name)
        return value

    def find(self, pattern: str) -> list[Match]:
        """Where a pattern, written as for a rule, stands in it and in its subgraphs.

        The pattern needs no header: "Silu (x) => (y) { s = Sigmoid(x) y = Mul(x, s) }".
        """
        found = _native.run(self._session, "find", {"graph": self._key, "pattern": pattern})
        return [match_of(self._model, each) for each in found["matches"]]

    def add_node(
        self,
        op_type: str,
        inputs: Iterable[Value | None] = (),
        attributes: Mapping[str, Any] | None = None,
        *,
        outputs: int | Sequence[str | None] = 1,
        before: Node | None = None,
        domain: str = "",
        overload: str = "",
        name: str = "",
    ) -> Node:
        """Adds a node at the end, or before another. `outputs` is a count or a list of names."""
        if isinstance(outputs, str):
            raise TypeError(f"outputs is a count or a list of names, such as [{outputs!r}]")
        key = _native.add_node(
            self._session,
            self._key,
            _NO_KEY if before is None else self._key_of(before, Node),
            [domain, op_type, overload, name],
            self._keys_of(inputs),
            [""] * outputs if isinstance(outputs, int) else outputs,
            [_attribute_parts(*item) for item in (attributes or {}).items()],
        )
        return Node(self._model, key)

    def add_input(self, name: str, type: str | None = None) -> Value:
        """`type` is in the text syntax: "float[batch,3]"."""
        return Value(self._model, _native.add_input(self._session, self._key, name, type or ""))

    def add_initializer(self, data: ArrayLike, name: str = "") -> Value:
        key = _native.add_initializer(self._session, self._key, name, _arrays.from_array(data))
        return Value(self._model, key)

    def add_output(self, value: Value, name: str | None = None, type: str | None = None) -> None:
        """By default the output has the value's name and type, which the main graph infers."""
        key = self._key_of(value, Value)
        name = name or value.name
        if not _native.add_output(self._session, self._key, key, name, type or ""):
            warnings.warn(
                f"the type of the output {name!r} cannot be inferred, and ONNX needs one: "
                "give `type`",
                stacklevel=3,
            )

    def set_output(self, index: int, value: Value) -> None:
        _native.set_output(self._session, self._key, index, self._key_of(value, Value))

    def remove_output(self, index: int) -> None:
        _native.remove_outputs(self._session, self._key, [index])

    def __str__(self) -> str:
        return _native.graph_text(self._session, self._key)

    def _values(self, keys: Iterable[int]) -> tuple[Value, ...]:
        return tuple(Value(self._model, key) for key in keys)

    def _label(self) -> str:
        return repr(self.name)


class Function(_Handle):
    """A function that the model defines."""

    __slots__ = ()

    @property
    def domain(self) -> str:
        return _native.function_name(self._session, self._key)[0]

    @property
    def name(self) -> str:
        return _native.function_name(self._session, self._key)[1]

    @property
    def overload(self) -> str:
        return _native.function_name(self._session, self._key)[2]

    @property
    def body(self) -> Graph:
        return Graph(self._model, self._key)

    def __str__(self) -> str:
        return _native.function_text(self._session, self._key)

    def _label(self) -> str:
        return f"{self.domain}:{self.name}"
