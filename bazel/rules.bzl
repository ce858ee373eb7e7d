"""Rewriting models as build steps. docs/embedding.md is the guide."""

GraftModelInfo = provider(
    "A model that a rule of this file wrote.",
    fields = {"model": "The model's File.", "weights": "A list of its external data Files."},
)

def _source(ctx):
    """Returns the model to read, and its data files."""
    if GraftModelInfo in ctx.attr.src:
        info = ctx.attr.src[GraftModelInfo]
        return info.model, info.weights + ctx.files.weights
    if len(ctx.files.src) != 1:
        fail("src must be one model; its data files go in `weights`")
    model = ctx.files.src[0]
    for data in ctx.files.weights:
        if model.dirname != "." and not data.path.startswith(model.dirname + "/"):
            fail("{} must lie in the folder of {}, or below it".format(data.path, model.path))
    return model, ctx.files.weights

def _run(ctx, verb, extra_flags = [], extra_outputs = [], extra_inputs = []):
    source, source_weights = _source(ctx)
    out = ctx.outputs.out or ctx.actions.declare_file(ctx.label.name + ".onnx")
    storage = ctx.attr.storage or ("external" if source_weights else "embedded")
    weights = []
    command = '"$@"'
    if storage == "external":
        weights.append(ctx.actions.declare_file(out.basename + ".data", sibling = out))

        # graft writes no data file if every tensor is small, but Bazel has been promised one.
        command += ' && : >>"$4.data"'

    arguments = ctx.actions.args()
    arguments.add_all([ctx.executable.tool, verb, source, out, "--quiet"])
    arguments.add("--external-data" if weights else "--embed-data")
    arguments.add_all([ctx.expand_location(flag, ctx.attr.inputs) for flag in ctx.attr.flags])
    arguments.add_all(extra_flags, expand_directories = False)
    outputs = [out] + weights + extra_outputs
    ctx.actions.run_shell(
        command = command,
        arguments = [arguments],
        inputs = [source] + source_weights + ctx.files.inputs + extra_inputs,
        tools = [ctx.attr.tool[DefaultInfo].files_to_run],
        outputs = outputs,
        mnemonic = "Graft" + verb.capitalize(),
        progress_message = "graft " + verb + " %{label}",
    )
    return [
        DefaultInfo(files = depset(outputs), runfiles = ctx.runfiles(outputs)),
        GraftModelInfo(model = out, weights = weights),
    ]

def _optimize_impl(ctx):
    flags = ["--target", ctx.attr.target] if ctx.attr.target else []
    flags += ["--keep-nodes=" + name for name in ctx.attr.keep_nodes]
    flags += ["--rules=" + file.path for file in ctx.files.rules]
    return _run(ctx, "optimize", flags, extra_inputs = ctx.files.rules)

def _partition_impl(ctx):
    if not ctx.attr.parts:
        return _run(ctx, "partition")
    parts = ctx.actions.declare_directory(ctx.label.name + ".parts")
    return _run(ctx, "partition", ["--parts-dir", parts], [parts])

_ATTRIBUTES = {
    "src": attr.label(
        doc = "A model file, or another target of these rules.",
        allow_files = True,
        mandatory = True,
    ),
    "weights": attr.label_list(doc = "The external data files of `src`.", allow_files = True),
    "out": attr.output(doc = "The result, NAME.onnx by default. Its extension sets the format."),
    "storage": attr.string(
        doc = "Where the result's weights go: in OUT.data or in the model. By default, as in `src`.",
        values = ["", "external", "embedded"],
    ),
    "flags": attr.string_list(doc = "Flags of the verb. $(location) names one of `inputs`."),
    "inputs": attr.label_list(doc = "Files that `flags` name.", allow_files = True),
    "tool": attr.label(
        doc = "The graft command, or one of your own that is built on @graft//cli.",
        default = Label("//cli:graft"),
        executable = True,
        cfg = "exec",
    ),
}

graft_optimize = rule(
    _optimize_impl,
    doc = "Runs `graft optimize` on a model.",
    attrs = _ATTRIBUTES | {
        "target": attr.string(
            doc = "What runs the result, as in --target.",
            values = ["", "standard", "onnxruntime"],
        ),
        "keep_nodes": attr.string_list(doc = "Nodes or operators that no rule may touch."),
        "rules": attr.label_list(doc = "Files of rules, as in --rules.", allow_files = True),
    },
    provides = [GraftModelInfo],
)

graft_partition = rule(
    _partition_impl,
    doc = "Runs `graft partition` on a model.",
    attrs = _ATTRIBUTES | {
        "parts": attr.bool(doc = "Also write each part, and a manifest, to the folder NAME.parts."),
    },
    provides = [GraftModelInfo],
)
