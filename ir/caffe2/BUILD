load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "caffe2",
    srcs = [
        "conventions.cc",
        "fills.cc",
    ],
    hdrs = [
        "conventions.h",
        "fills.h",
    ],
    implementation_deps = ["//ir:rider_contents"],
    visibility = ["//:internal"],
    deps = ["//ir"],
)

graft_library(
    name = "edits",
    srcs = ["edits.cc"],
    hdrs = ["edits.h"],
    implementation_deps = [
        ":caffe2",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
    visibility = ["//:internal"],
    deps = ["//ir"],
)
