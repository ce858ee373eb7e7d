"""Builds one random model, and knows the shape of each value under each of its feeds."""

from __future__ import annotations

import math
import operator
import random
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
from onnx import helper, numpy_helper

NUM_FEEDS = 4
# The feed that holds NaNs, infinities and signed zeros.
SPECIAL_FEED = 3
F32, F16, F64 = np.dtype("float32"), np.dtype("float16"), np.dtype("float64")
I64, I32, BOOL = np.dtype("int64"), np.dtype("int32"), np.dtype("bool")

# Rewrites around these never change a float's rounding.
EXACT_OPS = {
    *("Abs", "Cast", "CastLike", "Ceil", "Clip", "Concat", "Constant", "ConstantOfShape"),
    *("Dropout", "Expand", "Flatten", "Floor", "Gather", "Identity", "Max", "MaxPool", "Min"),
    *("Neg", "Pad", "Relu", "Reshape", "Round", "Sign", "Slice", "Split", "Squeeze", "Tile"),
    *("Transpose", "Unsqueeze", "Where"),
}


def sizes_of(dim):
    return dim.sizes if isinstance(dim, Dynamic) else (dim,) * NUM_FEEDS


def combine(function, *dims):
    """Applies `function` feed by feed. A dim is an int if all feeds agree, and else Dynamic."""
    sizes = tuple(map(function, *map(sizes_of, dims)))
    return sizes[0] if len(set(sizes)) == 1 else Dynamic(sizes)


@dataclass(frozen=True)
class Dynamic:
    sizes: tuple

    def __add__(self, other):
        return combine(operator.add, self, other)

    def __mul__(self, other):
        return combine(operator.mul, self, other)

    def __floordiv__(self, other):
        return combine(operator.floordiv, self, other)

    __radd__, __rmul__ = __add__, __mul__


def is_static(*dims):
    return all(isinstance(dim, int) for dim in dims)


def broadcast(*shapes):
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(
        combine(lambda *sizes: next((size for size in sizes if size != 1), 1), *dims)
        for dims in zip(*padded)
    )


def element_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(eq=False)
class Value:
    name: str
    dtype: np.dtype
    shape: tuple
    # A rewrite may change its rounding, which a comparison or a Floor would blow up.
    noisy: bool = False
    used: bool = False

    @property
    def rank(self):
        return len(self.shape)

    @property
    def is_float(self):
        return self.dtype.kind == "f"

    @property
    def size(self):
        return max(sizes_of(math.prod(self.shape)))

    def info(self):
        return helper.make_tensor_value_info(
            self.name, element_type(self.dtype), [None] * self.rank
        )


@dataclass
class Scope:
    in_function: bool = False
    nodes: list = field(default_factory=list)
    initializers: list = field(default_factory=list)
    values: list = field(default_factory=list)

    def graph(self, name, inputs, outputs):
        return helper.make_graph(self.nodes, name, inputs, outputs, self.initializers)


