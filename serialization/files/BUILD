load("//bazel:defs.bzl", "graft_library")

package(default_visibility = ["//:internal"])

config_setting(
    name = "posix_only",
    define_values = {"graft_system": "posix"},
)

# It depends on nothing, so that the IR's arena can use it too.
graft_library(
    name = "system",
    srcs = ["system.cc"],
    hdrs = ["system.h"],
    local_defines = select({
        ":posix_only": ["GRAFT_POSIX_ONLY"],
        "//conditions:default": [],
    }),
)

graft_library(
    name = "files",
    srcs = glob(
        ["*.cc"],
        exclude = ["system.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["system.h"],
    ),
    implementation_deps = [
        ":system",
        "//ir",
        "@abseil-cpp//absl/strings",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//ir/recipe",
        "//ir/recipe:threads",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
