"""Macros that give graft's C++ targets their include paths and compiler flags."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

# g++ 12 sees uninitialized reads in every move of an absl::InlinedVector, and clang lacks the flag.
_WARNINGS = [
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-maybe-uninitialized",
    "-Wno-unknown-warning-option",
]

# Where the base instruction set has a fused multiply-add, using it would change the bits of a weight.
_SAME_FLOATS = select({
    Label("@platforms//cpu:x86_64"): [],
    "//conditions:default": ["-ffp-contract=off"],
})

def _copts(exceptions):
    return _WARNINGS + _SAME_FLOATS + ([] if exceptions else ["-fno-exceptions"])

def _include_prefix():
    return {"include_prefix": "graft/" + native.package_name(), "strip_include_prefix": "."}

def _split_private_headers(name, srcs, testonly):
    """Returns the sources among srcs, and the deps that give the headers their "graft/" prefix."""
    headers = [src for src in srcs if src.endswith((".h", ".inc", ".def"))]
    if not headers:
        return srcs, []
    cc_library(
        name = name + "_private_headers",
        hdrs = headers,
        testonly = testonly,
        visibility = ["//visibility:private"],
        **_include_prefix()
    )
    return [src for src in srcs if src not in headers], [name + "_private_headers"]

def graft_library(name, srcs = [], copts = [], implementation_deps = [], exceptions = False, **kwargs):
    """A cc_library whose headers are included as "graft/<package>/x.h".

    Args:
      name: The target's name.
      srcs: Sources, and headers that only these sources include.
      copts: Added to graft's own.
      implementation_deps: Dependencies that no header in `hdrs` includes.
      exceptions: Compile with exceptions, for a front end whose third-party library throws.
      **kwargs: Passed to cc_library.
    """
    srcs, private = _split_private_headers(name, srcs, kwargs.get("testonly"))
    cc_library(
        name = name,
        srcs = srcs,
        copts = _copts(exceptions) + copts,
        implementation_deps = implementation_deps + private,
        linkstatic = True,
        **(_include_prefix() | kwargs)
    )

def graft_binary(name, srcs = [], deps = [], copts = [], exceptions = False, **kwargs):
    """A cc_binary. The arguments are those of graft_library."""
    srcs, private = _split_private_headers(name, srcs, kwargs.get("testonly"))
    cc_binary(
        name = name,
        srcs = srcs,
        copts = _copts(exceptions) + copts,
        deps = deps + private,
        **kwargs
    )

def graft_test(name, srcs = [], deps = [], copts = [], **kwargs):
    """A cc_test with GoogleTest's main. The arguments are those of graft_library."""
    srcs, private = _split_private_headers(name, srcs, True)
    cc_test(
        name = name,
        srcs = srcs,
        # Optimizing a test body takes longer than running it.
        copts = _copts(False) + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + private + ["@googletest//:gtest_main"],
        **kwargs
    )
