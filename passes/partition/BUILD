load("//bazel:defs.bzl", "graft_library", "graft_test")
load("//tests:rewrite.bzl", "rewrite_tests")

# Caffe2's partitioning builds on the private targets here, and nothing else does.
package(default_visibility = ["//passes/caffe2:__pkg__"])

graft_library(
    name = "partition",
    srcs = [
        "outline.cc",
        "outline.h",
        "padding.cc",
        "padding.h",
        "partition.cc",
    ],
    hdrs = ["partition.h"],
    implementation_deps = [
        ":dim_bounds",
        ":groups",
        ":inferred",
        ":rows",
        ":standalone",
        ":support",
        "//ir:access",
        "//ops/views",
        "//passes:inline",
        "//passes:ir_version",
        "//passes:optimize",
        "//passes/engine:dead_code",
        "//passes/shapes:declared_types",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//passes:options",
    ],
)

graft_library(
    name = "bounds",
    srcs = ["bounds.cc"],
    hdrs = ["bounds.h"],
    implementation_deps = [
        ":dim_bounds",
        ":inferred",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//ops:registry",
    ],
)

graft_library(
    name = "extract",
    srcs = ["extract.cc"],
    hdrs = ["extract.h"],
    implementation_deps = [
        ":inferred",
        ":standalone",
        "//passes/common:names",
        "//passes/shapes:declared_types",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//ops:registry",
    ],
)

graft_library(
    name = "fit",
    srcs = ["fit.cc"],
    hdrs = ["fit.h"],
    implementation_deps = [
        ":inferred",
        "//passes/targets:op_list",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//ops:registry",
    ],
)

graft_library(
    name = "dim_bounds",
    srcs = ["dim_bounds.cc"],
    hdrs = [
        "bounds.h",
        "dim_bounds.h",
    ],
    deps = [
        "//ir",
        "//ops:registry",
    ],
)

graft_library(
    name = "groups",
    srcs = ["groups.cc"],
    hdrs = ["groups.h"],
    deps = ["//ir"],
)

graft_library(
    name = "inferred",
    hdrs = ["inferred.h"],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "rows",
    srcs = ["rows.cc"],
    hdrs = [
        "batch.h",
        "rows.h",
    ],
    implementation_deps = ["//ops/views"],
    deps = [
        "//ops:dim_math",
        "//ops:inference",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)

graft_library(
    name = "standalone",
    srcs = ["standalone.cc"],
    hdrs = ["standalone.h"],
    deps = [":groups"],
)

graft_library(
    name = "support",
    srcs = ["support.cc"],
    hdrs = [
        "partition.h",
        "support.h",
    ],
    implementation_deps = [
        "//ops:disputed",
        "//ops/views:microsoft",
    ],
    deps = [
        "//passes:options",
        "//passes/targets:op_list",
    ],
)

graft_test(
    name = "partition_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":bounds",
        ":extract",
        ":fit",
        ":groups",
        ":partition",
        "//printer:parser",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
