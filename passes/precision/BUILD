load("//bazel:defs.bzl", "graft_library")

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
