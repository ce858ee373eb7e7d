"""Holds what a command makes of one model against what graft promises."""

import contextlib
import subprocess
from typing import NamedTuple

import numpy as np
import onnx
from excuses import Excuses, is_close, is_empty
from feeds import PRIMES, random_feeds
from graphs import graphs_of, nodes_of, operators_of, opset_of, tensors_of
from judge import (
    Feed,
    MismatchError,
    ValuesError,
    empties_attention,
    is_valid,
    one_line,
    require_close,
    with_reference,
    with_runtime,
)

GRAFT_SECONDS = 10


class Finding(NamedTuple):
    kind: str
    message: str
    feed: Feed | None = None


def commands_for(model, random):
    convert = [random.choice(("convert", "optimize")), "--opset"]
    convert += [str(random.choice([n for n in range(7, 24) if n != opset_of(model)]))]
    convert += ["--exact"] * (random.random() < 0.5)
    partition = ["partition"]
    operators = sorted({node.op_type for node in nodes_of(model) if not node.domain})
    if len(operators) > 1 and random.random() < 0.5:
        partition += ["--block-ops", random.choice(operators)]
    first_dims = [d for value in model.graph.input for d in value.type.tensor_type.shape.dim[:1]]
    if any(not dim.HasField("dim_value") for dim in first_dims) and random.random() < 0.8:
        partition += ["--max-batch-size", str(max(PRIMES))]
    optimize = ["optimize"] + ["--no-inline"] * (bool(model.functions) and random.random() < 0.5)
    return [[*optimize, "--exact"], optimize, convert, partition]


def fits_declarations(model, feed, results):
    sizes = {}
    inputs = [(value, feed.get(value.name)) for value in model.graph.input]
    for value, data in (*inputs, *zip(model.graph.output, results, strict=True)):
        if not isinstance(data, np.ndarray) or not value.type.HasField("tensor_type"):
            continue
        dims = value.type.tensor_type.shape.dim
        if len(dims) != data.ndim:
            return False
        for dim, size in zip(dims, data.shape, strict=True):
            if dim.HasField("dim_value") and dim.dim_value != size:
                return False
            if dim.dim_param and sizes.setdefault(dim.dim_param, size) != size:
                return False
    return True


def interface_of(model):
    """Up to IR version 3 every initializer is listed as an input, so those may come and go."""
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    return [
        [(value.name, value.type.tensor_type.elem_type) for value in ports]
        for ports in (inputs, model.graph.output)
    ]


