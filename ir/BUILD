load("//bazel:defs.bzl", "graft_library", "graft_test")

_HASH_HEADERS = [
    "hash.h",
    "hash_table.h",
]

graft_library(
    name = "ir",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ) + ["outer_values.h"] + _HASH_HEADERS,
    hdrs = glob(
        [
            "*.h",
            "*.inc",
        ],
        exclude = [
            "outer_values.h",
            "spelling.h",
        ] + _HASH_HEADERS,
    ),
    implementation_deps = [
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

# A private header of `ir`, which implements it.
graft_library(
    name = "outer_values",
    hdrs = ["outer_values.h"],
    visibility = ["//:internal"],
    deps = [":ir"],
)

graft_library(
    name = "spelling",
    hdrs = ["spelling.h"],
    visibility = [
        "//printer:__pkg__",
        "//serialization/onnx:__pkg__",
    ],
)

graft_test(
    name = "ir_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":ir",
        "//printer",
        "//printer:parser",
    ],
)
