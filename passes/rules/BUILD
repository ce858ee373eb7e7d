load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

graft_library(
    name = "standard",
    srcs = ["standard.cc"],
    hdrs = ["standard.h"],
    implementation_deps = [
        ":constants",
        ":redundancy",
        ":shape_arithmetic",
    ],
    deps = ["//passes:options"],
)

graft_library(
    name = "constants",
    srcs = ["constants.cc"],
    hdrs = ["constants.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "redundancy",
    srcs = ["redundancy.cc"],
    hdrs = ["redundancy.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "reshape_target",
    srcs = ["reshape_target.cc"],
    hdrs = ["reshape_target.h"],
    deps = [
        "//ir",
        "//ops:dim_math",
    ],
)

graft_library(
    name = "shape_arithmetic",
    srcs = ["shape_arithmetic.cc"],
    hdrs = ["shape_arithmetic.h"],
    deps = [
        ":reshape_target",
        "//passes:rewriter",
    ],
)
