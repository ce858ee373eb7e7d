"""Tests of rewrites that are written as text; see docs/testing.md."""

load("@rules_shell//shell:sh_test.bzl", "sh_test")

def rewrite_tests(name, srcs, runner = Label("//tests:rewrite_cases"), **kwargs):
    """Makes a test of each file, named as the file without its extension, and a suite of them.

    Args:
      name: The suite's name.
      srcs: Files of cases.
      runner: A binary whose main function calls graft::testing::RunRewriteCases.
      **kwargs: Passed to each test.
    """
    tests = [src.rpartition(".")[0] for src in srcs]
    for test, src in zip(tests, srcs):
        sh_test(
            name = test,
            srcs = [runner],
            args = ["$(rootpath %s)" % src],
            data = [src],
            **({"size": "small"} | kwargs)
        )
    native.test_suite(name = name, tests = tests)
