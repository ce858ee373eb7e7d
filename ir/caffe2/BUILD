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
