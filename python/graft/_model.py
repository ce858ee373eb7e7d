"""A model that lives in C++, and the passes on it."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Union

from graft import _native
from graft._arguments import explained, explained_methods
from graft._arguments import listed as _names
from graft._cost import Cost, cost_of
from graft._editing import Metadata, constant
from graft._errors import Error, ParseError, TooLargeError
from graft._ir import Function, Graph
from graft._rules import RuleSources, bound
from graft._target import Target, described

if TYPE_CHECKING:
    import onnx

PathName = Union[str, "os.PathLike[str]"]
# A list of names, or one string with commas between them.
Names = Union[str, Iterable[str]]
DataMode = Literal["as_loaded", "external", "embed", "keep"]
_MAX_MESSAGE_BYTES = 2**31 - 1
_DATA_MODES = ("as_loaded", "external", "embed", "keep")


@dataclass(frozen=True)
class Port:
    """An input or an output of a part."""

    name: str
    type: str
    padded_axis: int | None
    rows_per_example: int


@dataclass(frozen=True)
class Part:
    """A group of nodes that `Model.partition` lowered to the function `name`.

    With `part_models`, `model` is the part alone, with its weights.
    """

    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    model: Model | None


@dataclass(frozen=True)
class Report:
    """What a pass did."""

    counts: Mapping[str, int] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    errors: Mapping[str, float] = field(default_factory=dict)
    """The relative error of each weight that `Model.change_precision` quantized, largest first."""
    kept_float: Mapping[str, str] = field(default_factory=dict)
    """What it left in float, and why."""
    misses: Mapping[str, str] = field(default_factory=dict)
    """Where each rule that is written as text came closest to firing and did not, and why."""


@dataclass(frozen=True)
class Bound:
    """The largest shape of a value. `dim_type` is "CONSTANT", "BATCH", "SEQ" or "UNKNOWN"."""

    data_type: str
    dims: tuple[int | None, ...] | None
    dim_type: str


@dataclass(frozen=True)
class Difference:
    """What differs, and its text in each model, which is empty where that model lacks it."""

    what: str
    first: str
    second: str


def _path(path: PathName | None) -> str:
    text = "" if path is None else os.fsdecode(path)
    if "\0" in text:
        raise Error(f"the path {text!r} has a null byte")
    return text


def _data_mode(data: str) -> int:
    if data not in _DATA_MODES:
        raise Error(f"data is {data!r}; it must be one of {_DATA_MODES}")
    return _DATA_MODES.index(data)


def _shape_text(shape: str | Sequence[int | str | None]) -> str:
    if isinstance(shape, str):
        return shape
    return f"[{','.join('?' if dim is None else str(dim) for dim in shape)}]"


@explained_methods
class Model:
    """Made by `graft.load` or `graft.parse`.

    Passes work in place, release the GIL and return the model. Threads may share one: each call
    is atomic.
    """

    __slots__ = ("__weakref__", "_folder", "_session", "report")

    def __init__(self, session: _native.Session, folder: object, /) -> None:
        self._session = session
        # False if there is no folder to read external data from. A temporary one lives by this.
        self._folder = folder
        self.report = Report()
        """Of the last pass."""

    @property
    def graph(self) -> Graph:
        return Graph(self, _native.main_graph(self._session))

    @property
    def functions(self) -> tuple[Function, ...]:
        return tuple(Function(self, key) for key in _native.functions(self._session))

    @property
    def is_caffe2(self) -> bool:
        return _native.is_caffe2(self._session)

    @property
    def opsets(self) -> Mapping[str, int]:
        return self.graph.opsets

    @property
    def ir_version(self) -> int:
        return _native.ir_version(self._session)

    @ir_version.setter
    def ir_version(self, version: int) -> None:
        _native.set_ir_version(self._session, version)

    @property
    def doc_string(self) -> str:
        return str(self._run("info")["doc_string"])

    @doc_string.setter
    def doc_string(self, text: str) -> None:
        self._run("info", doc_string=text)

    @property
    def model_version(self) -> int:
        return int(self._run("info")["model_version"])

    @model_version.setter
    def model_version(self, version: int) -> None:
        self._run("info", model_version=version)

    @property
    def metadata(self) -> dict[str, str]:
        """A copy whose changes go to the model too. Assigning a mapping replaces all entries."""
        return Metadata(dict(_native.metadata(self._session)), self._set_metadata)

    @metadata.setter
    def metadata(self, entries: Mapping[str, str]) -> None:
        _native.set_metadata(self._session, list(entries.items()))

    def optimize(
        self,
        *,
        passes: Names = (),
        skip: Names = (),
        inline: bool = True,
        exact: bool = False,
        freeze_initializers: bool = False,
        trust_value_info: bool = False,
        fold_limit: int | None = None,
        opset: int | None = None,
        target_ops: Names = (),
        max_rewrites: int | None = None,
        target: str | Target = "standard",
        keep_nodes: Names = (),
        rules: RuleSources = (),
    ) -> Model:
        """As `graft optimize`. The report counts the rewrites of each rule."""
        with bound(rules, self) as text_rules:
            report = self._run(
                "optimize",
                passes=_names(passes),
                skip=_names(skip),
                inline=inline,
                exact=exact,
                freeze_initializers=freeze_initializers,
                trust_value_info=trust_value_info,
                fold_limit=fold_limit,
                opset=opset,
                target_ops=_names(target_ops),
                max_rewrites=max_rewrites,
                target=described(target),
                keep_nodes=_names(keep_nodes),
                rules=text_rules,
            )
        return self._reported(report)

    def inline(
        self,
        *,
        only: Names = (),
        exclude: Names = (),
        schema_functions: bool = False,
        functions_from: PathName | None = None,
    ) -> Model:
        """As `graft inline`. A function is named "DOMAIN:NAME"."""
        report = self._run(
            "inline",
            only=_names(only),
            exclude=_names(exclude),
            schema_functions=schema_functions,
            functions_from=_path(functions_from),
        )
        return self._reported(report)

    def infer_shapes(self, *, trust_value_info: bool = False) -> Model:
        """As `graft infer`. The report's notices say where inference stopped."""
        found = self._run("infer_shapes", trust_value_info=trust_value_info)
        self.report = Report(found["counts"], tuple(found["stops"]))
        return self

    def fix_inputs(
        self,
        shapes: Mapping[str, str | Sequence[int | str | None]] | None = None,
        dims: Mapping[str, int] | None = None,
    ) -> Model:
        """As `--input-shape` and `--dim`: `fix_inputs({"x": [1, 3, "h", "w"]}, {"batch": 1})`.

        Where a static dim changes, the nodes that have its size built in are repaired.
        """
        report = self._run(
            "fix_inputs",
            shapes=[f"{name}:{_shape_text(shape)}" for name, shape in (shapes or {}).items()],
            dims=[f"{symbol}={size}" for symbol, size in (dims or {}).items()],
        )
        return self._reported(report) if report["notices"] else self

    def cost(self, *, nodes: bool = False) -> Cost:
        """As `graft cost`. With `nodes`, the result lists each node too."""
        return cost_of(self._run("cost", nodes=nodes))

    def convert_opset(self, opset: int, *, exact: bool = False) -> Model:
        """Raises or lowers the default domain's version."""
        return self._reported(self._run("convert_opset", opset=opset, exact=exact))

    def change_precision(
        self,
        precision: Literal["float16", "bfloat16", "float32"] | None = None,
        *,
        convert_ports: bool = False,
        quantize: Literal["int4", "int8", "dynamic-int8"] | None = None,
        block_size: int | None = None,
        quantize_embeddings: bool = False,
        keep_float: Names = (),
        target_ops: Names = (),
        target: str | Target = "standard",
    ) -> Model:
        """As `--precision` and `--quantize`, which change the results. Call it after `optimize`."""
        report = self._run(
            "change_precision",
            precision=precision,
            convert_ports=convert_ports,
            quantize=quantize,
            block_size=block_size,
            quantize_embeddings=quantize_embeddings,
            keep_float=_names(keep_float),
            target_ops=_names(target_ops),
            target=described(target),
        )
        return self._reported(report)

    def partition(
        self,
        *,
        ops: Names = (),
        block_ops: Names = (),
        block_nodes: Iterable[str | int] = (),
        min_ops: int = 1,
        max_batch_size: int | None = None,
        max_seq_size: int | None = None,
        adjust_batch: bool = True,
        payload: Literal["onnx", "caffe2"] = "onnx",
        part_models: bool = False,
    ) -> Model:
        """As `graft partition`. The report lists the parts, with `part_models` each as a model."""
        if payload not in ("onnx", "caffe2"):
            raise Error(f"payload is {payload!r}; it must be 'onnx' or 'caffe2'")
        report = self._run(
            "partition",
            ops=_names(ops),
            block_ops=_names(block_ops),
            block_nodes=_names(
                block_nodes if isinstance(block_nodes, str) else map(str, block_nodes)
            ),
            min_ops=min_ops,
            max_batch_size=max_batch_size,
            max_seq_size=max_seq_size,
            adjust_batch=adjust_batch,
            payload=payload,
            part_models=part_models,
        )
        parts = tuple(
            Part(
                part["name"],
                tuple(Port(**port) for port in part["inputs"]),
                tuple(Port(**port) for port in part["outputs"]),
                None if part["model"] is None else Model(part["model"], self._folder),
            )
            for part in report["parts"]
        )
        return self._reported(report, parts)

    def edit(
        self,
        *,
        rename: Mapping[str, str] | None = None,
        add_outputs: Names = (),
        remove_outputs: Names = (),
        order_inputs: Names = (),
        bind: Mapping[str, object] | None = None,
        port_type: Mapping[str, str] | None = None,
        metadata: Mapping[str, str] | None = None,
        name_nodes: bool = False,
        strip: bool = False,
    ) -> Model:
        """As `graft edit`: makes all the edits or, after an error, none.

        A value of `bind` is an array, a number, a list, a literal's text, or a .npy file's path.
        """
        report = self._run(
            "edit",
            rename=list((rename or {}).items()),
            add_outputs=_names(add_outputs),
            remove_outputs=_names(remove_outputs),
            order_inputs=_names(order_inputs),
            bind=[{"pattern": name, **constant(value)} for name, value in (bind or {}).items()],
            port_type=list((port_type or {}).items()),
            metadata=list((metadata or {}).items()),
            name_nodes=name_nodes,
            strip=strip,
        )
        return self._reported(report)

    def compose(
        self, second: Model, connect: Mapping[str, str] | Iterable[tuple[str, str]] = ()
    ) -> Model:
        """As `graft compose`: a new model in which this one feeds `second`. Both stay.

        `connect` pairs an output of this model with an input of `second`; by default, equal names.
        """
        pairs = list(connect.items() if isinstance(connect, Mapping) else connect)
        made = self._run("compose", second=_native.copy(second._session), connect=pairs)
        folders = [folder for folder in (self._folder, second._folder) if folder]
        return Model(made["model"], folders)._reported(made)

    def extract(self, inputs: Names = (), outputs: Names = ()) -> Model:
        """A new model that computes the named outputs from the named inputs. This one stays."""
        made = self._run("extract", inputs=_names(inputs), outputs=_names(outputs))
        return Model(made["model"], self._folder)

    def bounds(self, max_batch_size: int, max_seq_size: int | None = None) -> dict[str, Bound]:
        """As `graft bounds`: the largest shape of each value of the main graph."""
        found = self._run("bounds", max_batch_size=max_batch_size, max_seq_size=max_seq_size)
        return {
            name: Bound(
                element.upper(),
                None if dims is None else tuple(None if dim < 0 else dim for dim in dims),
                dim_type,
            )
            for name, (element, dims, dim_type) in found.items()
        }

    def ssa(self) -> Model:
        """As `graft ssa`: gives each write of a Caffe2 blob a name of its own."""
        self._run("ssa")
        return self

    def to_onnx(self) -> Model:
        """A new ONNX model with the results of this Caffe2 net. An ONNX model returns itself."""
        if not self.is_caffe2:
            return self
        made = self._run("to_onnx")
        return Model(made["model"], self._folder)._reported(made)

    def check(self, *, ops: Names = (), opset: int | None = None, static: bool = False) -> Model:
        """As `graft check`: raises Error with a line for each fault.

        The keywords describe a back end, and each node or input that it would refuse is a fault.
        """
        return self._check(bool(self._folder), _names(ops), opset, static)

    def diff(self, other: Model, *, types: bool = False) -> tuple[Difference, ...]:
        """As `graft diff`: empty if the two agree, whatever their inner names."""
        found = self._run("diff", other=_native.copy(other._session), types=types)
        return tuple(Difference(**each) for each in found["differences"])

    def copy(self) -> Model:
        """An independent model. The weights are shared, since they never change."""
        return Model(_native.copy(self._session), self._folder)

    def save(
        self,
        path: PathName,
        *,
        data: DataMode = "as_loaded",
        data_file: PathName | None = None,
        init_out: PathName | None = None,
        threads: int | None = None,
    ) -> None:
        """Writes it in the format that the extension names. `path` may be where it came from."""
        keywords: dict[str, object] = {
            "path": _path(path),
            "data": _data_mode(data),
            "data_file": _path(data_file),
            "init_out": _path(init_out),
            "threads": threads,
        }
        for notice in _native.save_file(self._session, keywords):
            warnings.warn(notice, stacklevel=3)

    def to_bytes(self) -> bytes:
        """The binary format. External data is embedded, if the model came from a file."""
        return _native.save_bytes(
            self._session, {"data": _data_mode("embed" if self._folder else "keep")}
        )

    def to_proto(self) -> onnx.ModelProto:
        """As `to_bytes`, parsed. It may be over 2 GiB."""
        import tempfile

        import onnx

        model = self.to_onnx()
        with contextlib.suppress(TooLargeError):
            return onnx.ModelProto.FromString(model.to_bytes())
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "model.onnx")
            model.save(path, data="external")
            return onnx.load(path)

    def to_text(self, *, max_elements: int | None = None, types: bool = False) -> str:
        """ONNX's text syntax, which parses back unless tensors over `max_elements` are left out.

        `types` shows the types of each node's results in a comment.
        """
        return _native.model_text(self._session, {"max_elements": max_elements, "types": types})

    def __str__(self) -> str:
        return self.to_text(max_elements=16)

    def __repr__(self) -> str:
        return f"<graft.Model {self.graph.name!r}: {len(self.graph.nodes)} nodes>"

    def __copy__(self) -> Model:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Model:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        if self.is_caffe2:
            raise TypeError("a Caffe2 model is two nets and cannot be pickled: save it")
        return load, (self.to_bytes(),)

    def _run(self, verb: str, /, **keywords: object) -> dict[str, Any]:
        """The verbs and their keywords are in python/verbs.cc."""
        return _native.run(self._session, verb, keywords)

    def _set_metadata(self, key: str, value: str | None) -> None:
        if value is None:
            self._run("info", without_metadata=key)
        else:
            report = self.report
            self.edit(metadata={key: value}).report = report

    def _check(
        self, data: bool, ops: Sequence[str] = (), opset: int | None = None, static: bool = False
    ) -> Model:
        found = self._run("check", data=data, ops=ops, opset=opset, static=static)
        for notice in found["notices"]:
            warnings.warn(notice, stacklevel=4)
        if faults := found["faults"] + found["misfits"]:
            raise Error("\n".join(faults))
        return self

    def _reported(self, report: Mapping[str, Any], parts: tuple[Part, ...] = ()) -> Model:
        self.report = Report(
            report.get("counts", {}),
            tuple(report["notices"]),
            parts,
            report.get("errors", {}),
            report.get("kept_float", {}),
            misses=report.get("misses", {}),
        )
        for notice in report["notices"]:
            warnings.warn(notice, stacklevel=4)
        return self


