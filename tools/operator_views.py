"""The text of the generated headers in ops/views. tools/generate_operators.py writes them."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

from onnx import AttributeProto, defs, helper

Schemas = list[defs.OpSchema]

# Operators that share a view. Any other with attributes or named operands has its own.
FAMILIES = {
    "ArgReduce": "ArgMax ArgMin",
    "Cast": "Cast CastLike",
    "Conv": "Conv ConvTranspose",
    "CosineWindow": "BlackmanWindow HammingWindow HannWindow",
    "Cumulative": "CumProd CumSum",
    "Gather": "Gather GatherElements",
    "LayerNormalization": "LayerNormalization RMSNormalization",
    "LegacyBroadcast": "Add And Div Equal Greater Less Mul Or Pow Sub Xor",
    "Loss": "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
    "Pool": "AveragePool GlobalLpPool LpPool MaxPool",
    "Quantize": "DequantizeLinear QuantizeLinear",
    "Recurrent": "GRU LSTM RNN",
    "Reduce": """ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
        ReduceProd ReduceSum ReduceSumSquare""",
    "Resize": "Resize Upsample",
    "Scatter": "Scatter ScatterElements ScatterND",
    "Softmax": "Hardmax LogSoftmax Softmax",
    "Squeeze": "Squeeze Unsqueeze",
}
WINDOWED = "AveragePool Conv ConvInteger ConvTranspose LpPool MaxPool MaxUnpool QLinearConv"
WINDOW_MEMBERS = "data auto_pad ceil_mode dilations kernel_shape pads strides"

# Operands that go by another name than ONNX's, in all views and in some.
DATA = "x=data input=data input_data=data"
OPERAND_NAMES = {
    "Attention": "q=query k=key v=value",
    "BatchNormalization": "b=bias input_mean=mean input_var=var",
    "Conv": "w=weights b=bias",
    "ConvInteger": "w=weights",
    "DeformConv": "w=weights b=bias",
    "InstanceNormalization": "b=bias",
    "LayerNormalization": "b=bias",
    "LegacyBroadcast": "x=a y=b",
    "Loop": "m=trip_count v_initial=first_carried",
    "Loss": "scores=data target=labels weight=weights",
    "MaxUnpool": "i=indices",
    "Pad": "constant_value=value",
    "QLinearConv": "w=weights b=bias",
    "Quantize": "x_scale=scale y_scale=scale x_zero_point=zero_point y_zero_point=zero_point",
    "Recurrent": "w=weights r=recurrence b=bias p=peepholes",
    "Scan": "initial_state_and_scan_inputs=first_carried",
    "SequenceMap": "additional_inputs=first_additional",
}

FLAGS = """align_corners allowzero antialias broadcast ceil_mode center_point_box count_include_pad
    detect_negative detect_positive exclude_outside exclusive fmod input_forget interleaved inverse
    is_case_sensitive is_causal is_test keepdims largest linear_before_reset new_axis
    noop_with_empty_axes onesided periodic reverse saturate select_last_index sorted spatial
    training_mode transA transB upper"""
ELEMENT_TYPES = "dtype output_datatype output_dtype precision softmax_precision stash_type to"

# What holds in the versions whose schema lacks the attribute or its default.
IMPLIED = {
    ("Concat", "axis"): 1,
    ("Resize", "coordinate_transformation_mode"): b"asymmetric",
    ("Resize", "nearest_mode"): b"floor",
    ("RoiAlign", "coordinate_transformation_mode"): b"output_half_pixel",
}

# For each kind: its C++ type, the method of OpView that reads it, and the factory of Attribute.
KINDS = {
    "FLAG": ("bool", "Flag", "Int"),
    "ELEMENT": ("ElementType", "Element", "Int"),
    "INT": ("int64_t", "Int", "Int"),
    "FLOAT": ("float", "Float", "Float"),
    "STRING": ("std::string_view", "String", "String"),
    "INTS": ("IntSpan", "Ints", "Ints"),
    "FLOATS": ("FloatSpan", "Floats", "Floats"),
    "STRINGS": ("StringSpan", "Strings", "Strings"),
    "TENSOR": ("const Tensor*", "TensorOf", "OfTensor"),
    "SPARSE_TENSOR": ("const Tensor*", "TensorOf", "OfTensor"),
    "GRAPH": ("Graph*", "GraphOf", "OfGraph"),
    "TYPE_PROTO": ("const Type*", "TypeOf", "OfType"),
}
SCALARS = ("FLAG", "ELEMENT", "INT", "FLOAT", "STRING")


def camel(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def kind_of(attribute: defs.OpSchema.Attribute) -> str:
    if attribute.type.name == "INT" and attribute.name in FLAGS.split():
        return "FLAG"
    if attribute.type.name == "INT" and attribute.name in ELEMENT_TYPES.split():
        return "ELEMENT"
    return attribute.type.name


def literal(kind: str, value: object) -> str:
    if isinstance(value, bytes):
        return '"' + value.decode().replace("foward", "forward") + '"'  # A typo in GRU-1.
    forms = {"FLAG": str(bool(value)).lower(), "ELEMENT": f"ElementType{{{value}}}"}
    return f"{value!r}F" if kind == "FLOAT" else forms.get(kind, str(value))


def by_version(history: Iterable[tuple[int, str]]) -> str:
    """An expression for what each version says, oldest first. Empty if none says anything."""
    runs: dict[str, int] = {}
    for since, value in history:
        assert value not in runs or value == list(runs)[-1], f"a family disagrees on {value}"
        runs.setdefault(value, since)
    text = ""
    for value, since in runs.items():
        text = f"version() >= {since} ? {value} : {text}" if text else value
    return text


def default_of(view: str, name: str, kind: str, schemas: Schemas) -> str:
    def history() -> Iterator[tuple[int, str]]:
        for schema in schemas:
            found = schema.attributes.get(name)
            value = IMPLIED.get((view, name))
            if found and kind_of(found) == kind and found.default_value.type:
                value = helper.get_attribute_value(found.default_value)
            if value is not None:
                yield schema.since_version, literal(kind, value)

    return by_version(history())


def operands_of(view: str, schemas: Schemas) -> dict[str, str]:
    """An expression for the index of each operand."""
    names = dict(pair.split("=") for pair in f"{DATA} {OPERAND_NAMES.get(view, '')}".split())
    lists = [[names.get(snake(p.name), snake(p.name)) for p in s.inputs] for s in schemas]

    def history(name: str) -> Iterator[tuple[int, str]]:
        first = min(listed.index(name) for listed in lists if name in listed)
        for schema, listed in zip(schemas, lists):
            if name in listed:
                yield schema.since_version, str(listed.index(name))
            elif first < len(listed):  # Another operand has its place.
                yield schema.since_version, "kAbsent"

    wanted = [n for listed in lists for n in listed if n != "inputs"]
    return {n: by_version(history(n)) for n in wanted if view != "Window" or n == "data"}


def attribute_lines(view: str, name: str, kind: str, schemas: Schemas, method: str) -> list[str]:
    result, reader, _ = KINDS[kind]
    key = f"Attr::k{camel(name)}"
    if kind in SCALARS and (default := default_of(view, name, kind, schemas)):
        return [f"{result} {method}() const {{ return {reader}({key}, {default}); }}"]
    parameter, more = (f"{result} absent = {{}}", ", absent") if kind in SCALARS else ("", "")
    lines = [f"{result} {method}({parameter}) const {{ return {reader}({key}{more}); }}"]
    newest = next(s.attributes[name] for s in reversed(schemas) if name in s.attributes)
    if newest.default_value.type == AttributeProto.INTS:
        items = ", ".join(map(str, newest.default_value.ints))
        lines = [
            f"static constexpr int64_t kDefault{camel(name)}[] = {{{items}}};",
            f"IntSpan {method}() const {{ return Ints({key}, kDefault{camel(name)}); }}",
        ]
    if method == snake(name):
        lines.append(f"bool has_{method}() const {{ return Has({key}); }}")
    return lines


def view_class(view: str, schemas: Schemas) -> str:
    kinds = {n: kind_of(a) for s in schemas for n, a in s.attributes.items()}
    kinds.pop("consumed_inputs", None)
    if view == "Window":
        kinds = {name: kind for name, kind in kinds.items() if name in WINDOW_MEMBERS.split()}
    operands = operands_of(view, schemas)
    if not kinds and len(operands) < 2:
        return ""
    lines = ["using OpView::OpView;"]
    for name, index in operands.items():
        place = f"k{camel(name)}" if index.isdigit() else f"{name}_index()"
        key = f"Attr::k{camel(name)}"
        if not index.isdigit():
            lines.append(f"size_t {place} const {{ return {index}; }}")
        elif name in kinds:
            lines.append(f"static constexpr Argument {place} = {{{key}, {index}}};")
        else:
            lines.append(f"static constexpr size_t {place} = {index};")
        method = f"{name}_input" if name in kinds else name
        lines.append(f"Value* {method}() const {{ return Input({place}); }}")
        if name in kinds:
            lines.append(f"bool has_{name}() const {{ return {method}() || Has({key}); }}")
        if kinds.get(name) == "INTS":
            lines.append(f"MaybeInts {name}() const {{ return IntsOf({place}); }}")
    for name, kind in sorted(kinds.items()):
        method = f"{name}_attribute" if name in operands else snake(name)
        lines += attribute_lines(view, name, kind, schemas, method)
    results = [] if view == "Window" else max((s.outputs for s in reversed(schemas)), key=len)
    for i, result in enumerate(results[1:], 1):
        lines.append(f"static constexpr size_t k{camel(result.name)}Result = {i};")
    members = textwrap.wrap(", ".join(sorted({s.name for s in schemas})) + ".", 96)
    comment = "".join(f"// {line}\n" for line in members if line != f"{view}.")
    body = "".join(f"  {line}\n" for line in lines)
    return f"\n{comment}struct {view}Op : OpView {{\n{body}}};\n"


def by_age(schemas: Schemas, names: str) -> Schemas:
    """The versions of these operators, without one that only marks a removal."""
    chosen = [s for s in schemas if s.name in names.split()]
    last = {s.name: s for s in chosen}
    kept = (s for s in chosen if not (s.deprecated and s is last[s.name]))
    return sorted(kept, key=lambda s: s.since_version)


def views(schemas: Schemas) -> str:
    shared = " ".join(FAMILIES.values()).split()
    alone = {s.name: s.name for s in schemas if s.name not in shared}
    families = {**alone, **FAMILIES, "Window": WINDOWED}
    return "".join(view_class(v, by_age(schemas, names)) for v, names in sorted(families.items()))


def axis_view(schemas: Schemas) -> str:
    cases = defaultdict(list)
    for name in sorted({s.name for s in schemas if "axis" in s.attributes}):
        if (default := default_of(name, "axis", "INT", by_age(schemas, name))) not in ("", "0"):
            cases[default].append(f"      case Op::k{name}:\n")
    rows = "".join(f"{''.join(ops)}        return {value};\n" for value, ops in cases.items())
    return f"""
// Any operator with an attribute `axis`, for code that serves several.
struct AxisOp : OpView {{
  using OpView::OpView;
  int64_t axis() const {{
    if (const Attribute* found = Find(Attr::kAxis)) return found->i();
    switch (op()) {{
{rows}      default:
        return 0;
    }}
  }}
}};
"""


def makers(schemas: Schemas) -> str:
    newest = {(s.name, n): kind_of(a) for s in schemas for n, a in s.attributes.items()}
    text = "\n// Attributes by name, as in `builder.Add(Op::kSoftmax, {x}, {attr::Axis(-1)})`.\n"
    text += "namespace attr {\n"
    for name, kind in sorted({(camel(n), kind) for (_, n), kind in newest.items()}):
        parameter, _, factory = KINDS[kind]
        value = "static_cast<int64_t>(v)" if kind in ("FLAG", "ELEMENT") else "v"
        text += (
            f"inline Attribute {name}({parameter.replace('*', '&')} v) "
            f"{{ return Attribute::{factory}(Attr::k{name}, {value}); }}\n"
        )
    return text + "}  // namespace attr\n"
