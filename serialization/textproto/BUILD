load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = [
    "//io:__pkg__",
    "//serialization:__subpackages__",
    "//tests/fuzz:__pkg__",
])

graft_library(
    name = "textproto",
    srcs = [
        "lexer.cc",
        "lexer.h",
        "parser.cc",
        "printer.cc",
    ],
    hdrs = ["textproto.h"],
    implementation_deps = ["//ir"],
    deps = [
        "//serialization/files",
        "//serialization/wire",
    ],
)

graft_test(
    name = "textproto_test",
    srcs = ["textproto_test.cc"],
    deps = [
        ":textproto",
        "//ir",
        "//serialization/caffe2:schema",
        "//serialization/onnx:schema",
    ],
)
