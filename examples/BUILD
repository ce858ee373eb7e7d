load("//bazel:defs.bzl", "graft_binary")

exports_files(["bert.onnx"])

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
