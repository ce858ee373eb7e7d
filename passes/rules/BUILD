load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

graft_library(
    name = "standard",
    srcs = ["standard.cc"],
    hdrs = ["standard.h"],
    implementation_deps = [
        ":families",
        "//passes/rules/algebra:rules",
        "//passes/rules/attention:rules",
        "//passes/rules/constants:rules",
        "//passes/rules/control:rules",
        "//passes/rules/fusion:rules",
        "//passes/rules/layout:rules",
        "//passes/rules/shapes:rules",
    ],
    visibility = ["//visibility:public"],
    deps = ["//passes:options"],
)

graft_library(
    name = "families",
    hdrs = [
        "families.h",
        "families.inc",
    ],
    deps = ["//passes:options"],
)
