"""The stand-ins take and return what the functions of onnx and onnxsim do."""

import inspect

import numpy as np
import onnx
import onnx.inliner
import onnx.parser
import onnx.printer
import pytest

import graft


@pytest.fixture
def proto(text):
    return onnx.parser.parse_model(text)


def op_types(proto):
    return [node.op_type for node in proto.graph.node]


@pytest.mark.recent_onnx
def test_signatures():
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for name in ("inliner", "parser", "printer", "shape_inference"):
        ours, theirs = getattr(graft, name), getattr(onnx, name)
        for function in filter(str.islower, ours.__all__):
            assert parameters(getattr(ours, function)) == parameters(getattr(theirs, function))


def test_inliner(proto, result_of):
    inlined = graft.inliner.inline_local_functions(proto)
    assert op_types(inlined) == op_types(onnx.inliner.inline_local_functions(proto))
    assert result_of(inlined) == result_of(proto)
    for ids in ([], [("lib", "Twice")], [("lib", "Absent")]):
        for exclude in (False, True):
            ours = graft.inliner.inline_selected_functions(proto, ids, exclude)
            assert op_types(ours) == op_types(
                onnx.inliner.inline_selected_functions(proto, ids, exclude)
            )


def test_inliner_with_schema_functions():
    proto = onnx.parser.parse_model(
        '<opset_import: ["": 18]> g (float[2] x) => (float[2] y) { y = Mish(x) }'
    )
    assert op_types(graft.inliner.inline_selected_functions(proto, [("", "Mish")])) == ["Mish"]
    assert "Tanh" in op_types(
        graft.inliner.inline_selected_functions(proto, [("", "Mish")], False, True)
    )


def test_onnx_reads_what_the_printer_writes(proto):
    to_text, branch = graft.printer.to_text, proto.graph.node[-1].attribute[0].g
    assert onnx.parser.parse_model(to_text(proto)) == proto
    assert onnx.parser.parse_graph(to_text(proto.graph)) == proto.graph
    assert onnx.parser.parse_graph(to_text(branch)) == branch
    assert onnx.parser.parse_function(to_text(proto.functions[0])) == proto.functions[0]
    assert onnx.parser.parse_node(to_text(proto.graph.node[-1])) == proto.graph.node[-1]
    with pytest.raises(TypeError):
        to_text("text")


def test_parser(text, proto, result_of):
    ours = graft.parser.parse_model(text)
    assert op_types(ours) == op_types(proto) and result_of(ours) == result_of(proto)
    assert (
        graft.parser.parse_graph("g (float x) => (float y) { y = Neg(x) }").node[0].op_type == "Neg"
    )
    assert graft.parser.parse_function(text[text.index("<domain") :]).name == "Twice"
    with pytest.raises(graft.parser.ParseError):
        graft.parser.parse_model("g (")


def test_shape_inference(proto, tmp_path):
    def types(model):
        return {value.name: value.type for value in model.graph.value_info if value.name != "w"}

    theirs = types(onnx.shape_inference.infer_shapes(proto))
    assert types(graft.shape_inference.infer_shapes(proto)) == theirs
    onnx.save(proto, tmp_path / "m.onnx")
    graft.shape_inference.infer_shapes_path(tmp_path / "m.onnx")
    assert types(onnx.load(tmp_path / "m.onnx")) == theirs

    proto.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    graft.shape_inference.infer_shapes(proto.SerializeToString())
    with pytest.raises(graft.shape_inference.InferenceError, match="MatMul"):
        graft.shape_inference.infer_shapes(proto, strict_mode=True)


def test_simplify(proto, bert):
    simple, ok = graft.simplify(str(bert), check_n=2)
    assert ok is True and op_types(simple) == op_types(graft.load(bert).optimize().to_proto())
    simple, ok = graft.simplify(
        proto, 1, overwrite_input_shapes={"x": [5, 2]}, input_data={"c": np.array(False)}
    )
    assert ok and simple.graph.output[0].type.tensor_type.shape.dim[0].dim_value == 5
    assert op_types(graft.simplify(proto, unused_output=["y"])[0]) == []
    assert "Identity" in op_types(graft.simplify(proto, perform_optimization=False)[0])


def test_simplify_keywords(proto):
    assert "Twice" in op_types(graft.simplify(proto)[0])
    simple, ok = graft.simplify(
        proto, 1, inline_functions=True, target_opset_version=21, check_rtol=1e-4
    )
    assert ok and "Twice" not in op_types(simple) and simple.opset_import[0].version == 21
    everything = list(graft._simplify._RULES)
    assert "Identity" in op_types(graft.simplify(proto, skipped_optimizers=everything)[0])
    with pytest.warns(UserWarning, match="eliminate_deadend"):
        graft.simplify(proto, skipped_optimizers=["eliminate_deadend"])


def test_simplify_skips():
    proto = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 18]>
        g (float[1,1,4] x) => (float[1,1,4] y, float[99] z) <float[1,1,1] w = {2}, float[1] s = {3}, int64[1] n = {99}> {
          c = Conv(x, w)
          y = BatchNormalization(c, s, s, s, s)
          z = ConstantOfShape(n)
        }""")
    assert op_types(graft.simplify(proto)[0]) == ["Conv"]
    assert "BatchNormalization" in op_types(graft.simplify(proto, skip_fuse_bn=True)[0])
    assert "BatchNormalization" in op_types(
        graft.simplify(proto, skipped_optimizers=["fuse_bn_into_conv"])[0]
    )
    assert "ConstantOfShape" in op_types(graft.simplify(proto, skip_constant_folding=True)[0])
    assert "ConstantOfShape" in op_types(graft.simplify(proto, tensor_size_threshold="0.1KB")[0])
