"""A layer of self-attention in the spellings of the exporters, and feeds that are hard on it."""

import random
from dataclasses import dataclass

import numpy as np
import onnx
import onnx.numpy_helper
import onnx.parser
from judge import Feed

HEADS = 4
SIZE = 16
WIDTH = HEADS * SIZE
WINDOW = 3
LOWEST = float(np.finfo(np.float32).min)


@dataclass(frozen=True)
class Spelling:
    """One way to write the layer."""

    key_heads: int
    has_cache: bool
    has_window: bool
    rotary: str
    scale: str
    mask: str
    product: str

    @staticmethod
    def draw(seed: int) -> "Spelling":
        """The same for the same seed."""
        pick = random.Random(seed).choice
        return Spelling(
            key_heads=pick([HEADS, HEADS, 2, 2, 1]),
            has_cache=pick([False, True]),
            has_window=pick([False, True]),
            rotary=pick(["none", "half", "interleaved", "partial"]),
            scale=pick(["queries", "both", "scores"]),
            mask=pick(["added", "guarded", "selected", "selected-guarded", "weak", "biased"]),
            product=pick(["matmul", "matmul", "flat", "einsum"]),
        )


class _Writer:
    """Each method adds nodes, and returns the name of a result."""

    def __init__(self, spelling: Spelling) -> None:
        self.spelling = spelling
        self.lines: list[str] = []
        self.constants: list[onnx.TensorProto] = []
        self.rng = np.random.default_rng(0)

    def add(self, op: str, *inputs: str, name: str = "") -> str:
        name = name or f"t{len(self.lines)}"
        self.lines.append(f"{name} = {op} ({', '.join(inputs)})")
        return name

    def constant(self, data: object, dtype: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(data, dtype), name))
        return name

    def ints(self, *elements: int) -> str:
        return self.constant(elements, np.int64)

    def random(self, *dims: int) -> str:
        return self.constant(self.rng.normal(0, 0.15, dims))

    def extent(self, x: str, axis: int) -> str:
        return self.add("Gather", self.add("Shape", x), self.ints(axis))

    def reshape(self, x: str, *dims: str | int) -> str:
        parts = [self.ints(dim) if isinstance(dim, int) else dim for dim in dims]
        return self.add("Reshape", x, self.add("Concat <axis = 0>", *parts))

    def cut(self, x: str, start: int, end: int, step: int = 1) -> str:
        return self.add("Slice", x, *(self.ints(each) for each in (start, end, -1, step)))

    def layer(self) -> None:
        self.batch, self.rows = self.extent("x", 0), self.extent("x", 1)
        heads = self.spelling.key_heads
        q, k, v = self.project(HEADS), self.project(heads), self.project(heads)
        q, k = self.rotate(q), self.rotate(k)
        if self.spelling.has_cache:
            k = self.add("Concat <axis = 2>", "past_keys", k, name="keys")
            v = self.add("Concat <axis = 2>", "past_values", v, name="values")
        self.columns = self.extent(k, 2)
        y = self.add("Transpose <perm = [0, 2, 1, 3]>", self.attend(q, *map(self.repeat, (k, v))))
        y = self.reshape(y, self.batch, self.rows, WIDTH)
        self.add("MatMul", y, self.random(WIDTH, WIDTH), name="y")

    def project(self, heads: int) -> str:
        x = self.add("MatMul", "x", self.random(WIDTH, heads * SIZE))
        x = self.add("Add", x, self.random(heads * SIZE))
        x = self.reshape(x, self.batch, self.rows, heads, SIZE)
        return self.add("Transpose <perm = [0, 2, 1, 3]>", x)

    def rotate(self, whole: str) -> str:
        kind = self.spelling.rotary
        if kind == "none":
            return whole
        width = SIZE // 2 if kind == "partial" else SIZE
        x = self.cut(whole, 0, width) if kind == "partial" else whole
        positions = self.add("Unsqueeze", self.add("Cast <to = 1>", "positions"), self.ints(1, 3))
        angles = self.add("Mul", positions, self.constant(0.5 ** np.arange(width // 2)))
        if kind == "interleaved":
            angles = self.add("Gather <axis = 3>", angles, self.ints(*np.arange(width) // 2))
            pair = (self.add("Neg", self.cut(x, 1, width, 2)), self.cut(x, 0, width, 2))
            columns = [self.add("Unsqueeze", each, self.ints(4)) for each in pair]
            turned = self.reshape(self.add("Concat <axis = 4>", *columns), 0, 0, 0, width)
        else:
            angles = self.add("Concat <axis = -1>", angles, angles)
            second = self.add("Neg", self.cut(x, width // 2, width))
            turned = self.add("Concat <axis = -1>", second, self.cut(x, 0, width // 2))
        straight = self.add("Mul", x, self.add("Cos", angles))
        y = self.add("Add", straight, self.add("Mul", turned, self.add("Sin", angles)))
        if kind == "partial":
            y = self.add("Concat <axis = -1>", y, self.cut(whole, width, SIZE))
        return y

    def repeat(self, x: str) -> str:
        repeats = HEADS // self.spelling.key_heads
        if repeats == 1:
            return x
        x = self.add("Unsqueeze", x, self.ints(2))
        x = self.add("Expand", x, self.ints(1, 1, repeats, 1, 1))
        return self.reshape(x, self.batch, HEADS, self.columns, SIZE)

    def attend(self, q: str, k: str, v: str) -> str:
        scale, product = self.spelling.scale, self.spelling.product
        if scale != "scores":
            q = self.add("Mul", q, self.constant(0.25 if scale == "queries" else 0.5))
        if scale == "both":
            k = self.add("Mul", k, self.constant(0.5))
        if product == "einsum":
            scores = self.add('Einsum <equation = "bhid,bhjd->bhij">', q, k)
        elif product == "flat":
            flat = self.add("Mul", self.batch, self.ints(HEADS))
            q = self.reshape(q, flat, self.rows, SIZE)
            k, v = (self.reshape(x, flat, self.columns, SIZE) for x in (k, v))
            scores = self.add("MatMul", q, self.add("Transpose <perm = [0, 2, 1]>", k))
            scores = self.reshape(scores, self.batch, HEADS, self.rows, self.columns)
        else:
            scores = self.add("MatMul", q, self.add("Transpose <perm = [0, 1, 3, 2]>", k))
        if scale == "scores":
            scores = self.add("Div", scores, self.constant(4))
        scores = self.mask(scores)
        if product == "flat":
            scores = self.reshape(scores, flat, self.rows, self.columns)
        weights = self.add("Softmax <axis = -1>", scores)
        if "guarded" in self.spelling.mask:
            weights = self.add("Where", self.add("IsNaN", weights), self.constant(0), weights)
        if product == "einsum":
            return self.add('Einsum <equation = "bhij,bhjd->bhid">', weights, v)
        return self.reshape(self.add("MatMul", weights, v), self.batch, HEADS, self.rows, SIZE)

    def mask(self, scores: str) -> str:
        zero, one, window = (self.constant(each, np.int64) for each in (0, 1, WINDOW))
        end = self.add("Squeeze", self.columns)
        start = self.add("Sub", end, self.add("Squeeze", self.rows))
        rows = self.add("Unsqueeze", self.add("Range", start, end, one), self.ints(1))
        distance = self.add("Sub", rows, self.add("Range", zero, end, one))
        seen = self.add("GreaterOrEqual", distance, zero)
        if self.spelling.has_window:
            seen = self.add("And", seen, self.add("Less", distance, window))
        tokens = self.add("Unsqueeze", self.add("Cast <to = 9>", "tokens"), self.ints(1, 2))
        seen = self.add("And", seen, tokens)
        kind = self.spelling.mask
        fill = self.constant(-np.inf if "guarded" in kind else -1e4 if kind == "weak" else LOWEST)
        if kind == "biased":
            bias = self.add("Mul", self.add("Cast <to = 1>", distance), self.random(HEADS, 1, 1))
            scores = self.add("Add", scores, bias)
        if kind == "weak" or "selected" in kind:
            return self.add("Where", seen, scores, fill)
        return self.add("Add", scores, self.add("Where", seen, self.constant(0), fill))


def make_layer(spelling: Spelling) -> onnx.ModelProto:
    """At opset 17, with a dynamic batch, length and past."""
    writer = _Writer(spelling)
    writer.layer()
    total = "T" if spelling.has_cache else "S"
    inputs = f"float[B,S,{WIDTH}] x, int64[B,S] positions, int64[B,{total}] tokens"
    outputs = f"float[B,S,{WIDTH}] y"
    for name in ("keys", "values") if spelling.has_cache else ():
        inputs += f", float[B,{spelling.key_heads},P,{SIZE}] past_{name}"
        outputs += f", float[B,{spelling.key_heads},T,{SIZE}] {name}"
    header = f'<ir_version: 8, opset_import: ["" : 17]> layer ({inputs}) => ({outputs})'
    model = onnx.parser.parse_model("\n".join([header, "{", *writer.lines, "}"]))
    model.graph.initializer.extend(writer.constants)
    return model


def make_feeds(spelling: Spelling) -> list[Feed]:
    """A prompt with an empty cache, a second prompt, a step, and a lone token.

    Each sequence of a batch has more padding on its left, which masks some rows throughout.
    """
    rng, feeds = np.random.default_rng(0), []
    for batch, length, cached in ((3, 6, 0), (3, 3, 2), (2, 1, 7), (1, 1, 0)):
        past = cached if spelling.has_cache else 0
        tokens = (np.arange(past + length) >= 2 * np.arange(batch)[:, None]).astype(np.int64)
        feed = {
            "x": rng.standard_normal((batch, length, WIDTH), np.float32),
            "positions": tokens.cumsum(1)[:, past:],
            "tokens": tokens,
        }
        for name in ("past_keys", "past_values") if spelling.has_cache else ():
            feed[name] = rng.standard_normal((batch, spelling.key_heads, past, SIZE), np.float32)
        feeds.append(feed)
    return feeds
