"""Seeded inputs for a model, from its declared types."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import onnx
from judge import Feed

PRIMES = (2, 3, 5, 7, 11, 13)
MAX_SYMBOLS_VARIED = 4
MAX_ELEMENTS = 1 << 22


class FeedMaker:
    """Makes random values of declared types. `sizes` fixes dynamic dims, by their order."""

    def __init__(self, seed: int, sizes: Callable[[int], int]) -> None:
        self.seed = seed
        self.sizes = sizes
        self.random = np.random.default_rng(seed)
        self.symbols: dict[object, int] = {}

    def extent(self, dim: onnx.TensorShapeProto.Dimension) -> int:
        if dim.HasField("dim_value") and dim.dim_value >= 0:
            return int(dim.dim_value)
        key = dim.dim_param if dim.dim_param not in ("", "?") else len(self.symbols)
        return self.symbols.setdefault(key, self.sizes(len(self.symbols)))

    def value(self, declared: onnx.TypeProto) -> object:
        if declared.HasField("sequence_type"):
            return [self.value(declared.sequence_type.elem_type) for _ in range(2)]
        if declared.HasField("optional_type"):
            return self.value(declared.optional_type.elem_type)
        tensor = declared.tensor_type
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        shape = [self.extent(d) for d in tensor.shape.dim] if tensor.HasField("shape") else [2, 3]
        if math.prod(shape) > MAX_ELEMENTS:
            raise ValueError("an input is too large")
        if dtype.kind == "b" and math.prod(shape) == 1:
            return np.full(shape, self.seed % 2 == 0)
        if dtype.kind == "O":
            return np.asarray(self.random.choice(["a", "b", ""], shape)).astype(object)
        if dtype.kind in "biu":
            # Small ones serve as indices, and positive ones as divisors and sizes.
            low, high = ((0, 2), (1, 4), (-5, 6))[self.seed % 3 if dtype.kind != "b" else 0]
            return np.asarray(self.random.integers(low, high, shape)).astype(dtype)
        # Positive floats keep Log, Sqrt and Pow from giving NaN on both sides.
        least = 0.25 if self.seed % 3 == 1 else -3
        return np.asarray(self.random.uniform(least, 3, shape)).astype(dtype)


def random_feeds(before: onnx.ModelProto, after: onnx.ModelProto) -> Iterator[Feed]:
    """Dynamic dims are distinct, all alike, and each in turn 0 or 1. Defaults are overridden once."""

    def distinct(index: int) -> int:
        return PRIMES[index % len(PRIMES)]

    def all_of(size: int) -> Callable[[int], int]:
        return lambda _: size

    def one_of(size: int, position: int) -> Callable[[int], int]:
        return lambda index: size if index == position else distinct(index)

    weights = {tensor.name for tensor in before.graph.initializer}
    overridable = {value.name for value in after.graph.input} if before.ir_version > 3 else set()
    plans = [distinct] * 4 + [all_of(size) for size in (0, 1, 2, 4, 6)]
    plans += [one_of(size, i) for i in range(MAX_SYMBOLS_VARIED) for size in (0, 1)]
    for seed, sizes in enumerate(plans):
        maker = FeedMaker(seed, sizes)
        fixed = weights - overridable if seed == 3 else weights
        yield {v.name: maker.value(v.type) for v in before.graph.input if v.name not in fixed}
        if seed >= 3 and not maker.symbols:
            return
