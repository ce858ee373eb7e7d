"""Bazel 8 has no Python rules of its own. These only have it analyse what a target depends on."""

def py_library(name, srcs = [], deps = [], data = [], **_kwargs):
    native.filegroup(name = name, srcs = srcs, data = deps + data, testonly = True)

py_binary = py_library
py_test = py_library
