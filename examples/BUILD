load("//bazel:defs.bzl", "graft_binary")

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

# What docs/embedding.md quotes.
filegroup(
    name = "projects",
    srcs = [
        "cmake/CMakeLists.txt",
        "consumer/BUILD",
        "consumer/MODULE.bazel",
        "consumer/WORKSPACE",
        "consumer/acme.h",
        "consumer/acme_graft.cc",
        "consumer/embed.cc",
    ],
    visibility = ["//:internal"],
)
