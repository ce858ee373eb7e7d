load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//visibility:public"])

graft_library(
    name = "schema",
    hdrs = ["schema.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "eval_context",
    hdrs = ["eval_context.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "registry",
    srcs = [
        "registry.cc",
        "table/schema_table.cc",
        "table/schema_table.inc",
        "table/signature.cc",
        "table/signature.h",
    ],
    hdrs = ["registry.h"],
    implementation_deps = ["//ops/views:traits"],
    deps = [
        ":schema",
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "signature",
    hdrs = ["table/signature.h"],
    visibility = ["//:internal"],
    deps = [":registry"],
)

graft_library(
    name = "dim_math",
    srcs = [
        "dim_math.cc",
        "infer/polynomial.cc",
        "infer/polynomial.h",
    ],
    hdrs = ["dim_math.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

graft_library(
    name = "dim_numbers",
    hdrs = ["infer/dim_numbers.h"],
    visibility = ["//:internal"],
    deps = ["//ir"],
)

graft_library(
    name = "flags",
    hdrs = ["table/flags.h"],
    visibility = ["//:internal"],
    deps = ["//ir"],
)

graft_library(
    name = "disputed",
    srcs = ["table/disputed.cc"],
    hdrs = ["table/disputed.h"],
    implementation_deps = [
        ":dim_math",
        ":flags",
        "//ops/views",
    ],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

graft_library(
    name = "type_lattice",
    srcs = ["infer/type_lattice.cc"],
    hdrs = ["infer/type_lattice.h"],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

graft_library(
    name = "as_specified",
    hdrs = ["infer/as_specified.h"],
    visibility = ["//:internal"],
    deps = [":inference"],
)

graft_library(
    name = "inference",
    srcs = [
        "infer/as_specified.h",
        "infer/float_contents.cc",
        "infer/float_contents.h",
        "infer/inference.cc",
        "infer/inference_calls.cc",
        "infer/inference_engine.h",
        "infer/inference_subgraphs.cc",
        "infer/narrowed_contents.cc",
        "infer/narrowed_contents.h",
        "infer/shape_context.cc",
    ] + glob(["infer/rules/*"]),
    hdrs = [
        "inference.h",
        "shape_context.h",
    ],
    implementation_deps = [
        ":dim_numbers",
        ":disputed",
        ":signature",
        ":type_lattice",
        "//ir:access",
        "//ir:hash",
        "//ops/views",
        "//ops/views:microsoft",
        "//ops/views:traits",
    ],
    deps = [
        ":dim_math",
        ":registry",
        ":schema",
        "//ir",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_test(
    name = "ops_test",
    size = "small",
    srcs = glob(["**/*_test.cc"]),
    data = glob(["infer/testdata/*"]) + ["//docs:pages"],
    deps = [
        ":disputed",
        ":inference",
        ":signature",
        "//ops/bodies",
        "//ops/eval:evaluate",
        "//printer:parser",
    ],
)
