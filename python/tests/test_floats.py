"""Models in float16 stay valid, and give nearly the same results.

onnxruntime's CPU kernels compute in float, which hides overflow, so ONNX's evaluator runs them too.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import graft

TRAPS = sorted(Path(__file__).with_name("half").glob("*.onnxtxt"))
WEIGHTS = "0.5, -0.25, 0.125, 1, 0.75, 0.5, -1, 0.25, -0.5, 1, 0.25, 0.5, 0.125, -0.75, 0.5, 1"
FEED = {
    "x": np.float32([[0.9, 0.1, -0.7, -0.9], [0.3, -1.2, 0.4, 1.1]]),
    "a": np.array([[True, True, False, False], [False] * 4]),
    "b": np.array([[True, False, True, False], [False, True, False, False]]),
    "k": np.int64([[4097, 4098, 4099, 70001], [4100, 4097, 1, 0]]),
    "given": np.float32([[0, 0, -3e38, -3e38], [-3e38] * 4]),
    "t": np.float32([[999.3], [2500.7]]),
}
# Each follows p = MatMul (x, w). A number in brackets is a float constant.
NETS = {
    "one mask": "s = Where (a, p, [-3.4e38]) y = Softmax (s)",
    "a mask that barely fits": "m = Where (a, [0], [-65504]) q = Sub (p, [20]) s = Add (q, m) "
    "r = Softmax (s) y = ReduceMean (r)",
    "computed mask": "f = Cast <to = 1> (a) g = Sub ([1], f) m = Mul (g, [-3.4e38]) "
    "s = Add (p, m) y = Softmax (s)",
    "given mask": "m = Identity (given) s = Add (p, m) y = Softmax (s)",
    "masks in turn": "s = Where (a, p, [-1e9]) m = Where (b, [0], [-1e9]) u = Add (s, m) "
    "y = Softmax (u)",
    "mask taken off": "m = Where (a, [0], [1e9]) s = Sub (p, m) y = Softmax (s)",
    "mask before LogSoftmax": "s = Where (a, p, [-1e9]) l = LogSoftmax (s) y = ReduceMax (l)",
    "mask before a maximum": "s = Where (b, p, [-1e9]) m = ReduceMax (s, last) y = Mul (m, p)",
    "up and down": "u = Mul (p, [1e6]) r = Relu (u) y = Div (r, [1e6])",
    "up in steps": "u = Mul (p, [900]) v = Mul (u, [900]) y = Div (v, [1000])",
    "down and up": "u = Mul (p, [1e-4]) v = Mul (u, [1e-5]) r = Relu (v) y = Mul (r, [1e9])",
    "tiny result": "u = Mul (p, [1e-4]) y = Mul (u, [1e-5])",
    "offset": "u = Add (p, [5000]) y = Sub (u, [5000])",
    "epsilon": "r = Relu (p) e = Add (r, [1e-12]) y = Log (e)",
    "clipped norm": "z = Mul (p, [0]) n = ReduceL2 (z, last) c = Clip (n, [1e-12]) "
    "d = Div (z, c) y = Add (d, p)",
    "layer norm": "u = Mul (p, [500]) m = ReduceMean (u, last) d = Sub (u, m) q = Pow (d, [2]) "
    "v = ReduceMean (q, last) e = Add (v, [1e-5]) s = Sqrt (e) y = Div (d, s)",
    "softmax": "u = Mul (p, [20]) e = Exp (u) s = ReduceSum (e, last) y = Div (e, s)",
    "range": "r = Range ([2040], [2051], [1]) d = Sub (r, [2040]) m = ReduceMean (p) y = Mul (d, m)",
    "positions": "f = Cast <to = 1> (k) g = Greater (f, [4097]) y = Where (g, p, [0])",
    "time step": "u = Mul (t, [0.7]) s = Sin (u) y = Add (p, s)",
    "cast like": "f = CastLike (k, p) d = Sub (f, [4097]) c = Clip (d, [0], [3]) y = Mul (p, c)",
    "shared input": "c = Celu (p) d = Celu <alpha = 2.0> (p) y = Sum (c, d, p)",
    "eye": "e = EyeLike <dtype = 1> (p) y = Add (p, e)",
    "statistics": "g = Expand ([1], four) n, m, i = LayerNormalization (p, g) y = Mul (n, i)",
    "sequence": "e = SequenceEmpty () s = SequenceInsert (e, p) u = SequenceInsert (s, x) "
    "c = ConcatFromSequence <axis = 0> (u) y = MatMul (c, w)",
    "loop": """h, n = Loop (many, yes, p, [0]) <body = l (int64 i, bool c, float[2,4] g, float m)
        => (bool d, float[2,4] g2, float m2) {
          d = Identity (c) q = MatMul (g, w) r = Mul (q, [0.1]) g2 = Add (r, x) m2 = Add (m, [1])
        }> e = Sub (n, [2099]) y = Mul (h, e)""",
    "scan": """h, y = Scan (x, p) <num_scan_inputs = 1, body = l (float[2,4] g, float[4] r)
        => (float[2,4] g2, float[4] o) { q = MatMul (g, w) g2 = Add (q, r) o = Celu (r) }>""",
}


def net(body):
    parts = body.replace("([", "( [").split(" [")
    numbers = [part.split("]")[0] for part in parts[1:]]
    body = parts[0] + "".join(f" c{i}{part.split(']', 1)[1]}" for i, part in enumerate(parts[1:]))
    constants = "".join(f", float c{i} = {{{number}}}" for i, number in enumerate(numbers))
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["" : 18]>
        g (float[2,4] x, bool[2,4] a, bool[2,4] b, int64[2,4] k, float[2,1] t,
           float[2,4] given) => (y)
        <float[4,4] w = {{{WEIGHTS}}}, int64[1] last = {{-1}}, int64[1] four = {{4}},
         int64 many = {{2100}}, bool yes = {{1}}{constants}> {{ p = MatMul (x, w) {body} }}""")
    shape = run(model, FEED)[0].shape
    model.graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("y", 1, shape))
    return model


