load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//passes:__subpackages__"])

graft_library(
    name = "constant_pool",
    hdrs = ["constant_pool.h"],
    deps = [
        "//ir",
        "//ir:hash",
    ],
)

graft_library(
    name = "names",
    srcs = ["names.cc"],
    hdrs = ["names.h"],
    implementation_deps = ["@abseil-cpp//absl/strings"],
    deps = ["//ir"],
)
