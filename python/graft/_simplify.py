"""Stands in for onnxsim.simplify."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from graft import _native
from graft._arguments import explained
from graft._errors import Error
from graft._feeds import runtime_inputs
from graft._model import Model, PathName, load
from graft._verify import verify

if TYPE_CHECKING:
    import onnx

_Shapes = Mapping[Any, Sequence[int]]

# By the name of onnxsim's optimizer, the rules that do its work.
_RULES = {
    "eliminate_common_subexpression": ("merge-twins",),
    "eliminate_duplicate_initializer": ("merge-constants",),
    "eliminate_identity": ("remove-identity",),
    "eliminate_if_with_const_cond": ("inline-known-if",),
    "eliminate_nop_cast": ("drop-cast",),
    "eliminate_nop_concat": ("no-op-concat",),
    "eliminate_nop_dropout": ("drop-dropout",),
    "eliminate_nop_expand": ("no-op-expand",),
    "eliminate_nop_flatten": ("no-op-reshape",),
    "eliminate_nop_pad": ("no-op-pad",),
    "eliminate_nop_reshape": ("no-op-reshape",),
    "eliminate_nop_split": ("no-op-split",),
    "eliminate_nop_transpose": ("no-op-transpose",),
    "extract_constant_to_initializer": ("constant-to-initializer",),
    "fuse_add_bias_into_conv": ("affine-into-conv",),
    "fuse_bn_into_conv": ("affine-into-conv",),
    "fuse_consecutive_concats": ("merge-concats", "merge-wide-concats"),
    "fuse_consecutive_slices": ("merge-slices",),
    "fuse_consecutive_squeezes": ("merge-reshapes",),
    "fuse_consecutive_transposes": ("merge-transposes",),
    "fuse_matmul_add_bias_into_gemm": ("fuse-gemm", "transposed-matmul-to-gemm"),
    "fuse_pad_into_conv": ("pad-into-conv",),
    "fuse_pad_into_pool": ("pad-into-average-pool", "pad-into-max-pool"),
    "fuse_qkv": ("merge-projections",),
    "fuse_transpose_into_gemm": ("transpose-into-gemm",),
}


def _rules_to_skip(names: Sequence[str]) -> list[str]:
    """graft's names have no underscores, and onnxsim's have."""
    for name in names:
        if "_" in name and name not in _RULES:
            warnings.warn(
                f"no rule of graft's stands for {name!r}, so none is skipped", stacklevel=4
            )
    return [rule for name in names for rule in _RULES.get(name, () if "_" in name else (name,))]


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
    graph = model.graph
    positions = {name: index for index, name in enumerate(graph.output_names)}
    for name in names:
        if name not in positions:
            raise Error(f"the model has no output named {name!r}")
    if names:
        _native.remove_outputs(graph._session, graph._key, [positions[name] for name in names])


@explained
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
    inline_functions: bool = False,
    import_custom_schemas: bool = True,
    target_opset_version: int | None = None,
    check_rtol: float | None = None,
    check_atol: float | None = None,
) -> tuple[onnx.ModelProto, bool]:
    """The optimized model, and whether `check_n` runs of it agreed with the original.

    Subgraphs, dynamic shapes and custom operators are always handled. `skipped_optimizers` takes
    onnxsim's names and graft's. The threshold is graft's fold limit.
    """
    original = load(model)
    original.fix_inputs(_by_name(original, overwrite_input_shapes or input_shapes))
    _remove_outputs(original, unused_output or ())
    skip = _rules_to_skip(skipped_optimizers or ())
    if skip_fuse_bn:
        skip.append("affine-into-conv")
    if skip_constant_folding:
        skip.append("fold")
    result = original.copy()
    if inline_functions:
        result.inline()
    result.optimize(
        passes=() if perform_optimization else ("constants", "shape-arithmetic", "fold"),
        skip=skip,
        inline=False,
        opset=target_opset_version,
        freeze_initializers=not mutable_initializer,
        fold_limit=None if tensor_size_threshold is None else _byte_count(tensor_size_threshold),
    )
    if not skip_shape_inference:
        result.infer_shapes()
    shapes = _by_name(original, test_input_shapes)
    agrees = check_n <= 0 or bool(
        verify(
            original,
            result,
            input_data,
            shapes=shapes,
            runs=check_n,
            rtol=check_rtol,
            atol=check_atol,
            custom_lib=custom_lib,
        )
    )
    return result.to_proto(), agrees
