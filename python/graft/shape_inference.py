"""Stands in for onnx.shape_inference.

graft always propagates data, whatever `data_prop` says. With `check_type` or `strict_mode`, a
conflict of types or shapes raises InferenceError.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from graft._arguments import explained
from graft._errors import Error
from graft._model import Model, PathName, load

if TYPE_CHECKING:
    import onnx

__all__ = ["InferenceError", "infer_shapes", "infer_shapes_path"]

InferenceError = Error


def _infer(model: Model, is_strict: bool) -> Model:
    return (model._check(data=False) if is_strict else model).infer_shapes()


@explained
def infer_shapes(
    model: onnx.ModelProto | bytes,
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> onnx.ModelProto:
    if isinstance(model, (str, os.PathLike)):
        raise TypeError("infer_shapes takes a ModelProto or bytes; infer_shapes_path takes a path")
    return _infer(load(model), check_type or strict_mode).to_proto()


@explained
def infer_shapes_path(
    model_path: PathName,
    output_path: PathName = "",
    check_type: bool = False,
    strict_mode: bool = False,
    data_prop: bool = False,
) -> None:
    """Replaces the file unless `output_path` is given. Beside it, external data is not copied."""
    source, target = os.path.abspath(model_path), os.path.abspath(output_path or model_path)
    is_beside = os.path.dirname(source) == os.path.dirname(target)
    model = _infer(load(source), check_type or strict_mode)
    model.save(target, data="keep" if is_beside else "as_loaded")
