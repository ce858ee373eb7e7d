load("//bazel:defs.bzl", "graft_binary", "graft_library")

# All need clang's libFuzzer: tests/fuzz/run builds and runs one.

graft_library(
    name = "checks",
    hdrs = ["checks.h"],
    tags = ["manual"],
    deps = [
        "//io",
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
    ],
)

graft_library(
    name = "field_mutator",
    srcs = ["field_mutator.cc"],
    tags = ["manual"],
    implementation_deps = [
        "//serialization/onnx:schema",
        "//serialization/wire",
    ],
    alwayslink = True,
)

graft_library(
    name = "token_mutator",
    srcs = ["token_mutator.cc"],
    tags = ["manual"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/strings",
    ],
    alwayslink = True,
)

[graft_binary(
    name = name + "_fuzzer",
    srcs = [name + "_fuzzer.cc"],
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],
    deps = [":checks"] + deps,
) for name, deps in {
    "caffe2": [
        ":token_mutator",
        "//passes/caffe2",
    ],
    "onnx": [
        ":field_mutator",
        "//ir",
        "//serialization/onnx",
        "//serialization/wire",
    ],
    "onnx_text": [],
    "optimize": [
        ":token_mutator",
        "//passes:convert_opset",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:optimize",
        "//passes/partition",
    ],
    "proto_text": [
        "//serialization/caffe2:schema",
        "//serialization/onnx:schema",
        "//serialization/textproto",
    ],
}.items()]

graft_binary(
    name = "make_seeds",
    srcs = ["make_seeds.cc"],
    tags = ["manual"],
    deps = [
        ":checks",
        "//ir",
        "//serialization/caffe2:schema",
        "//serialization/onnx:schema",
        "//serialization/textproto",
    ],
)
