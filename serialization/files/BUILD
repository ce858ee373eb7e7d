load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

graft_library(
    name = "files",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    implementation_deps = [
        "//ir",
        "@abseil-cpp//absl/strings",
    ],
)
