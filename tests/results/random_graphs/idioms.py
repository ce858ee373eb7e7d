"""Longer patterns from real exports, and their near misses. arithmetic.py says what a pattern is."""

import math

import arithmetic
import movement
import numpy as np
from arithmetic import is_filled, is_number
from graphs import F32, I64, is_static
from movement import any_axis, reshape_like


def reshape_to(g, x, shape):
    """Reads each dynamic dim from `x`, which has it."""
    entries = []
    for axis, dim in enumerate(shape):
        if is_static(dim) and dim > 0:
            entries.append(dim)
        elif axis < x.rank and x.shape[axis] == dim and g.chance(0.4):
            entries.append(0)
        elif dim in x.shape:
            entries.append(g.dim_of(x, x.shape.index(dim)))
        else:
            entries.append(-1 if -1 not in entries else g.dim_of(g.input([dim], F32), 0))
    return g.reshape(x, entries, shape)


def with_dims(x, axis, *dims):
    return (*x.shape[:axis], *dims, *x.shape[axis + 1 :])


def static_axis(g, x, factor=1):
    """Mostly the last one that `factor` divides."""
    axes = [i for i, dim in enumerate(x.shape) if is_static(dim) and dim and dim % factor == 0]
    return g.pick(axes[-1], *axes) if axes and x.rank < 5 else None


def channel_shuffle(g, x):
    axis = static_axis(g, x, 2)
    if axis is None:
        return None
    y = reshape_to(g, x, with_dims(x, axis, 2, x.shape[axis] // 2))
    perm = list(range(y.rank))
    first = axis if g.chance(0.8) else any_axis(g, x)
    perm[first : first + 2] = first + 1, first
    return reshape_like(g, g.transpose(y, perm), x)


def repeat_interleave(g, x):
    axis = static_axis(g, x)
    if axis is None:
        return None
    new_axis = axis + g.pick(1, 1, 0)
    y = g.unsqueeze(x, [new_axis])
    target = g.const([2 if i == new_axis else 1 for i in range(y.rank)])
    y = g.op("Expand", y, target, shape=with_dims(y, new_axis, 2))
    axis = axis if g.chance(0.8) else any_axis(g, x)
    return reshape_to(g, y, with_dims(x, axis, x.shape[axis] * 2))


def packed_heads(g, x):
    """Queries and keys from one projection."""
    axis = static_axis(g, x, 2)
    if axis is None:
        return None
    half = x.shape[axis] // 2
    if g.chance(0.5):
        y = reshape_to(g, x, with_dims(x, axis, *g.pick((2, half), (half, 2))))
        axis += y.shape[axis] != 2
        if g.chance(0.4):
            y, axis = g.transpose(y, [axis, *(i for i in range(y.rank) if i != axis)]), 0
        parts = [g.gather(y, axis, index) for index in g.pick((0, 1), (1, 0), (0, 0))]
    else:
        flat = g.input((math.prod(x.shape[:axis]), *x.shape[axis:]), x.dtype)
        parts = g.split(reshape_like(g, flat, x), axis, [half, half])
    shape = (*parts[0].shape[:-1], 1, parts[0].shape[-1])
    return [reshape_to(g, part, shape) for part in parts][-1]


def flattened_linear(g, x):
    if x.dtype != F32 or x.rank < 2 or not is_static(x.shape[-1]) or not x.shape[-1]:
        return None
    rows, depth, width = math.prod(x.shape[:-1]), x.shape[-1], g.pick(2, 4)
    flat = g.reshape(x, [-1, depth], (rows, depth))
    flip = g.pick(0, 0, 1)
    weights = g.weights((width, depth) if flip else (depth, width), F32)
    bias = g.weights(g.pick((width,), (width,), (1, width), (rows, 1)), F32)
    attributes = {"transB": flip, "alpha": g.pick(None, None, 0.5), "beta": g.pick(None, None, 2.0)}
    y = g.op("Gemm", flat, weights, bias, shape=(rows, width), **attributes)
    axes = list(range(x.rank - 1))
    axes = axes if g.chance(0.8) else axes[::-1]
    shape = [x.shape[axis] for axis in axes] + [width]
    y = g.reshape(y, [g.dim_of(x, axis) for axis in axes] + [width], shape)
    return packed_heads(g, y) or y if g.chance(0.4) else y


def transposed_product(g, x):
    if x.dtype != F32 or x.rank < 2 or not is_filled(x, range(x.rank)):
        return None
    swap = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    a, b = g.shuffled([x, g.other(x.shape, F32)])
    a, b = (g.transpose(a, swap), b) if g.chance(0.5) else (a, g.transpose(b, swap))
    y = g.op("MatMul", a, b, shape=(*a.shape[:-1], b.shape[-1]))
    return g.transpose(y, swap) if g.chance(0.3) else arithmetic.binary(g, y)


def quantized_weights(g, x):
    if x.dtype != F32 or g.opset < 13 or not x.rank or not is_static(x.shape[-1]) or not x.size:
        return None
    shape, axis = (4, x.shape[-1]), g.pick(0, 1, None)
    scale = g.const(np.abs(g.data(() if axis is None else shape[axis], F32)) / 8 + 0.01, F32)
    stored = g.const(g.data(shape, np.int8), np.int8)
    weights = g.op("DequantizeLinear", stored, scale, shape=shape, dtype=F32, axis=axis)
    if g.chance(0.5):
        weights = g.transpose(weights, [1, 0])
    else:
        weights = g.reshape(weights, shape[::-1], shape[::-1])
    return g.op("MatMul", x, weights, shape=(*x.shape[:-1], 4))


def pooled_lookup(g, x):
    if x.dtype != F32 or x.rank != 2 or not is_filled(x, [0, 1]):
        return None
    indices = g.cast(g.input((2, 1, 3), bool), I64)
    indices = g.op("Neg", indices) if g.opset >= 11 else g.op("Sub", indices, indices)
    rows = g.op("Gather", x, g.squeeze(indices, [1]), shape=(2, 3, x.shape[1]))
    if g.chance(0.4):
        rows = g.squeeze(g.input((2, 1, 3, x.shape[1]), F32), [1])
    return g.reduce(g.pick("ReduceMean", "ReduceSum"), rows, [g.pick(0, 1, 2)], g.pick(0, 0, 1))


def assign_slice(g, x):
    """x[:] = y, or nearly."""
    if not x.rank or g.opset < 11 or not is_number(x):
        return None
    limit = g.gather(g.shape_of(x), 0, 0)
    bounds = (g.const(0), limit, g.const(1))
    if g.chance(0.25):
        bounds = (g.op("Sub", limit, g.const(1)), g.const(-1), g.const(-1))
    rows = g.op("Range", *bounds, shape=x.shape[:1], listed=False)
    reduction = "add" if g.opset >= 16 and x.dtype == F32 and g.chance(0.2) else None
    updates = g.other(x.shape, x.dtype)
    return g.op("ScatterND", x, g.unsqueeze(rows, [1]), updates, shape=x.shape, reduction=reduction)


def recurrent(g, x):
    if x.dtype != F32 or x.rank != 3 or not is_static(x.shape[2]) or not is_filled(x, range(3)):
        return None
    (op_type, gates), hidden = g.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4)), 2
    weights = [g.weights((1, gates * hidden, size), F32) for size in (x.shape[2], hidden)]
    state = (1, x.shape[1], hidden)
    target = g.concat([g.const([1]), g.dim_of(x, 1), g.const([hidden])], 0)
    states = [
        g.op("Expand", g.const(g.pick(0, 0, 0.5), F32), target, shape=state)
        for _ in range(2 if op_type == "LSTM" else 1)
    ]
    results = [(F32, (x.shape[0], *state))] + [(F32, state)] * len(states)
    inputs = [g.op("Tanh", x), *weights, None, None, *states]
    return g.pick(*g.node(op_type, inputs, results, hidden_size=hidden))


