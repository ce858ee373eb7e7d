load("//bazel:defs.bzl", "graft_library", "graft_test")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//passes:__pkg__"])

# It implements //passes:precision.
exports_files(["precision.cc"])

graft_library(
    name = "keep_list",
    srcs = ["keep_list.cc"],
    hdrs = ["keep_list.h"],
    deps = [
        "//ir",
        "//passes/targets:op_list",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
)

graft_library(
    name = "quantize",
    srcs = [
        "quantize.cc",
        "readers.cc",
        "readers.h",
        "weights.cc",
        "weights.h",
    ],
    hdrs = ["quantize.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:inference",
        "//ops/recipes",
        "//ops/recipes:quantized",
        "//ops/views",
        "//passes:convert_opset",
        "//passes:ir_version",
        "//passes/targets:standard",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    deps = [
        ":keep_list",
        "//ir",
        "//ops:registry",
        "//passes:precision_options",
    ],
)

graft_library(
    name = "min_cut",
    srcs = ["min_cut.cc"],
    hdrs = ["min_cut.h"],
)

graft_test(
    name = "min_cut_test",
    size = "small",
    srcs = ["min_cut_test.cc"],
    deps = [":min_cut"],
)

graft_library(
    name = "floats",
    srcs = [
        "floats.cc",
        "needs.cc",
        "needs.h",
        "ranges.cc",
        "ranges.h",
        "retype.cc",
        "retype.h",
        "units.cc",
        "units.h",
    ],
    hdrs = ["floats.h"],
    implementation_deps = [
        ":min_cut",
        "//ir:access",
        "//ir/recipe:threads",
        "//ops:inference",
        "//ops:signature",
        "//ops/recipes",
        "//ops/views",
        "//ops/views:traits",
        "//passes:inline",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
    deps = [
        ":keep_list",
        "//ir",
        "//ops:registry",
        "//passes:precision_options",
    ],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
