import gc

import ml_dtypes
import numpy as np
import onnx
import pytest

import graft


def test_walk(model):
    graph = model.graph
    h = graph.value("h")
    assert [node.op_type for node in graph.walk()][-3:] == ["If", "LeakyRelu", "Neg"]
    assert [value.name for value in h.producer.inputs] == ["x", "t"]
    assert sorted((use.node.op_type, use.graph.name) for use in h.uses) == [
        ("Identity", "net"),
        ("Neg", "no"),
    ]
    assert graph.outputs[0].uses == [graft.Use(None, 0, graph)]
    assert graph.nodes[-1].attributes["then_branch"].owner == graph.nodes[-1]
    assert {h, h.producer.output} == {h}
    assert h != model.copy().graph.value("h")
    assert (graph.inputs[0].dtype, graph.inputs[0].shape) == (np.float32, ("batch", 2))
    assert str(h.producer) == "h = MatMul(x, t)"
    assert repr(graph.inputs[0]) == "<graft.Value 'x': float[batch,2]>"
    (function,) = model.functions
    assert (function.domain, function.name, function.body.opsets) == ("lib", "Twice", {"": 18})
    assert "Add(p, p)" in str(function)


def test_insert_after_a_value(model, result_of):
    h = model.graph.value("h")
    ten = model.graph.add_initializer(np.float32(10))
    h.replace_all_uses_with(
        model.graph.add_node("Add", [h, ten], before=model.graph.nodes[2]).output
    )
    assert result_of(model.check()) == [[18, 18]]


def test_build_from_nothing(result_of):
    model = graft.parse('<ir_version: 10, opset_import: ["": 18]> g () => () {}')
    graph = model.graph
    x, c = graph.add_input("x", "float[1,2]"), graph.add_input("c", "bool")
    branch = graph.add_node("If", [c], outputs=["y"])
    for attribute, op_type in (("then_branch", "Neg"), ("else_branch", "Abs")):
        body = branch.add_subgraph(attribute)
        body.add_output(body.add_node(op_type, [x]).output)
    graph.add_output(branch.output, type="float[1,2]")
    assert result_of(model) == [[-1, 1]]


def test_renaming_an_output(model):
    model.graph.outputs[0].name = "z"
    assert [port.name for port in model.to_proto().graph.output] == ["z"]
    with pytest.raises(graft.Error, match="already has"):
        model.graph.outputs[0].name = "x"


def test_attributes(model):
    attributes = model.graph.add_node("Op", domain="my").attributes
    plain = {"i": -3, "f": 0.5, "s": "é", "is": [1, 2], "fs": [1, 0.5], "ss": ["a"], "none": []}
    attributes.update(plain)
    assert dict(attributes) == plain
    attributes["t"] = np.int8([[1], [2]])
    assert attributes.pop("t").tolist() == [[1], [2]]
    assert "t" not in attributes
    with pytest.raises(TypeError, match="'bad'"):
        attributes["bad"] = [1, "a"]
    function = graft.parse(
        'g () => () {} <domain: "d"> F <k> (x) => (y) { y = Elu<alpha: float = @k>(x) }'
    ).functions[0]
    assert function.body.nodes[0].attributes["alpha"] == graft.Reference("k")


def test_names_that_are_not_utf8_survive(model):
    model.graph.nodes[0].name = b"caf\xe9".decode(errors="surrogateescape")
    assert b"caf\xe9" in model.to_bytes()
    assert graft.load(model.to_bytes()).graph.nodes[0].name == "caf\udce9"


@pytest.mark.parametrize(
    "dtype",
    [
        "?",
        "i1",
        "u8",
        ">i4",
        "f2",
        "f8",
        "c8",
        ml_dtypes.bfloat16,
        ml_dtypes.float8_e5m2,
        ml_dtypes.int4,
        ml_dtypes.uint2,
    ],
)
@pytest.mark.recent_onnx
def test_arrays_agree_with_onnx(model, dtype):
    array = np.array([[1, -2, 0], [3, 1, -1], [0, 2, 1]]).astype(dtype).T
    value = model.graph.add_initializer(array, "new")
    theirs = onnx.numpy_helper.to_array(model.to_proto().graph.initializer[-1])
    assert value.initializer.tolist() == theirs.tolist() == array.tolist()
    assert value.initializer.dtype == theirs.dtype


def test_strings_scalars_and_empty_arrays(model):
    for data in (np.array([["a"], ["é"]]), np.array(2.5), np.zeros((0, 3))):
        stored = model.graph.add_initializer(data).constant
        assert (stored.shape, stored.tolist()) == (data.shape, data.tolist())


@pytest.mark.parametrize("size", [4, 1 << 18])
def test_a_weight_is_a_view_that_outlives_its_model(model, tmp_path, size):
    model.graph.add_initializer(np.arange(size, dtype=np.float32), "big")
    model.save(tmp_path / "m.onnx")
    for source in (tmp_path / "m.onnx", model.to_bytes()):
        value = graft.load(source).graph.value("big")
        view = value.initializer
        assert np.shares_memory(view, value.constant)
        with pytest.raises(ValueError):
            view.flags.writeable = True
        value.erase()
        del value
        gc.collect()
        assert np.array_equal(view, np.arange(size))


def test_a_default_is_no_constant():
    (gain,) = graft.parse("g (float gain = {2}) => () {}").graph.inputs
    assert (gain.initializer, gain.constant) == (2, None)
