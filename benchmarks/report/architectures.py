"""Models with random weights, shaped like exports of well-known architectures."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import onnx

from .tracer import BOOL, END, FLOAT, INT64, Tracer

LOWEST = float(np.finfo(np.float32).min)
HEADS_FIRST = [0, 2, 1, 3]


@dataclass(frozen=True)
class Decoder:
    """By default it is narrow, so that the file is all graph."""

    layers: int
    heads: int = 4
    key_heads: int = 2
    head_size: int = 4
    inner: int = 32
    vocabulary: int = 128
    experts: int = 0
    has_cache: bool = False
    folds_constants: bool = False

    @property
    def width(self) -> int:
        return self.heads * self.head_size


def _attend(t: Tracer, query: str, turned: str, value: str, mask: str, head_size: int) -> str:
    """scaled_dot_product_attention of transposed keys. The result has the heads behind the tokens."""
    factors = (t("Cast", t("Sqrt", 1 / math.sqrt(head_size)), to=FLOAT) for _ in range(2))
    scores = t("MatMul", t("Mul", query, next(factors)), t("Mul", turned, next(factors)))
    weights = t("Softmax", t("Add", scores, mask), axis=-1)
    return t("Transpose", t("MatMul", weights, value), perm=HEADS_FIRST)


def _rms_norm(t: Tracer, name: str, x: str, width: int) -> str:
    with t.module(name):
        x = t("Cast", x, to=FLOAT)
        variance = t("ReduceMean", t("Pow", x, 2.0), axes=[-1], keepdims=1)
        scaled = t("Mul", x, t("Div", 1.0, t("Sqrt", t("Add", variance, 1e-6))))
        return t("Mul", t.weight(width, mean=1), t("Cast", scaled, to=FLOAT))


def _causal_mask(t: Tracer, x: str, positions: str, padding: str) -> str:
    total = t.size(padding, 1)
    keys = t("Range", 0, t("Cast", total, to=INT64), 1)
    is_later = t("Greater", keys, t("Reshape", positions, [-1, 1]))
    mask = t("Mul", t.full(t.sizes(t.size(x, 1), total), LOWEST), t("Cast", is_later, to=FLOAT))
    mask = t.expand(t("Unsqueeze", t("Unsqueeze", mask, [0]), [1]), t.size(x, 0), 1, -1, -1)
    is_real = t("Cast", t("Unsqueeze", t("Unsqueeze", padding, [1]), [2]), to=FLOAT)
    is_padding = t("Equal", t("Add", t.narrow(mask, 3, 0, total), is_real), 0.0)
    return t("Where", t("Cast", is_padding, to=BOOL), LOWEST, t.narrow(mask, 3, 0, total))


def _rotary_tables(t: Tracer, position_ids: str, head_size: int) -> list[str]:
    with t.module("rotary_emb"):
        speeds = 10000 ** -np.arange(0, 1, 2 / head_size).reshape(1, -1, 1)
        rows = t.expand(t.constant(speeds), t.size(position_ids, 0), -1, 1)
        angles = t("MatMul", rows, t("Cast", t("Unsqueeze", position_ids, [1]), to=FLOAT))
        angles = t("Transpose", angles, perm=[0, 2, 1])
        angles = t("Concat", angles, angles, axis=-1)
        return [t("Cast", t("Mul", t(op, angles), 1.0), to=FLOAT) for op in ("Cos", "Sin")]


def _rotate(t: Tracer, x: str, cos: str, sin: str) -> str:
    half = t("Cast", t("Cast", t("Div", t.size(x, 3), 2), to=INT64), to=INT64)
    turned = t("Concat", t("Neg", t.narrow(x, 3, half, END)), t.narrow(x, 3, 0, half), axis=-1)
    return t("Add", t("Mul", x, cos), t("Mul", turned, sin))


def _repeat_heads(t: Tracer, x: str, times: int) -> str:
    batch, heads, length, size = (t.size(x, axis) for axis in range(4))
    repeated = t.expand(t("Unsqueeze", x, [2]), batch, heads, times, length, size)
    return t.view(repeated, batch, t("Mul", heads, times), length, size)


def _grouped_attention(
    t: Tracer, c: Decoder, x: str, mask: str, tables: list[str], cache: list[str]
) -> str:
    batch, tokens = t.size(x, 0), t.size(x, 1)

    def project(name: str, heads: int) -> str:
        flat = t.linear(name, x, c.width, heads * c.head_size)
        return t("Transpose", t.view(flat, batch, tokens, -1, c.head_size), perm=HEADS_FIRST)

    cos, sin = (t("Unsqueeze", table, [1]) for table in tables)
    query = _rotate(t, project("q_proj", c.heads), cos, sin)
    pair = [_rotate(t, project("k_proj", c.key_heads), cos, sin), project("v_proj", c.key_heads)]
    for index, past in enumerate(cache):
        pair[index] = t("Concat", past, pair[index], axis=-2)
        t.output(pair[index], ["batch", c.key_heads, "total", c.head_size])
    key, value = (_repeat_heads(t, each, c.heads // c.key_heads) for each in pair)
    mask = t.narrow(mask, 3, 0, t.size(key, 2))
    mixed = _attend(t, query, t("Transpose", key, perm=[0, 1, 3, 2]), value, mask, c.head_size)
    return t.linear("o_proj", t.view(mixed, batch, tokens, -1), c.width, c.width)


def _gated_mlp(t: Tracer, c: Decoder, x: str) -> str:
    gate, up = (t.linear(name, x, c.width, c.inner) for name in ("gate_proj", "up_proj"))
    return t.linear("down_proj", t("Mul", t("Mul", gate, t("Sigmoid", gate)), up), c.inner, c.width)


def _mixture(t: Tracer, c: Decoder, x: str) -> str:
    """Each token goes to its two best experts."""
    batch, tokens, width = (t.size(x, axis) for axis in range(3))
    x = t.view(x, -1, width)
    scores = t("Softmax", t.linear("gate", x, c.width, c.experts), axis=1)
    shares, chosen = t.results(2, "TopK", scores, t("Reshape", 2, [1]), axis=-1)
    shares = t("Cast", t("Div", shares, t("ReduceSum", shares, [-1])), to=FLOAT)
    total = t.full(t.sizes(t("Mul", batch, tokens), width), 0.0)
    routes = t("Transpose", t("OneHot", chosen, c.experts, [0, 1], axis=-1), perm=[2, 1, 0])
    for expert in range(c.experts):
        places = t("NonZero", t("Cast", t("Gather", routes, expert, axis=0), to=BOOL))
        columns = t.results(2, "Split", t("Transpose", places, perm=[1, 0]), [1, 1], axis=1)
        rank, token = (t("Squeeze", column, [1]) for column in columns)
        rows = t.view(t("Gather", t("Unsqueeze", x, [0]), token, axis=1), -1, width)
        with t.module(f"experts.{expert}"):
            y = _gated_mlp(t, c, rows)
        table = t("Unsqueeze", shares, [2])
        place = t("Add", t("Mul", token, t("Gather", t("Shape", table), [1], axis=0)), rank)
        share = t("Gather", t("Flatten", table, axis=2), place, axis=0)
        depth = t("Gather", t("Shape", table), [2], axis=0)
        share = t("Reshape", share, t("Concat", t("Shape", place), depth, axis=0))
        y = t("Cast", t("Mul", y, share), to=FLOAT)
        indices = t("Expand", t("Unsqueeze", token, [1]), t("Shape", y))
        total = t("ScatterElements", total, indices, y, axis=0, reduction="add")
    return t.view(total, batch, tokens, width)


def decoder(c: Decoder) -> onnx.ModelProto:
    """Llama and its kin, or with experts Mixtral."""
    t = Tracer(folds_constants=c.folds_constants)
    ids = t.input("input_ids", INT64, ["batch", "sequence"])
    padding = t.input("attention_mask", INT64, ["batch", "total" if c.has_cache else "sequence"])
    position_ids = t.input("position_ids", INT64, ["batch", "sequence"])
    cache_dims: list[int | str] = ["batch", c.key_heads, "past", c.head_size]
    kinds = ("key", "value") if c.has_cache else ()
    caches = [
        [t.input(f"past_key_values.{layer}.{kind}", FLOAT, cache_dims) for kind in kinds]
        for layer in range(c.layers)
    ]
    x = t("Gather", t.weight(c.vocabulary, c.width, deviation=1), ids)
    past = t.size(caches[0][0], 2) if c.has_cache else 0
    mask = _causal_mask(t, x, t("Range", past, t("Add", past, t.size(x, 1)), 1), padding)
    tables = _rotary_tables(t, position_ids, c.head_size)
    for layer, cache in enumerate(caches):
        with t.module(f"layers.{layer}"):
            y = _rms_norm(t, "input_layernorm", x, c.width)
            with t.module("self_attn"):
                y = _grouped_attention(t, c, y, mask, tables, cache)
            x = t("Add", x, y)
            y = _rms_norm(t, "post_attention_layernorm", x, c.width)
            with t.module("block_sparse_moe" if c.experts else "mlp"):
                y = _mixture(t, c, y) if c.experts else _gated_mlp(t, c, y)
            x = t("Add", x, y)
    logits = t.linear("lm_head", _rms_norm(t, "norm", x, c.width), c.width, c.vocabulary)
    t.output(logits, ["batch", "sequence", c.vocabulary])
    return t.model()


def encoder(layers: int, heads: int, head_size: int = 64) -> onnx.ModelProto:
    """BERT."""
    t, width = Tracer(folds_constants=True), heads * head_size

    def normalize(x: str) -> str:
        gain, bias = t.weight(width, mean=1), t.weight(width)
        return t("LayerNormalization", x, gain, bias, axis=-1, epsilon=1e-12)

    def project(name: str, x: str) -> str:
        y = t.linear(name, x, width, width, bias=True)
        y = t.view(y, t.size(y, 0), t.size(y, 1), heads, head_size)
        return t("Transpose", y, perm=[0, 2, 3, 1] if name == "key" else HEADS_FIRST)

    ids = t.input("input_ids", INT64, ["batch", "sequence"])
    padding = t.input("attention_mask", INT64, ["batch", "sequence"])
    tokens = t.size(ids, 1)
    positions = t.narrow(t.constant([range(512)]), 1, 0, tokens)
    words = t("Gather", t.weight(4000, width), ids)
    x = normalize(t("Add", words, t("Gather", t.weight(512, width), positions)))
    mask = t("Unsqueeze", t("Unsqueeze", padding, [1]), [2])
    mask = t.expand(mask, t.size(padding, 0), 1, tokens, t.size(padding, 1))
    mask = t("Sub", 1.0, t("Cast", mask, to=FLOAT))
    mask = t("Where", t("Cast", mask, to=BOOL), LOWEST, mask)
    for layer in range(layers):
        with t.module(f"layer.{layer}"):
            query, key, value = (project(name, x) for name in ("query", "key", "value"))
            y = _attend(t, query, key, value, mask, head_size)
            y = t.view(y, t.size(x, 0), t.size(x, 1), width)
            x = normalize(t("Add", t.linear("dense", y, width, width, bias=True), x))
            y = t.linear("intermediate", x, width, 4 * width, bias=True)
            y = t("Mul", t("Mul", y, t("Add", t("Erf", t("Div", y, math.sqrt(2))), 1.0)), 0.5)
            x = normalize(t("Add", t.linear("output", y, 4 * width, width, bias=True), x))
    t.output(x, ["batch", "sequence", width])
    return t.model()


def resnet(width: int, side: int) -> onnx.ModelProto:
    """ResNet-18, before the exporter folds its BatchNormalizations."""
    t = Tracer(folds_constants=False)

    def convolve(x: str, before: int, after: int, size: int, stride: int) -> str:
        weight = t.weight(after, before, size, size, deviation=1 / math.sqrt(before) / size)
        y = t(
            "Conv", x, weight, kernel_shape=[size] * 2, pads=[size // 2] * 4, strides=[stride] * 2
        )
        statistics = (t.weight(after, mean=mean) for mean in (1, 0, 0, 1))
        return t("BatchNormalization", y, *statistics, epsilon=1e-5, momentum=0.9)

    x = t("Relu", convolve(t.input("image", FLOAT, ["batch", 3, side, side]), 3, width, 7, 2))
    x = t("MaxPool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2])
    for stride in (1, 1, 2, 1, 2, 1, 2, 1):
        before, width = width, width * stride
        y = convolve(t("Relu", convolve(x, before, width, 3, stride)), width, width, 3, 1)
        x = t("Relu", t("Add", y, x if stride == 1 else convolve(x, before, width, 1, stride)))
    pooled = t("Flatten", t("GlobalAveragePool", x))
    t.output(t("Gemm", pooled, t.weight(1000, width), t.weight(1000), transB=1), ["batch", 1000])
    return t.model()
