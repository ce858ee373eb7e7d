"""Stands in for onnxsim.simplify."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graft._errors import Error
from graft._model import Model, PathName, load
from graft._verify import runtime_inputs, verify

if TYPE_CHECKING:
    import onnx

_Shapes = Mapping[Any, Sequence[int]]


def _byte_count(size: str) -> int:
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([KMGT]?)B?\s*", size.upper())
    if not found:
        raise Error(f"tensor_size_threshold is {size!r}; it must be a size such as '1.5MB'")
    return int(float(found[1]) * 1024 ** ["", "K", "M", "G", "T"].index(found[2]))


def _by_name(model: Model, shapes: _Shapes | None) -> dict[str, Sequence[int]]:
    """The key None stands for the only input."""
    inputs = runtime_inputs(model)
    if shapes and None in shapes and len(inputs) != 1:
        raise Error(f"the model has {len(inputs)} inputs, so each shape needs a name")
    return {name or inputs[0].name: shape for name, shape in (shapes or {}).items()}


def _remove_outputs(model: Model, names: Sequence[str]) -> None:
    for name in names:
        if name not in model.graph.output_names:
            raise Error(f"the model has no output named {name!r}")
        model.graph.remove_output(model.graph.output_names.index(name))


def simplify(
    model: PathName | onnx.ModelProto,
    check_n: int = 0,
    perform_optimization: bool = True,
    skip_fuse_bn: bool = False,
    overwrite_input_shapes: _Shapes | None = None,
    test_input_shapes: _Shapes | None = None,
    skipped_optimizers: Sequence[str] | None = None,
    skip_constant_folding: bool = False,
    skip_shape_inference: bool = False,
    input_data: Mapping[str, Any] | None = None,
    dynamic_input_shape: bool = False,
    custom_lib: str | None = None,
    include_subgraph: bool = False,
    unused_output: Sequence[str] | None = None,
    tensor_size_threshold: str | None = None,
    mutable_initializer: bool = False,
    *,
    input_shapes: _Shapes | None = None,
) -> tuple[onnx.ModelProto, bool]:
    """The optimized model, and whether `check_n` runs of it agreed with the original.

    Subgraphs and dynamic shapes are always handled. `skipped_optimizers` takes the names of
    graft's rules, and onnxsim's "fuse_bn_into_conv". The threshold is graft's fold limit.
    """
    original = load(model)
    original.fix_inputs(_by_name(original, overwrite_input_shapes or input_shapes))
    _remove_outputs(original, unused_output or ())
    skip = [name for name in skipped_optimizers or () if name != "fuse_bn_into_conv"]
    if skip_fuse_bn or "fuse_bn_into_conv" in (skipped_optimizers or ()):
        skip.append("affine-into-conv")
    if skip_constant_folding:
        skip.append("fold")
    result = original.copy().optimize(
        passes=() if perform_optimization else ("constants", "shape-arithmetic", "fold"),
        skip=skip,
        freeze_initializers=not mutable_initializer,
        fold_limit=None if tensor_size_threshold is None else _byte_count(tensor_size_threshold),
    )
    if not skip_shape_inference:
        result.infer_shapes()
    shapes = _by_name(original, test_input_shapes)
    agrees = check_n <= 0 or bool(
        verify(original, result, input_data, shapes=shapes, runs=check_n, custom_lib=custom_lib)
    )
    return result.to_proto(), agrees
