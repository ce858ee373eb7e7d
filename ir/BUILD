load("//bazel:defs.bzl", "graft_library", "graft_test")

_HASH_HEADERS = [
    "hash.h",
    "hash_table.h",
]

_PRIVATE_HEADERS = _HASH_HEADERS + [
    "access.h",
    "float16.h",
    "outer_values.h",
    "rider_contents.h",
]

graft_library(
    name = "ir",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ) + _PRIVATE_HEADERS,
    hdrs = glob(
        [
            "*.h",
            "*.inc",
        ],
        exclude = _PRIVATE_HEADERS,
    ),
    implementation_deps = [
        "//serialization/files:system",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "@abseil-cpp//absl/base",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "hash",
    hdrs = _HASH_HEADERS,
    visibility = ["//:internal"],
    deps = [":ir"],
)

# Private headers of `ir`, which implements them.
graft_library(
    name = "outer_values",
    hdrs = ["outer_values.h"],
    visibility = ["//:internal"],
    deps = [":ir"],
)

graft_library(
    name = "access",
    hdrs = ["access.h"],
    visibility = ["//:internal"],
    deps = [":ir"],
)

graft_library(
    name = "float16",
    hdrs = ["float16.h"],
    visibility = ["//:internal"],
    deps = ["@abseil-cpp//absl/base"],
)

graft_library(
    name = "rider_contents",
    hdrs = ["rider_contents.h"],
    visibility = [
        "//ir:__subpackages__",
        "//printer:__subpackages__",
        "//serialization:__subpackages__",
    ],
    deps = [":ir"],
)

graft_test(
    name = "ir_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":access",
        ":ir",
        "//printer",
        "//printer:parser",
    ],
)
