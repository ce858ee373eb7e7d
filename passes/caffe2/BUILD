load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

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
        ":translation",
        "//passes:declared_types",
        "//passes:optimize",
        "//passes/partition:dim_bounds",
        "//passes/partition:groups",
        "//passes/partition:rows",
        "//passes/partition:support",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//passes/partition",
        "//passes/partition:bounds",
    ],
)

graft_library(
    name = "clean_up",
    srcs = ["clean_up.cc"],
    hdrs = ["clean_up.h"],
    implementation_deps = [":translation"],
    deps = ["//passes:options"],
)

graft_library(
    name = "translation",
    srcs = glob(["translat*.cc"]),
    hdrs = ["translation.h"],
    deps = [
        "//ir",
        "//ir/caffe2",
        "//ops:dim_math",
        "//ops:inference",
    ],
)
