"""Quantized models give nearly the same results in onnxruntime, by its integer kernels."""

import numpy as np
import onnx
import onnxruntime
import pytest

import graft

pytestmark = pytest.mark.recent_onnx

FORMS = [
    ("int4", "standard", 0.12),
    ("int4", "onnxruntime", 0.12),
    ("int8", "standard", 0.02),
    ("int8", "onnxruntime", 0.02),
    ("dynamic-int8", "standard", 0.03),
]
# By the letter that their names start with.
SHAPES = {"w": (75, 33), "t": (33, 75), "s": (75, 75), "b": (33,), "e": (51, 64), "o": (51, 40)}
BRANCHES = "y = If(c) <then_branch = a () => (p) {{ {} }}, else_branch = z () => (q) {{ {} }}>"
# Short last blocks, and rows of an odd number of nibbles.
NETS = {
    "product": "y = MatMul(x, w)",
    "vector": "v = Gather(x, one) y = MatMul(v, w)",
    "residual": "h = MatMul(x, s) y = Add(x, h)",
    "transposed": "u = Transpose(t) y = MatMul(x, u)",
    "gemm": "y = Gemm<transB = 1>(x, t, b)",
    "scaled gemm": "u = Transpose(x) y = Gemm<transA = 1, alpha = 2.0, beta = 0.5>(u, s, x)",
    "shared": "h = MatMul(x, s) y = MatMul(h, s)",
    "one input": "h = MatMul(x, w) k = MatMul(x, w2) y = Add(h, k)",
    "branch": BRANCHES.format("p = MatMul(x, s)", "q = Neg(x)"),
    "both branches": BRANCHES.format("p = MatMul(x, s)", "n = Neg(x) q = MatMul(n, s)"),
    "table": "y = Gather(e, ids)",
    "odd table": "y = Gather(o, ids)",
    "one entry": "y = Gather(o, one)",
    "tied": "g = Gather(e, ids) h = Sin(g) u = Transpose(e) y = MatMul(h, u)",
    "odd tied": "h = Gather(o, one) u = Transpose(o) y = MatMul(h, u)",
}


def make(nodes, element="float", header='ir_version: 8, opset_import: ["": 13]'):
    model = onnx.parser.parse_model(
        f"<{header}> g ({element}[n,75] x, int64[2,2] ids, int64 one, bool c) => (y) {{ {nodes} }}"
    )
    random, dtype = np.random.default_rng(0), {"float": np.float32, "float16": np.float16}[element]
    for name in ("w", "w2", "t", "s", "b", "e", "o"):
        weight = (random.standard_normal(SHAPES[name[0]]) / 8).astype(dtype)
        if f" {name})" in nodes or f" {name}," in nodes or f"({name}" in nodes:
            model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    x = random.standard_normal((5, 75)).astype(dtype)
    feed = {"x": x, "ids": np.int64([[0, 50], [-2, 7]]), "one": np.array(3), "c": np.array(True)}
    return graft.load(model), feed


def run(model, feed, fused_path=None):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(fused_path or "")
    result = onnxruntime.InferenceSession(model.to_bytes(), options).run(None, feed)[0]
    return result.astype(np.float64)


def assert_close(got, wanted, bound):
    assert got.shape == wanted.shape
    assert 0 < np.linalg.norm(got - wanted) < bound * np.linalg.norm(wanted)


@pytest.mark.filterwarnings("ignore:.*(8 bits|outside them)")
@pytest.mark.parametrize("element", ["float", "float16"])
@pytest.mark.parametrize(("scheme", "target", "bound"), FORMS)
@pytest.mark.parametrize("net", NETS)
def test_results(net, scheme, target, bound, element, tmp_path):
    model, feed = make(NETS[net], element)
    wanted = run(model, feed)
    model.change_precision(quantize=scheme, target=target, quantize_embeddings=True).check()
    assert model.report.counts["quantized"] == (2 if net == "one input" else 1)
    assert model.report.kept_float == {}
    assert_close(run(model, feed, tmp_path / "fused.onnx"), wanted, bound)

    fused = onnx.printer.to_text(onnx.load(tmp_path / "fused.onnx"))
    if element == "float" and net != "both branches":
        assert not {"MatMul", "Gemm", "MatMulInteger"} & set(fused.split())
    assert_close(run(model.optimize(target=target), feed), wanted, bound)


