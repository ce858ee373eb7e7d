"""Patterns of algebra and of fusions, and their near misses.

A pattern takes the builder and a value. It returns the value to go on from, or None if it does not
apply.
"""

import math

import numpy as np
from graphs import BOOL, F16, F32, F64, I32, I64, combine, is_static, sizes_of
from onnx import numpy_helper


def is_number(x):
    return x.is_float or x.dtype in (I32, I64)


def is_single_or_half(x):
    return x.dtype in (F32, F16)


def about(g, number):
    return number * 1.25 if g.chance(0.05) else number


def condition(g, x):
    """Bools that broadcast against `x`."""
    if g.is_steady(x) and is_number(x) and g.chance(0.6):
        tests = ["Less", "Greater"] + ["LessOrEqual", "GreaterOrEqual", "Equal"] * (g.opset >= 12)
        return g.either_way(g.pick(*tests), x, g.scalar(g.pick(0, 1), x), dtype=BOOL)
    if g.chance(0.5):
        return g.const(np.full(g.static_operand_shape(x), g.chance(0.5)), BOOL)
    return g.weights(g.operand_shape(x), BOOL)


def unary(g, x):
    if not is_number(x):
        return None
    ops = ["Neg", "Neg", "Abs", "Identity"]
    ops += ["Relu", "Tanh", "Sigmoid", "Erf", "LeakyRelu"] * is_single_or_half(x)
    ops += ["Floor", "Ceil", "Sign"] * (x.dtype == F32 and g.is_steady(x))
    op_type = g.pick(*ops)
    x = g.op(op_type, x)
    return g.op(op_type, x) if g.chance(0.3) else x


def binary(g, x):
    if not is_number(x):
        return None
    shape = x.shape if g.chance(0.4) else g.operand_shape(x)
    other = g.weights(shape, x.dtype) if g.chance(0.5) else g.other(shape, x.dtype)
    if g.chance(0.15):
        other = g.op("Neg", other)
    ops = ["Add", "Add", "Sub", "Mul"] + ["Min", "Max", "Sum"] * (x.dtype == F32)
    return g.either_way(g.pick(*ops), x, other)


def neutral(g, x):
    if not is_number(x):
        return None
    cases = [("Mul", 1), ("Add", 0), ("Sub", 0), ("Div", 1), ("Mul", 0)]
    if x.dtype == F32:
        cases += [("Add", -0.0), ("Sub", -0.0), ("Pow", 1), ("Min", np.inf), ("Max", -np.inf)]
    op_type, number = g.pick(*cases)
    if g.chance(0.2):
        like = g.other(g.operand_shape(x), F32)
        fill = g.op(
            "Expand", g.const(number, x.dtype), g.shape_of(like), shape=like.shape, listed=False
        )
    else:
        fill = g.const(np.full(g.static_operand_shape(x), number), x.dtype)
    return g.op(op_type, x, fill) if op_type in ("Div", "Pow") else g.either_way(op_type, x, fill)


def full_like(g, x):
    if not is_number(x):
        return None
    like = g.pick(x, x, g.other(g.operand_shape(x), F32))
    element = numpy_helper.from_array(np.array([g.pick(0, 1, 3)], x.dtype))
    attributes = {"shape": like.shape, "dtype": x.dtype, "value": element}
    fill = g.op("ConstantOfShape", g.shape_of(like), listed=False, **attributes)
    return g.either_way(g.pick("Add", "Sub", "Mul"), x, fill)


def scales_and_shifts(g, x):
    if not is_number(x):
        return None
    for _ in range(g.pick(1, 2, 2, 3)):
        op_type = g.pick("Add", "Add", "Sub", "Mul", "Mul", "Div")
        data = g.data(g.static_operand_shape(x) if g.chance(0.7) else (), x.dtype)
        if op_type == "Div":
            x = g.op("Div", x, g.const(np.abs(data) + 1, x.dtype))
        else:
            x = g.either_way(op_type, x, g.const(data, x.dtype))
    return x


def inverse(g, x):
    if not x.is_float:
        return None
    y = g.plus(g.op("Abs", g.other(g.operand_shape(x), x.dtype)), 0.5)
    y = g.op("Reciprocal", y) if g.chance(0.5) else g.op("Div", g.scalar(about(g, 1), y), y)
    return g.either_way("Mul", x, y)


def select(g, x):
    if not is_number(x):
        return None
    test = condition(g, x)
    for _ in range(g.pick(0, 1, 1, 2)):
        if g.chance(0.6):
            test = g.op("Not", test)
        else:
            test = g.either_way(g.pick("And", "Or", "Xor"), test, g.pick(test, condition(g, test)))
    return g.where(test, *g.shuffled([x, g.pick(x, g.other(g.operand_shape(x), x.dtype))]))


