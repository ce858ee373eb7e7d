load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

# It implements the public header of //passes.
exports_files(
    ["text_rules.cc"],
    visibility = ["//passes:__pkg__"],
)

graft_library(
    name = "matcher",
    srcs = [
        "matcher.cc",
        "rule_file.cc",
        "spelling.cc",
    ],
    hdrs = [
        "matcher.h",
        "rule_file.h",
        "spelling.h",
    ],
    implementation_deps = [
        "//ops:registry",
        "//passes/opset:converter",
        "//passes/targets:op_list",
        "//printer",
        "//printer:parser",
        "//printer:places",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
    deps = [
        "//ir",
        "//ops:signature",
        "//ops/views",
        "//passes:text_rules_header",
    ],
)

graft_library(
    name = "rule_run",
    srcs = [
        "replacement.cc",
        "replacement.h",
        "rule_run.cc",
    ],
    hdrs = ["rule_run.h"],
    implementation_deps = ["//passes/opset:converter"],
    deps = [
        ":matcher",
        "//passes/engine:loaded_rules",
        "//passes/targets:op_list",
    ],
)

graft_library(
    name = "sample",
    srcs = ["sample.cc"],
    hdrs = ["sample.h"],
    implementation_deps = ["@abseil-cpp//absl/container:flat_hash_map"],
    deps = [":matcher"],
)
