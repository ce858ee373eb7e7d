load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//bazel:defs.bzl", "graft_binary", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

graft_library(
    name = "rewrite_runner",
    testonly = True,
    srcs = [
        "runner/case_file.cc",
        "runner/case_file.h",
        "runner/case_run.cc",
        "runner/case_run.h",
        "runner/directives.cc",
        "runner/rewrite_runner.cc",
    ],
    hdrs = [
        "directives.h",
        "rewrite_runner.h",
    ],
    implementation_deps = [
        "//io",
        "//passes:optimize",
        "//printer",
        "//printer:diff",
        "//printer:parser",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "//passes:rewriter",
        "@abseil-cpp//absl/status",
    ],
)

graft_binary(
    name = "rewrite_cases",
    testonly = True,
    srcs = ["runner/rewrite_verbs.cc"],
    visibility = ["//visibility:public"],
    deps = [
        ":rewrite_runner",
        "//ir",
        "//passes:convert_opset",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:ir_version",
        "//passes:precision",
        "//passes/partition",
    ],
)

filegroup(
    name = "hazard_models",
    srcs = glob(["hazards/*.onnxtxt"]),
)

sh_test(
    name = "hazards_test",
    size = "small",
    srcs = [":rewrite_cases"],
    args = ["$(rootpaths :hazard_models)"],
    data = [":hazard_models"],
)

graft_library(
    name = "random_model",
    testonly = True,
    srcs = ["properties/random_model.cc"],
    hdrs = ["properties/random_model.h"],
    implementation_deps = [
        "//ir:access",
        "//ir:hash",
    ],
    deps = ["//ir"],
)

graft_test(
    name = "round_trip_test",
    srcs = ["properties/round_trip_test.cc"],
    deps = [
        ":random_model",
        "//io",
        "//ir",
        "//printer",
        "//printer:diff",
        "//printer:parser",
    ],
)

graft_test(
    name = "rewrite_runner_test",
    srcs = ["runner/rewrite_runner_test.cc"],
    deps = [
        ":rewrite_runner",
        "//ir",
        "//passes:rewriter",
    ],
)

# Also run with --config=tsan.
graft_test(
    name = "threads_test",
    srcs = ["properties/threads_test.cc"],
    data = ["//examples:bert_functions.onnx"],
    deps = [
        "//io",
        "//ir",
        "//ops:inference",
        "//passes:optimize",
    ],
)
