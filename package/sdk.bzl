"""Packs C++ libraries for toolchains outside Bazel."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")
load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

def _include_path(header, own_repository):
    """Returns how a source file names the header, or None if it is the original of a link."""
    if "/_virtual_includes/" in header.path:
        return header.path.partition("/_virtual_includes/")[2].partition("/")[2]
    if header.owner.workspace_name == own_repository:
        return None
    return header.path.partition(header.owner.workspace_root + "/")[2]

def _sdk_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    info = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    objects = []
    link_flags = []
    for linker_input in info.linking_context.linker_inputs.to_list():
        link_flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            objects += library.pic_objects or library.objects

    files = {"share/doc/graft/LICENSE": ctx.file.license}
    for header in info.compilation_context.headers.to_list():
        path = _include_path(header, ctx.label.workspace_name)
        if path:
            files["include/" + path] = header
    for template, folder in ctx.attr.templates.items():
        source = template.files.to_list()[0]
        expanded = ctx.actions.declare_file(source.basename.removesuffix(".in"))
        ctx.actions.expand_template(
            template = source,
            output = expanded,
            substitutions = {"@LINK_FLAGS@": " ".join(link_flags), "@VERSION@": ctx.attr.version},
        )
        files[folder + "/" + expanded.basename] = expanded

    archive = ctx.actions.declare_file("libgraft.a")
    ctx.actions.run(
        executable = toolchain.ar_executable,
        # With "q", objects of one name from several packages all stay.
        arguments = [ctx.actions.args().add("qcsD").add(archive).add_all(objects)],
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [archive],
        mnemonic = "GraftArchive",
    )
    files["lib/libgraft.a"] = archive

    tarball = ctx.actions.declare_file("graft-sdk.tar.gz")
    arguments = ctx.actions.args().add(tarball)
    for path, file in files.items():
        arguments.add(file).add("graft/" + path)
    ctx.actions.run_shell(
        command = """
            set -e
            out=$1; shift
            stage=$(mktemp -d)
            while (($#)); do install -D -m 644 "$1" "$stage/$2"; shift 2; done
            tar -czf "$out" -C "$stage" --sort=name --mtime=@0 --owner=0 --group=0 graft
            rm -r "$stage"
        """,
        arguments = [arguments],
        inputs = files.values(),
        outputs = [tarball],
        use_default_shell_env = True,
        mnemonic = "GraftSdk",
    )
    return [DefaultInfo(files = depset([tarball]))]

sdk = rule(
    _sdk_impl,
    doc = "A tarball with the headers of `deps`, all their objects in libgraft.a, and `templates`.",
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "license": attr.label(allow_single_file = True),
        "templates": attr.label_keyed_string_dict(doc = "Each with its folder.", allow_files = True),
        "version": attr.string(),
    },
    toolchains = use_cpp_toolchain(),
)
