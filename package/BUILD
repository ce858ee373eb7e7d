load("//bazel:defs.bzl", "graft_binary")
load(":sdk.bzl", "sdk")

package(default_visibility = ["//visibility:public"])

exports_files(["pack.py"])

# Headers, a static library, and files for CMake and pkg-config.
sdk(
    name = "sdk",
    licenses_of_others = ["//third_party:licenses"],
    tags = ["no-sanitizer"],
    templates = {
        "graft.pc.in": "lib/pkgconfig",
        "graftConfig.cmake.in": "lib/cmake/graft",
        "graftConfigVersion.cmake.in": "lib/cmake/graft",
    },
    deps = [
        "//cli",
        "//io",
        "//io:npy",
        "//ir",
        "//ops:eval_context",
        "//passes:compose",
        "//passes:convert_opset",
        "//passes:cost",
        "//passes:driver",
        "//passes:edit",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:inline_calls",
        "//passes:ir_version",
        "//passes:optimize",
        "//passes:precision",
        "//passes:text_rules",
        "//passes/caffe2",
        "//passes/partition",
        "//passes/partition:bounds",
        "//passes/partition:extract",
        "//passes/partition:fit",
        "//printer",
        "//printer:diff",
        "//printer:dot",
        "//printer:parser",
    ],
)

# The command, stripped, with no need of any shared library.
graft_binary(
    name = "graft",
    linkopts = [
        "-static-pie",
        "-Wno-unused-command-line-argument",  # Bazel's own -pie.
        "-s",
    ],
    tags = ["no-sanitizer"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = ["//cli:main"],
)
