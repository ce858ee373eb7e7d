"""Counts what a binary ONNX model is made of, for the bound on memory in docs/limits.md."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    """The numbers of a message's fields in onnx.proto."""

    nodes: int
    inputs: int
    outputs: int
    initializers: int


GRAPH = Layout(nodes=1, inputs=11, outputs=12, initializers=5)
FUNCTION = Layout(nodes=7, inputs=4, outputs=5, initializers=0)
MODEL_GRAPH, MODEL_FUNCTION = 7, 25
NODE_INPUT, NODE_OUTPUT, NODE_ATTRIBUTE = 1, 2, 5
ATTRIBUTE_GRAPH, PORT_NAME, TENSOR_NAME = 6, 1, 8
VARINT, FIXED64, LENGTH = 0, 1, 2


def varint(data: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while data[at] & 0x80:
        number |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return number | data[at] << shift, at + 1


def fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Its strings and messages, by number."""
    at = 0
    while at < len(message):
        tag, at = varint(message, at)
        if tag & 7 == LENGTH:
            size, at = varint(message, at)
            yield tag >> 3, message[at : at + size]
            at += size
        elif tag & 7 == VARINT:
            _, at = varint(message, at)
        else:
            at += 8 if tag & 7 == FIXED64 else 4


def count_graph(graph: bytes, layout: Layout) -> tuple[int, set[bytes]]:
    """Its items, and the names that it reads from outside."""
    items, read, defined = 1, set(), {b""}
    for number, field in fields(graph):
        items += number in layout
        if number == layout.initializers:
            defined.add(dict(fields(field))[TENSOR_NAME])
        elif number == layout.inputs:
            defined.add(dict(fields(field))[PORT_NAME] if layout is GRAPH else field)
        elif number == layout.nodes:
            for kind, part in fields(field):
                items += kind in (NODE_INPUT, NODE_OUTPUT, NODE_ATTRIBUTE)
                if kind == NODE_INPUT:
                    read.add(part)
                elif kind == NODE_OUTPUT:
                    defined.add(part)
                elif kind == NODE_ATTRIBUTE and (body := dict(fields(part)).get(ATTRIBUTE_GRAPH)):
                    inner, captured = count_graph(body, GRAPH)
                    items += inner + len(captured)
                    read |= captured
    return items, read - defined


def count_items(model: Path) -> int:
    """Graphs, nodes, operands, results, attributes, initializers, ports and captured values."""
    layouts = {MODEL_GRAPH: GRAPH, MODEL_FUNCTION: FUNCTION}
    parts = fields(model.read_bytes())
    return sum(count_graph(part, layouts[number])[0] for number, part in parts if number in layouts)
