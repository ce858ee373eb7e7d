load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

graft_library(
    name = "standard",
    srcs = ["standard.cc"],
    hdrs = ["standard.h"],
    implementation_deps = [
        ":arithmetic",
        ":concats",
        ":constants",
        ":fills",
        ":fold",
        ":gathers",
        ":layout_chains",
        ":no_ops",
        ":redundancy",
        ":regions",
        ":reshapes",
        ":sequences",
        ":shape_arithmetic",
        ":sink_reshapes",
        ":sink_transposes",
        ":slices",
        ":splits",
        ":transposes",
    ],
    visibility = ["//visibility:public"],
    deps = ["//passes:options"],
)

graft_library(
    name = "arithmetic",
    srcs = [
        "activations.cc",
        "affine.cc",
        "algebra.cc",
        "bounds.cc",
        "bounds.h",
        "casts.cc",
        "clips.cc",
        "constant_chains.cc",
        "control_flow.cc",
        "matmuls.cc",
        "normalizations.cc",
        "operands.cc",
        "operands.h",
        "reductions.cc",
        "sums.cc",
        "sums.h",
        "weights.cc",
        "weights.h",
        "window_pads.cc",
    ],
    hdrs = ["arithmetic.h"],
    implementation_deps = [
        ":growth",
        ":powers",
        "//ops/eval:small_floats",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/functional:function_ref",
    ],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "powers",
    hdrs = ["powers.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "constants",
    srcs = ["constants.cc"],
    hdrs = ["constants.h"],
    implementation_deps = ["//ir:hash"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "fold",
    srcs = ["fold.cc"],
    hdrs = ["fold.h"],
    implementation_deps = [
        ":growth",
        "//ops/eval:evaluate",
    ],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "growth",
    srcs = ["growth.cc"],
    hdrs = ["growth.h"],
    implementation_deps = ["//ops/eval:evaluate"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "redundancy",
    srcs = ["redundancy.cc"],
    hdrs = ["redundancy.h"],
    implementation_deps = ["//ir:hash"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "reshape_target",
    srcs = ["reshape_target.cc"],
    hdrs = ["reshape_target.h"],
    deps = [
        "//ir",
        "//ops:dim_math",
    ],
)

graft_library(
    name = "shape_arithmetic",
    srcs = ["shape_arithmetic.cc"],
    hdrs = ["shape_arithmetic.h"],
    implementation_deps = [
        "//ir:hash",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    deps = [
        ":reshape_target",
        "//ops:dim_numbers",
        "//passes:rewriter",
    ],
)

# Data movement.

graft_library(
    name = "permutations",
    srcs = ["permutations.cc"],
    hdrs = ["permutations.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "sinking",
    srcs = ["sinking.cc"],
    hdrs = ["sinking.h"],
    deps = [
        ":permutations",
        ":powers",
        ":views",
        "//passes:rewriter",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)

graft_library(
    name = "slice_ranges",
    srcs = ["slice_ranges.cc"],
    hdrs = ["slice_ranges.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "views",
    srcs = ["views.cc"],
    hdrs = ["views.h"],
    deps = [
        ":reshape_target",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "no_ops",
    srcs = ["no_ops.cc"],
    hdrs = ["no_ops.h"],
    deps = [
        ":permutations",
        ":sinking",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "reshapes",
    srcs = ["reshapes.cc"],
    hdrs = ["reshapes.h"],
    deps = [
        ":sinking",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "transposes",
    srcs = ["transposes.cc"],
    hdrs = ["transposes.h"],
    deps = [
        ":permutations",
        ":sinking",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "layout_chains",
    srcs = ["layout_chains.cc"],
    hdrs = ["layout_chains.h"],
    implementation_deps = [":growth"],
    deps = [
        ":permutations",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "slices",
    srcs = ["slices.cc"],
    hdrs = ["slices.h"],
    deps = [
        ":slice_ranges",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "gathers",
    srcs = ["gathers.cc"],
    hdrs = ["gathers.h"],
    implementation_deps = [":growth"],
    deps = [
        ":sinking",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "concats",
    srcs = ["concats.cc"],
    hdrs = ["concats.h"],
    implementation_deps = [":growth"],
    deps = [
        ":sinking",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "splits",
    srcs = ["splits.cc"],
    hdrs = ["splits.h"],
    deps = [
        ":sinking",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "sequences",
    srcs = ["sequences.cc"],
    hdrs = ["sequences.h"],
    deps = [
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "sink_reshapes",
    srcs = ["sink_reshapes.cc"],
    hdrs = ["sink_reshapes.h"],
    deps = [
        ":sinking",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "sink_transposes",
    srcs = ["sink_transposes.cc"],
    hdrs = ["sink_transposes.h"],
    deps = [
        ":permutations",
        ":sinking",
        ":slice_ranges",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "fills",
    srcs = ["fills.cc"],
    hdrs = ["fills.h"],
    deps = [
        ":powers",
        ":views",
        "//passes:rewriter",
    ],
)

graft_library(
    name = "regions",
    srcs = ["regions.cc"],
    hdrs = ["regions.h"],
    deps = [
        ":permutations",
        ":sinking",
        ":views",
        "//passes:rewriter",
    ],
)