class Trial:
    """A model and its results. `runs` is empty if the model is invalid or no feed suits it."""

    def __init__(self, model, graft, folder):
        self.model, self.graft = model, graft
        self.source, self.target = folder / "before.onnx", folder / "after.onnx"
        self.operators = operators_of(model)
        self.excuses = Excuses(model)
        self.runs = []
        self.right_outputs = {model.SerializeToString()}
        with contextlib.suppress(Exception):
            if is_valid(model):
                self.run = with_runtime(model)
                self.run_feeds()
        if self.runs:
            self.source.write_bytes(model.SerializeToString())

    def run_feeds(self):
        for feed in random_feeds(self.model, self.model):
            with contextlib.suppress(Exception):
                results = self.run(feed)
                is_repeatable = is_close(self.run(feed), results, 0)
                is_defined = is_repeatable and not self.excuses.takes_misfits(feed)
                if is_defined and fits_declarations(self.model, feed, results):
                    self.runs.append((feed, results))

    def has_halves(self):
        ports = [value for g in graphs_of(self.model) for value in (*g.input, *g.output)]
        types = {value.type.tensor_type.elem_type for value in ports}
        types |= {tensor.data_type for tensor in tensors_of(self.model)}
        types |= {a.i for node in nodes_of(self.model) for a in node.attribute if a.name == "to"}
        return bool(types & {onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16})

    def tolerance(self, command):
        if self.has_halves():  # onnxruntime keeps a float between two nodes where it can.
            return 3e-2
        # Its kernels for two versions of an operator may round differently.
        return 0 if "--exact" in command and "--opset" not in command else 5e-4

    def check(self, command):
        """A finding, or None."""
        self.target.unlink(missing_ok=True)
        line = [self.graft, command[0], self.source, self.target, "--quiet", *command[1:]]
        try:
            done = subprocess.run(line, capture_output=True, timeout=GRAFT_SECONDS)
        except subprocess.TimeoutExpired:
            return Finding("graft-hangs", f"no end after {GRAFT_SECONDS} s")
        said = one_line(done.stderr.decode(errors="replace").replace(str(self.source), "IN"))
        if done.returncode == 1:
            return None if "cannot convert to opset" in said else Finding("refused", said)
        if done.returncode != 0:
            return Finding("graft-crashes", f"status {done.returncode}: {said}")
        output = self.target.read_bytes()
        if output in self.right_outputs:
            return None
        finding = self.check_output(output, command)
        if finding is None:
            self.right_outputs.add(output)  # The strictest command comes first.
        return finding

    def check_output(self, output, command):
        try:
            after = onnx.ModelProto.FromString(output)
            onnx.checker.check_model(output, full_check=True)
        except Exception as error:
            return Finding("invalid", one_line(error))
        if interface_of(after) != interface_of(self.model):
            return Finding("interface", f"the inputs and outputs are {interface_of(after)}")
        try:
            run = with_runtime(after)
        except Exception as error:
            lacks_kernel = opset_of(after) != opset_of(self.model) and "NOT_IMPLEMENTED" in str(
                error
            )
            return None if lacks_kernel else Finding("does-not-load", one_line(error))
        tolerance = self.tolerance(command)
        for feed, wanted in self.runs:
            if "--exact" not in command and (
                self.is_exempt(command, feed, wanted) or empties_attention(after, feed)
            ):
                continue
            try:
                results = run(feed)
            except Exception as error:
                if self.excuses.covers_failure(command, feed, wanted, str(error)):
                    continue
                return Finding("does-not-run", one_line(error), feed)
            try:
                for port, got, want in zip(after.graph.output, results, wanted, strict=True):
                    require_close(port.name, got, want, tolerance, least_scale=1)
            except MismatchError as error:
                kind = "wrong-values" if isinstance(error, ValuesError) else "wrong-shape"
                if kind == "wrong-values" and tolerance and self.is_touchy(feed, wanted, tolerance):
                    continue
                if kind == "wrong-values" and self.excuses.covers_values(
                    after, feed, wanted, "--exact" in command
                ):
                    continue
                if kind == "wrong-shape" and self.excuses.covers_shape(feed, wanted, got, want):
                    continue
                if self.is_disputed(feed, wanted, results):
                    if "--opset" in command:  # A conversion follows the specification.
                        continue
                    kind = "disputed"
                return Finding(kind, one_line(error), feed)
        return None

    def is_exempt(self, command, feed, wanted):
        """Whether the run may meet one of the exceptions that --exact withdraws."""
        if is_empty(feed):
            if {"Shape", "Reshape"} <= self.operators:
                return True
            # onnxruntime ignores a reduction's negative axes on an empty tensor. Padding fills it.
            reduces = any(name.startswith(("Reduce", "Arg")) for name in self.operators)
            runs_filled = not all(is_empty(each) for each, _ in self.runs)
            if "--max-batch-size" in command and (reduces or not runs_filled):
                return True
        floats = [x for x in wanted if isinstance(x, np.ndarray) and x.dtype.kind == "f"]
        return "Exp" in self.operators and not all(np.isfinite(x).all() for x in floats)

    def is_touchy(self, feed, wanted, tolerance):
        """Whether the last bits of the inputs move the results, as any other rounding would."""
        random = np.random.default_rng(0)

        def nudged(data):
            if not isinstance(data, np.ndarray) or data.dtype.kind != "f":
                return data
            steps = random.integers(-4, 5, data.shape) * float(np.finfo(data.dtype).eps)
            return np.asarray(data * (1 + steps)).astype(data.dtype)

        with contextlib.suppress(Exception):
            runs = [self.run({name: nudged(x) for name, x in feed.items()}) for _ in range(8)]
            return not all(is_close(results, wanted, tolerance / 2) for results in runs)
        return True

    def is_disputed(self, feed, wanted, results):
        with contextlib.suppress(Exception):
            reference = with_reference(self.model)(feed)
            return is_close(results, reference, None) and not is_close(wanted, reference, None)
        return False
