import copy

import numpy as np
import onnx
import onnxruntime
import pytest

import graft

HEADER = '<ir_version: 10, opset_import: ["": 18]>'


def results(model, **feeds):
    onnx.checker.check_model(model.to_proto(), full_check=True)
    session = onnxruntime.InferenceSession(model.to_bytes())
    return dict(zip(model.graph.output_names, session.run(None, feeds)))


def test_all_edits_at_once(model, result_of):
    expected, x = result_of(model), model.graph.inputs[0]
    model.edit(
        rename={"x": "y", "y": "x"},
        add_outputs="h",
        order_inputs="c",
        bind={"c": True},
        port_type={"x": "float16", "y": "double"},
        name_nodes=True,
        strip=True,
    )
    found = results(model, y=np.float16([[1, -1]]))
    assert (found["x"].tolist(), found["x"].dtype) == (expected, np.float64)
    assert found["h"].tolist() == [[-1, -1]]
    assert x.name == "y" and all(node.name for node in model.graph.walk())


def test_a_failed_edit_changes_nothing(model):
    before = model.to_bytes()
    with pytest.raises(graft.Error, match="similar names are 'twice'"):
        model.edit(bind={"c": False}, add_outputs="twise")
    with pytest.raises(FileNotFoundError):
        model.edit(bind={"c": "absent.npy"})
    with pytest.raises(TypeError, match="'rename'"):
        model.edit(rename={"x": 1})
    assert model.to_bytes() == before


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "<f2", ">f4", "<i8", ">u2"])
def test_arrays_lists_and_files_bind_alike(tmp_path, dtype, order):
    array = (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype, order=order)
    np.save(tmp_path / "x.npy", array)
    element = array.dtype.name.replace("float32", "float")
    text = f"{HEADER} g ({element}[n,3,4] x) => ({element}[n,3,4] y) {{ y = Identity(x) }}"
    for value in (array, array.tolist(), list(array), tmp_path / "x.npy"):
        assert np.array_equal(results(graft.parse(text).edit(bind={"x": value}))["y"], array)


def test_labels(model):
    assert (model.doc_string, model.model_version) == ("", 0)
    model.doc_string, model.model_version = "é", 7
    model.metadata["a"] = "1"
    model.metadata.update(b="2", c="3")
    earlier = model.metadata
    del model.metadata["b"]
    assert model.metadata.pop("c") == "3" and model.metadata.pop("c", None) is None
    copy.copy(model.metadata)["d"] = "4"
    proto = model.to_proto()
    assert (proto.doc_string, proto.model_version) == ("é", 7)
    assert [(entry.key, entry.value) for entry in proto.metadata_props] == [("a", "1")]
    assert earlier == {"a": "1", "b": "2", "c": "3"}
    with pytest.raises(TypeError):
        model.model_version = "7"


def test_a_model_joined_to_an_older_copy_of_itself(model):
    feeds = {"x": np.float32([[1, -1]]), "c": np.array(True)}
    expected = results(model, x=results(model, **feeds)["y"], c=feeds["c"])["y"]
    joined = model.compose(model.copy().convert_opset(13), {"y": "x", "c": "c"})
    assert np.array_equal(results(joined, **feeds)["y"], expected)
    assert joined.report.counts == {"connections": 2, "shared_bytes": 16}
    with pytest.warns(UserWarning, match="input 'c' is named 'c_2'"):
        assert len(model.compose(model, [("y", "x")]).functions) == 1


def test_the_halves_of_bert_join_to_the_whole(bert):
    whole = graft.load(bert).optimize()
    cut = next(node for node in whole.graph.nodes if node.op_type == "Erf").output.name
    first = whole.extract(outputs=cut)
    second = whole.copy().edit(remove_outputs="last_hidden_state")
    second = second.extract([cut, *(value.name for value in whole.graph.inputs)])
    feeds = {value.name: np.ones((2, 3), np.int64) for value in whole.graph.inputs}
    found = results(first.compose(second), **feeds)
    assert np.allclose(found["pooler_output"], results(whole, **feeds)["pooler_output"], atol=1e-6)
