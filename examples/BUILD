load("//bazel:defs.bzl", "graft_binary", "graft_test")

# BERT with small, random weights, as PyTorch exports it: flat, and with its modules as functions.
exports_files([
    "bert.onnx",
    "bert_functions.onnx",
])

graft_binary(
    name = "backend",
    srcs = ["backend.cc"],
    visibility = ["//:internal"],
    deps = [
        "//io",
        "//ir",
        "//passes/partition",
    ],
)

graft_binary(
    name = "inline_only",
    srcs = ["inline_only.cc"],
    deps = [
        "//io",
        "//ir",
        "//passes:inline_calls",
    ],
)

graft_test(
    name = "manual_test",
    srcs = ["manual_test.cc"],
    data = [
        "acme.rules",
        "bert.onnx",
        "bert_functions.onnx",
        "manual_cases.txt",
    ],
    deps = [
        "//io",
        "//ir",
        "//ops:inference",
        "//ops:registry",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:optimize",
        "//passes:rewriter",
        "//passes:text_rules",
        "//printer:parser",
        "//tests:rewrite_runner",
    ],
)

# What the manual may quote: manual_test or .ci/embedding runs each of these.
filegroup(
    name = "quoted",
    srcs = [
        "acme.rules",
        "cmake/CMakeLists.txt",
        "consumer/.bazelrc",
        "consumer/BUILD",
        "consumer/MODULE.bazel",
        "consumer/WORKSPACE",
        "consumer/acme.h",
        "consumer/acme_cases.cc",
        "consumer/acme_graft.cc",
        "consumer/embed.cc",
        "manual_cases.txt",
        "manual_test.cc",
    ],
    visibility = ["//:internal"],
)
