import copy
import pickle

import numpy as np
import onnx
import pytest

import graft


def op_types(model):
    return [node.op_type for node in model.graph.nodes]


def test_every_source_gives_the_same_model(model, tmp_path):
    data = model.to_bytes()
    sources = [data, bytearray(data), memoryview(data), model.to_proto()]
    for name in ("m.onnx", "m.onnxtxt", "m.txtpb"):
        model.save(tmp_path / name)
        sources += [tmp_path / name, str(tmp_path / name)]
    for source in sources:
        assert graft.load(source).to_text() == model.to_text()
    assert graft.parse(model.to_text()).to_bytes() == data


def test_errors_name_their_cause(model, tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.onnx"):
        graft.load(tmp_path / "absent.onnx")
    with pytest.raises(graft.Error, match="null byte"):
        model.save(f"{tmp_path}/m.onnx\0.txt")
    with pytest.raises(graft.Error):
        graft.load(model.to_bytes()[:-3])
    with pytest.raises(graft.ParseError, match="2:"):
        graft.parse("g () => () {\n y = }")
    with pytest.raises(TypeError, match="GraphProto"):
        graft.load(model.to_proto().graph)
    with pytest.raises(graft.Error, match="no-such-pass"):
        model.optimize(passes=["no-such-pass"])
    with pytest.raises(graft.Error, match="fold_limit"):
        model.optimize(fold_limit=-1)


def test_optimize_works_in_place_and_keeps_results(model, result_of):
    assert model.optimize() is model
    assert not {"Transpose", "Identity", "Twice"} & set(op_types(model))
    assert model.report.counts["fold-constants"] >= 1
    assert result_of(model) == [[-1, -1]]


def test_options_reach_the_passes(model):
    assert "Transpose" in op_types(model.copy().optimize(passes="redundancy, constants"))
    assert "Twice" in op_types(model.copy().optimize(inline=False))
    assert model.copy().optimize(opset=21).opsets[""] == 21
    assert "Twice" in op_types(model.copy().inline(exclude="lib:Twice"))
    assert model.inline().report.counts["calls"] == 1
    assert model.convert_opset(13).opsets[""] == 13


def test_shapes(model):
    assert model.graph.value("h").type is None
    assert model.infer_shapes().graph.value("h").shape == ("batch", 2)
    assert model.copy().fix_inputs(dims={"batch": 3}).graph.outputs[0].shape == (3, 2)
    assert model.fix_inputs({"x": ["n", None]}).graph.inputs[0].type == "float[n,2]"
    assert model.bounds(8)["h"] == graft.Bound("FLOAT", (8, 2), "BATCH")


def test_check(model):
    model.check().graph.value("w").initializer = np.ones((3, 3), np.float32)
    with pytest.raises(graft.Error, match="MatMul"):
        model.check()


def test_extract_leaves_its_source(model):
    before = model.to_bytes()
    assert op_types(model.extract(["x"], ["h"])) == ["Transpose", "MatMul"]
    assert model.to_bytes() == before


def test_partition(model, result_of):
    model.partition(block_ops="If", min_ops=2, max_batch_size=4, part_models=True)
    (part,) = model.report.parts
    assert [function.name for function in model.functions] == [part.name]
    assert (part.inputs[0].type, part.inputs[0].padded_axis) == ("float[4,2]", 0)
    assert part.model.check().graph.inputs[0].shape == (4, 2)
    assert result_of(model) == [[-1, -1]]


def test_copies_are_independent(model):
    for other in (copy.copy(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert other.to_text() == model.to_text()
        assert op_types(other.optimize()) != op_types(model)


def test_metadata_and_ir_version(model):
    model.metadata = {"author": "é"}
    model.ir_version = 9
    proto = model.to_proto()
    assert (proto.ir_version, proto.metadata_props[0].value) == (9, "é")
    assert model.metadata == {"author": "é"}


def test_external_data(model, tmp_path):
    weight = np.arange(4096, dtype=np.float32)
    model.graph.add_output(model.graph.add_initializer(weight, "big"))
    path = tmp_path / "m.onnx"
    model.save(path, data="external")
    embedded = graft.load(path).to_proto().graph.initializer[1]
    assert embedded.raw_data == weight.tobytes()

    # A proto has no folder, so its references stay as they are.
    bare = onnx.load(path, load_external_data=False)
    assert graft.load(bare).to_proto() == bare

    loaded = graft.load(path)
    loaded.graph.value("big").initializer = -weight
    loaded.save(path)
    assert onnx.load(path, load_external_data=False).graph.initializer[1].external_data
    assert np.array_equal(graft.load(path).graph.value("big").initializer, -weight)


def test_a_proto_too_large_to_serialize_crosses_in_files(model, monkeypatch):
    weight = np.arange(4096, dtype=np.float32)
    model.graph.add_output(model.graph.add_initializer(weight, "big"))
    proto = model.to_proto()

    def refuse(self):
        raise graft._errors.TooLargeError("too large")

    monkeypatch.setattr(graft._model, "_MAX_MESSAGE_BYTES", 0)
    monkeypatch.setattr(graft.Model, "to_bytes", refuse)
    again = graft.load(proto).copy().to_proto()
    assert again.graph.node == proto.graph.node
    for each in (proto, again):
        assert each.graph.initializer[1].raw_data == weight.tobytes()


def test_diff_ignores_inner_names_and_finds_a_change(model):
    other = model.copy()
    other.graph.value("h").name = "renamed"
    assert model.diff(other) == model.diff(model) == ()
    other.graph.value("w").initializer = np.float32([[1, 2], [3, 5]])
    (difference,) = model.diff(other)
    assert difference.what and difference.first != difference.second
    with pytest.raises(TypeError, match="'other' must be Model"):
        model.diff("model.onnx")


def test_check_names_what_a_back_end_would_refuse():
    model = graft.parse("""<ir_version: 10, opset_import: ["": 18]>
        g (float[n] x) => (float[n] y) { y = Relu(x) }""")
    assert model.check(ops="Relu", opset=14) is model
    with pytest.raises(graft.Error, match="not in the list"):
        model.check(ops=["Add"])
    with pytest.raises(graft.Error, match="past opset 13"):
        model.check(opset=13)
    with pytest.raises(graft.Error, match=r"not static; `fix_inputs") as raised:
        model.check(static=True)
    assert "--" not in str(raised.value)
    model.fix_inputs(dims={"n": 2}).check(static=True)