def casts(g, x):
    types = [x.dtype, F64] + [F32] * (x.dtype != F64 or g.is_steady(x))
    if not x.is_float:
        types += [I64, I32, np.int8, np.uint8, np.int16, BOOL]
    elif g.is_steady(x):
        types += [BOOL]
    y = x
    for dtype in map(np.dtype, [g.pick(*types), g.pick(*types), x.dtype][g.pick(0, 1) :]):
        if y.is_float and not x.is_float and dtype.kind in "iu" and dtype != I64:
            continue  # Out of range, that is undefined.
        if g.opset >= 15 and g.chance(0.3):
            y = g.op("CastLike", y, g.other((2,), dtype), shape=y.shape, dtype=dtype)
        else:
            y = g.cast(y, dtype)
    return y if is_number(y) else g.cast(y, F32)


def dropout(g, x):
    if x.dtype != F32:
        return None
    if g.opset < 12:
        return g.op("Dropout", x)
    arguments = g.pick([], [g.const(0.5, F32)], [g.const(0.5, F32), g.const(False, BOOL)])
    results = [(F32, x.shape), (BOOL, x.shape)][: g.pick(1, 2)]
    return g.node("Dropout", [x, *arguments], results)[0]


def bounds(g, x):
    if x.dtype != F32 and (g.opset < 12 or not is_number(x)):
        return None
    for _ in range(g.pick(1, 2, 2, 3)):
        low, high = sorted(g.pick(-2, -1, 0, 0, 1, 2, 6) for _ in range(2))
        spelling = g.pick("Min", "Max", "Clip", "Relu" if x.is_float else "Clip")
        if spelling == "Clip":
            x = g.clip(x, *g.pick((low, high), (low, high), (low, None), (None, high)))
        elif spelling == "Relu":
            x = g.op("Relu", x)
        else:
            x = g.either_way(spelling, x, g.scalar(high if spelling == "Min" else low, x))
    return x


def leaky_relu(g, x):
    if not x.is_float:
        return None
    scaled = g.times(x, g.pick(0.2, 0.5, 1, 2, -0.5))
    if g.chance(0.5):
        return g.either_way(g.pick("Max", "Max", "Min"), x, scaled)
    test = g.either_way(g.pick("Greater", "Less"), x, g.scalar(0, x), dtype=BOOL)
    return g.where(test, *g.shuffled([x, scaled]))


def product(g, *factors):
    """In any order. One of them may be a number."""
    factors = g.shuffled(factors)
    if isinstance(factors[0], float):
        factors[:2] = factors[1::-1]
    result = factors[0]
    for factor in factors[1:]:
        is_plain = isinstance(factor, float)
        result = g.times(result, factor) if is_plain else g.either_way("Mul", result, factor)
    return result


def gelu(g, x):
    if not is_single_or_half(x):
        return None
    if g.chance(0.5):
        sign = g.pick(1, 1, -1)
        curve = g.op("Erf", g.times(x, about(g, sign * math.sqrt(0.5))))
    else:
        sign = 1
        cube = g.op("Pow", x, g.scalar(3, x)) if g.chance(0.5) else product(g, x, x, x)
        inner = g.either_way("Add", x, g.times(cube, about(g, 0.044715)))
        curve = g.op("Tanh", g.times(inner, about(g, math.sqrt(2 / math.pi))))
    one = g.scalar(about(g, 1), x)
    gate = g.op("Sub", one, curve) if about(g, sign) == -1 else g.either_way("Add", one, curve)
    return product(g, x, gate, about(g, 0.5))


def hard_activations(g, x):
    if x.dtype != F32:
        return None
    spelling = g.random.randrange(5)
    if spelling == 0:
        return g.clip(g.plus(g.times(x, g.pick(0.2, -0.5)), 0.5), 0, about(g, 1))
    if spelling == 1:
        return g.either_way("Mul", x, g.op("HardSigmoid", x, alpha=g.pick(1 / 6, 1 / 6, None)))
    if spelling == 2:
        return g.either_way("Mul", x, g.op("Tanh", g.op("Softplus", x)))
    ramp = g.clip(g.plus(x, about(g, 3)), g.pick(0, 0, 0, 1), about(g, 6))
    return product(g, ramp, about(g, 1 / 6), *[x] * g.chance(0.6))


def is_filled(x, axes):
    return all(min(sizes_of(x.shape[axis])) > 0 for axis in axes)


