"""Builds a graph with the nodes and the names that torch's TorchScript exporter would give it."""

from __future__ import annotations

import collections
import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64, BOOL = TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
END = 2**63 - 1


def _tensor(value: Any, name: str | None = None) -> onnx.TensorProto:
    array = np.asarray(value)
    is_float = array.dtype.kind == "f"
    return numpy_helper.from_array(array.astype(np.float32) if is_float else array, name)


class Tracer:
    """A value is its name. Any other operand becomes a Constant node."""

    def __init__(self, *, folds_constants: bool) -> None:
        """`folds_constants` is the exporter's `do_constant_folding`."""
        self._folds_constants = folds_constants
        self._graph = onnx.GraphProto(name="main_graph")
        self._scope = "/model"
        self._counts: collections.Counter[str] = collections.Counter()
        self._random = np.random.default_rng(0)

    @contextlib.contextmanager
    def module(self, name: str) -> Iterator[None]:
        outer = self._scope
        self._scope += f"/{name}"
        yield
        self._scope = outer

    def _unique(self, base: str) -> str:
        self._counts[base] += 1
        return f"{base}_{self._counts[base] - 1}" if self._counts[base] > 1 else base

    def input(self, name: str, element: int, dims: Sequence[int | str]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, element, dims))
        return name

    def output(self, value: str, dims: Sequence[int | str]) -> None:
        self._graph.output.append(helper.make_tensor_value_info(value, FLOAT, dims))

    def weight(self, *dims: int, mean: float = 0, deviation: float = 0.02) -> str:
        name = self._unique(f"{self._scope[1:].replace('/', '.')}.weight")
        values = self._random.standard_normal(dims, np.float32) * deviation + mean
        self._graph.initializer.append(_tensor(values, name))
        return name

    def results(self, count: int, op_type: str, *operands: Any, **attributes: Any) -> list[str]:
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        name = self._unique(f"{self._scope}/{op_type}")
        outputs = [f"{name}_output_{index}" for index in range(count)]
        self._graph.node.append(helper.make_node(op_type, inputs, outputs, name, **attributes))
        return outputs

    def __call__(self, op_type: str, *operands: Any, **attributes: Any) -> str:
        return self.results(1, op_type, *operands, **attributes)[0]

    def constant(self, value: Any) -> str:
        return self("Constant", value=_tensor(value))

    def size(self, x: str, axis: int) -> str:
        return self("Gather", self("Shape", x), axis, axis=0)

    def listed(self, size: int | str) -> str:
        if self._folds_constants and isinstance(size, int):
            return self.constant([size])
        return self("Unsqueeze", size, [0])

    def sizes(self, *sizes: int | str) -> str:
        return self("Concat", *map(self.listed, sizes), axis=0)

    def view(self, x: str, *sizes: int | str) -> str:
        return self("Reshape", x, self.sizes(*sizes))

    def narrow(self, x: str, axis: int, start: int | str, end: int | str) -> str:
        return self("Slice", x, *map(self.listed, (start, end, axis, 1)))

    def full(self, shape: str, value: float) -> str:
        return self("ConstantOfShape", shape, value=_tensor([value]))

    def expand(self, x: str, *sizes: int | str) -> str:
        """torch's -1 is ONNX's 1."""
        shape = self("Reshape", self.sizes(*sizes), [-1])
        ones = self.full(self("Shape", shape), 1)
        is_kept = self("Equal", shape, self("Mul", ones, -1))
        return self("Expand", x, self("Where", is_kept, ones, shape))

    def linear(self, name: str, x: str, rows: int, columns: int, *, bias: bool = False) -> str:
        deviation = 1 / math.sqrt(rows)
        with self.module(name):
            if self._folds_constants:
                matrix = self.weight(rows, columns, deviation=deviation)
            else:
                stored = self.weight(columns, rows, deviation=deviation)
                matrix = self("Transpose", stored, perm=[1, 0])
            y = self("MatMul", x, matrix)
            return self("Add", self.weight(columns), y) if bias else y

    def model(self) -> onnx.ModelProto:
        imports = [helper.make_opsetid("", 17)]
        return helper.make_model(self._graph, opset_imports=imports, ir_version=8)
