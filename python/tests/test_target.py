"""Targets and kept nodes."""

import pytest

import graft


def ops_after(element="float", **options):
    model = graft.parse(
        f"""<opset_import: ["": 18]>
        g ({element}[2] x) => ({element}[2] y) <{element} z = {{0}}> {{ y = Max(x, z) }}"""
    )
    return [node.op_type for node in model.optimize(**options).graph.nodes]


def test_a_name_or_a_description():
    assert ops_after(target="onnxruntime") == ["Relu"]
    assert ops_after(target=graft.Target(ops=["Max"])) == ["Max"]
    assert ops_after("int32") == ["Max"]
    assert ops_after("int32", target=graft.Target(None)) == ["Relu"]


def test_kernels_replace_those_of_the_base():
    target = graft.Target(kernels={"Relu": ["int32"]})
    assert ops_after("int32", target=target) == ["Relu"]
    assert ops_after("float", target=target) == ["Max"]


def test_patterns_are_added_and_dropped():
    def last_op(target):
        model = graft.parse(
            """<opset_import: ["": 18]> g (float[1,1,4] x, float[1,1,4] b) => (float[1,1,2] y) {
            s = Add(x, b) r = Relu(s) y = MaxPool<kernel_shape = [2], strides = [2]>(r) }"""
        )
        return list(model.optimize(target=target).graph.nodes)[-1].op_type

    assert last_op(graft.Target(without=["layer-activation"])) == "Relu"
    assert last_op(graft.Target(None, keeps=["layer-activation"])) == "MaxPool"


@pytest.mark.parametrize(
    "target",
    [
        "nonesuch",
        graft.Target(without=["nonesuch"]),
        graft.Target(mishandles=["nonesuch"]),
        graft.Target(kernels={"Relu": ["nonesuch"]}),
    ],
)
def test_an_unknown_name_is_an_error(target):
    with pytest.raises(graft.Error, match="'nonesuch'"):
        ops_after(target=target)


def test_keep_nodes():
    assert ops_after(keep_nodes="y") == ["Max"]
    with pytest.raises(graft.Error, match="names no node"):
        ops_after(keep_nodes=["nonesuch"])
