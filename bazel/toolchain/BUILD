load("@rules_cc//cc:defs.bzl", "cc_toolchain")
load(":config.bzl", "clang_config")

# CI's toolchain for other machines. .ci/cross says how it is used.
toolchain(
    name = "toolchain",
    tags = ["manual"],
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

cc_toolchain(
    name = "clang",
    all_files = ":nothing",
    compiler_files = ":nothing",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    tags = ["manual"],
    toolchain_config = ":config",
)

clang_config(
    name = "config",
    tags = ["manual"],
)

filegroup(name = "nothing")

[
    platform(
        name = os + "_aarch64",
        constraint_values = [
            "@platforms//cpu:aarch64",
            "@platforms//os:" + os,
        ],
    )
    for os in ("linux", "macos")
]