@pytest.mark.parametrize(("scheme", "target", "bound"), FORMS)
def test_a_constant_in_a_function(scheme, target, bound):
    numbers = ", ".join(f"{x:.3f}" for x in np.random.default_rng(0).standard_normal(32 * 32))
    model = graft.parse(f"""
        <ir_version: 8, opset_import: ["": 13, "lib": 1]>
        g (float[n,32] x) => (float[n,32] y) {{ h = lib.F(x) y = lib.F(h) }}
        <domain: "lib", opset_import: ["": 13]>
        F (a) => (b) {{ w = Constant<value = float[32,32] {{{numbers}}}>() b = MatMul(a, w) }}""")
    feed = {"x": np.random.default_rng(1).standard_normal((4, 32), np.float32)}
    wanted = run(model, feed)
    assert_close(run(model.change_precision(quantize=scheme, target=target), feed), wanted, bound)
    onnx.checker.check_model(model.to_proto(), full_check=True)


@pytest.mark.parametrize(("scheme", "target", "bound"), FORMS)
def test_weights_that_an_old_model_lists_as_inputs(scheme, target, bound):
    model, feed = make(NETS["product"], header='ir_version: 4, opset_import: ["": 8]')
    model.ir_version = 3
    wanted = run(model, feed)
    assert_close(run(model.change_precision(quantize=scheme, target=target), feed), wanted, bound)


@pytest.mark.parametrize("block_size", [16, 128])
def test_the_search_beats_plain_rounding(block_size):
    weight = np.random.default_rng(0).standard_normal((256, 256), np.float32)
    proto = onnx.parser.parse_model(
        '<ir_version: 10, opset_import: ["": 21]> g (float[n,256] x) => (y) { y = MatMul(x, w) }'
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    model = graft.load(proto).change_precision(quantize="int4", block_size=block_size)
    error = np.linalg.norm(run(model, {"x": np.eye(256, dtype=np.float32)}) - weight)
    assert model.report.errors["w"] == pytest.approx(error / np.linalg.norm(weight), 1e-3)

    blocks = weight.reshape(-1, block_size, 256)
    low = np.minimum(blocks.min(1, keepdims=True), 0)
    scale = (np.maximum(blocks.max(1, keepdims=True), 0) - low) / 15
    zero = np.round(-low / scale)
    rounded = (np.clip(np.round(blocks / scale + zero), 0, 15) - zero) * scale
    assert error < 0.97 * np.linalg.norm(rounded - blocks)


def test_a_refusal_leaves_the_model():
    model, _ = make(NETS["product"])
    before = model.to_bytes()
    with pytest.raises(graft.Error, match="`block_size` must be"):
        model.change_precision(quantize="int4", block_size=512)
    with pytest.raises(graft.Error, match="is not int4"):
        model.change_precision(quantize="int5")
    assert model.to_bytes() == before


def test_a_weight_that_a_rule_made_can_be_kept_by_its_reported_name():
    def made():
        # The scale goes into a copy of the shared weight, and the copy has no name.
        scaled = "k = Constant<value_float = 3.0>() h = MatMul(x, s) g = Mul(h, k)"
        return make(f"{scaled} r = Relu(g) y = MatMul(r, s)")[0].optimize()

    (name,) = made().change_precision(quantize="int8").report.errors.keys() - {"s"}
    assert name in made().change_precision(quantize="int8", keep_float=[name]).report.kept_float
