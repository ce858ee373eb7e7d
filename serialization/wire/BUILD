load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = [
    "//io:__pkg__",
    "//serialization:__subpackages__",
    "//tests/fuzz:__pkg__",
])

config_setting(
    name = "nanopb_only",
    define_values = {"graft_codec": "nanopb"},
)

# What any protobuf format is read and written with.
graft_library(
    name = "wire",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    defines = select({
        ":nanopb_only": ["GRAFT_NANOPB_ONLY"],
        "//conditions:default": [],
    }),
    implementation_deps = [
        "//ir/recipe",
        "//serialization/files:system",
        "@nanopb",
    ],
    deps = [
        "//ir",
        "//ir:rider_contents",
        "//serialization/files",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/strings",
    ],
)

graft_test(
    name = "wire_test",
    srcs = ["wire_test.cc"],
    deps = [
        ":wire",
        "//ir",
        "//serialization/files",
    ],
)
