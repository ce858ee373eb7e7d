load("//bazel:defs.bzl", "graft_library")

package(default_visibility = [
    "//passes/caffe2:__pkg__",
    "//passes/engine:__pkg__",
])

# What Caffe2's operators mean, in ONNX's terms.
graft_library(
    name = "translation",
    srcs = glob(["*.cc"]),
    hdrs = ["translation.h"],
    implementation_deps = [
        "//ir:access",
        "//ops/views",
    ],
    deps = [
        "//ir",
        "//ir/caffe2",
        "//ops:inference",
    ],
)
