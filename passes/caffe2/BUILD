load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "caffe2",
    srcs = [
        "export.cc",
        "finish.h",
        "flow.cc",
        "flow.h",
        "onnxifi.cc",
        "payload.cc",
        "payload.h",
        "shapes.cc",
        "shapes.h",
        "ssa.cc",
    ],
    hdrs = ["caffe2.h"],
    implementation_deps = [
        "//ir:access",
        "//ir/caffe2",
        "//ops/caffe2:translation",
        "//passes:optimize",
        "//passes/partition:dim_bounds",
        "//passes/partition:groups",
        "//passes/partition:rows",
        "//passes/partition:support",
        "//passes/shapes:declared_types",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//passes/partition",
        "//passes/partition:bounds",
    ],
)
