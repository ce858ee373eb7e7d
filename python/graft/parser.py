"""Stands in for onnx.parser."""

from __future__ import annotations

from typing import TYPE_CHECKING

from graft._arguments import explained
from graft._errors import ParseError
from graft._model import parse

if TYPE_CHECKING:
    import onnx

__all__ = ["ParseError", "parse_function", "parse_graph", "parse_model"]


@explained
def parse_model(model_text: str) -> onnx.ModelProto:
    return parse(model_text).to_proto()


@explained
def parse_graph(graph_text: str) -> onnx.GraphProto:
    return parse_model(graph_text).graph


@explained
def parse_function(function_text: str) -> onnx.FunctionProto:
    # On the same line, so that an error's line number is right.
    functions = parse_model("g()=>(){}" + function_text).functions
    if len(functions) != 1:
        raise ParseError(f"the text has {len(functions)} functions, not one")
    return functions[0]
