"""Bazel 8 has no shell rules of its own. This one runs a script."""

def _sh_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = script, target_file = ctx.files.srcs[0], is_executable = True)
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(ctx.files.data))

sh_test = rule(
    _sh_test_impl,
    attrs = {name: attr.label_list(allow_files = True) for name in ["srcs", "data"]},
    test = True,
)
