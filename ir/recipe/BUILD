load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "recipe",
    hdrs = ["recipe.h"],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "threads",
    srcs = ["threads.cc"],
    hdrs = ["threads.h"],
    visibility = ["//:internal"],
    deps = ["@abseil-cpp//absl/functional:function_ref"],
)
