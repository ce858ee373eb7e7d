load("//bazel:defs.bzl", "graft_library")
load("//tests:rewrite.bzl", "rewrite_tests")

package(default_visibility = ["//passes:__subpackages__"])

# They implement the public headers of //passes.
exports_files(
    [
        "infer_shapes.cc",
        "input_shapes.cc",
    ],
    visibility = ["//passes:__pkg__"],
)

graft_library(
    name = "declared_types",
    srcs = ["declared_types.cc"],
    hdrs = ["declared_types.h"],
    implementation_deps = [
        "//ops:signature",
        "//ops:type_lattice",
        "@abseil-cpp//absl/strings",
    ],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "needed_shapes",
    srcs = ["needed_shapes.cc"],
    hdrs = ["needed_shapes.h"],
    implementation_deps = [
        ":declared_types",
        "//ops:registry",
    ],
    deps = ["//ir"],
)

graft_library(
    name = "stale_types",
    srcs = ["stale_types.cc"],
    hdrs = ["stale_types.h"],
    implementation_deps = [
        ":declared_types",
        "//ops:type_lattice",
    ],
    deps = ["//ir"],
)

rewrite_tests(
    name = "cases",
    srcs = glob(["testdata/*.txt"]),
)