def _serialized(proto: onnx.ModelProto) -> bytes | None:
    """None if it is too large. Versions of protobuf differ in how they say so."""
    from google.protobuf.message import EncodeError

    try:
        data: bytes = proto.SerializeToString()
    except (EncodeError, ValueError):
        return None
    return data if len(data) <= _MAX_MESSAGE_BYTES else None


def _loaded(result: Mapping[str, Any], has_folder: bool) -> Model:
    for notice in result["notices"]:
        warnings.warn(notice, stacklevel=4)
    return Model(result["model"], has_folder)


def _load_through_files(proto: onnx.ModelProto) -> Model:
    import tempfile

    import onnx

    folder = tempfile.TemporaryDirectory()
    path = os.path.join(folder.name, "model.onnx")
    copy = onnx.ModelProto()
    copy.CopyFrom(proto)  # Saving takes the data out of it.
    onnx.save(copy, path, save_as_external_data=True, convert_attribute=True)
    return Model(load(path)._session, folder)


@explained
def load(
    source: PathName | bytes | bytearray | memoryview | onnx.ModelProto,
    *,
    caffe2: bool = False,
    init: PathName | None = None,
    trust_external_paths: bool = False,
) -> Model:
    """Reads a file, the bytes of one, or a ModelProto.

    Large weights stay in their files until they are needed. `caffe2` reads a NetDef, and `init`,
    which implies it, names the init net.
    """
    if isinstance(source, (str, os.PathLike)):
        keywords: dict[str, object] = {
            "path": _path(source),
            "caffe2": caffe2,
            "init": _path(init),
            "trust_external_paths": trust_external_paths,
        }
        return _loaded(_native.load_file(keywords), True)
    if init is not None:
        raise TypeError("with an init net, the predict net must be a path too")
    if isinstance(source, (bytes, bytearray, memoryview)):
        return _loaded(_native.load_bytes(bytes(source), {"caffe2": caffe2}), False)
    if type(source).__name__ != ("NetDef" if caffe2 else "ModelProto"):
        raise TypeError(f"expected a path, bytes or a ModelProto, not {type(source).__name__}")
    data = _serialized(source)
    return _load_through_files(source) if data is None else load(data, caffe2=caffe2)


@explained
def parse(text: str) -> Model:
    """Reads ONNX's text syntax."""
    try:
        return Model(_native.parse(text), False)
    except Error as error:
        raise ParseError(*error.args) from None
