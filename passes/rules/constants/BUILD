load("//bazel:defs.bzl", "graft_library")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//:internal"])

graft_library(
    name = "rules",
    srcs = glob(["*.cc"]),
    implementation_deps = [
        "//ir:hash",
        "//ops/eval:evaluate",
        "//ops/views",
        "//passes:rewriter",
        "//passes/common:constant_pool",
        "//passes/rules:families",
        "//passes/rules/common",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["*.txt"]),
)
