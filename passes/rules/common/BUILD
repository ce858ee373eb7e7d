load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//passes/rules:__subpackages__"])

graft_library(
    name = "common",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = ["//ops/eval:evaluate"],
    deps = [
        "//ir",
        "//passes:rewriter",
    ],
)
