load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

graft_library(
    name = "traits",
    hdrs = [
        "traits.h",
        "traits.inc",
    ],
    deps = [
        "//ir",
        "//ops:schema",
    ],
)

graft_library(
    name = "views",
    srcs = [
        "movement.cc",
        "spelling.cc",
    ],
    hdrs = [
        "constant_arguments.h",
        "ml_operators.h",
        "ml_operators.inc",
        "movement.h",
        "operators.h",
        "operators.inc",
        "spelling.h",
        "view.h",
        "windows.h",
    ],
    implementation_deps = ["//ops:signature"],
    deps = [
        ":traits",
        "//ir",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "microsoft",
    hdrs = ["microsoft.h"],
    deps = ["//ir"],
)

graft_library(
    name = "einsum",
    srcs = ["einsum.cc"],
    hdrs = ["einsum.h"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_test(
    name = "views_test",
    size = "small",
    srcs = ["views_test.cc"],
    deps = [
        ":views",
        "//ops:registry",
        "//printer:parser",
    ],
)
