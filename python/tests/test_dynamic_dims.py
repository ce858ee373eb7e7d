"""A model whose static dims change must give, in onnxruntime, what the old one gave."""

import re
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

import graft

RNG = np.random.default_rng(0)


def parse(text, opset=18):
    """`{RANDOM n}` stands for so many weights."""
    text = re.sub(r"RANDOM (\d+)", lambda m: ",".join(map(str, RNG.normal(size=int(m[1])))), text)
    return graft.parse(f'<ir_version: 10, opset_import: ["": {opset}, "lib": 1]>\ng {text}')


def run(model, x):
    return onnxruntime.InferenceSession(model.to_bytes()).run(None, {"x": x})[0]


def freed(model, shape):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*node")
        result = model.copy().fix_inputs({"x": shape})
    onnx.checker.check_model(result.to_proto(), full_check=True)
    return result


def dims_of(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


# `B` is the old batch size, and `3B` three times that.
FOR_ANY_BATCH = {
    "flatten": "(float[B,3,4] x) => (float[B,12] y) <int64[2] s = {B,-1}> { y = Reshape(x, s) }",
    "shared target": """(float[B,4] x) => (float[B,2,2] y)
        <int64[3] s = {B,2,2}, float[4] w = {1,2,3,4}, int64[3] r = {1,2,2}> {
        a = Reshape(x, s) b = Reshape(w, r) n = Neg(x) c = Reshape(n, s) y = Sum(a, b, c) }""",
    "windows": """(float[B,6,4] x) => (float[B,6,4] y)
        <int64[3] a = {3B,2,4}, int64[3] b = {B,6,4}> {
        w = Reshape(x, a) s = Softmax<axis = 1>(w) y = Reshape(s, b) }""",
    "sequence first": """(float[B,3,4] x) => (float[B,3,4] y)
        <int64[3] a = {3,2B,2}, int64[2] b = {3B,4}, int64[3] c = {3,B,4}> {
        t = Transpose<perm = [1,0,2]>(x) h = Reshape(t, a) q = Transpose<perm = [1,0,2]>(h)
        k = Transpose<perm = [1,2,0]>(h) s = MatMul(q, k) v = MatMul(s, q)
        u = Transpose<perm = [1,0,2]>(v) f = Reshape(u, b) n = Neg(f) r = Reshape(n, c)
        y = Transpose<perm = [1,0,2]>(r) }""",
    "class token": """(float[B,3,2] x) => (float[B,4,2] y)
        <float[1,1,2] t = {5,6}, int64[3] s = {B,1,2}> {
        e = Expand(t, s) y = Concat<axis = 1>(e, x) }""",
    "tiled token": """(float[B,3,2] x) => (float[B,4,2] y)
        <float[1,1,2] t = {5,6}, int64[3] s = {B,1,1}> {
        e = Tile(t, s) y = Concat<axis = 1>(e, x) }""",
    "state": """(float[B,3,2] x) => (float[B,3,1,2] y)
        <float[1,6,2] w = {RANDOM 12}, float[1,6,2] r = {RANDOM 12}, int64[3] s = {1,B,2}> {
        h = ConstantOfShape<value = float[1] {0.5}>(s) t = Transpose<perm = [1,0,2]>(x)
        o = GRU<hidden_size = 2>(t, w, r, "", "", h) y = Transpose<perm = [2,0,1,3]>(o) }""",
    "mask": """(float[B,1,3] x) => (float[B,2,3] y) <int64[3] s = {B,2,3}> { y = Expand(x, s) }""",
    "whole slice": """(float[B,4] x) => (float[B,2] y) <int64[2] a = {0,1}, int64[2] b = {B,3}> {
        y = Slice(x, a, b) }""",
    "twice and halved": """(float[B,4] x) => (float[B,4] y)
        <int64[2] s = {B,B}, int64[1] a = {B}, int64[1] b = {2B}> {
        n = Sin(x) c = Concat<axis = 0>(x, n) p, q = Split(c, s) r = Slice(c, a, b)
        m = Mul(p, q) y = Add(m, r) }""",
    "resize": """(float[B,1,2,2] x) => (float[B,1,4,4] y) <int64[4] s = {B,1,4,4}> {
        y = Resize(x, "", "", s) }""",
    "shape in int32": """(float[B,2,2] x) => (float[B,4] y)
        <int64[1] a = {0}, int64[1] b = {1}, int32[1] c = {4}> {
        s = Shape(x) i = Cast<to = 6>(s) n = Slice(i, a, b) t = Concat<axis = 0>(n, c)
        l = Cast<to = 7>(t) y = Reshape(x, l) }""",
    "only the type": """(float[B,2] x) => (float[B,2] y) <int64[2] w = {2,3}, int64[2] s = {B,2}> {
        c = CastLike(w, x) m = Mul(x, c) y = Reshape(m, s) }""",
    "einsum": """(float[B,4] x) => (float[B,2,2] y) <int64[3] s = {B,2,2}> {
        r = Reshape(x, s) y = Einsum<equation = "...ik,...jk->...ij">(r, r) }""",
    "branches": """(float[B,4] x) => (float[B,2,2] y) <int64[3] s = {B,2,2}, float[2] w = {1,2}> {
        m = ReduceMax<keepdims = 0>(w) c = Cast<to = 9>(m)
        y = If(c) <then_branch = a () => (float[B,2,2] p) { p = Reshape(x, s) },
                   else_branch = b () => (float[B,2,2] q) { q = ConstantOfShape(s) }> }""",
    "loop with a state of zeros": """(float[B,4] x) => (float[B,2,2] y)
        <int64[3] s = {B,2,2}, int64 n = {3}> {
        z = ConstantOfShape(s)
        y = Loop(n, "", z) <body = b (int64 i, bool c, float[B,2,2] h) => (bool d, float[B,2,2] k) {
          d = Identity(c) r = Reshape(x, s) t = Tanh(h) k = Add(t, r) }> }""",
    "loop with a scan output": """(float[B,4] x) => (float[B,3,2,2] y)
        <int64[3] s = {B,2,2}, int64 n = {3}> {
        f, o = Loop(n, "", x) <body = b (int64 i, bool c, float[B,4] h)
            => (bool d, float[B,4] k, float[B,2,2] r) {
          d = Identity(c) k = Sin(h) r = Reshape(k, s) }>
        y = Transpose<perm = [1,0,2,3]>(o) }""",
    "scan": """(float[B,3,4] x) => (float[B,3,2,2] y) <int64[3] s = {B,2,2}> {
        z = ConstantOfShape(s)
        f, y = Scan(z, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_output_axes = [1],
          body = b (float[B,2,2] h, float[B,4] e) => (float[B,2,2] k, float[B,2,2] o) {
            r = Reshape(e, s) k = Add(h, r) o = Neg(k) }> }""",
    "spectrum": """(float[B,4] x) => (float[B,4,2] y) <int64[3] s = {B,4,1}> {
        r = Reshape(x, s) y = DFT(r) }""",
    "crop": """(float[B,4] x) => (float[B,2,1] y) <int64[3] s = {B,4,1}, int64[1] t = {2}> {
        r = Reshape(x, s) y = CenterCropPad<axes = [1]>(r, t) }""",
    "function": """(float[B,2,2] x) => (float[B,4] y) { y = lib.F(x) }
        <domain: "lib", opset_import: ["": 18]>
        F (p) => (q) { s = Constant<value_ints = [B,4]>() q = Reshape(p, s) }""",
}
FOR_A_BATCH_OF_ONE = {
    "folded token": """(float[1,3,2] x) => (float[1,4,2] y) <float[1,1,2] t = {5,6}> {
        y = Concat<axis = 1>(t, x) }""",
    "squeezed": """(float[1,4,1] x) => (float[1,4] y) <int64[1] a = {0}> {
        s = Squeeze(x) m = Softmax(s) y = Unsqueeze(m, a) }""",
    "first sample": """(float[1,3,2] x) => (float[1,2,3] y) <int64 i = {0}, int64[1] a = {0}> {
        s = Gather(x, i) t = Transpose(s) y = Unsqueeze(t, a) }""",
    "flat indices": """(float[1,4] x) => (float[1,1,3] y)
        <int64[1] s = {-1}, int64[1,1,3] i = {3,0,-2}> { f = Reshape(x, s) y = Gather(f, i) }""",
    "index tuples": """(float[1,4] x) => (float[1,2] y) <int64[1,2,2] i = {0,3,0,1}> {
        y = GatherND(x, i) }""",
    "own indices": """(float[1,3,2] x) => (float[1,2] y) <int64[2] s = {3,2}, int64[1] a = {2}> {
        m = ReduceSum<keepdims = 0>(x, a) i = ArgMax<axis = 1, keepdims = 0>(m)
        f = Reshape(x, s) y = Gather(f, i) }""",
    "scatter": """(float[1,2] x) => (float[1,3] y)
        <float[1,3] d = {7,8,9}, int64[1,2,2] i = {0,2,0,0}> { y = ScatterND(d, i, x) }""",
    "bias for each head": """(float[1,6] x) => (float[1,6] y)
        <int64[2] a = {2,3}, int64[2] b = {1,6}, float[2,3] w = {RANDOM 6}, int64[1] k = {1}> {
        h = Reshape(x, a) m = ReduceMax(x, k) s = Sum(h, w, m) y = Reshape(s, b) }""",
    "ambiguous ones": """(float[1,2] x) => (float[1,1,2] y)
        <float[1,2,2] w = {RANDOM 4}, float[1,2,2] r = {RANDOM 4}, int64[3] s = {1,1,2}> {
        t = Reshape(x, s) o = RNN<hidden_size = 2>(t, w, r) y = Reshape(o, s) }""",
    "range of the batch": """(float[1,2] x) => (float[1,2] y)
        <int64 zero = {0}, int64 one = {1}, int64[2] t = {1,2}> {
        s = Shape(x) n = Gather(s, zero) i = Range(zero, n, one) g = Gather(x, i)
        y = Reshape(g, t) }""",
}
CASES = [(name, old) for name in FOR_ANY_BATCH for old in (1, 2)]
CASES += [(name, 1) for name in FOR_A_BATCH_OF_ONE]


@pytest.mark.parametrize(("name", "old"), CASES)
@pytest.mark.parametrize("new", ["batch", 6])
def test_each_sample_gets_its_old_result(name, old, new):
    text = {**FOR_ANY_BATCH, **FOR_A_BATCH_OF_ONE}[name]
    model = parse(re.sub(r"\b(\d?)B\b", lambda m: str(int(m[1] or 1) * old), text))
    rest = dims_of(model.to_proto().graph.input[0])[1:]
    x = RNG.normal(size=[6, *rest]).astype(np.float32)
    wanted = np.concatenate([run(model, x[i : i + old]) for i in range(0, 6, old)])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*inlined")
        result = freed(model, [new, *rest])
    assert dims_of(result.to_proto().graph.output[0]) == [new, *wanted.shape[1:]]
    np.testing.assert_allclose(run(result, x), wanted, atol=1e-5)
    np.testing.assert_allclose(run(result.optimize(), x), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "shape", "sizes", "compute"),
    [
        (
            """(float[1,2,4,3] x) => (float[1,2,4,3] y)
            <int64[3] a = {1,2,12}, int64[4] b = {1,2,4,3}> {
            f = Reshape(x, a) s = Softmax(f) y = Reshape(s, b) }""",
            ["batch", 2, "h", "w"],
            [2, 2, 5, 7],
            lambda x: np.exp(x) / np.exp(x).sum((2, 3), keepdims=True),
        ),
        (
            """(float[1,3,4] x) => (float[1,2,3,2] y)
            <int64[4] a = {1,3,2,2}, float[1,3,1] ones = {1,1,1}, int64[1] b = {0},
             int64[1] c = {3}, int64[1] d = {1}> {
            s = Slice(x, b, c, d) p = Add(s, ones) h = Reshape(p, a)
            y = Transpose<perm = [0,2,1,3]>(h) }""",
            [1, "sequence", 4],
            [1, 5, 4],
            lambda x: (x + 1).reshape(1, 5, 2, 2).transpose(0, 2, 1, 3),
        ),
        (
            "(float[2,2] x) => (float[2,2] y) <float[2,2] p = {1,2,1,2}> { y = Add(x, p) }",
            [-1, 2],
            [3, 2],
            lambda x: x + [1, 2],
        ),
    ],
)
def test_other_dims_and_constants_that_repeat(text, shape, sizes, compute):
    x = RNG.normal(size=sizes).astype(np.float32)
    np.testing.assert_allclose(run(freed(parse(text), shape), x), compute(x), atol=1e-5)


