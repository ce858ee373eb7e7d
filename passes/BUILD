load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

graft_library(
    name = "options",
    hdrs = [
        "options.h",
        "rule.h",
        "target.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//ops:schema",
    ],
)

graft_library(
    name = "rewriter",
    srcs = ["//passes/engine:rewriter.cc"],
    hdrs = ["rewriter.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:signature",
        "//passes/targets:op_list",
        "//passes/targets:standard",
    ],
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
    name = "driver",
    srcs = ["//passes/engine:driver.cc"],
    hdrs = ["driver.h"],
    implementation_deps = [
        "//ir:access",
        "//passes/engine:dead_code",
        "//passes/engine:failing_nodes",
        "//passes/engine:kept_nodes",
        "//passes/engine:loaded_rules",
        "//passes/engine:observers",
        "//passes/engine:pass_names",
        "//passes/engine:worklist",
        "//passes/shapes:stale_types",
        "//passes/targets:op_list",
        "//passes/targets:standard",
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
        ":convert_opset",
        ":driver",
        ":inline",
        "//passes/engine:kept_nodes",
        "//passes/engine:net_clean_up",
        "//passes/engine:observers",
        "//passes/engine:pass_names",
        "//passes/shapes:needed_shapes",
        "//passes/targets:op_list",
        "//passes/targets:standard",
        "//passes/text_rules:rule_run",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":options",
        "//ir",
        "//passes/rules:standard",
    ],
)

graft_library(
    name = "text_rules_header",
    hdrs = ["text_rules.h"],
    deps = ["//ir"],
)

graft_library(
    name = "text_rules",
    srcs = ["//passes/text_rules:text_rules.cc"],
    hdrs = ["text_rules.h"],
    implementation_deps = [
        "//ops:inference",
        "//ops:registry",
        "//passes/text_rules:matcher",
    ],
    visibility = ["//visibility:public"],
    deps = ["//ir"],
)

graft_library(
    name = "infer_shapes",
    srcs = [
        "//passes/shapes:infer_shapes.cc",
        "//passes/shapes:input_shapes.cc",
    ],
    hdrs = ["infer_shapes.h"],
    implementation_deps = [
        "//ir:access",
        "//ir:outer_values",
        "//ops:as_specified",
        "//ops:disputed",
        "//ops:inference",
        "//ops:registry",
        "//ops:type_lattice",
        "//passes/common:names",
        "//passes/rebatch",
        "//passes/shapes:declared_types",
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
    name = "cost",
    srcs = ["//passes/cost:cost.cc"],
    hdrs = ["cost.h"],
    implementation_deps = [
        ":inline",
        "//ops:inference",
        "//ops/views",
        "//ops/views:traits",
        "//passes/caffe2",
        "//passes/cost:counts",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "ir_version",
    srcs = ["ir_version.cc"],
    hdrs = ["ir_version.h"],
    implementation_deps = ["//ir:access"],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "inline_calls",
    srcs = ["//passes/inline:calls.cc"],
    hdrs = ["inline_calls.h"],
    implementation_deps = [
        ":ir_version",
        "//ir:access",
        "//passes/inline:parts",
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

graft_library(
    name = "precision",
    srcs = ["//passes/precision:precision.cc"],
    hdrs = ["precision.h"],
    implementation_deps = [
        "//ops:registry",
        "//passes/precision:floats",
        "//passes/precision:keep_list",
        "//passes/precision:quantize",
    ],
    visibility = ["//visibility:public"],
    deps = [
        ":options",
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

# The same header, for the parts that implement it.
graft_library(
    name = "precision_options",
    hdrs = ["precision.h"],
    visibility = ["//passes/precision:__pkg__"],
    deps = [
        ":options",
        "//ir",
    ],
)

graft_library(
    name = "edit",
    srcs = [
        "//passes/edit:edit.cc",
        "//passes/edit:ports.cc",
    ],
    hdrs = ["edit.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:inference",
        "//ops:signature",
        "//passes/common:names",
        "//passes/edit:literal",
        "//passes/edit:port_names",
        "//passes/edit:ports",
        "//passes/edit:typing",
        "//passes/engine:dead_code",
        "//passes/shapes:declared_types",
        "//passes/shapes:stale_types",
        "//printer:parser",
        "//serialization/onnx:editing",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "compose",
    srcs = ["//passes/edit:compose.cc"],
    hdrs = ["compose.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:registry",
        "//passes/common:constant_pool",
        "//passes/common:names",
        "//passes/edit:joints",
        "//passes/edit:reconcile",
        "//passes/edit:typing",
        "//passes/shapes:declared_types",
        "//passes/shapes:stale_types",
        "//serialization/onnx:editing",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)
