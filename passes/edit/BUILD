load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//passes:__subpackages__"])

# They implement the public headers of //passes.
exports_files(
    [
        "compose.cc",
        "edit.cc",
        "ports.cc",
    ],
    visibility = ["//passes:__pkg__"],
)

graft_library(
    name = "ports",
    hdrs = ["ports.h"],
    deps = ["//ir"],
)

graft_library(
    name = "port_names",
    srcs = ["port_names.cc"],
    hdrs = ["port_names.h"],
    implementation_deps = ["//passes/common:names"],
    deps = ["//ir"],
)

graft_library(
    name = "typing",
    hdrs = ["typing.h"],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "literal",
    srcs = ["literal.cc"],
    hdrs = ["literal.h"],
    implementation_deps = [
        "//printer:parser",
        "@abseil-cpp//absl/strings",
    ],
    deps = ["//ir"],
)

graft_library(
    name = "reconcile",
    srcs = ["reconcile.cc"],
    hdrs = ["reconcile.h"],
    implementation_deps = [
        "//passes:convert_opset",
        "//passes:ir_version",
        "//passes/inline:parts",
        "//passes/opset:converter",
        "//printer",
    ],
    deps = [
        "//ir",
        "//ops:registry",
    ],
)

graft_library(
    name = "joints",
    srcs = ["joints.cc"],
    hdrs = ["joints.h"],
    implementation_deps = [
        ":port_names",
        ":reconcile",
        "//ops:type_lattice",
        "//passes/common:names",
        "//passes/shapes:declared_types",
    ],
    deps = ["//ir"],
)

graft_test(
    name = "edit_test",
    size = "small",
    srcs = [
        "compose_test.cc",
        "edit_test.cc",
        "test_support.h",
    ],
    deps = [
        "//ir",
        "//passes:compose",
        "//passes:edit",
        "//passes:infer_shapes",
        "//printer",
        "//printer:parser",
    ],
)
