load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "bodies",
    srcs = [
        "attention.cc",
        "bodies.cc",
        "definitions.h",
        "formula.cc",
        "reductions.cc",
        "tensors.cc",
        "texts.h",
    ],
    hdrs = [
        "bodies.h",
        "formula.h",
    ],
    implementation_deps = [
        "//ops:dim_math",
        "//ops:dim_numbers",
        "//ops:registry",
        "//ops:signature",
        "//ops/views:microsoft",
        "//printer:parser",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    visibility = [
        "//ops:__pkg__",
        "//passes:__pkg__",
        "//passes/opset:__pkg__",
    ],
    deps = [
        "//ir",
        "//ops/views",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
    ],
)
