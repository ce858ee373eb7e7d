load("//bazel:defs.bzl", "graft_binary", "graft_library")

config_setting(
    name = "optimized",
    values = {"compilation_mode": "opt"},
)

# What the module does, with no Python in it.
graft_library(
    name = "bindings",
    srcs = glob(
        ["*.cc"],
        exclude = ["module.cc"],
    ),
    hdrs = glob(["*.h"]),
    exceptions = True,
    tags = ["manual"],
    implementation_deps = [
        "//io:npy",
        "//ir:access",
        "//passes:compose",
        "//passes:edit",
    ],
    deps = [
        "//io",
        "//ir",
        "//ir/caffe2",
        "//ir/caffe2:edits",
        "//ops:inference",
        "//ops:registry",
        "//passes:convert_opset",
        "//passes:cost",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:ir_version",
        "//passes:optimize",
        "//passes:text_rules",
        "//passes/partition:extract",
        "//passes/text_rules:sample",
        "//printer",
        "//printer:diff",
        "//printer:parser",
        "//verbs",
    ],
)

# wheel_backend.py builds this. With Debian's packages it needs --define=abseil=shared.
graft_binary(
    name = "_native.so",
    srcs = ["module.cc"],
    additional_linker_inputs = ["exports.lds"],
    # Conversions of arguments gain nothing from more, and compile in half the time.
    copts = select({
        ":optimized": ["-O1"],
        "//conditions:default": [],
    }),
    exceptions = True,
    linkopts = select({
        "@platforms//os:macos": [
            "-Wl,-exported_symbol,_PyInit__native",
            "-Wl,-undefined,dynamic_lookup",
        ],
        "//conditions:default": [
            "-Wl,--version-script=$(location exports.lds)",
            # Unlike a RUNPATH, an RPATH also serves the libraries that the wheel brings along.
            "-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib",
        ],
    }),
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":bindings",
        "@pybind11",
    ],
)
