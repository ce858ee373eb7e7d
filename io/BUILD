load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//visibility:private"])

graft_library(
    name = "io",
    srcs = [
        "caffe2_files.cc",
        "caffe2_files.h",
        "load.cc",
        "message_depth.cc",
        "message_depth.h",
        "save.cc",
        "sniff.cc",
        "sniff.h",
    ],
    hdrs = [
        "binary.h",
        "io.h",
    ],
    implementation_deps = [
        "//ir:access",
        "//printer",
        "//printer:parser",
        "//serialization/caffe2",
        "//serialization/caffe2:schema",
        "//serialization/files",
        "//serialization/onnx",
        "//serialization/onnx:schema",
        "//serialization/textproto",
        "//serialization/wire",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "npy",
    srcs = ["npy.cc"],
    hdrs = ["npy.h"],
    implementation_deps = [
        "//serialization/files",
        "//serialization/wire",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_test(
    name = "io_test",
    srcs = [
        "external_data_test.cc",
        "files_test.cc",
        "onnx_test.cc",
        "replace_test.cc",
        "test_support.h",
    ],
    data = glob(["testdata/*"]),
    deps = [
        ":io",
        "//ir",
        "//serialization/onnx",
        "//serialization/onnx:schema",
        "//serialization/textproto",
        "//serialization/wire",
    ],
)