def run(model, feed):
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)


def operators(model):
    return Counter(node.op_type for node in model.graph.walk() if node.op_type != "Constant")


def check(original, feed):
    model = graft.load(original).change_precision("float16")
    proto, wanted = model.to_proto(), run(original, feed)
    onnx.checker.check_model(proto, full_check=True)
    assert model.graph.value("w").dtype == np.float16
    for results in (run(proto, feed), ReferenceEvaluator(proto).run(None, feed)):
        for got, want in zip(results, wanted):
            assert got.dtype == want.dtype
            np.testing.assert_allclose(got, want, rtol=0.02, atol=0.02 * np.abs(want).max())
    assert not model.copy().change_precision("float16").diff(model)
    back = model.change_precision("float32")
    onnx.checker.check_model(back.to_proto(), full_check=True)
    assert "float16" not in back.to_text().replace("_float16", "")
    return back


@pytest.mark.parametrize("path", TRAPS, ids=lambda path: path.stem)
def test_traps(path):
    original = onnx.parser.parse_model(path.read_text())
    stored = path.with_suffix(".inputs0.npz")
    feed = dict(np.load(stored)) if stored.exists() else {}
    for port in original.graph.input:
        kind = port.type.tensor_type
        data = np.random.default_rng(0).uniform(1, 2, [d.dim_value or 3 for d in kind.shape.dim])
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
        feed.setdefault(port.name, np.asarray(data).astype(dtype))
    assert operators(check(original, feed)) == operators(graft.load(original).inline())


@pytest.mark.recent_onnx
@pytest.mark.parametrize("name", NETS)
def test_nets(name):
    original = net(NETS[name])
    back = check(original, FEED)
    assert len(list(back.graph.walk())) == len(list(graft.load(original).graph.walk()))


def test_report_and_keep_float():
    model = graft.load(net("c = Celu (p) q = MatMul (c, w) y = MatMul (q, w)"))
    report = model.change_precision("float16", keep_float="y").report
    assert report.kept_float == {
        "c": "the operator does not take the type",
        "y": "`keep_float` names it",
    }
    assert (report.counts["converted"], report.counts["casts"]) == (2, 4)
    with pytest.raises(graft.Error, match="'half' is not float16"):
        model.change_precision("half")


@pytest.mark.parametrize("quantize", [None, "int8", "dynamic-int8"])
def test_bert(bert, quantize):
    model = graft.load(bert).optimize().change_precision("float16", quantize=quantize)
    onnx.checker.check_model(model.to_proto(), full_check=True)
    assert graft.verify(bert, model, max_error=0.05 if quantize else 0.01)


def test_from_one_type_to_the_other(bert):
    model = graft.load(bert).optimize()
    direct = model.copy().change_precision("float16")
    model.change_precision("bfloat16")
    onnx.checker.check_model(model.to_proto(), full_check=True)
    assert "bfloat16" in str(model)
    assert operators(model.change_precision("float16")) == operators(direct)
    assert graft.verify(bert, model, max_error=0.05)
