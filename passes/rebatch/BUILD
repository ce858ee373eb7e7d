load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "rebatch",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["rebatch.h"],
    ),
    hdrs = ["rebatch.h"],
    implementation_deps = [
        "//ir:access",
        "//ops:dim_math",
        "//ops:inference",
        "//ops/views",
        "//ops/views:einsum",
        "//ops/views:traits",
        "//passes:inline",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//passes:__pkg__"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
    ],
)
