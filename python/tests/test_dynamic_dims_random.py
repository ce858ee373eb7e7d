"""Random static graphs: freeing the batch is refused, warns, or keeps each sample's result."""

import math
import os
import random
import warnings

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import graft


class Maker:
    """Each step takes a value and its dims, and gives another."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.nodes, self.weights, self.values = [], [], []

    def add(self, op, *inputs, **attributes):
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, data):
        self.weights.append(numpy_helper.from_array(np.asarray(data), f"c{len(self.weights)}"))
        return self.weights[-1].name

    def weight(self, dims):
        drawn = [self.random.choice([1, dim, dim]) for dim in dims]
        return np.broadcast_to(self.numbers.normal(size=drawn), dims).astype(np.float32)

    def partner(self, dims):
        """An earlier value with as many elements, or a constant."""
        fits = [x for x, other in self.values if math.prod(other) == math.prod(dims)]
        if fits and self.random.random() < 0.7:
            return self.add("Reshape", self.random.choice(fits), dims)
        return self.weight(dims)

    def reshape(self, x, dims, axis):
        rest, new = math.prod(dims), []
        for _ in range(self.random.randrange(4)):
            new.append(self.random.choice([k for k in (1, 1, 2, 3, 4, 6) if rest % k == 0]))
            rest //= new[-1]
        new.append(rest)
        target = list(new)
        if self.random.random() < 0.5:
            target[self.random.randrange(len(new))] = -1
        return self.add("Reshape", x, target), new

    def flatten(self, x, dims, axis):
        return self.add("Flatten", x, axis=axis), [math.prod(dims[:axis]), math.prod(dims[axis:])]

    def squeeze(self, x, dims, axis):
        if dims[axis] == 1 and len(dims) > 1:
            return self.add("Squeeze", x, [axis]), dims[:axis] + dims[axis + 1 :]
        return self.add("Unsqueeze", x, [axis]), [*dims[:axis], 1, *dims[axis:]]

    def transpose(self, x, dims, axis):
        perm = self.random.sample(range(len(dims)), len(dims))
        return self.add("Transpose", x, perm=perm), [dims[i] for i in perm]

    def broadcast(self, x, dims, axis):
        other = [self.random.choice([dim, dim, 2 if dim == 1 else 1]) for dim in dims[axis:]]
        result = list(np.broadcast_shapes(dims, other))
        if self.random.random() < 0.2:
            return self.add("Expand", x, other), result
        return self.add("Sub", self.partner(other), x), result

    def along(self, x, dims, axis):
        if self.random.random() < 0.5:
            return self.add("Softmax", x, axis=axis - len(dims)), dims
        return self.add("ReduceMean", x, [axis]), [*dims[:axis], 1, *dims[axis + 1 :]]

    def double(self, x, dims, axis):
        result = [*dims[:axis], 2 * dims[axis], *dims[axis + 1 :]]
        if self.random.random() < 0.3:
            return self.add("Tile", x, [new // old for new, old in zip(result, dims)]), result
        return self.add("Concat", self.partner(dims), x, axis=axis), result

    def pick(self, x, dims, axis):
        start = self.random.randrange(dims[axis])
        end = self.random.randint(start + 1, dims[axis])
        result = [*dims[:axis], end - start, *dims[axis + 1 :]]
        if self.random.random() < 0.3:
            return self.add("Gather", x, list(range(start, end))[::-1], axis=axis), result
        return self.add("Slice", x, [start], [end], [axis]), result

    def multiply(self, x, dims, axis):
        columns = self.random.choice([1, 2, *dims[-2:-1]])
        other = self.partner([*dims[axis:-2], dims[-1], columns])
        return self.add("MatMul", x, other), [*dims[:-1], columns]

    def model(self, dims):
        steps = [self.reshape, self.reshape, self.flatten, self.squeeze, self.transpose]
        steps += [self.broadcast, self.along, self.double, self.pick, self.multiply]
        self.values.append(("x", dims))
        for _ in range(self.random.randint(2, 7)):
            x, now = self.values[-1]
            x, now = self.random.choice(steps)(x, now, self.random.randrange(len(now)))
            self.values.append((x, [int(dim) for dim in now]))
        count = math.prod(self.values[-1][1])
        rows = dims[0] if count % dims[0] == 0 else 1
        y = self.add("Reshape", self.values[-1][0], [rows, -1])
        ports = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, dims)]
        ports.append(helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, [rows, None]))
        graph = helper.make_graph(self.nodes, "g", ports[:1], ports[1:], self.weights)
        return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 18)])


def runner(proto):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    return lambda x: session.run(None, {"x": x})[0]


def test_random_graphs():
    count, compared = int(os.environ.get("GRAFT_RANDOM_GRAPHS", "200")), 0
    for seed in range(count):
        maker, old = Maker(seed), 1 + seed % 2
        rest = maker.random.choice([[6], [2, 3], [1, 4], [2, 2, 2]])
        static = maker.model([old, *rest])
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error")
                freed = graft.load(static).fix_inputs({"x": ["batch", *rest]}).to_proto()
        except (graft.Error, UserWarning):
            continue
        onnx.checker.check_model(freed, full_check=True)
        x = maker.numbers.normal(size=[6, *rest]).astype(np.float32)
        before, after = runner(static), runner(freed)
        np.testing.assert_allclose(after(x[:old]), before(x[:old]), atol=1e-4, err_msg=f"{seed}")
        wanted = np.concatenate([before(x[i : i + old]) for i in range(0, 6, old)])
        got = after(x)
        if freed.graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch":
            compared += 1
        else:  # The old model had its samples interleaved.
            got, wanted = np.sort(got, axis=None), np.sort(wanted, axis=None)
        np.testing.assert_allclose(got, wanted, atol=1e-4, err_msg=f"{seed}")
    assert compared > count / 2
