load("//bazel:defs.bzl", "graft_library")

graft_library(
    name = "parts",
    srcs = [
        "bindings.cc",
        "bulk.cc",
        "bulk.h",
        "imports.cc",
        "size.cc",
        "splicer.cc",
    ],
    hdrs = [
        "bindings.h",
        "imports.h",
        "size.h",
        "splicer.h",
    ],
    visibility = ["//passes:__subpackages__"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:node_hash_map",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