def test_a_split_of_an_old_opset_loses_its_sizes():
    text = """(float[1,2] x) => (float[1,2] y) {
        n = Neg(x) c = Concat<axis = 0>(x, n) a, y = Split<split = [1,1]>(c) }"""
    x = np.float32([[1, 2], [3, 4]])
    np.testing.assert_equal(run(freed(parse(text, opset=11), ["batch", 2]), x), -x)


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("", "SkipLayerNormalization(r, r, w)"),
        ("", "BiasGelu(r, w)"),
        ("n = Neg(r)", "MultiHeadAttention<num_heads = 2>(r, n, r)"),
    ],
)
def test_the_batch_passes_through_operators_of_onnxruntime(inputs, node):
    model = graft.parse(f"""<ir_version: 10, opset_import: ["": 18, "com.microsoft": 1]>
        g (float[1,8] x) => (float[1,8] y)
          <int64[3] a = {{1,2,4}}, int64[2] b = {{1,8}}, float[4] w = {{1,2,3,4}}> {{
          r = Reshape(x, a) {inputs} m = com.microsoft.{node} y = Reshape(m, b) }}""")
    x = RNG.normal(size=[3, 8]).astype(np.float32)
    wanted = np.concatenate([run(model, row[None]) for row in x])
    np.testing.assert_allclose(run(freed(model, ["batch", 8]), x), wanted, atol=1e-5)


def test_indices_of_samples_are_refused():
    model = parse("""(float[1,1,2,2] x) => (float[1,1,1,1] y)
        <float[1,4] boxes = {0,0,1,1}, int64[1] owners = {0}> { y = RoiAlign(x, boxes, owners) }""")
    with pytest.raises(graft.Error, match="'owners' is made for a batch of 1"):
        model.fix_inputs({"x": ["batch", 1, 2, 2]})


def test_mixed_samples_are_a_warning_or_with_a_repair_an_error():
    text = "(float[1,4] x) => (float[1,4] y) <int64[2] s = {1,4}> { r = %s y = Softmax<axis=0>(r) }"
    with pytest.warns(UserWarning, match="Softmax.*mixes the samples"):
        model = parse(text % "Neg(x)").fix_inputs({"x": ["batch", 4]})
    assert len(model.report.notices) == 1
    model = parse(text % "Reshape(x, s)")
    before = model.to_text()
    with pytest.raises(graft.Error, match="Softmax.*mixes the samples"):
        model.fix_inputs({"x": ["batch", 4]})
    assert model.to_text() == before
