"""Only Bazel's own tools for coverage use this, and nothing runs them."""

def sh_binary(name, srcs, **_kwargs):
    native.filegroup(name = name, srcs = srcs)
