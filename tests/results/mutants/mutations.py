"""Turns a case into a near miss of itself. Most mutations are blind: the checker sorts them out."""

import contextlib

import numpy as np
import onnx
from graphs import copy_of, graphs_of, keep_if, nodes_of, opset_of, tensors_of, with_only_output
from onnx import AttributeProto, TensorProto, helper, numpy_helper

INTS = (-3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4, 6)
EXTREME_INTS = (2**31 - 1, -(2**31), 2**63 - 1, -(2**63), 255, 100, -100)
FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 3.0, 6.0, 1.5, 0.1, 1e-5, 100.0, np.inf, -np.inf)
TYPES = [
    getattr(TensorProto, name)
    for name in ("FLOAT", "DOUBLE", "FLOAT16", "INT64", "INT32", "INT8", "UINT8", "BOOL")
]
WORDS = [
    words.split()
    for words in (
        "NOTSET SAME_UPPER SAME_LOWER VALID",
        "constant reflect edge wrap",
        "nearest linear cubic",
        "half_pixel asymmetric align_corners pytorch_half_pixel half_pixel_symmetric",
        "round_prefer_floor round_prefer_ceil floor ceil",
        "none add mul max min tanh",
        "DCR CRD",
        "forward reverse bidirectional",
        "stretch not_larger not_smaller",
    )
]
SIBLINGS = [
    names.split()
    for names in (
        "Add Sub Mul Div Pow Min Max Sum Mean Mod PRelu",
        "Relu Neg Abs Sigmoid Tanh Exp Log Sqrt Reciprocal Floor Ceil Round Sign Erf Identity",
        "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare",
        "Equal Less Greater LessOrEqual GreaterOrEqual",
        "And Or Xor",
        "Softmax LogSoftmax Hardmax",
        "MaxPool AveragePool LpPool",
        "Conv ConvTranspose",
        "ArgMax ArgMin",
        "Squeeze Unsqueeze",
        "Reshape Expand Tile",
        "Gather GatherElements",
    )
]
# Lists of ints that have this many entries for each spatial axis.
PER_AXIS = {"pads": 2, "strides": 1, "dilations": 1, "output_padding": 1}


def other_in(groups, item, random):
    return random.choice(next((group for group in groups if item in group), [item]))


def other_ints(values, random):
    values, roll = list(values), random.random()
    if roll < 0.25:
        random.shuffle(values)
    elif roll < 0.35 or not values:
        values.insert(random.randint(0, len(values)), random.choice(INTS))
    elif roll < 0.45:
        values.pop(random.randrange(len(values)))
    else:
        at = random.randrange(len(values))
        near = (values[at] + 1, values[at] - 1, -values[at])
        values[at] = random.choice(EXTREME_INTS if roll > 0.93 else INTS + near * 3)
    return values


def change_attribute(model, random):
    def choices(node):
        with contextlib.suppress(onnx.defs.SchemaError):
            schema = onnx.defs.get_schema(node.op_type, opset_of(model), node.domain)
            return [(node, *entry) for entry in sorted(schema.attributes.items())]
        return []

    node, name, schema = random.choice([each for n in nodes_of(model) for each in choices(n)])
    given = next((a for a in node.attribute if a.name == name), None)
    old, kind = given or schema.default_value, int(schema.type)
    if given and not schema.required and random.random() < 0.15:
        value = None
    elif name == "to":
        value = random.choice(TYPES)
    elif kind == AttributeProto.INT:
        is_flag = old.i in (0, 1) and "axis" not in name and random.random() < 0.8
        value = 1 - old.i if is_flag else random.choice(INTS)
    elif kind == AttributeProto.FLOAT:
        value = random.choice(FLOATS)
    elif kind == AttributeProto.STRING:
        value = other_in(WORDS, old.s.decode(), random)
    elif kind == AttributeProto.INTS and name in PER_AXIS:
        count = len(old.ints) or PER_AXIS[name] * random.randint(1, 2)
        value = [random.randint(0, 1) + name.endswith(("strides", "ions")) for _ in range(count)]
    elif name == "perm":
        value = random.sample(range(rank := len(old.ints) or random.randint(2, 4)), rank)
    elif kind == AttributeProto.INTS:
        value = other_ints(old.ints, random)
    else:
        return
    keep_if(node.attribute, lambda attribute: attribute.name != name)
    if value is not None:
        node.attribute.append(helper.make_attribute(name, value, attr_type=kind))


