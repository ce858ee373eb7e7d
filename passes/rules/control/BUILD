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
        "//ir",
        "//ir:access",
        "//ops/views",
        "//passes:rewriter",
        "//passes/rules:families",
        "//passes/rules/common",
        "//passes/targets:standard",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["*.txt"]),
)
