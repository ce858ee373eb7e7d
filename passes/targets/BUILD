load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

graft_library(
    name = "op_list",
    srcs = ["op_list.cc"],
    hdrs = ["op_list.h"],
    implementation_deps = ["@abseil-cpp//absl/strings"],
    deps = ["//ir"],
)

graft_library(
    name = "standard",
    srcs = ["standard.cc"],
    hdrs = ["standard.h"],
    implementation_deps = [
        "//ops/views",
        "//passes/rules/common:match",
    ],
    deps = [
        "//ir",
        "//passes:options",
        "@abseil-cpp//absl/status",
    ],
)
