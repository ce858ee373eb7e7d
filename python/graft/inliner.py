"""Stands in for onnx.inliner."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from graft._arguments import explained
from graft._model import load

if TYPE_CHECKING:
    import onnx

__all__ = ["inline_local_functions", "inline_selected_functions"]


@explained
def inline_local_functions(
    model: onnx.ModelProto, convert_version: bool = False
) -> onnx.ModelProto:
    """A function of another opset is converted and inlined whatever `convert_version` says."""
    return load(model).inline().to_proto()


@explained
def inline_selected_functions(
    model: onnx.ModelProto,
    function_ids: Iterable[tuple[str, str]],
    exclude: bool = False,
    inline_schema_functions: bool = False,
) -> onnx.ModelProto:
    """Inlines the functions with these (domain, name) pairs, or with `exclude` all others."""
    loaded = load(model)
    ids = list(function_ids)
    report = loaded._run(
        "inline_selected", ids=ids, exclude=exclude, schema_functions=inline_schema_functions
    )
    return loaded._reported(report).to_proto()
