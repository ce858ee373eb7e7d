load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//passes/rules:__subpackages__"])

graft_library(
    name = "common",
    srcs = glob(
        ["*.cc"],
        exclude = ["match.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["match.h"],
    ),
    implementation_deps = ["//ops/eval:evaluate"],
    deps = [
        ":match",
        "//ir",
        "//ops/views",
        "//passes:rewriter",
        "//passes/targets:standard",
    ],
)

graft_library(
    name = "match",
    srcs = ["match.cc"],
    hdrs = ["match.h"],
    visibility = ["//passes:__subpackages__"],
    deps = ["//ir"],
)
