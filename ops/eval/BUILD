load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

config_setting(
    name = "optimized",
    values = {"compilation_mode": "opt"},
    visibility = ["//visibility:private"],
)

# Loops over weights vectorize, and give the same bits on every processor.
_KERNEL_FLAGS = select({
    ":optimized": [
        "-ftree-vectorize",
        "-fno-math-errno",
        "-ffp-contract=off",
    ],
    "//conditions:default": [],
})

graft_library(
    name = "small_floats",
    srcs = ["small_floats.cc"],
    hdrs = ["small_floats.h"],
    copts = _KERNEL_FLAGS,
    implementation_deps = [
        "//ir:float16",
        "@abseil-cpp//absl/base",
    ],
    deps = ["//ir"],
)

graft_library(
    name = "evaluate",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "evaluate.h",
            "small_floats.*",
            "*_test.cc",
        ],
    ),
    hdrs = ["evaluate.h"],
    copts = _KERNEL_FLAGS,
    implementation_deps = [
        ":small_floats",
        "//ops:disputed",
        "//ops:eval_context",
        "//ops/recipes",
        "//ops/views",
    ],
    deps = [
        "//ir",
        "//ops:schema",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_test(
    name = "evaluate_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":evaluate",
        ":small_floats",
        "//ops:eval_context",
        "//ops:registry",
        "//passes:driver",
        "//passes/rules:families",
        "//passes/rules/constants:rules",
        "//printer:parser",
    ],
)
