"""Patterns of data movement and of shape arithmetic. arithmetic.py says what a pattern is."""

import math

import arithmetic
import numpy as np
from arithmetic import is_filled, is_number
from graphs import BOOL, F32, I32, I64, broadcast, combine, is_static, sizes_of

LARGEST = 2**63 - 1


def any_axis(g, x):
    return g.random.randrange(x.rank)


def permutation(g, x):
    return g.shuffled(range(x.rank))


def transpose(g, x):
    return g.transpose(x, permutation(g, x))


def size_entry(g, x, axes):
    """The product of some dims, computed from the shape."""
    entry = g.dim_of(x, axes[0])
    for axis in axes[1:]:
        entry = g.op("Mul", entry, g.dim_of(x, axis))
    return g.cast(g.cast(entry, I32), I64) if g.chance(0.05) else entry


def regroup(g, x):
    """Joins and splits dims, with a target in any of the spellings that exporters use."""
    shape, entries, axis = [], [], 0
    while axis < x.rank:
        axes = list(range(axis, min(axis + g.pick(1, 1, 2, 3), x.rank)))
        axis += len(axes)
        dim = math.prod(x.shape[i] for i in axes)
        factor = g.pick(1, 1, 2, 3) if len(shape) < 4 else 1
        factor = factor if all(size % factor == 0 for size in sizes_of(dim)) else 1
        if is_static(dim) and dim > 0 and g.chance(0.8):
            entry = dim // factor
        elif axes == [len(shape)] and factor == 1 and g.chance(0.4):
            entry = 0
        else:
            entry = size_entry(g, x, axes)
            entry = g.op("Div", entry, g.const([factor])) if factor > 1 else entry
        parts = [(dim // factor, entry)] + [(factor, factor)] * (factor > 1 or g.chance(0.1))
        for part, spelled in parts if entry == 0 else g.shuffled(parts):
            shape.append(part)
            entries.append(spelled)
    if not shape or len(shape) > 6:
        return None
    free = g.random.randrange(len(shape))
    others = math.prod(shape[:free] + shape[free + 1 :])
    if g.chance(0.5 if min(sizes_of(others)) > 0 else 0.1):
        entries[free] = -1
    return g.reshape(x, entries, shape)


def reshape_like(g, x, like):
    if not like.rank:
        return g.op("Reshape", x, g.const(np.zeros(0)), shape=())
    entries = [
        dim if is_static(dim) and dim > 0 and g.chance(0.8) else g.dim_of(like, axis)
        for axis, dim in enumerate(like.shape)
    ]
    return g.reshape(x, entries, like.shape)


def view(g, x):
    ones = [axis for axis, dim in enumerate(x.shape) if dim == 1]
    spelling = g.random.randrange(6)
    if spelling == 0 and ones:
        return g.squeeze(x, ones[: g.pick(1, 2)])
    if spelling == 1 and x.rank < 4:
        count = g.pick(1, 1, 2)
        return g.unsqueeze(x, sorted(g.random.sample(range(x.rank + count), count)))
    if spelling == 2 and x.rank:
        axis = any_axis(g, x)
        shape = (math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))
        return g.op("Flatten", x, shape=shape, axis=g.axis(axis, x.rank))
    if spelling == 3 and is_static(*x.shape) and x.size and x.rank:
        shape = g.shuffled(x.shape)
        return g.reshape(x, shape, shape)
    return regroup(g, x)


def elementwise(g, x):
    patterns = (arithmetic.unary, arithmetic.binary, arithmetic.scales_and_shifts)
    rare = (arithmetic.casts, arithmetic.select, arithmetic.bounds, arithmetic.quantization)
    return g.pick(*patterns, *patterns, *rare)(g, x)


def view_and_back(g, x):
    y = view(g, x)
    if y is None or not is_number(x):
        return y
    if g.chance(0.4):
        y = g.either_way("Add", y, reshape_like(g, g.other(x.shape, x.dtype), y))
    z = elementwise(g, y) or y
    return reshape_like(g, z, x) if z.shape == y.shape else z


def transpose_and_back(g, x):
    perm = permutation(g, x)
    y = g.transpose(x, perm)
    for _ in range(g.pick(0, 1, 1, 2)):
        if g.chance(0.3) and is_number(y) and y.rank == x.rank:
            shape = [y.shape[perm.index(axis)] for axis in range(x.rank)]
            other = g.transpose(g.other(shape, y.dtype), perm)
            joins = y.rank and g.chance(0.5)
            y = g.concat([y, other], any_axis(g, y)) if joins else g.either_way("Sub", y, other)
        else:
            patterns = (elementwise, elementwise, reduction, pad, split, slices, gather, view)
            y = g.pick(*patterns, arithmetic.softmax, arithmetic.matmul)(g, y) or y
    return g.transpose(y, np.argsort(perm).tolist()) if y.rank == x.rank else transpose(g, y)


def shuffle(g, x):
    for pattern in g.pick((view, transpose, view), (transpose, view, transpose, view, transpose)):
        x = pattern(g, x) or x
    return x


def heads(g, x):
    y = arithmetic.matmul(g, x)
    for _ in range(g.pick(1, 2) if y else 0):
        y = g.pick(view, transpose)(g, y) or y
    return y and g.times(y, 3)


def reduction(g, x):
    if not x.rank or not is_number(x):
        return None
    axes = sorted(g.random.sample(range(x.rank), min(g.pick(1, 1, 2), x.rank)))
    if not is_filled(x, axes):
        return None
    if g.chance(0.15) and g.is_steady(x) and x.dtype == F32 and is_filled(x, range(x.rank)):
        shape = [1 if i == axes[0] else dim for i, dim in enumerate(x.shape)]
        return g.cast(g.op("ArgMax", x, shape=shape, dtype=I64, axis=axes[0]), F32)
    op_type = g.pick("ReduceSum", "ReduceMax", "ReduceMean" if x.is_float else "ReduceMin")
    keepdims = g.pick(0, 1)
    y = g.reduce(op_type, x, axes, keepdims)
    if g.chance(0.4):
        return g.squeeze(y, axes) if keepdims else g.unsqueeze(y, axes)
    return y


def pad(g, x):
    if not x.rank or not x.is_float:
        return None
    for _ in range(g.pick(1, 1, 2)):
        pads = [g.pick(0, 0, 0, 1, 2) if g.chance(0.7) else 0 for _ in range(2 * x.rank)]
        axis = any_axis(g, x)
        if min(sizes_of(x.shape[axis])) > 1 and g.chance(0.15):
            pads[axis] = -1
        if is_filled(x, range(x.rank)) and min(pads) >= 0 and g.chance(0.2):
            x = g.pad(x, pads, mode="edge")
        else:
            x = g.pad(x, pads, fill=g.pick(None, 0, 1))
    return x


def slices(g, x):
    if not x.rank:
        return None
    axis = any_axis(g, x)
    for _ in range(g.pick(1, 2, 2)):
        axis = axis if g.chance(0.6) else any_axis(g, x)
        forward = [
            (0, LARGEST),
            (1, LARGEST),
            (0, -1),
            (-2, LARGEST),
            (0, 1),
            (1, 3),
            (0, 4),
            (-3, 2),
        ]
        if g.chance(0.2) and g.opset >= 10:
            x = g.slice(
                x, axis, *g.pick((-1, -LARGEST), (2, 0), (-2, -9), (9, -LARGEST)), g.pick(-1, -2)
            )
        else:
            x = g.slice(x, axis, *g.pick(*forward), g.pick(1, 1, 1, 2))
    return x


def computed_slice(g, x):
    """Up to a dim, or to half of one, of this or of another value."""
    if not x.rank or g.opset < 10:
        return None
    axis = any_axis(g, x)
    source = x if g.chance(0.6) else g.other([g.pick(*g.symbols)], F32)
    source_axis = axis if source is x else 0
    end, size = g.dim_of(source, source_axis), source.shape[source_axis]
    offset, divisor = g.pick((0, 1), (0, 1), (1, 2), (-1, 1), (1, 1), (-3, 2))
    end = g.op("Add", end, g.const([offset])) if offset else end
    end = g.op("Div", end, g.const([divisor])) if divisor > 1 else end
    start = g.pick(0, 0, 1)
    length = combine(
        lambda n, m: len(range(n)[start : int((m + offset) / divisor)]), x.shape[axis], size
    )
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    return g.op("Slice", x, g.const([start]), end, g.const([axis]), shape=shape)


def pieces(g, x, axis):
    """Consecutive parts of `x`."""
    dim = x.shape[axis]
    if is_static(dim) and dim > 1 and g.chance(0.5):
        first = g.pick(1, dim // 2)
        return g.split(x, axis, [first, dim - first])
    if is_static(dim) and 1 < dim < 5 and g.chance(0.4):
        return [g.unsqueeze(g.gather(x, axis, index), [axis]) for index in range(dim)]
    cut = g.pick(1, 2, -1)
    return [g.slice(x, axis, 0, cut), g.slice(x, axis, g.pick(cut, cut, cut, 1), LARGEST)]


def split(g, x):
    if not x.rank:
        return None
    axis = any_axis(g, x)
    parts = pieces(g, x, axis)
    if g.chance(0.3):
        return [view(g, part) for part in parts][-1]
    if g.chance(0.3) and is_number(x):
        parts[-1] = g.op("Neg", parts[-1])
    parts = g.shuffled(parts) if g.chance(0.4) else parts
    return g.concat(parts, axis) if g.chance(0.8) else parts[0]


def concat(g, x):
    if not x.rank:
        return None
    axis = any_axis(g, x)

    def neighbour(shape, axis):
        dim = g.pick(0, 1, 2, shape[axis], *g.symbols)
        return g.other((*shape[:axis], dim, *shape[axis + 1 :]), x.dtype)

    parts = g.shuffled([x] + [neighbour(x.shape, axis) for _ in range(g.pick(0, 1, 1, 2))])
    y = g.concat(parts, axis)
    sizes = [part.shape[axis] for part in parts]
    spelling = g.random.randrange(5)
    if spelling == 0:
        axis = g.pick(axis, any_axis(g, x))
        return g.concat(g.shuffled([y, neighbour(y.shape, axis)]), axis)
    if spelling == 1 and is_static(*sizes) and min(sizes) > 0:
        return g.pick(*g.split(y, axis, g.pick(sizes, sizes[::-1])))
    if spelling == 2 and is_static(sizes[0]):
        return g.slice(y, axis, *g.pick((0, sizes[0]), (sizes[0], LARGEST), (1, -1)))
    return gather(g, y) if spelling == 3 else y


def stack(g, x):
    if x.rank > 3:
        return None
    axis = g.random.randint(0, x.rank)
    parts = [x] + [g.other(x.shape, x.dtype) for _ in range(g.pick(1, 2))]
    if g.opset < 11 or g.chance(0.7):
        return g.concat([g.unsqueeze(part, [axis]) for part in parts], axis)
    sequence = g.op("SequenceConstruct", *parts[1:], listed=False)
    sequence = g.op("SequenceInsert", sequence, x, listed=False)
    if g.chance(0.5):
        return g.op("SequenceAt", sequence, g.const(g.pick(0, 1, -1)), shape=x.shape)
    shape = (*x.shape[:axis], len(parts), *x.shape[axis:])
    return g.op("ConcatFromSequence", sequence, shape=shape, axis=axis, new_axis=1)


def gather(g, x):
    axis = any_axis(g, x) if x.rank else None
    size = 0 if axis is None else min(sizes_of(x.shape[axis]))
    if size == 0:
        return None
    first = g.random.randrange(size)
    choices = [first, [first], list(range(first, size)), g.shuffled(range(size)), [[0], [first]]]
    choices += [-1, [-1], [-1, 0], list(range(-size, 0))] * (g.opset >= 11)
    return g.gather(x, axis, g.pick(*choices))


def expand(g, x):
    if g.chance(0.25) and x.rank:
        repeats = [g.pick(1, 1, 1, 2) for _ in x.shape]
        shape = [dim * count for dim, count in zip(x.shape, repeats)]
        return g.op("Tile", x, g.const(repeats), shape=shape)
    dims = [g.pick(1, 2, *g.symbols) if dim == 1 else g.pick(dim, 1) for dim in x.shape]
    like = g.other([2] * (x.rank < 4 and g.chance(0.2)) + dims, x.dtype)
    target = g.const(like.shape) if is_static(*like.shape) and g.chance(0.5) else g.shape_of(like)
    if g.chance(0.3) and g.opset >= 11:  # How PyTorch resolves a -1.
        minus = g.op("Equal", target, g.const(np.full(target.shape, -1)), dtype=BOOL)
        target = g.where(minus, g.const(np.ones(target.shape)), target)
    y = g.op("Expand", x, target, shape=broadcast(x.shape, like.shape))
    return g.either_way("Mul", y, like) if is_number(y) and g.chance(0.6) else y


def dim_arithmetic(g, x):
    """Integers computed from dims, which end up as outputs."""
    if not x.rank:
        return None
    number = g.dim_of(x, any_axis(g, x))
    for _ in range(g.pick(1, 2, 3)):
        ops = (
            ["Add", "Sub", "Mul", "Div"]
            + ["Mod"] * (g.opset >= 10)
            + ["Min", "Max"] * (g.opset >= 12)
        )
        op_type = g.pick(*ops)
        if op_type in ("Div", "Mod"):
            number = g.op(op_type, number, g.const([g.pick(1, 2, 3, -2)]))
        else:
            other = (
                g.dim_of(x, any_axis(g, x)) if g.chance(0.5) else g.const([g.pick(-1, 0, 1, 2, 5)])
            )
            number = g.either_way(op_type, number, other)
    if g.chance(0.5):
        test = g.pick("Equal", "Less", "Greater")
        g.either_way(test, number, g.const([g.pick(-1, 0, 1, 2)]), dtype=BOOL)
    if g.chance(0.2):
        g.op("Size", x, shape=(), dtype=I64)
    return x


def positions(g, x):
    if not x.rank or g.opset < 11 or not is_number(x):
        return None
    limit = g.gather(g.shape_of(x), 0, x.rank - 1)
    steps = g.op("Range", g.const(0), limit, g.const(1), shape=x.shape[-1:])
    return g.either_way("Add", x, g.cast(steps, x.dtype))


PATTERNS = [
    *(transpose, view, view, view_and_back, view_and_back, transpose_and_back, transpose_and_back),
    *(shuffle, reduction, pad, slices, computed_slice, split, concat, stack, gather, expand),
    *(dim_arithmetic, positions, heads),
]
