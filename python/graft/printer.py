"""Stands in for onnx.printer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graft._ir import Function, Graph, Node
from graft._model import Model, load

if TYPE_CHECKING:
    import onnx

__all__ = ["to_text"]


def _free_names(graph: onnx.GraphProto) -> set[str]:
    read = {output.name for output in graph.output}
    defined = {value.name for value in (*graph.input, *graph.initializer)}
    defined.update(sparse.values.name for sparse in graph.sparse_initializer)
    for node in graph.node:
        read.update(node.input)
        defined.update(node.output)
        for attribute in node.attribute:
            for body in (attribute.g,) if attribute.HasField("g") else attribute.graphs:
                read |= _free_names(body)
    return read - defined - {""}


def _load_graph(graph: onnx.GraphProto) -> Graph:
    """As a subgraph, so that it may read names that it does not define."""
    import onnx

    holder = onnx.helper.make_node("Holder", [], [], body=graph)
    inputs = [onnx.ValueInfoProto(name=name) for name in sorted(_free_names(graph))]
    model = onnx.helper.make_model(onnx.helper.make_graph([holder], "holder", inputs, []))
    return load(model).graph.nodes[0].subgraphs[0]


def to_text(
    proto: onnx.ModelProto
    | onnx.GraphProto
    | onnx.FunctionProto
    | onnx.NodeProto
    | Model
    | Graph
    | Function
    | Node,
) -> str:
    """A proto, or graft's own counterpart of it, in ONNX's text syntax."""
    if isinstance(proto, Model):
        return proto.to_text()
    if isinstance(proto, (Graph, Function, Node)):
        return str(proto)
    import onnx

    if isinstance(proto, onnx.ModelProto):
        return load(proto).to_text()
    if isinstance(proto, onnx.GraphProto):
        return str(_load_graph(proto))
    if isinstance(proto, onnx.NodeProto):
        return str(_load_graph(onnx.GraphProto(node=[proto])).nodes[0])
    if isinstance(proto, onnx.FunctionProto):
        model = onnx.helper.make_model(onnx.GraphProto(name="holder"), functions=[proto])
        return str(load(model).functions[0])
    raise TypeError(f"expected a model, a graph, a function or a node, not {type(proto).__name__}")
