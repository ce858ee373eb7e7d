import pickle

import numpy as np
import onnxruntime
import pytest

import graft

PREDICT = """
name: "net"
op { type: "FC" input: "X" input: "W" input: "b" output: "Y" }
op { type: "Relu" input: "Y" output: "Y" }
external_input: ["X", "W", "b"]
external_output: "Y"
"""
INIT = """
op { type: "GivenTensorFill" output: "W" arg { name: "shape" ints: [2, 2] } arg { name: "values" floats: [1, 2, -3, -4] } }
op { type: "GivenTensorFill" output: "b" arg { name: "shape" ints: 2 } arg { name: "values" floats: [1, 1] } }
"""


@pytest.fixture
def net(tmp_path):
    (tmp_path / "predict.pbtxt").write_text(PREDICT)
    (tmp_path / "init.pbtxt").write_text(INIT)
    return graft.load(tmp_path / "predict.pbtxt", init=tmp_path / "init.pbtxt")


def test_ssa_and_saving(net, tmp_path):
    assert [node.output.name for node in net.copy().ssa().graph.nodes][-2:] == ["Y_0", "Y"]
    net.check().save(tmp_path / "out.pb", init_out=tmp_path / "init.pb")
    again = graft.load(tmp_path / "out.pb", init=tmp_path / "init.pb")
    assert again.is_caffe2 and again.to_bytes() == net.to_bytes()


def test_export(net, tmp_path):
    net.fix_inputs({"X": ["batch", 2]}).save(tmp_path / "out.onnx")
    for model in (str(tmp_path / "out.onnx"), net.to_proto().SerializeToString()):
        (y,) = onnxruntime.InferenceSession(model).run(None, {"X": np.float32([[1, 1]])})
        assert y.tolist() == [[4, 0]]
    assert net.is_caffe2 and not net.to_onnx().is_caffe2


def test_bounds_and_lowering(net):
    assert net.copy().bounds(8)["Y"] == ("FLOAT", (8, 2), "BATCH")
    with pytest.raises(graft.Error, match="max_batch_size"):
        net.partition()
    net.partition(max_batch_size=8, adjust_batch=False, payload="caffe2")
    assert net.graph.nodes[-1].op_type == "Onnxifi"
    assert net.graph.nodes[-1].attributes["use_onnx"] == 0


def test_what_needs_onnx_is_refused(net):
    for attempt in (net.infer_shapes, net.inline, lambda: net.graph.add_node("Relu")):
        with pytest.raises(graft.Error, match="to_onnx"):
            attempt()
    with pytest.raises(TypeError):
        pickle.dumps(net)
