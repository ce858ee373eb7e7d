"""Packs C++ libraries for toolchains outside Bazel."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")

def _include_path(header, own_repository):
    """Returns how a source file names the header, or None if it is the original of a link."""
    if "/_virtual_includes/" in header.path:
        return header.path.partition("/_virtual_includes/")[2].partition("/")[2]
    if header.owner.workspace_name == own_repository:
        return None
    return header.path.partition(header.owner.workspace_root + "/")[2]

def _sdk_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    info = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])
    objects = []
    link_flags = []
    for linker_input in info.linking_context.linker_inputs.to_list():
        link_flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            objects += library.pic_objects or library.objects

    archive, _ = cc_common.create_linking_context_from_compilation_outputs(
        actions = ctx.actions,
        name = "graft",
        cc_toolchain = toolchain,
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        compilation_outputs = cc_common.create_compilation_outputs(
            objects = depset(objects),
            pic_objects = depset(objects),
        ),
        disallow_dynamic_library = True,
    )
    library = archive.linker_inputs.to_list()[0].libraries[0]
    files = {
        "lib/libgraft.a": library.pic_static_library or library.static_library,
        "share/doc/graft/LICENSE": ctx.file._license,
    }
    for file in ctx.files.licenses_of_others:
        files["share/doc/graft/licenses/" + file.basename] = file
    for header in info.compilation_context.headers.to_list():
        path = _include_path(header, ctx.label.workspace_name)
        if path:
            files["include/" + path] = header
    for template, folder in ctx.attr.templates.items():
        source = template.files.to_list()[0]
        files[folder + "/" + source.basename] = source

    tarball = ctx.actions.declare_file("graft-sdk.tar.gz")
    arguments = ctx.actions.args().add_all([ctx.file._pack, tarball, ctx.file._module])
    arguments.add(" ".join(link_flags))
    for path, file in files.items():
        arguments.add(file).add("graft/" + path)
    ctx.actions.run_shell(
        command = 'python3 "$@"',
        arguments = [arguments],
        inputs = files.values() + [ctx.file._pack, ctx.file._module],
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
        "licenses_of_others": attr.label_list(allow_files = True),
        "templates": attr.label_keyed_string_dict(doc = "Each with its folder.", allow_files = True),
        "_license": attr.label(default = "//:LICENSE", allow_single_file = True),
        "_module": attr.label(default = "//:MODULE.bazel", allow_single_file = True),
        "_pack": attr.label(default = ":pack.py", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