def set_data(tensor, data):
    tensor.CopyFrom(numpy_helper.from_array(np.asarray(data), tensor.name))


def change_constant(model, random):
    tensor = random.choice(tensors_of(model))
    data = numpy_helper.to_array(tensor).copy()
    if data.dtype.kind == "i" and data.ndim == 1:
        data = np.array(other_ints(data.tolist(), random)).astype(data.dtype)
    else:
        where = slice(None) if random.random() < 0.3 else random.randrange(data.size)
        value = random.choice(FLOATS if data.dtype.kind == "f" else INTS)
        data.flat[where] = np.array(value).astype(data.dtype)
    set_data(tensor, data)


def reshape_constant(model, random):
    tensor = random.choice(tensors_of(model))
    dims = list(tensor.dims)
    shapes = ([], [1], [1, *dims], [*dims, 1], dims[1:], dims[::-1], [1, 1, 1], [2, *dims], [0])
    set_data(tensor, np.resize(numpy_helper.to_array(tensor), random.choice(shapes)))


def change_dims(model, random):
    dims = [dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim]
    chosen = random.choice(dims)
    alike = [dim for dim in dims if dim == chosen] if random.random() < 0.7 else [chosen]
    new = random.choice((0, 0, 1, 1, 2, 3, 4, "N", "N", "M", None))
    for dim in alike:
        dim.Clear()
        if new is not None:
            setattr(dim, "dim_param" if isinstance(new, str) else "dim_value", new)


def change_rank(model, random):
    dims = random.choice(model.graph.input).type.tensor_type.shape.dim
    if random.random() < 0.5:
        del dims[random.randrange(len(dims))]
    else:
        new = onnx.TensorShapeProto.Dimension(dim_value=random.choice((1, 1, 2)))
        dims.insert(random.randint(0, len(dims)), new)


def change_type(model, random):
    ports = [value for graph in graphs_of(model) for value in (*graph.input, *graph.output)]
    declared = [value.type.tensor_type for value in ports if value.type.HasField("tensor_type")]
    old, new = random.choice(declared).elem_type, random.choice(TYPES)
    for each in declared:
        if each.elem_type == old:
            each.elem_type = new
    for tensor in tensors_of(model):
        if tensor.data_type == old:
            dtype = helper.tensor_dtype_to_np_dtype(new)
            set_data(tensor, numpy_helper.to_array(tensor).astype(dtype))


def change_operator(model, random):
    node = random.choice(nodes_of(model))
    node.op_type = other_in(SIBLINGS, node.op_type, random)


def change_operands(model, random):
    inputs = random.choice([node.input for node in nodes_of(model) if len(node.input) > 1])
    a, b = random.sample(range(len(inputs)), 2)
    roll = random.random()
    if roll < 0.5:
        inputs[a], inputs[b] = inputs[b], inputs[a]
    elif roll < 0.75:
        inputs[a] = inputs[b]
    else:
        del inputs[-1]


def change_opset(model, random):
    version = random.randint(7, 23)
    for body in (model, *model.functions):
        for entry in body.opset_import:
            if entry.domain == "":
                entry.version = version


def add_reader(model, random):
    graph = model.graph
    name = random.choice([name for node in graph.node for name in node.output if name])
    op_type = random.choice((None, None, "Identity", "Shape", "Neg"))
    if op_type:
        graph.node.append(helper.make_node(op_type, [name], [f"{name}_read"]))
        name = f"{name}_read"
    if all(value.name != name for value in graph.output):
        graph.output.add(name=name)


def make_input_constant(model, random):
    graph = model.graph
    value = random.choice(graph.input)
    kind = value.type.tensor_type
    shape = [dim.dim_value if dim.HasField("dim_value") else 2 for dim in kind.shape.dim]
    choices = [random.choice(INTS) + random.choice((0, 0, 0.5)) for _ in range(32)]
    if np.prod(shape, dtype=float) > 4096:
        return
    data = np.resize(choices, shape).astype(helper.tensor_dtype_to_np_dtype(kind.elem_type))
    graph.initializer.append(numpy_helper.from_array(data, value.name))
    if random.random() < 0.85:  # Otherwise it is a default.
        graph.input.remove(value)


