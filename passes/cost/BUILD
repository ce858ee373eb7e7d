load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//passes:__pkg__"])

# It implements a public header of //passes.
exports_files(["cost.cc"])

graft_library(
    name = "counts",
    srcs = [
        "formula.cc",
        "macs.cc",
        "memory.cc",
        "products.cc",
    ],
    hdrs = [
        "formula.h",
        "macs.h",
        "memory.h",
        "products.h",
    ],
    implementation_deps = [
        "//ops/views",
        "//ops/views:einsum",
        "//ops/views:traits",
    ],
    deps = [
        "//ir",
        "//ops:inference",
    ],
)

graft_library(
    name = "summary",
    srcs = ["summary.cc"],
    hdrs = ["summary.h"],
    implementation_deps = [
        ":counts",
        "//ops:inference",
        "//passes:inline",
    ],
    visibility = ["//:internal"],
    deps = ["//ir"],
)
