load("//bazel:defs.bzl", "graft_library", "graft_test")
load("//tests:rewrite.bzl", "rewrite_tests")

graft_library(
    name = "converter",
    srcs = [
        "arguments.cc",
        "axes.h",
        "control_flow.cc",
        "converter.cc",
        "layers.cc",
        "meanings.cc",
        "negatives.cc",
        "resize.cc",
        "step.cc",
        "step.h",
        "types.cc",
        "workbench.cc",
        "workbench.h",
    ],
    hdrs = ["converter.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:dim_math",
        "//ops:dim_numbers",
        "//ops:disputed",
        "//ops:flags",
        "//ops:inference",
        "//ops:signature",
        "//ops/bodies",
        "//ops/views",
        "//passes:ir_version",
        "//passes/engine:failing_nodes",
        "//passes/inline:parts",
        "//passes/shapes:stale_types",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/types:span",
    ],
    visibility = ["//passes:__subpackages__"],
    deps = [
        "//ir",
        "//ops:registry",
        "//passes:inline_calls",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_test(
    name = "notices_test",
    size = "small",
    srcs = ["notices_test.cc"],
    deps = [
        "//ir",
        "//passes:convert_opset",
        "//printer:parser",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
