load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//bazel:defs.bzl", "graft_binary")

py_library(
    name = "harness",
    testonly = True,
    srcs = ["harness.py"],
    data = [
        "//:MODULE.bazel",
        "//cli:graft",
        "//examples:bert.onnx",
        "//examples:bert_functions.onnx",
    ],
    imports = ["."],
)

[
    py_test(
        name = source.removesuffix(".py"),
        srcs = [source],
        data = glob(["testdata/**"], allow_empty = True),
        legacy_create_init = False,
        deps = [":harness"],
    )
    for source in glob(
        ["*_test.py"],
        exclude = [
            "docs_test.py",
            "interrupted_save_test.py",
        ],
    )
]

py_test(
    name = "docs_test",
    srcs = ["docs_test.py"],
    data = [
        "//:README.md",
        "//docs:pages",
        "//examples:quoted",
    ],
    legacy_create_init = False,
    deps = [":harness"],
)

graft_binary(
    name = "graft_with_faults",
    testonly = True,
    srcs = ["faults.cc"],
    tags = ["no-sanitizer"],
    deps = ["//cli:main"],
)

py_test(
    name = "interrupted_save_test",
    srcs = ["interrupted_save_test.py"],
    data = [":graft_with_faults"],
    legacy_create_init = False,
    tags = ["no-sanitizer"],  # Sanitizers intercept the same calls.
    deps = [":harness"],
)
