load("//bazel:defs.bzl", "graft_library")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//passes/rules:__pkg__"])

graft_library(
    name = "rules",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    implementation_deps = [
        "//ops/views",
        "//ops/views:einsum",
        "//ops/views:microsoft",
        "//passes:rewriter",
        "//passes/rules:families",
        "//passes/rules/common",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["*.txt"]),
)
