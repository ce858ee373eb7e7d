load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//visibility:private"])

graft_library(
    name = "syntax",
    hdrs = ["syntax.h"],
    deps = ["//ir"],
)

graft_library(
    name = "parser",
    srcs = [
        "literal_parser.cc",
        "literal_parser.h",
        "parser.cc",
        "scanner.cc",
        "scanner.h",
        "scopes.cc",
        "scopes.h",
    ],
    hdrs = ["parser.h"],
    implementation_deps = [
        ":syntax",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:inlined_vector",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "printer",
    srcs = [
        "printer.cc",
        "text_writer.cc",
        "text_writer.h",
    ],
    hdrs = ["printer.h"],
    implementation_deps = [
        ":syntax",
        "@abseil-cpp//absl/types:span",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "diff",
    srcs = [
        "diff.cc",
        "pairing.cc",
        "pairing.h",
        "tensor_diff.cc",
        "tensor_diff.h",
    ],
    hdrs = ["diff.h"],
    implementation_deps = [
        ":printer",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/hash",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)