def softmax(g, x):
    axis = g.random.randrange(x.rank) if x.rank else None
    if not x.is_float or axis is None or not is_filled(x, range(x.rank)):
        return None
    if g.chance(0.6):
        x = g.op("Sub", x, g.reduce("ReduceMax", x, [g.pick(axis, axis, axis, 0)]))
    if g.chance(0.3):
        return g.op(g.pick("Softmax", "LogSoftmax"), x, axis=g.axis(axis, x.rank))
    # Unlike the spelled-out form, Softmax never overflows.
    x = g.op("Tanh", x) if g.chance(0.5) or x.dtype == F16 else g.op("Min", x, g.scalar(9, x))
    x = g.op("Max", x, g.const(-9, x.dtype))
    exp = g.op("Exp", x)
    total = g.reduce("ReduceSum", exp, [axis])
    return g.op("Div", exp, total) if g.chance(0.6) else g.op("Sub", x, g.op("Log", total))


def normalization(g, x):
    axes = list(range(x.rank - g.pick(1, 1, 1, 2), x.rank)) if g.chance(0.9) else [0]
    if not x.is_float or axes[0] < 0 or not x.rank or not is_filled(x, axes):
        return None
    shape = x.shape[axes[0] :] if g.chance(0.8) else g.operand_shape(x)
    # Finite, since TensorFlow's spelling takes a difference of two products with the gain.
    gain, bias = g.op("Tanh", g.weights(shape, x.dtype), listed=False), g.weights(shape, x.dtype)
    # onnxruntime's kernel loses digits where the mean is far larger than the deviation.
    x = g.op("Tanh", x)
    mean = g.reduce("ReduceMean", x, axes) if g.chance(0.7) else None
    centered = x if mean is None else g.op("Sub", x, mean)
    square = (
        g.op("Pow", centered, g.scalar(2, x)) if g.chance(0.5) else product(g, centered, centered)
    )
    variance = g.reduce("ReduceMean", square, axes if g.chance(0.9) else axes[-1:])
    root = g.op("Sqrt", g.plus(variance, g.pick(0.01, 0.5)))
    if mean is not None and g.chance(0.25):
        factor = product(g, g.op("Reciprocal", root), gain)
        offset = g.op("Sub", bias, product(g, mean, factor))
        return g.either_way("Add", product(g, x, factor), offset)
    y = (
        g.op("Div", centered, root)
        if g.chance(0.6)
        else product(g, centered, g.op("Reciprocal", root))
    )
    y = product(g, y, gain) if g.chance(0.8) else y
    return g.either_way("Add", y, bias) if g.chance(0.7) else y


def batch_norm(g, x):
    if not x.is_float or x.rank < 2 or not is_static(x.shape[1]) or not x.shape[1]:
        return None
    channels = x.shape[1:2]
    parameters = [g.weights(channels, x.dtype) for _ in range(3)]
    variance = g.const(np.abs(g.data(channels, x.dtype)) + 0.5, x.dtype)
    epsilon = g.pick(None, 0.5)
    y = g.op("BatchNormalization", x, *parameters, variance, shape=x.shape, epsilon=epsilon)
    return scales_and_shifts(g, y) if g.chance(0.3) else y


def after_layer(g, y):
    return g.pick(batch_norm, scales_and_shifts, scales_and_shifts, binary)(g, y) or y


def spatial_pad(g, x):
    pads = [g.pick(0, 1, 1, 2) if i % x.rank >= 2 else 0 for i in range(2 * x.rank)]
    if g.chance(0.1):
        pads[g.pick(0, 1, 2)] = 1 if not is_filled(x, [2]) else g.pick(1, 2)
    if g.chance(0.1) and is_filled(x, range(x.rank)):
        return g.pad(x, pads, mode="edge")
    return g.pad(x, pads, fill=g.pick(None, None, 0, 0, 1))


