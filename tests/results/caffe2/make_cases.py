"""Writes small nets, one for each way to translate an operator, with real Caffe2's results.

    make_cases.py FOLDER

It needs a Python with Caffe2. check_cases.py then needs one with onnxruntime.
"""

import logging
import sys
from pathlib import Path

logging.disable(logging.WARNING)

import numpy as np  # noqa: E402
from caffe2.proto import caffe2_pb2  # noqa: E402
from caffe2.python import core, workspace  # noqa: E402

rng = np.random.RandomState(0)
IMAGE = (4, 6, 7)


def floats(*shape):
    return rng.randn(*shape).astype(np.float32)


def quantized(rows, width):
    levels = rng.randint(0, 256, (rows, width)).astype(np.uint8)
    return np.hstack([levels, floats(rows, 2).view(np.uint8)])


def image(batch):
    return {"x": floats(batch, *IMAGE)}


def positive(batch):
    return {"x": np.abs(floats(batch, *IMAGE)) + 0.5}


def bags(batch):
    lengths = rng.randint(0, 4, batch).astype(np.int32)
    ids = rng.randint(0, 9, lengths.sum())
    return {
        "rows": floats(len(ids), 3),
        "weights": floats(len(ids)),
        "ids": ids,
        "lengths": lengths,
    }


def choices(batch):
    x = floats(batch, 2, 3)
    return {"each": x > 0, "whole": x[:, 0, 0] > 0, "x": x, "z": floats(batch, 2, 3)}


def case(kind, inputs="x", feed=image, outputs="y", given=None, **arguments):
    op = core.CreateOperator(kind, inputs.split(), outputs.split(), **arguments)
    return op, feed, given or {}


def nhwc(kind, inputs="x", **arguments):
    return case(kind, inputs, order="NHWC", **arguments)


