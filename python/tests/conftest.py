"""These tests run against an installed wheel: see docs/python.md."""

from pathlib import Path

import numpy as np
import pytest

import graft

ROOT = Path(__file__).resolve().parents[2]

NET = """
<ir_version: 10, opset_import: ["": 18, "lib": 1]>
net (float[batch,2] x, bool c) => (float[batch,2] y) <float[2,2] w = {1, 2, 3, 4}> {
  t = Transpose(w)
  h = MatMul(x, t)
  same = Identity(h)
  twice = lib.Twice(same)
  y = If(c) <then_branch = yes () => (float[batch,2] a) {
    a = LeakyRelu<alpha = 0.5>(twice)
  }, else_branch = no () => (float[batch,2] b) {
    b = Neg(h)
  }>
}
<domain: "lib", opset_import: ["": 18]>
Twice (p) => (q) { q = Add(p, p) }
"""


def pytest_configure(config):
    config.addinivalue_line("markers", "recent_onnx: needs onnx 1.22 and onnxruntime 1.26")


@pytest.fixture
def text():
    return NET


@pytest.fixture
def model():
    return graft.parse(NET)


@pytest.fixture
def bert():
    return ROOT / "examples" / "bert.onnx"


@pytest.fixture
def result_of():
    """The first output of a model like NET, for one fixed input."""
    import onnxruntime  # Here, since some tests also run on a Python that it does not serve yet.

    def run(model):
        data = model.to_bytes() if isinstance(model, graft.Model) else model.SerializeToString()
        feed = {"x": np.float32([[1, -1]]), "c": np.array(True)}
        return onnxruntime.InferenceSession(data).run(None, feed)[0].tolist()

    return run
