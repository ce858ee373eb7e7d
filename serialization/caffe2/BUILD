load("//bazel:defs.bzl", "graft_library")

package(default_visibility = [
    "//io:__pkg__",
    "//serialization:__subpackages__",
    "//tests/fuzz:__pkg__",
])

graft_library(
    name = "schema",
    srcs = ["schema.cc"],
    hdrs = [
        "fields.h",
        "schema.h",
    ],
    deps = ["//serialization/wire"],
)

graft_library(
    name = "caffe2",
    srcs = [
        "op_reader.cc",
        "op_reader.h",
        "reader.cc",
        "weights.cc",
        "weights.h",
        "writer.cc",
    ],
    hdrs = ["caffe2.h"],
    implementation_deps = [
        ":schema",
        "//ir/caffe2",
    ],
    deps = [
        "//ir",
        "//ir:rider_contents",
        "//serialization/files",
        "//serialization/wire",
    ],
)
