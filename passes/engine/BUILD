load("//bazel:defs.bzl", "graft_library", "graft_test")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//passes:__subpackages__"])

# They implement the public headers of //passes.
exports_files(
    [
        "driver.cc",
        "rewriter.cc",
    ],
    visibility = ["//passes:__pkg__"],
)

graft_library(
    name = "dead_code",
    srcs = ["dead_code.cc"],
    hdrs = ["dead_code.h"],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "failing_nodes",
    srcs = ["failing_nodes.cc"],
    hdrs = ["failing_nodes.h"],
    implementation_deps = ["//ops/views"],
    deps = [
        "//ir",
        "//ops:inference",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

graft_library(
    name = "kept_nodes",
    srcs = ["kept_nodes.cc"],
    hdrs = ["kept_nodes.h"],
    deps = [
        "//ir",
        "//passes/targets:op_list",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "loaded_rules",
    hdrs = ["loaded_rules.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "net_clean_up",
    srcs = ["net_clean_up.cc"],
    hdrs = ["net_clean_up.h"],
    implementation_deps = ["//ops/caffe2:translation"],
    deps = [
        "//ir",
        "//passes:options",
    ],
)

graft_library(
    name = "observers",
    srcs = ["observers.cc"],
    hdrs = ["observers.h"],
    deps = [
        "//ir",
        "//passes:options",
    ],
)

graft_library(
    name = "pass_names",
    hdrs = ["pass_names.h"],
    visibility = ["//:internal"],
)

graft_library(
    name = "worklist",
    hdrs = ["worklist.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/base:core_headers",
    ],
)

graft_test(
    name = "driver_test",
    srcs = ["driver_test.cc"],
    size = "small",
    deps = [
        "//ir",
        "//passes:optimize",
        "//passes:rewriter",
        "//printer:parser",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
