load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

graft_library(
    name = "options",
    hdrs = [
        "options.h",
        "rule.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//ops:schema",
    ],
)

graft_library(
    name = "rewriter",
    srcs = ["rewriter.cc"],
    hdrs = ["rewriter.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":options",
        "//ir",
        "//ops:dim_math",
        "//ops:inference",
        "//ops:registry",
    ],
)

graft_library(
    name = "pass_names",
    hdrs = ["pass_names.h"],
)

graft_library(
    name = "observers",
    srcs = ["observers.cc"],
    hdrs = ["observers.h"],
    deps = [
        ":options",
        "//ir",
    ],
)

graft_library(
    name = "dead_code",
    srcs = ["dead_code.cc"],
    hdrs = ["dead_code.h"],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "failing_nodes",
    srcs = ["failing_nodes.cc"],
    hdrs = ["failing_nodes.h"],
    deps = [":rewriter"],
)

graft_library(
    name = "stale_types",
    srcs = ["stale_types.cc"],
    hdrs = ["stale_types.h"],
    implementation_deps = [
        ":declared_types",
        "//ops:type_lattice",
    ],
    deps = ["//ir"],
)

graft_library(
    name = "driver",
    srcs = [
        "driver.cc",
        "worklist.h",
    ],
    hdrs = ["driver.h"],
    implementation_deps = [
        ":dead_code",
        ":failing_nodes",
        ":observers",
        ":pass_names",
        ":stale_types",
        "//passes/partition:op_list",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    visibility = ["//visibility:public"],
    deps = [":rewriter"],
)

graft_library(
    name = "optimize",
    srcs = ["optimize.cc"],
    hdrs = ["optimize.h"],
    implementation_deps = [
        "//passes/caffe2:clean_up",
        "//passes/partition:op_list",
        ":convert_opset",
        ":driver",
        ":inline",
        ":observers",
        ":pass_names",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":options",
        "//ir",
        "//passes/rules:standard",
    ],
)

graft_library(
    name = "declared_types",
    srcs = ["declared_types.cc"],
    hdrs = ["declared_types.h"],
    implementation_deps = [
        "//ops:signature",
        "//ops:type_lattice",
        "@abseil-cpp//absl/strings",
    ],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "infer_shapes",
    srcs = [
        "infer_shapes.cc",
        "input_shapes.cc",
    ],
    hdrs = ["infer_shapes.h"],
    implementation_deps = [
        ":declared_types",
        "//ir:outer_values",
        "//ops:disputed",
        "//ops:inference",
        "//ops:registry",
        "//ops:type_lattice",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir/caffe2",
        "//ir",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "ir_version",
    srcs = ["ir_version.cc"],
    hdrs = ["ir_version.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "inline_calls",
    srcs = ["inline_calls.cc"],
    hdrs = ["inline_calls.h"],
    implementation_deps = [
        ":ir_version",
        "//passes/inline:parts",
        "//serialization/onnx:training",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "inline",
    srcs = ["inline.cc"],
    hdrs = ["inline.h"],
    implementation_deps = [
        "//ops/bodies",
        "//passes/opset:converter",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":inline_calls",
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "convert_opset",
    srcs = ["convert_opset.cc"],
    hdrs = ["convert_opset.h"],
    implementation_deps = ["//passes/opset:converter"],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_test(
    name = "operators_page_test",
    size = "small",
    srcs = ["operators_page_test.cc"],
    data = ["//docs:operators.md"],
    deps = [
        "//ops:inference",
        "//ops/bodies",
        "//ops/eval:evaluate",
    ],
)

graft_test(
    name = "budget_test",
    size = "small",
    srcs = ["budget_test.cc"],
    deps = [
        ":optimize",
        ":rewriter",
        "//printer:parser",
    ],
)
