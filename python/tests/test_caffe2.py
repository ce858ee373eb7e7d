import contextlib
import pickle
import random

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
    before = net.to_bytes()
    assert net.bounds(8)["Y"] == graft.Bound("FLOAT", (8, 2), "BATCH")
    assert net.to_bytes() == before
    with pytest.raises(graft.Error, match="max_batch_size"):
        net.partition()
    net.partition(max_batch_size=8, adjust_batch=False, payload="caffe2")
    assert net.graph.nodes[-1].op_type == "Onnxifi"
    assert net.graph.nodes[-1].attributes["use_onnx"] == 0


def test_what_needs_onnx_is_refused(net):
    for attempt in (net.infer_shapes, net.inline, lambda: net.graph.import_opset("", 18)):
        with pytest.raises(graft.Error, match="to_onnx"):
            attempt()
    with pytest.raises(TypeError):
        pickle.dumps(net)


def saved_ops(net):
    """The operators that Caffe2 would see, as text."""
    again = graft.load(net.to_bytes(), caffe2=True)
    return [
        f"{','.join(v.name for v in op.outputs)}={op.op_type}({','.join(v.name for v in op.inputs)})"
        for op in again.graph.nodes
    ]


def test_edits_are_saved_and_exported(net):
    graph = net.graph
    fc, relu = graph.nodes
    fill = graph.add_node("GivenTensorFill", [], {"shape": [2], "values": [2.0, 2.0]}, before=fc)
    fc.set_input(2, fill.output)
    leaky = graph.add_node("LeakyRelu", [fc.output], {"alpha": 0.5})
    relu.output.replace_all_uses_with(leaky.output)
    relu.erase()
    fc.output.name = "hidden"
    graph.add_output(graph.add_node("Add", [fc.output, graph.add_input("Z", "float[1,2]")]).output)
    assert saved_ops(net) == [
        "blob_0=GivenTensorFill()",
        "hidden=FC(X,W,blob_0)",
        "Y=LeakyRelu(hidden)",
        "blob_1=Add(hidden,Z)",
    ]
    session = onnxruntime.InferenceSession(net.to_proto().SerializeToString())
    results = session.run(None, {"X": np.float32([[1, 1]]), "Z": np.float32([[1, 1]])})
    assert [result.tolist() for result in results] == [[[5, -2.5]], [[6, -4]]]


def test_no_operator_comes_to_work_in_place(net):
    fc, relu = net.graph.nodes
    softmax = net.graph.add_node("Softmax", [relu.output])
    net.graph.set_output(0, softmax.output)
    assert saved_ops(net)[2:] == ["blob_0=Softmax(Y)", "Y=Copy(blob_0)"]
    with pytest.raises(graft.Error, match="in place on 'Y'"):
        net.graph.nodes[-1].set_input(0, relu.output)


def test_a_read_of_an_overwritten_blob_needs_ssa(net, tmp_path):
    net.graph.add_output(net.graph.nodes[0].output, "before")
    for verb in (lambda: net.save(tmp_path / "out.pb"), net.optimize, net.check, net.to_onnx):
        with pytest.raises(graft.Error, match="'Y' that is overwritten"):
            verb()
    assert not (tmp_path / "out.pb").exists()
    assert saved_ops(net.ssa()) == ["Y_0=FC(X,W,b)", "Y=Relu(Y_0)", "before=Copy(Y_0)"]


FLOW = """
op { type: "Neg" input: "X" output: "A" }
op { type: "Relu" input: "A" output: "A" }
op { type: "Exp" input: "A" output: "B" control_input: "X" }
op { type: "If" input: "C" arg { name: "then_net" n { op { type: "Sin" input: "B" output: "A" } } } }
op { type: "Add" input: "A" input: "B" output: "B" }
op { type: "Tanh" input: "B" output: "X" }
external_input: ["X", "C"]
external_output: ["X", "A"]
"""


def test_what_a_net_cannot_say_is_refused(net):
    flow = graft.load(FLOW.encode(), caffe2=True)
    before = net.to_bytes(), flow.to_bytes()
    fc, weight, x = net.graph.nodes[0], net.graph.value("W"), flow.graph.value("C")
    exp, branch = flow.graph.nodes[2:4]
    (body,) = branch.subgraphs
    edits = {
        "init net": [
            lambda: net.graph.add_initializer(np.float32(1)),
            lambda: setattr(weight, "initializer", np.float32(1)),
            lambda: setattr(weight, "name", "V"),
        ],
        "absent": [lambda: fc.set_input(0, None), lambda: net.graph.add_node("Neg", [None])],
        "array": [lambda: fc.attributes.update(axis=np.zeros(2))],
        "no domain": [lambda: setattr(fc, "domain", "com.acme")],
        "holds a net": [
            lambda: setattr(exp.output, "name", "E"),
            lambda: branch.set_input(0, x),
            lambda: branch.attributes.pop("then_net"),
        ],
        "nested": [lambda: body.add_node("Neg"), lambda: exp.output.replace_all_uses_with(x)],
    }
    for message, attempts in edits.items():
        for attempt in attempts:
            with pytest.raises(graft.Error, match=message):
                attempt()
    assert (net.to_bytes(), flow.to_bytes()) == before


def formula(value):
    """What a value is in terms of the inputs, whatever the names between."""
    op = value.producer
    if op is None:
        return value.name
    if op.op_type == "Copy":
        return formula(op.inputs[0])
    if op.op_type != "If":
        return (op.op_type, *(v and formula(v) for v in op.inputs))
    arms = [v for body in op.subgraphs for v in body.outputs if v.name == value.name]
    arms += [v for v in op.inputs[1:] if v and v.name == value.name]
    return ("If", formula(op.inputs[0]), frozenset(map(formula, arms)))


def edit_once(net, rng):
    graph, pick = net.graph, rng.choice
    nodes = list(graph.walk())
    values = [*graph.inputs, *(v for node in nodes for v in node.outputs if v)]
    node, a, b, name = pick(nodes), pick(values), pick(values), pick(["", "A", "B", "X", "N"])
    pick(
        [
            lambda: graph.add_node("Sub", [a, b], outputs=[name], before=pick([None, node])),
            lambda: node.set_input(0, a),
            lambda: a.replace_all_uses_with(b),
            lambda: setattr(a, "name", name),
            lambda: graph.set_output(rng.randrange(2), a),
            lambda: graph.add_output(a, name),
            lambda: graph.add_input(name),
            lambda: len(graph.nodes) > 1 and node.erase(),
            net.to_text,
        ]
    )()


def test_random_edits_are_saved_as_they_were_made():
    saved = repaired = 0
    for seed in range(500):
        net, rng = graft.load(FLOW.encode(), caffe2=True), random.Random(seed)
        for _ in range(12):
            with contextlib.suppress(graft.Error):
                edit_once(net, rng)
        expected = [*map(formula, net.graph.outputs)]
        for needs_ssa in (False, True):
            try:
                data = (net.ssa() if needs_ssa else net).to_bytes()
            except graft.Error as error:
                assert "overwritten" in str(error)
                continue
            assert [*map(formula, graft.load(data, caffe2=True).graph.outputs)] == expected, seed
            saved, repaired = saved + 1, repaired + needs_ssa
            break
    assert saved > 400 and repaired > 50


def test_an_empty_file_gets_a_warning(tmp_path):
    (tmp_path / "net.pb").write_bytes(b"")
    for source in (tmp_path / "net.pb", b""):
        with pytest.warns(UserWarning, match="it is empty"):
            graft.load(source, caffe2=True)
