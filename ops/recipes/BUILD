load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

# In every build mode, so that tests see the vectorized code. No multiply-add is fused, so that
# every processor gives the same bits.
_KERNEL_FLAGS = [
    "-O2",
    "-ftree-vectorize",
    "-ffp-contract=off",
]

graft_library(
    name = "kernels",
    srcs = [
        "float16_x86.inc",
        "kernel_bodies.inc",
        "kernels.cc",
        "kernels_avx2.cc",
        "kernels_avx512.cc",
    ],
    hdrs = ["kernels.h"],
    copts = _KERNEL_FLAGS,
    implementation_deps = [
        "//ir:float16",
        "//ops/eval:small_floats",
    ],
    visibility = ["//visibility:private"],
)

graft_library(
    name = "source",
    srcs = [
        "convert.cc",
        "source.cc",
    ],
    hdrs = [
        "convert.h",
        "source.h",
    ],
    implementation_deps = [
        ":kernels",
        "//ops/eval:small_floats",
    ],
    visibility = ["//visibility:private"],
    deps = [
        "//ir",
        "//ir/recipe",
    ],
)

graft_library(
    name = "recipes",
    srcs = [
        "computed.cc",
        "rearranged.cc",
    ],
    hdrs = ["recipes.h"],
    implementation_deps = [
        ":kernels",
        ":source",
    ],
    deps = ["//ir"],
)

graft_library(
    name = "quantized",
    srcs = ["quantized.cc"],
    hdrs = ["quantized.h"],
    implementation_deps = [
        ":kernels",
        ":source",
    ],
    deps = ["//ir"],
)

graft_test(
    name = "recipes_test",
    srcs = glob(["*_test.cc"]),
    copts = ["-ffp-contract=off"],
    deps = [
        ":kernels",
        ":quantized",
        ":recipes",
        "//io",
        "//ir",
        "//ir:float16",
        "//ir/recipe",
    ],
)
