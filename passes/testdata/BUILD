load("//tests:rewrite.bzl", "rewrite_tests")

rewrite_tests(
    name = "testdata",
    srcs = glob(["**/*.txt"]),
)
