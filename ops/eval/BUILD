load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//:internal"])

config_setting(
    name = "optimized",
    values = {"compilation_mode": "opt"},
    visibility = ["//visibility:private"],
)

graft_library(
    name = "evaluate",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "evaluate.h",
            "*_test.cc",
        ],
    ),
    hdrs = ["evaluate.h"],
    # Loops over weights vectorize, and give the same bits on every processor.
    copts = select({
        ":optimized": [
            "-ftree-vectorize",
            "-fno-math-errno",
            "-ffp-contract=off",
        ],
        "//conditions:default": [],
    }),
    implementation_deps = ["//ops:eval_context"],
    deps = [
        "//ir",
        "//ops:schema",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_test(
    name = "evaluate_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":evaluate",
        "//ops:eval_context",
        "//ops:registry",
        "//passes:driver",
        "//passes/rules:fold",
        "//printer:parser",
    ],
)
