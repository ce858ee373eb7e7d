load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "caffe2",
    srcs = ["fills.cc"],
    hdrs = [
        "conventions.h",
        "fills.h",
    ],
    visibility = ["//:internal"],
    deps = ["//ir"],
)
