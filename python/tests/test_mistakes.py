"""A slip of the caller's is never silent, and the message says what to mend."""

import warnings
import weakref

import numpy as np
import onnx
import pytest

import graft


def test_an_unknown_attribute_cannot_be_assigned(model):
    node = model.graph.nodes[0]
    parts = [model, model.graph, node, node.output, node.attributes, node.output.uses[0]]
    for part in (*parts, model.functions[0], model.report):
        with pytest.raises(AttributeError, match="docstring"):
            part.docstring = "lost"
    assert weakref.ref(model)() is model


def test_a_new_output_gets_its_type(model):
    graph = model.graph
    graph.add_output(graph.value("h"))
    cast = graph.add_node("Cast", [graph.value("h")], {"to": 7}, outputs=["whole"])
    graph.add_output(graph.value("t"))
    cast.attributes["to"] = 6
    graph.add_output(cast.output)
    saved = model.to_proto()
    onnx.checker.check_model(saved, full_check=True)
    types = [value.type for value in graft.load(saved).graph.outputs[1:]]
    assert types == ["float[batch,2]", "float[2,2]", "int32[batch,2]"]


def test_an_output_of_unknown_type_warns(model):
    custom = model.graph.add_node("Op", domain="my", outputs=["z"])
    with pytest.warns(UserWarning, match="'z' cannot be inferred") as caught:
        model.graph.add_output(custom.output)
    assert caught[0].filename == __file__


def test_a_wrong_argument_is_named(model):
    graph = model.graph
    x, node = graph.inputs[0], graph.nodes[0]
    mistakes = {
        "'name' must be str, not ndarray": lambda: graph.add_initializer("w", np.ones(2)),
        "'op_type' must be str, not list": lambda: graph.add_node([x], "Relu"),
        "'inputs' must be .*, not list of str": lambda: graph.add_node("Relu", ["x"]),
        "'value' must be Value, not str": lambda: graph.add_output("z", x),
        "'index' must be int, not Value": lambda: node.set_input(x, 0),
        "'domain' must be str, not int": lambda: graph.import_opset(1, "my"),
        "'opset' must be int, not str": lambda: model.convert_opset("18"),
        "'outputs' must be .*, not list of Value": lambda: model.extract(outputs=[x]),
        "'shapes' must be .*, not list": lambda: model.fix_inputs([1, 2]),
        "'entries' must be .*, not dict of int": lambda: setattr(model, "metadata", {"a": 1}),
        "'name' must be str, not int": lambda: setattr(node, "name", 1),
        "'min_ops' is out of range": lambda: model.partition(min_ops=-1),
        "'text' must be str, not Model": lambda: graft.parse(model),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(TypeError, match=message):
            mistake()


def test_a_misspelt_operator_warns(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.copy().partition(block_ops=["Mul", "lib.Twice", "my.Other"])
    with pytest.warns(UserWarning, match="'Mull'.*did you mean 'Mul'") as caught:
        model.partition(block_ops="Mull")
    assert caught[0].filename == __file__
