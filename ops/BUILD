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
        "schema_table.cc",
        "schema_table.inc",
        "signature.cc",
        "signature.h",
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
    hdrs = ["signature.h"],
    visibility = ["//:internal"],
    deps = [":registry"],
)

graft_library(
    name = "dim_math",
    srcs = [
        "dim_math.cc",
        "polynomial.cc",
        "polynomial.h",
    ],
    hdrs = ["dim_math.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
)

graft_library(
    name = "dim_numbers",
    hdrs = ["dim_numbers.h"],
    visibility = ["//:internal"],
    deps = ["//ir"],
)

graft_library(
    name = "flags",
    hdrs = ["flags.h"],
    visibility = ["//:internal"],
    deps = ["//ir"],
)

graft_library(
    name = "disputed",
    srcs = ["disputed.cc"],
    hdrs = ["disputed.h"],
    implementation_deps = [
        ":dim_math",
        ":flags",
    ],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

graft_library(
    name = "type_lattice",
    srcs = ["type_lattice.cc"],
    hdrs = ["type_lattice.h"],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
    ],
)

graft_library(
    name = "inference",
    srcs = [
        "float_contents.cc",
        "float_contents.h",
        "inference.cc",
        "inference_calls.cc",
        "inference_engine.h",
        "inference_subgraphs.cc",
        "narrowed_contents.cc",
        "narrowed_contents.h",
        "shape_context.cc",
    ] + glob(["shape_rules/*"]),
    hdrs = [
        "inference.h",
        "shape_context.h",
    ],
    implementation_deps = [
        ":dim_numbers",
        ":disputed",
        ":signature",
        ":type_lattice",
        "//ir:hash",
        "//ops/views",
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
    srcs = glob(["*_test.cc"]),
    data = glob(["testdata/*"]) + ["//docs:pages"],
    deps = [
        ":disputed",
        ":inference",
        ":signature",
        "//printer:parser",
    ],
)
