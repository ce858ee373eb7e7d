load("//bazel:defs.bzl", "graft_library")

# What a verb does beyond one call of a pass, for both the command and Python.
graft_library(
    name = "verbs",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//io",
        "//passes:infer_shapes",
        "//passes/targets:op_list",
        "@abseil-cpp//absl/strings",
    ],
    visibility = [
        "//cli:__pkg__",
        "//python:__pkg__",
    ],
    deps = [
        "//ir",
        "//passes:precision",
        "//passes/caffe2",
        "//passes/partition:fit",
    ],
)
