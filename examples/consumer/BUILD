load("@graft//bazel:rules.bzl", "graft_optimize", "graft_partition")
load("@graft//tests:rewrite.bzl", "rewrite_tests")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "acme",
    hdrs = ["acme.h"],
    deps = ["@graft//passes:rewriter"],
)

# graft as a library.
cc_binary(
    name = "embed",
    srcs = ["embed.cc"],
    deps = [
        ":acme",
        "@abseil-cpp//absl/status",
        "@graft//io",
        "@graft//ir",
        "@graft//passes:optimize",
    ],
)

# The graft command, with our operator and our rule.
cc_binary(
    name = "acme_graft",
    srcs = ["acme_graft.cc"],
    deps = [
        ":acme",
        "@graft//cli",
    ],
)

cc_binary(
    name = "acme_cases",
    testonly = True,
    srcs = ["acme_cases.cc"],
    deps = [
        ":acme",
        "@graft//tests:rewrite_runner",
    ],
)

rewrite_tests(
    name = "rule_tests",
    srcs = ["square_test.txt"],
    runner = ":acme_cases",
)

# Models as build steps.

graft_optimize(
    name = "distance",
    src = "distance.onnxtxt",
    tool = ":acme_graft",
)

graft_optimize(
    name = "distance_by_text",
    src = "distance.onnxtxt",
    rules = ["distance.rules"],
)

graft_optimize(
    name = "bert",
    src = "@graft//examples:bert.onnx",
    keep_nodes = ["Softmax"],
    storage = "external",
    target = "onnxruntime",
)

# A model whose weights are in a file beside it, here with none large enough to stay there.
graft_optimize(
    name = "scale",
    src = "scale.onnxtxt",
    flags = [
        "--skip",
        "@$(location skip.txt)",
    ],
    inputs = ["skip.txt"],
    weights = ["scale.data"],
)

graft_optimize(
    name = "bert_whole",
    src = ":bert",
    storage = "embedded",
)

graft_optimize(
    name = "bert_half",
    src = ":bert",
    flags = ["--precision=float16"],
)

graft_optimize(
    name = "bert_int4",
    src = ":bert",
    flags = ["--quantize=int4"],
)

graft_partition(
    name = "bert_cut",
    src = ":bert",
    flags = ["--block-ops=Softmax"],
    parts = True,
)
