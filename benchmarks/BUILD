load("//bazel:defs.bzl", "graft_binary", "graft_library")

graft_library(
    name = "graphs",
    testonly = True,
    srcs = ["graphs.cc"],
    hdrs = ["graphs.h"],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/types:span",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "fold_benchmark",
    testonly = True,
    srcs = ["fold_benchmark.cc"],
    deps = [
        "//ir",
        "//ops:registry",
        "//ops/eval:evaluate",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "infer_benchmark",
    testonly = True,
    srcs = ["infer_benchmark.cc"],
    deps = [
        ":graphs",
        "//ops:inference",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "io_benchmark",
    testonly = True,
    srcs = ["io_benchmark.cc"],
    deps = [
        ":graphs",
        "//io",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "libprotobuf_benchmark",
    testonly = True,
    srcs = ["libprotobuf_benchmark.cc"],
    exceptions = True,
    linkopts = [
        "-lonnx_proto",
        "-lprotobuf",
    ],
    local_defines = ["ONNX_API="],
    tags = ["manual"],
    deps = [
        ":graphs",
        "//io",
        "//ir",
        "//passes:optimize",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "plumbing_benchmark",
    testonly = True,
    srcs = ["plumbing_benchmark.cc"],
    deps = [
        "//ir",
        "//ir:hash",
        "//serialization/files",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@google_benchmark//:benchmark_main",
    ],
)

graft_binary(
    name = "sinking_benchmark",
    testonly = True,
    srcs = ["sinking_benchmark.cc"],
    deps = [
        "//ir",
        "//ops:registry",
        "//passes:driver",
        "//passes:rewriter",
        "//passes/rules:families",
        "//passes/rules/layout:rules",
        "@google_benchmark//:benchmark_main",
    ],
)

graft_binary(
    name = "text_benchmark",
    testonly = True,
    srcs = ["text_benchmark.cc"],
    deps = [
        ":graphs",
        "//ir",
        "//printer",
        "//printer:diff",
        "//printer:dot",
        "//printer:parser",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "pass_benchmark",
    testonly = True,
    srcs = ["pass_benchmark.cc"],
    deps = [
        ":graphs",
        "//ir",
        "//passes:optimize",
        "//passes/partition",
        "@google_benchmark//:benchmark",
    ],
)

graft_binary(
    name = "inline_benchmark",
    testonly = True,
    srcs = ["inline_benchmark.cc"],
    deps = [
        "//ir",
        "//passes:convert_opset",
        "//passes:inline",
        "//printer:parser",
        "@google_benchmark//:benchmark_main",
    ],
)

graft_binary(
    name = "write_graph",
    testonly = True,
    srcs = ["write_graph.cc"],
    deps = [
        ":graphs",
        "//io",
        "@abseil-cpp//absl/strings",
    ],
)
