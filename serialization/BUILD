load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

# What any protobuf format is read and written with.
graft_library(
    name = "wire",
    srcs = [
        "blobs.cc",
        "caffe2_schema.cc",
        "file.cc",
        "image.cc",
        "name_table.cc",
        "onnx_schema.cc",
        "path.cc",
        "riders.cc",
        "schema.cc",
        "sink.cc",
        "wire.cc",
    ],
    hdrs = [
        "blobs.h",
        "encoder.h",
        "file.h",
        "image.h",
        "name_table.h",
        "path.h",
        "read_context.h",
        "riders.h",
        "schema.h",
        "sink.h",
        "wire.h",
    ],
    implementation_deps = ["@nanopb"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "textproto",
    srcs = [
        "textproto_lexer.cc",
        "textproto_lexer.h",
        "textproto_parser.cc",
        "textproto_printer.cc",
    ],
    hdrs = ["textproto.h"],
    deps = [
        ":wire",
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

graft_library(
    name = "training",
    hdrs = ["training.h"],
    deps = ["//ir"],
)

graft_library(
    name = "onnx",
    srcs = [
        "data_folder.cc",
        "data_layout.cc",
        "onnx_attribute_reader.cc",
        "onnx_attribute_reader.h",
        "onnx_fields.h",
        "onnx_graph_reader.cc",
        "onnx_graph_reader.h",
        "onnx_reader.cc",
        "onnx_tensor_reader.cc",
        "onnx_tensor_reader.h",
        "onnx_type_reader.cc",
        "onnx_type_reader.h",
        "onnx_writer.cc",
    ],
    hdrs = [
        "data_folder.h",
        "data_layout.h",
        "onnx_reader.h",
        "onnx_writer.h",
    ],
    deps = [
        ":training",
        ":wire",
        "//ir",
        "//ir:outer_values",
        "//ir:spelling",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_test(
    name = "serialization_test",
    srcs = [
        "textproto_test.cc",
        "wire_test.cc",
    ],
    deps = [
        ":textproto",
        ":wire",
        "//ir",
    ],
)

graft_library(
    name = "caffe2",
    srcs = [
        "caffe2_fields.h",
        "caffe2_op_reader.cc",
        "caffe2_op_reader.h",
        "caffe2_reader.cc",
        "caffe2_weights.cc",
        "caffe2_weights.h",
        "caffe2_writer.cc",
    ],
    hdrs = ["caffe2.h"],
    implementation_deps = ["//ir/caffe2"],
    deps = [
        ":wire",
        "//ir",
    ],
)
