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
    name = "onnx",
    srcs = [
        "attribute_reader.cc",
        "attribute_reader.h",
        "data_folder.cc",
        "data_layout.cc",
        "graph_reader.cc",
        "graph_reader.h",
        "reader.cc",
        "tensor_reader.cc",
        "tensor_reader.h",
        "type_reader.cc",
        "type_reader.h",
        "writer.cc",
    ],
    hdrs = [
        "data_folder.h",
        "data_layout.h",
        "reader.h",
        "writer.h",
    ],
    implementation_deps = [
        ":schema",
        "//ir:access",
        "//ir:outer_values",
        "//ir:rider_contents",
    ],
    deps = [
        "//ir",
        "//serialization/files",
        "//serialization/wire",
    ],
)

graft_library(
    name = "editing",
    srcs = ["editing.cc"],
    hdrs = ["editing.h"],
    implementation_deps = [
        ":onnx",
        ":schema",
        "//ir:access",
        "//ir:rider_contents",
    ],
    visibility = ["//passes:__pkg__"],
    deps = ["//ir"],
)