def resize(g, x):
    if x.dtype != F32 or x.rank != 4 or g.opset < 11 or not is_filled(x, range(4)):
        return None
    scales = [1, 1, 1, g.pick(1, 1, 2)]
    shape = [dim * scale for dim, scale in zip(x.shape, scales)]
    modes = ("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
    attributes = {"mode": "nearest", "coordinate_transformation_mode": g.pick(*modes)}
    return g.op("Resize", x, g.const([], F32), g.const(scales, F32), shape=shape, **attributes)


def unbind(g, x):
    axis = static_axis(g, x)
    if axis is None or g.opset < 11 or x.dtype not in (F32, I64):
        return None
    size, keepdims = x.shape[axis], g.pick(0, 1)
    if g.chance(0.5):
        parts = g.op(
            "SplitToSequence", x, axis=g.axis(axis, x.rank), keepdims=keepdims, listed=False
        )
        lengths, kept = [1] * size, keepdims
    else:
        lengths, kept = [min(2, size - start) for start in range(0, size, 2)], True
        chunks = g.const(g.pick(2, lengths))
        parts = g.op("SplitToSequence", x, chunks, shape=x.shape, axis=axis, listed=False)
    index = g.random.randrange(-len(lengths), len(lengths))
    shape = with_dims(x, axis, *[lengths[index]] * kept)
    return g.op("SequenceAt", parts, g.const(index), shape=shape)


def channels_last_block(g, x):
    if x.dtype != F32 or x.rank < 3 or not is_static(x.shape[1]) or not is_filled(x, range(x.rank)):
        return None
    perm = (
        [0, *range(2, x.rank), 1] if g.chance(0.6) else [*g.shuffled(range(x.rank - 1)), x.rank - 1]
    )
    y = g.transpose(x, perm)
    for _ in range(g.pick(1, 2, 3)):
        patterns = (
            arithmetic.gelu,
            arithmetic.normalization,
            arithmetic.matmul,
            arithmetic.softmax,
        )
        y = g.pick(*patterns, arithmetic.hard_activations, movement.split)(g, y) or y
    return g.transpose(y, np.argsort(perm).tolist()) if y.rank == x.rank else y


def padded_pool(g, x):
    if not arithmetic.is_image(x):
        return None
    op_type = g.pick("MaxPool", "AveragePool")
    if g.chance(0.7):
        x = g.clip(x, g.pick(-1, 0, 1), 2) if x.dtype == F32 and g.chance(0.3) else g.op("Relu", x)
    pads = [g.pick(0, 1, 1) * (i % x.rank >= 2) for i in range(2 * x.rank)]
    x = (
        g.pad(x, pads, fill=g.pick(None, None, -np.inf if op_type == "MaxPool" else 0))
        if g.chance(0.7)
        else x
    )
    attributes, dims = arithmetic.window(g, x)
    # A fill of -inf may come out as the lowest float, whose overflow depends on rounding.
    g.scopes[-1].values[:] = [value for value in g.scopes[-1].values if value is not x]
    y = g.op(op_type, x, shape=(*x.shape[:2], *dims), listed=False, **attributes)
    return g.op("Tanh", y)


PATTERNS = [
    *(channel_shuffle, repeat_interleave, packed_heads, flattened_linear, transposed_product),
    *(quantized_weights, pooled_lookup, assign_slice, recurrent, resize, unbind),
    *(channels_last_block, padded_pool),
]
