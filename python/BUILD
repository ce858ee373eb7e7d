load("//bazel:defs.bzl", "graft_binary", "graft_library")

# What the module does, with no Python in it.
graft_library(
    name = "bindings",
    srcs = [
        "edits.cc",
        "nets.cc",
        "session.cc",
        "verbs.cc",
        "walk.cc",
    ],
    hdrs = [
        "edits.h",
        "nets.h",
        "session.h",
        "verbs.h",
        "walk.h",
    ],
    exceptions = True,
    tags = ["manual"],
    implementation_deps = ["//ir:access"],
    deps = [
        "//io",
        "//ir",
        "//ir/caffe2",
        "//ops:inference",
        "//ops:registry",
        "//passes:convert_opset",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:ir_version",
        "//passes:optimize",
        "//passes/caffe2",
        "//passes/partition",
        "//passes/partition:bounds",
        "//passes/partition:extract",
        "//printer",
        "//printer:parser",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
    ],
)

# wheel_backend.py builds this. With Debian's packages it needs --define=abseil=shared.
graft_binary(
    name = "_native.so",
    srcs = ["module.cc"],
    additional_linker_inputs = ["exports.lds"],
    # Conversions of arguments gain nothing from more, and compile in half the time.
    copts = ["-O1"],
    exceptions = True,
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        # Unlike a RUNPATH, an RPATH also serves the libraries that the wheel brings along.
        "-Wl,--disable-new-dtags,-rpath,$$ORIGIN/lib",
    ],
    linkshared = True,
    tags = ["manual"],
    deps = [
        ":bindings",
        "@pybind11",
    ],
)
