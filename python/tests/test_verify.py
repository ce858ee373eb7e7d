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


def scaled(tmp_path, name, factors, element="float"):
    path = tmp_path / f"{name}.onnxtxt"
    path.write_text(f"""<ir_version: 10, opset_import: ["" : 18]>
        g ({element}[2] x) => ({element}[2] y) <float[2] f = {{{factors}}}> {{
          c = CastLike (f, x)
          y = Mul (x, c)
        }}""")
    return path


def test_distances_and_thresholds(tmp_path):
    a, b = scaled(tmp_path, "a", "3, 4"), scaled(tmp_path, "b", "4, 3")
    ones = {"x": np.ones(2, np.float32)}
    assert graft.verify(a, a, ones).distances == {"y": graft.Distance(0, 0, 1)}
    assert graft.verify(a, b, ones).distances["y"] == pytest.approx((1, 2**0.5 / 5, 24 / 25))
    assert graft.verify(a, b, ones, max_error=0.3, min_cosine=0.95)
    assert "relative error is 0.283, above 0.2" in str(graft.verify(a, b, ones, max_error=0.2))
    assert "cosine is 0.960000, below 0.97" in str(graft.verify(a, b, ones, min_cosine=0.97))
    assert not graft.verify(a, scaled(tmp_path, "nan", "3, nan"), ones, max_error=1e9)
    with pytest.raises(graft.Error, match="at least 0"):
        graft.verify(a, b, max_error=float("nan"))

    shown = command("verify", a, b, "--max-error", 1)
    assert shown.returncode == 0 and "relative error" in shown.stdout and "\ny " in shown.stdout
    assert command("verify", a, b, "--min-cosine", 1).returncode == 1


def test_a_threshold_admits_ports_of_another_width(tmp_path):
    a, b = scaled(tmp_path, "a", "3, 4"), scaled(tmp_path, "b", "3, 4", "float16")
    assert "float32[2] against float16[2]" in str(graft.verify(a, b))
    assert graft.verify(a, b, max_error=0.01)


def test_dims_that_depend_on_each_other(tmp_path):
    path = tmp_path / "cache.onnxtxt"
    path.write_text("""<ir_version: 10, opset_import: ["" : 18]>
        g (float[past] cache, float[new] x, float[total] mask) => (float[total] y) {
          all = Concat <axis = 0> (cache, x)
          y = Mul (all, mask)
        }""")
    failed = command("verify", path, path)
    assert failed.returncode == 1 and "--dim 'total=4'" in failed.stderr
    assert "ONNXRuntimeError" not in failed.stderr
    assert command("verify", path, path, "--dim", "total=4").returncode == 0
    assert "--dim 'total=7'" in command("verify", path, path, "--dim", "past=5").stderr
    assert "--dim 'total=14'" in command("verify", path, path, "--dim", "past=5,new=9").stderr


def test_a_size_that_the_model_cannot_take(bert):
    advice = r"(?s)with sequence=128, batch=2 .*sizes of 'batch' with .*onnxruntime says: ."
    with pytest.raises(graft.Error, match=advice):
        graft.verify(bert, bert, dims={"sequence": 128})


def test_a_dim_that_is_fixed_otherwise_is_reported(model):
    fixed = model.copy().fix_inputs(dims={"batch": 7})
    assert "'batch' was 7, not 3" in str(graft.verify(model, fixed, dims={"batch": 3}))
    assert "was" not in str(graft.verify(model, fixed, dims={"batch": 7}))


@pytest.mark.parametrize("seed", range(8))
def test_default_inputs_show_attention_and_its_mask(seed):
    def attention(scale, penalty):
        return graft.parse(f"""<ir_version: 10, opset_import: ["" : 18]>
            g (int64[b,s] ids, int64[b,s] mask) => (float[b,s,1] y)
            <float[2,1] table = {{1, 2}}, float scale = {{{scale}}}, float low = {{{penalty}}},
             int64[1] one = {{1}}> {{
              v = Gather (table, ids)
              k = Transpose <perm = [0, 2, 1]> (v)
              scores = MatMul (v, k)
              scaled = Mul (scores, scale)
              kept = Cast <to = 9> (mask)
              row = Unsqueeze (kept, one)
              lowered = Add (scaled, low)
              masked = Where (row, scaled, lowered)
              weights = Softmax (masked)
              y = MatMul (weights, v)
            }}""")

    assert not graft.verify(attention(1, -100), attention(2, -100), seed=seed)
    assert not graft.verify(attention(1, -100), attention(1, 0), seed=seed)
