load("//bazel:defs.bzl", "graft_library", "graft_test")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//:internal"])

graft_library(
    name = "op_list",
    srcs = ["op_list.cc"],
    hdrs = ["op_list.h"],
    implementation_deps = ["//passes/common:names"],
    deps = ["//ir"],
)

graft_library(
    name = "standard",
    srcs = ["standard.cc"],
    hdrs = ["standard.h"],
    implementation_deps = [
        "//ops:registry",
        "//ops/views",
        "//passes/rules/common:match",
        "@abseil-cpp//absl/strings",
    ],
    deps = [
        "//ir",
        "//passes:options",
        "@abseil-cpp//absl/status",
    ],
)

graft_test(
    name = "target_test",
    size = "small",
    srcs = ["target_test.cc"],
    deps = [
        "//ir",
        "//passes:optimize",
        "//passes:options",
        "//passes:rewriter",
        "//printer:parser",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
