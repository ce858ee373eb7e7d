# Debian's file uses a rule that Bazel 8 no longer has.
package(default_visibility = ["//visibility:public"])

cc_toolchain_alias(name = "current_cc_toolchain")

cc_toolchain_alias(
    name = "optional_current_cc_toolchain",
    mandatory = False,
)