def make_constant_default(model, random):
    tensor = random.choice(model.graph.initializer)
    port = helper.make_tensor_value_info(tensor.name, tensor.data_type, list(tensor.dims))
    model.graph.input.append(port)


WEIGHTS = {
    change_attribute: 6,
    change_constant: 6,
    reshape_constant: 2,
    change_dims: 6,
    change_rank: 1,
    change_type: 3,
    change_operator: 3,
    change_operands: 2,
    change_opset: 2,
    add_reader: 3,
    make_input_constant: 3,
    make_constant_default: 1,
}


def forget_dims(value):
    for dim in value.type.tensor_type.shape.dim:
        dim.Clear()


def redeclare(model, random):
    """Declares the outputs anew, and at times the inner values, as ONNX infers them."""
    old = [onnx.TypeProto.FromString(v.type.SerializeToString()) for v in model.graph.output]
    for graph in graphs_of(model):
        graph.ClearField("value_info")
        for value in graph.output:
            if value.type.HasField("tensor_type"):
                value.type.tensor_type.ClearField("shape")
    produced = {name for node in model.graph.node for name in node.output}
    for value in model.graph.output:
        if value.name in produced:
            value.ClearField("type")
    inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    if random.random() < 0.2:
        model.CopyFrom(inferred)
    for value, found, was in zip(model.graph.output, inferred.graph.output, old, strict=True):
        value.type.CopyFrom(found.type)
        is_guess = not value.type.tensor_type.HasField("shape") and was.HasField("tensor_type")
        if is_guess:  # The checker wants a rank. A run that contradicts it is left out.
            kind = value.type.tensor_type
            kind.elem_type = kind.elem_type or was.tensor_type.elem_type
            kind.shape.CopyFrom(was.tensor_type.shape)
        if is_guess or random.random() < 0.5:
            forget_dims(value)


def wrap_in_branch(model):
    """Only some feeds take the branch, so it may hold what fails whenever it runs."""
    graph = model.graph
    inside = helper.make_graph(graph.node, "inside", [], [], value_info=graph.value_info)
    beside = helper.make_graph([], "beside", [], [])
    for index, value in enumerate(graph.output):
        forget_dims(value)
        kind = value.type.tensor_type
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type)
        ones = numpy_helper.from_array(np.ones([1] * len(kind.shape.dim), dtype))
        inside.node.append(helper.make_node("Identity", [value.name], [f"inside_{index}"]))
        beside.node.append(helper.make_node("Constant", [], [f"beside_{index}"], value=ones))
        for branch in (inside, beside):
            branch.output.add(name=f"{branch.name}_{index}", type=value.type)
        value.name = f"chosen_{index}"
    outputs = [value.name for value in graph.output]
    choice = helper.make_node("If", ["is_taken"], outputs, then_branch=inside, else_branch=beside)
    graph.ClearField("node")
    graph.ClearField("value_info")
    graph.node.append(choice)
    graph.input.append(helper.make_tensor_value_info("is_taken", TensorProto.BOOL, []))


def mutate(case, random):
    """A mutant, or None if ONNX's inference rejects it."""
    # Many cases are a row of variants, and one broken variant would spoil them all.
    if len(case.graph.output) > 1 and random.random() < 0.6:
        model = with_only_output(case, random.choice(case.graph.output).name)
    else:
        model = copy_of(case)
    wanted = random.choice((1, 1, 2, 2, 3, 4))
    for mutation in random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=12):
        before = model.SerializeToString()
        # It finds nothing to change, or a tensor of a type that does not take the change.
        with contextlib.suppress(LookupError, ValueError, TypeError, OverflowError, RuntimeError):
            mutation(model, random)
        wanted -= model.SerializeToString() != before
        if wanted == 0:
            break
    try:
        redeclare(model, random)
        if random.random() < 0.2:
            wrap_in_branch(model)
    except (
        onnx.shape_inference.InferenceError,
        onnx.checker.ValidationError,
        KeyError,
        ValueError,
        RuntimeError,
    ):
        return None
    return model
