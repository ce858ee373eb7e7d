import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import graft


def command(*arguments):
    program = Path(sys.executable).with_name("graft")
    return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture
def spoiled(model):
    other = model.copy()
    other.graph.value("h").producer.set_input(1, other.graph.value("w"))
    return other


def test_agreement(model, bert):
    assert graft.verify(model, model.copy().optimize(), runs=3)
    assert graft.verify(model.to_proto(), model.copy().fix_inputs(dims={"batch": 7}))
    assert graft.verify(bert, graft.load(bert).optimize())


def test_names_the_first_value_that_differs(model, spoiled):
    verdict = graft.verify(model, spoiled)
    assert not verdict and verdict.value == "h"
    assert "output 'y' differs" in str(verdict)
    assert graft.verify(model, spoiled, {"x": np.zeros((3, 2), np.float32)})
    assert graft.verify(model, spoiled, atol=100)


def test_interfaces_must_match(model):
    other = model.copy()
    other.graph.outputs[0].name = "z"
    assert graft.verify(model, other) == graft.Verdict(
        False, "only the first model has the output 'y'", "y"
    )


def test_what_cannot_be_run_is_an_error(model):
    with pytest.raises(graft.Error, match="no input named 'typo'"):
        graft.verify(model, model, {"typo": np.zeros(1)})
    with pytest.raises(graft.Error, match="dim named 'typo'"):
        graft.verify(model, model, dims={"typo": 1})
    other = model.copy()
    other.graph.nodes[0].op_type = "Unheard"
    with pytest.raises(graft.Error, match="cannot load the second model"):
        graft.verify(model, other)


def test_command(model, spoiled, tmp_path):
    a, b, c, feed = (tmp_path / name for name in ("a.onnx", "b.onnx", "c.onnxtxt", "feed.npz"))
    model.save(a)
    spoiled.save(c)
    np.savez(feed, x=np.zeros((1, 2), np.float32))
    assert command("optimize", a, b).returncode == 0
    assert command("verify", a, b, "--dim", "batch=3", "--runs", 2).returncode == 0
    differing = command("verify", a, c, "--input-shape", "x:4,2")
    assert differing.returncode == 1 and "'h': 8 of 8" in differing.stdout
    assert command("verify", a, c, "--inputs", feed).returncode == 0
    for wrong in ([tmp_path / "absent.onnx"], [b, "--inputs", a]):
        failed = command("verify", a, *wrong)
        assert failed.returncode == 1 and failed.stderr.startswith("graft: ")
    assert command("verify", a).returncode == command("no-such-verb").returncode == 2
    assert "verify" in command("--help").stdout
