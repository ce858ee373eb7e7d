load("@rules_python//python:defs.bzl", "py_test")

py_test(
    name = "bazelw_test",
    size = "small",
    srcs = ["bazelw_test.py"],
    data = [
        "install.sh",
        "//:.bazelversion",
        "//:bazelw",
    ],
    legacy_create_init = False,
)