class Builder:
    """Adds nodes in whichever spelling the opset has, and picks among spellings at random."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.pick(9, 10, 11, 12, 13, 13, 14, 17, 17, 18, 18, 19, 20, 21, 23, 23)
        self.exact = self.chance(0.35)
        self.scopes = [Scope()]
        self.inputs, self.functions = [], []
        self.feeds = [{} for _ in range(NUM_FEEDS)]
        # Feeds for which graft promises nothing.
        self.void_feeds = set()
        self.symbols = {
            Dynamic(
                (plain, *(self.pick(*sizes) for sizes in ((1, 1, 4), (0, 0, 1, 2), (2, 3))))
            ): name
            for name, plain in (("N", 5), ("S", 7), ("T", 6))
        }
        self.favourites = []
        self.read = {}
        self._names = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def shuffled(self, items):
        items = list(items)
        self.random.shuffle(items)
        return items

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def axis(self, axis, rank):
        """Negative axes came with opset 11."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def is_steady(self, *values):
        return self.exact or not any(value.noisy for value in values)

    @contextmanager
    def scope(self, in_function=False):
        scope = Scope(in_function or self.scopes[-1].in_function)
        self.scopes.append(scope)
        yield scope
        self.scopes.pop()

    # Inputs and constants.

    def data(self, shape, dtype):
        dtype = np.dtype(dtype)
        if dtype.kind == "f":
            return np.asarray(self.numbers.uniform(-2, 2, shape)).astype(dtype)
        low, high = {"b": (0, 2), "u": (0, 200), "i": (-9, 10)}[dtype.kind]
        return np.asarray(self.numbers.integers(low, high, shape)).astype(dtype)

    def input(self, shape, dtype):
        value = Value(self.name("in"), np.dtype(dtype), tuple(shape))
        hide = 0.3 if self.chance(0.2) else 0
        declared = [
            None if self.chance(hide) else dim if is_static(dim) else self.symbols.get(dim)
            for dim in shape
        ]
        self.inputs.append(helper.make_tensor_value_info(value.name, element_type(dtype), declared))
        for index, feed in enumerate(self.feeds):
            data = self.data([sizes_of(dim)[index] for dim in shape], dtype)
            if index == SPECIAL_FEED and value.is_float:
                specials = self.numbers.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], data.shape)
                data = np.where(self.numbers.random(data.shape) < 0.1, specials, data).astype(dtype)
            feed[value.name] = data
        return value

    def random_input(self, is_image):
        if is_image:
            spatial = [self.pick(3, 4, 5, 5, *self.symbols) for _ in range(self.pick(1, 2))]
            return self.input([self.pick(1, 2, *self.symbols), self.pick(1, 2, 4), *spatial], F32)
        dynamic = self.pick(0, 0.3, 0.5)
        shape = [
            self.pick(*self.symbols) if self.chance(dynamic) else self.pick(1, 1, 2, 2, 3, 4, 4, 6)
            for _ in range(self.pick(1, 2, 2, 3, 3, 3, 4, 4, 4))
        ]
        dtype = self.pick(*[F32] * 12, F64, I64, I32, F32 if self.exact else F16)
        return self.input(shape, dtype)

    def const(self, data, dtype=I64):
        data = np.asarray(data).astype(dtype)
        value = Value(self.name("c"), data.dtype, data.shape)
        scope = self.pick(self.scopes[0], self.scopes[-1])
        if self.scopes[-1].in_function or self.chance(0.3):
            tensor = numpy_helper.from_array(data)
            self.scopes[-1].nodes.append(
                helper.make_node("Constant", [], [value.name], value=tensor)
            )
        else:
            scope.initializers.append(numpy_helper.from_array(data, value.name))
        return value

    def scalar(self, number, like):
        """Now and then it has dims, which may raise the rank of what it meets."""
        rank = self.pick(*[0] * 30, 1, like.rank, min(like.rank + 1, 5))
        return self.const(np.full([1] * rank, number), like.dtype)

    def weights(self, shape, dtype):
        """A constant, something that folds to one, or an input."""
        if not is_static(*shape) or self.chance(0.08):
            return self.input(shape, dtype)
        value = self.const(self.data(shape, dtype), dtype)
        if self.chance(0.1) and value.dtype.kind in "fi":
            return self.op(self.pick("Neg", "Identity", "Abs"), value, listed=False)
        return value

    def other(self, shape, dtype):
        """Another value of this shape: one that is in scope, or a new input."""
        known = [
            value
            for scope in self.scopes
            for value in scope.values
            if value.shape == tuple(shape) and value.dtype == dtype
        ]
        return self.pick(*known) if known and self.chance(0.6) else self.input(shape, dtype)

    def operand_shape(self, x):
        """A shape that broadcasts against that of `x`, and may enlarge it."""
        if self.chance(0.3) and x.rank:
            axis = self.pick(x.rank - 1, min(1, x.rank - 1))
            return (x.shape[axis],) + (1,) * (x.rank - 1 - axis)
        shape = [dim if self.chance(0.5) else 1 for dim in x.shape]
        if self.chance(0.1):
            shape = [self.pick(2, 3) if dim == 1 else own for own, dim in zip(shape, x.shape)]
        if self.chance(0.07) and x.rank < 5:
            return (self.pick(1, 2), *shape)
        return tuple(shape[self.random.randint(0, x.rank) :])

    def static_operand_shape(self, x):
        return tuple(dim if is_static(dim) else 1 for dim in self.operand_shape(x))

    # Nodes.

    def node(self, op_type, inputs, results, listed=True, **attributes):
        """`results` are (dtype, shape) pairs. Only a listed value may be picked up again."""
        present = [value for value in inputs if value is not None]
        noisy = op_type not in EXACT_OPS or any(value.noisy for value in present)
        outputs = [
            Value(
                self.name("v"), np.dtype(dtype), tuple(shape), noisy and np.dtype(dtype).kind == "f"
            )
            for dtype, shape in results
        ]
        for value in present:
            value.used = True
            self.read[value.name] = value
        names = [value.name if value is not None else "" for value in inputs]
        attributes = {key: value for key, value in attributes.items() if value is not None}
        self.scopes[-1].nodes.append(
            helper.make_node(op_type, names, [value.name for value in outputs], **attributes)
        )
        if listed:
            self.scopes[-1].values += outputs
        return outputs

    def op(self, op_type, *inputs, shape=None, dtype=None, **attributes):
        """One result, by default of the first input's type and of the inputs' broadcast shape."""
        if shape is None:
            shape = broadcast(*(value.shape for value in inputs if value is not None))
        dtype = inputs[0].dtype if dtype is None else dtype
        return self.node(op_type, inputs, [(dtype, shape)], **attributes)[0]

    def either_way(self, op_type, a, b, **attributes):
        return self.op(op_type, *self.shuffled([a, b]), **attributes)

    def times(self, x, number):
        if x.is_float and self.chance(0.3):
            return self.op("Div", x, self.scalar(1 / number, x))
        return self.either_way("Mul", x, self.scalar(number, x))

    def plus(self, x, number):
        return self.either_way("Add", x, self.scalar(number, x))

    def cast(self, x, dtype):
        return self.op("Cast", x, dtype=dtype, to=element_type(dtype))

    def where(self, condition, a, b):
        return self.op("Where", condition, a, b, dtype=a.dtype)

    def clip(self, x, low, high):
        # An absent bound turns infinity into the largest float, whose overflow depends on rounding.
        if None in (low, high) and not self.exact:
            self.void_feeds.add(SPECIAL_FEED)
        if self.opset < 11:
            low, high = (None if bound is None else float(bound) for bound in (low, high))
            return self.op("Clip", x, min=low, max=high)
        bounds = [None if bound is None else self.const(bound, x.dtype) for bound in (low, high)]
        return self.op("Clip", x, *bounds)

    def _with_axes(self, op_type, x, axes, since, shape, **attributes):
        if self.opset >= since:
            return self.op(op_type, x, self.const(axes), shape=shape, **attributes)
        return self.op(op_type, x, shape=shape, axes=axes, **attributes)

    def reduce(self, op_type, x, axes, keepdims=1):
        shape = [
            1 if i in axes else dim for i, dim in enumerate(x.shape) if keepdims or i not in axes
        ]
        since = 13 if op_type == "ReduceSum" else 18
        # onnxruntime ignores a negative axis of an empty tensor.
        empty = any(0 in sizes_of(dim) for dim in x.shape)
        axes = [axis if empty else self.axis(axis, x.rank) for axis in axes]
        return self._with_axes(op_type, x, axes, since, shape, keepdims=keepdims)

    def squeeze(self, x, axes):
        shape = [dim for i, dim in enumerate(x.shape) if i not in axes]
        return self._with_axes("Squeeze", x, [self.axis(axis, x.rank) for axis in axes], 13, shape)

    def unsqueeze(self, x, axes):
        shape = list(x.shape)
        for axis in sorted(axes):
            shape.insert(axis, 1)
        axes = [self.axis(axis, len(shape)) for axis in axes]
        return self._with_axes("Unsqueeze", x, axes, 13, shape)

    def transpose(self, x, perm):
        is_default = list(perm) == list(range(x.rank))[::-1] and (x.rank == 0 or self.chance(0.3))
        shape = [x.shape[axis] for axis in perm]
        return self.op("Transpose", x, shape=shape, perm=None if is_default else list(perm))

    def concat(self, parts, axis):
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.op("Concat", *parts, shape=shape, axis=self.axis(axis, len(shape)))

    def split(self, x, axis, sizes):
        results = [(x.dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :])) for size in sizes]
        axis = self.axis(axis, x.rank)
        if len(set(sizes)) == 1 and self.chance(0.5):
            count = len(sizes) if self.opset >= 18 else None
            return self.node("Split", [x], results, axis=axis, num_outputs=count)
        if self.opset >= 13:
            return self.node("Split", [x, self.const(sizes)], results, axis=axis)
        return self.node("Split", [x], results, axis=axis, split=sizes)

    def slice(self, x, axis, start, end, step=1):
        step = step if self.opset >= 10 else 1

        def length(size):
            first, last = (bound + size if bound < 0 else bound for bound in (start, end))
            if step > 0:
                return len(range(min(max(first, 0), size), min(max(last, 0), size), step))
            first, last = min(max(first, 0), size - 1), min(max(last, -1), size - 1)
            return len(range(first, last, step))

        shape = [combine(length, dim) if i == axis else dim for i, dim in enumerate(x.shape)]
        if self.opset < 10:
            return self.op("Slice", x, shape=shape, starts=[start], ends=[end], axes=[axis])
        arguments = [start, end, self.axis(axis, x.rank)] + [step] * (step != 1 or self.chance(0.5))
        return self.op("Slice", x, *(self.const([number]) for number in arguments), shape=shape)

    def gather(self, x, axis, indices):
        indices = self.const(indices, self.pick(I64, I64, I32))
        shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
        return self.op("Gather", x, indices, shape=shape, axis=self.axis(axis, x.rank))

    def pad(self, x, pads, mode=None, fill=None):
        shape = [dim + (pads[i] + pads[i + x.rank]) for i, dim in enumerate(x.shape)]
        if self.opset < 11:
            value = None if fill is None else float(fill)
            return self.op("Pad", x, shape=shape, pads=pads, mode=mode, value=value)
        fill = None if fill is None else self.const(fill, x.dtype)
        axes = self.shuffled(i for i in range(x.rank) if pads[i] or pads[i + x.rank])
        if self.opset < 18 or not axes or self.chance(0.6):
            return self.op("Pad", x, self.const(pads), fill, shape=shape, mode=mode)
        amounts = self.const([pads[axis + half] for half in (0, x.rank) for axis in axes])
        axes = self.const([self.axis(axis, x.rank) for axis in axes])
        return self.op("Pad", x, amounts, fill, axes, shape=shape, mode=mode)

    # Shape arithmetic.

    def shape_of(self, x):
        return self.op("Shape", x, shape=[x.rank], dtype=I64)

    def dim_of(self, x, axis):
        """A list of one element."""
        spelling = self.random.randrange(4)
        if spelling == 0 and self.opset >= 15:
            return self.op("Shape", x, shape=[1], dtype=I64, start=axis, end=axis + 1)
        if spelling == 1:
            return self.slice(self.shape_of(x), 0, axis, axis + 1)
        if spelling == 2:
            return self.gather(self.shape_of(x), 0, [axis])
        return self.unsqueeze(self.gather(self.shape_of(x), 0, self.axis(axis, x.rank)), [0])

    def reshape(self, x, entries, shape):
        """An entry is a number or a list of one computed element."""
        if all(isinstance(entry, int) for entry in entries):
            return self.op("Reshape", x, self.const(entries), shape=shape)
        numbers = [entry for entry in entries if isinstance(entry, int)]
        allowzero = self.opset >= 14 and min(numbers, default=1) > 0 and self.chance(0.4)
        for i, (entry, dim) in enumerate(zip(entries, shape)):
            copied = sizes_of(x.shape[i] if i < x.rank else 1)
            if not (isinstance(entry, int) or allowzero or self.exact):
                self.void_feeds |= {
                    k for k, size in enumerate(sizes_of(dim)) if size == 0 < copied[k]
                }
        parts = [self.const([entry]) if isinstance(entry, int) else entry for entry in entries]
        target = self.concat(parts, 0)
        return self.op("Reshape", x, target, shape=shape, allowzero=1 if allowzero else None)

    def model(self, outputs):
        opsets = [helper.make_opsetid("", self.opset)]
        opsets += [helper.make_opsetid("local", 1)] * bool(self.functions)
        graph = self.scopes[0].graph("random", self.inputs, [value.info() for value in outputs])
        return helper.make_model(
            graph, opset_imports=opsets, functions=self.functions, ir_version=10
        )