NORM = {"s": floats(4), "b": floats(4), "m": floats(4), "v": np.abs(floats(4)) + 1}
GAINS = {"s": floats(42), "b": floats(42)}
PLAIN = "Sigmoid Tanh Exp Abs Negative Sin Cos Erf Floor Ceil Softsign Softplus LeakyRelu Elu"
PLAIN += " ThresholdedRelu HardSigmoid Swish Sqr Copy StopGradient Flatten FlattenToVec Shape"
PLAIN += " Transpose NHWC2NCHW NCHW2NHWC Softmax"
PLAIN += " Atan Sinh Cosh Sign Cube Selu Logit ArgMax ArgMin Normalize SumElements Gelu"
CASES = [
    *(case(kind) for kind in PLAIN.split()),
    *(case(kind, feed=positive) for kind in ("Log", "Sqrt", "Reciprocal", "Rsqrt")),
    case("Tan", feed=lambda batch: {"x": np.tanh(floats(batch, 3))}),
    case("ReplaceNaN", feed=lambda batch: {"x": np.float32([[np.nan, 1]] * batch)}, value=2.0),
    case("Sum", "lengths lengths lengths", bags),
    case("Mul", "x c", given={"c": floats(1, 1, 1, 1, 1)}, broadcast=1),
    *(case(f"Reduce{kind}", axes=[2]) for kind in ("L1", "L2")),
    *(
        case(f"Reduce{end}{kind}", num_reduce_dim=2)
        for end in ("Front", "Back")
        for kind in ("Sum", "Mean", "Max")
    ),
    case("DotProduct", "x x"),
    case("Tile", tiles=2, axis=1),
    case("DepthConcat", "x x", outputs="y sizes"),
    case("DepthSplit", outputs="y z"),
    *(case(kind, "x x x") for kind in ("Sum", "Mean", "Max", "Min")),
    *(
        case(kind, "x c", given={"c": floats(4, 6)}, broadcast=1, axis=1)
        for kind in ("Sub", "Mul", "Div", "EQ", "NE", "LT", "LE", "GT", "GE")
    ),
    *(case(f"Reduce{kind}", axes=[1, 3], keepdims=0) for kind in ("Sum", "Mean", "Max", "Min")),
    case("Add", "x c", given={"c": floats(4)}, broadcast=1, axis_str="C"),
    case("Scale", scale=2.5),
    case("Clip", min=0.0, max=0.5),
    case("Pow", feed=positive, exponent=1.5),
    case("Cast", to="double"),
    case("FCTransposed", "x w b", given={"w": floats(168, 3), "b": floats(3)}),
    case("FC", "x w b", given={"w": floats(2, 2, 7), "b": floats(4)}, axis=3, axis_w=2),
    case("MatMul", "x w", given={"w": floats(3, 168)}, trans_b=1),
    case("BatchMatMul", "x x", trans_a=1),
    case("Conv", "x w", given={"w": floats(4, 1, 3, 3)}, kernel=3, group=4, stride=2, pad=1),
    case("Conv", "x w", given={"w": floats(2, 4, 2, 3)}, kernel_h=2, kernel_w=3, dilation=2),
    case("Conv", "x w", given={"w": floats(2, 4, 2, 2)}, kernels=[2, 2], legacy_pad=2),
    case("ConvTranspose", "x w", given={"w": floats(4, 2, 3, 3)}, kernel=3, stride=2, pad=1, adj=1),
    nhwc("ConvTranspose", "x w", given={"w": floats(7, 2, 2, 3)}, kernel=2, stride=2),
    case("MaxPool", kernels=[2, 3], strides=[2, 1], pads=[1, 0, 0, 2]),
    case("AveragePool", kernel=3, pad=1, count_include_pad=1),
    case("AveragePool", kernel=2, stride=2, legacy_pad=1),
    nhwc("AveragePool", kernel=3, stride=2, legacy_pad=3),
    nhwc("MaxPool", global_pooling=1),
    case("LRN", size=3, alpha=0.1, beta=0.75, bias=2.0),
    case("SpatialBN", "x s b m v", given=NORM, is_test=1),
    case("InstanceNorm", "x s b", given=NORM),
    case("AffineChannel", "x s b", given=NORM),
    nhwc("PRelu", "x s", given={"s": floats(7)}),
    case("ChannelShuffle", group=2, kernel=1),
    case("ResizeNearest", height_scale=2.0, width_scale=3.0),
    case("Concat", "x x", outputs="y sizes", axis=-1),
    case("Split", outputs="y z", axis=3, split=[3, 4]),
    case("Split", outputs="a b c d", axis=1, add_axis=1),
    case("Slice", starts=[0, 0, -4, 0], ends=[-1, -1, -2, -1]),
    case("Reshape", "x to", outputs="y old", given={"to": np.int64([0, -1, 3])}),
    case("ExpandDims", dims=[3, 1]),
    case("Transpose", axes=[0, 2, 3, 1]),
    case("BatchGather", "x at", given={"at": np.int32([3, 0])}),
    case("ConstantFill", value=2.0, extra_shape=[2]),
    case("Gather", "t ids", bags, given={"t": floats(9, 3)}),
    case("Gelu", fast_gelu=True),
    case("Where", "each x z", choices),
    case("Where", "whole x z", choices, broadcast_on_rows=True),
    case("LayerNorm", outputs="y mean deviation"),
    case("LayerNorm", outputs="y mean deviation", axis=-1, epsilon=0.5),
    case(
        "LayerNorm", "x s b", outputs="y mean deviation", given=GAINS, axis=2, elementwise_affine=1
    ),
    case("PadImage", pad=1, value=2.0),
    case("PadImage", pads=[0, -1, 2, 1]),
    case("PadImage", pad_t=1, pad_l=2, pad_b=0, pad_r=3, mode="reflect"),
    nhwc("PadImage", pads=[2, 0, 1, 3], mode="edge"),
    *(case(f"Lengths{kind}", "rows lengths", bags) for kind in ("Sum", "Mean")),
    case("LengthsWeightedSum", "rows weights lengths", bags),
    case("LengthsRangeFill", "lengths", bags),
    *(
        case(f"SparseLengths{kind}{suffix}", f"t {inputs}", bags, given={"t": table})
        for kind, inputs in (
            ("Sum", "ids lengths"),
            ("Mean", "ids lengths"),
            ("WeightedSum", "weights ids lengths"),
        )
        for suffix, table in (("", floats(9, 3)), ("Fused8BitRowwise", quantized(9, 3)))
    ),
]


def fill(name, data):
    kinds = {"float32": "", "int32": "Int", "int64": "Int64", "uint8": "ByteStringToUInt8"}
    values = [data.tobytes()] if data.dtype == np.uint8 else data.ravel()
    return core.CreateOperator(
        f"GivenTensor{kinds[data.dtype.name]}Fill", [], name, shape=data.shape, values=values
    )


def main():
    for index, (op, feed, given) in enumerate(CASES):
        folder = Path(sys.argv[1]) / f"{index}_{op.type}"
        folder.mkdir(parents=True)
        init = caffe2_pb2.NetDef(name="init", op=[fill(*entry) for entry in given.items()])
        net = caffe2_pb2.NetDef(op=[op], external_output=op.output)
        (folder / "init.pb").write_bytes(init.SerializeToString())
        (folder / "net.pb").write_bytes(net.SerializeToString())
        for batch in (3, 5):
            feeds = {name: data for name, data in feed(batch).items() if name in op.input}
            workspace.ResetWorkspace()
            for name, data in {**given, **feeds}.items():
                workspace.FeedBlob(name, data)
            workspace.RunOperatorOnce(op)
            np.savez(folder / f"in{batch}.npz", **feeds)
            np.savez(
                folder / f"out{batch}.npz",
                **{name: workspace.FetchBlob(name) for name in op.output},
            )
        np.savez(folder / "weights.npz", **given)


if __name__ == "__main__":
    main()