def window(g, x):
    """Attributes that keep a window inside `x`, and the spatial dims that they give."""
    spatial = x.shape[2:]
    kernel = [min(g.pick(1, 2, 3), *sizes_of(dim)) for dim in spatial]
    strides = [g.pick(1, 1, 2) for _ in spatial]
    pads = [g.random.randrange(size) if g.chance(0.4) else 0 for size in kernel * 2]
    dims = [
        combine(lambda n, i=i: (n + sum(pads[i :: len(kernel)]) - kernel[i]) // strides[i] + 1, dim)
        for i, dim in enumerate(spatial)
    ]
    attributes = {"kernel_shape": kernel, "strides": strides}
    if any(pads) or g.chance(0.6):
        return {**attributes, "pads": pads}, dims
    if g.chance(0.6):
        return {**attributes, "auto_pad": "VALID"}, dims
    dims = [(dim + (stride - 1)) // stride for dim, stride in zip(spatial, strides)]
    fits = all(size >= stride for size, stride in zip(kernel, strides))
    return ({**attributes, "auto_pad": "SAME_UPPER"}, dims) if fits else window(g, x)


def is_image(x):
    return is_single_or_half(x) and x.rank in (3, 4) and is_filled(x, range(1, x.rank))


def conv(g, x):
    if not is_single_or_half(x) or x.rank not in (3, 4) or not is_static(x.shape[1]):
        return None
    x = spatial_pad(g, x) if g.chance(0.4) else x
    if not is_image(x):
        return None
    groups = g.pick(*(count for count in (1, 1, 2, 3) if x.shape[1] % count == 0))
    channels = groups * g.pick(1, 2, 3)
    attributes, dims = window(g, x)
    kernel = attributes["kernel_shape"]
    op_type, shape = "Conv", (channels, x.shape[1] // groups, *kernel)
    if g.chance(0.25):
        op_type, shape, attributes = "ConvTranspose", (x.shape[1], channels // groups, *kernel), {}
        dims = [dim + (size - 1) for dim, size in zip(x.shape[2:], kernel)]
    parameters = [g.weights(shape, x.dtype), g.weights((channels,), x.dtype)][: g.pick(1, 2)]
    attributes |= {"shape": (x.shape[0], channels, *dims), "group": groups}
    y = after_layer(g, g.op(op_type, x, *parameters, **attributes))
    if g.chance(0.2):
        after_layer(g, g.op(op_type, g.other(x.shape, x.dtype), *parameters, **attributes))
    return y


def pool(g, x):
    if not is_image(x):
        return None
    if g.chance(0.25):
        return g.reduce("ReduceMean", x, list(range(2, x.rank)), keepdims=g.pick(1, 1, 0))
    x = g.op("Relu", x) if g.chance(0.5) else x
    x = spatial_pad(g, x) if g.chance(0.6) else x
    attributes, dims = window(g, x)
    shape = (*x.shape[:2], *dims)
    if g.chance(0.5):
        return g.op("AveragePool", x, shape=shape, count_include_pad=g.pick(None, 1), **attributes)
    results = [(x.dtype, shape)] + [(I64, shape)] * (g.is_steady(x) and g.chance(0.2))
    return g.node("MaxPool", [x], results, **attributes)[0]


def matmul(g, x):
    if not is_number(x) or not x.rank or not is_filled(x, [x.rank - 1]):
        return None
    x = g.times(x, 2) if g.chance(0.2) else x
    depth, width = x.shape[-1], g.pick(1, 2, 3, 4, 6)
    for _ in range(g.pick(1, 1, 1, 2, 3)):
        width = width if g.chance(0.7) else g.pick(1, 2, 4)
        shape = (*x.shape[:-1], width)
        if x.rank == 2 and x.is_float and g.chance(0.4):
            flip = g.pick(0, 1)
            weights = g.weights((width, depth) if flip else (depth, width), x.dtype)
            bias = g.weights(g.pick((), (width,), (1, width), (x.shape[0], 1), shape), x.dtype)
            operands = [x, weights] + [bias] * (g.opset < 11 or g.chance(0.7))
            factors = {"alpha": g.pick(None, 0.5), "beta": g.pick(None, 2.0)}
            y = g.op("Gemm", *operands, shape=shape, transB=flip, **factors)
        else:
            if g.chance(0.2):
                weights = g.transpose(g.weights((width, depth), x.dtype), [1, 0])
            else:
                weights = g.weights((depth, width), x.dtype)
            y = g.op("MatMul", x, weights, shape=shape)
            y = g.either_way("Add", y, g.weights((width,), x.dtype)) if g.chance(0.6) else y
        y = after_layer(g, y) if g.chance(0.5) else y
    return y


def quantization(g, x):
    if x.dtype != F32 or g.opset < 10 or not g.is_steady(x):
        return None
    axis = g.random.randrange(x.rank) if x.rank and g.opset >= 13 and g.chance(0.5) else None
    if axis is not None and not (is_static(x.shape[axis]) and x.shape[axis]):
        return None
    shape, dtype = () if axis is None else (x.shape[axis],), np.dtype(g.pick(np.int8, np.uint8))
    for turn in range(g.pick(1, 2, 2)):
        if turn == 0 or g.chance(0.3):
            scale, zero = np.abs(g.data(shape, F32)) / 16 + 0.01, g.data(shape, dtype)
        parameters = [g.const(scale, F32), g.const(zero, dtype)]
        x = g.op(
            "QuantizeLinear", x, *parameters, shape=x.shape, dtype=dtype, axis=axis, listed=False
        )
        x = g.op("DequantizeLinear", x, *parameters, shape=x.shape, dtype=F32, axis=axis)
    return x


PATTERNS = [
    *(unary, unary, binary, binary, neutral, scales_and_shifts, inverse, select, casts, dropout),
    *(bounds, leaky_relu, gelu, hard_activations, softmax, normalization, batch_norm),
    *(conv, conv, conv, pool, pool, matmul, matmul, quantization, full_like),
]
