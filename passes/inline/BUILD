load("//bazel:defs.bzl", "graft_library")
load("//tests:rewrite.bzl", "rewrite_tests")

# It implements a public header of //passes.
exports_files(
    ["calls.cc"],
    visibility = ["//passes:__pkg__"],
)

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
    implementation_deps = ["//ir:access"],
    visibility = [
        "//passes:__pkg__",
        "//passes/edit:__pkg__",
        "//passes/opset:__pkg__",
    ],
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

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
