"""The tools that a user would pick in place of graft, each from file to file."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
import onnx_ir
import onnxruntime as ort
import onnxscript.optimizer
import onnxslim
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.optimizer import optimize_by_fusion
from onnxscript.rewriter.ort_fusions import optimize_for_ort

Peer = Callable[[Path, Path], object]


def with_onnx(step: Callable[[onnx.ModelProto], onnx.ModelProto]) -> Peer:
    return lambda source, output: onnx.save(step(onnx.load(source)), output)


def basic_session(model: Path | bytes, output: Path | None = None) -> ort.InferenceSession:
    """The basic level is the one whose result is still standard ONNX."""
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    if output:
        options.optimized_model_filepath = str(output)
    return ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def fuse_with_onnxruntime(kind: str, source: Path, output: Path) -> None:
    optimize_by_fusion(onnx.load(source), kind).save_model_to_file(str(output))


def fuse_with_onnxscript(source: Path, output: Path) -> None:
    onnx_ir.save(optimize_for_ort(onnx_ir.load(source))[0], output)


def _quantize_blocks(bits: int, model: onnx.ModelProto) -> onnx.ModelProto:
    """With graft's block size and zero points, and for the fastest kernel."""
    quantizer = MatMulNBitsQuantizer(
        model, bits=bits, block_size=32, is_symmetric=bits == 8, accuracy_level=4
    )
    quantizer.process()
    return quantizer.model.model


load_and_save = with_onnx(lambda model: model)
to_float16 = with_onnx(partial(convert_float_to_float16, keep_io_types=True))

SIMPLIFIERS: dict[str, Peer] = {
    "onnxruntime": basic_session,
    "onnxscript": with_onnx(onnxscript.optimizer.optimize),
    "onnxslim": with_onnx(onnxslim.slim),
}
# By graft's name for the scheme.
QUANTIZERS: dict[str, Peer] = {
    "dynamic-int8": partial(
        quantize_dynamic, per_channel=True, op_types_to_quantize=["MatMul", "Gemm"]
    ),
    "int8": with_onnx(partial(_quantize_blocks, 8)),
    "int4": with_onnx(partial(_quantize_blocks, 4)),
}
