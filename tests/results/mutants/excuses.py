"""Differences that come of onnxruntime or of undefined results. docs/testing.md lists them."""

import contextlib
import re

import numpy as np
import onnx
import onnx.inliner
from graphs import nodes_of, opset_of, tensors_of
from judge import Feed, MismatchError, require_close, with_reference, with_runtime
from onnx import numpy_helper

# A Dropout of one element repeats itself this often once in 65,536 tries.
REPEATS = 16
DRAWS = ("RandomNormal", "RandomUniform", "Bernoulli", "Multinomial")


def is_close(got: object, want: object, tolerance: float | None) -> bool:
    try:
        require_close("", got, want, tolerance, least_scale=1)
    except MismatchError:
        return False
    return True


def is_empty(feed: Feed) -> bool:
    return any(isinstance(data, np.ndarray) and data.size == 0 for data in feed.values())


def number_in(node: onnx.NodeProto, name: str, default: int) -> int:
    return next((a.i for a in node.attribute if a.name == name), default)


def unseeded_draws(model: onnx.ModelProto) -> int:
    """onnxruntime seeds each by its place in the graph."""
    nodes = nodes_of(onnx.inliner.inline_local_functions(model))
    draws = [node for node in nodes if node.op_type.startswith(DRAWS)]
    return sum(all(a.name != "seed" for a in node.attribute) for node in draws)


class Excuses:
    """For one input model. Each asks for the exact circumstances of its cause."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.nodes = nodes_of(model)

    def nodes_named(self, *prefixes: str) -> list[onnx.NodeProto]:
        return [node for node in self.nodes if node.op_type.startswith(prefixes)]

    def meets_empty(self, feed: Feed) -> bool:
        return is_empty(feed) or any(0 in tensor.dims for tensor in tensors_of(self.model))

    def takes_misfits(self, feed: Feed) -> bool:
        """onnxruntime's Concat takes an empty operand of any shape, and its LSTM any input size."""
        signs = ["not aligned"] if self.nodes_named("LSTM") else []
        if self.nodes_named("Concat") and self.meets_empty(feed):
            signs += ["concatenation axis must match", "same number of dimensions"]
        try:
            if signs:
                with_reference(self.model)(feed)
        except Exception as error:
            return any(sign in f"{error} {error.__cause__}" for sign in signs)
        return False

    def overlooks_negative_axis(self, feed: Feed, wanted: list[object]) -> bool:
        """onnxruntime does not reduce a negative axis of an empty tensor."""
        lists = [t for t in tensors_of(self.model) if t.data_type == onnx.TensorProto.INT64]
        has_negative_list = any((numpy_helper.to_array(tensor) < 0).any() for tensor in lists)

        def counts_back(node: onnx.NodeProto) -> bool:
            axes = [x for a in node.attribute if a.name in ("axis", "axes") for x in (a.i, *a.ints)]
            return min(axes, default=0) < 0 or (len(node.input) > 1 and has_negative_list)

        if not self.meets_empty(feed) or not any(
            map(counts_back, self.nodes_named("Reduce", "Arg"))
        ):
            return False
        with contextlib.suppress(Exception):
            return not is_close(wanted, with_reference(self.model)(feed), None)
        return True

    def covers_failure(
        self, command: list[str], feed: Feed, wanted: list[object], error: str
    ) -> bool:
        if "--opset" in command and "--exact" not in command and is_empty(feed):
            target = int(command[command.index("--opset") + 1])
            if opset_of(self.model) < 18 <= target and "being split is 0" in error:
                return True
            if target < 14 and re.search(r"running Reshape node. Name:'\w+/Reshape_", error):
                return True  # Its name tells that the conversion added it.
        return self.overlooks_negative_axis(feed, wanted)

    def covers_shape(self, feed: Feed, wanted: list[object], got: object, want: object) -> bool:
        """`got` and `want` are the results that differ."""
        bodies = [a.g for node in self.nodes_named("Loop") for a in node.attribute]
        scans = [port.type.tensor_type for g in bodies for port in g.output[len(g.input) - 1 :]]
        is_open = any(
            not scan.HasField("shape") or not all(d.HasField("dim_value") for d in scan.shape.dim)
            for scan in scans
        )
        is_unscanned = all(isinstance(x, np.ndarray) and x.shape[:1] == (0,) for x in (got, want))
        return (is_open and is_unscanned) or self.overlooks_negative_axis(feed, wanted)

    def covers_values(
        self, after: onnx.ModelProto, feed: Feed, wanted: list[object], is_exact: bool
    ) -> bool:
        def crosses(opset: int) -> bool:
            return (opset_of(after) < opset) != (opset_of(self.model) < opset)

        if crosses(12) and any(len(node.output) > 1 for node in self.nodes_named("Dropout")):
            return True  # Before opset 12 the mask has no defined contents.
        if crosses(11) and any(not number_in(n, "sorted", 1) for n in self.nodes_named("TopK")):
            return True
        # For an infinity, onnxruntime's kernel gives NaN and the operator's body does not.
        is_infinite = any(
            isinstance(x, np.ndarray) and x.dtype.kind == "f" and np.isinf(x).any() for x in wanted
        )
        if crosses(18) and is_infinite and self.nodes_named("ReduceLogSumExp"):
            return True
        if self.nodes_named("Sign") and self.nodes_named("BlackmanWindow") and not is_exact:
            return True  # The window starts at 0, give or take a rounding.
        if self.nodes_named(*DRAWS) and 0 < unseeded_draws(self.model) == unseeded_draws(after):
            return True
        if self.overlooks_negative_axis(feed, wanted):
            return True
        if any(len(node.input) > 2 for node in self.nodes_named("Dropout")):
            run = with_runtime(self.model)
            return not all(is_close(run(feed), wanted, 0) for _ in range(REPEATS))
        return False
