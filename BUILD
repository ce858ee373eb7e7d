exports_files([
    ".bazelversion",
    "LICENSE",
    "MODULE.bazel",
    "bazelw",
])

# Visibility for what graft's packages share and its users do not see.
package_group(
    name = "internal",
    packages = ["//..."],
)

filegroup(
    name = "docs",
    srcs = glob(["docs/*.md"]),
    visibility = ["//:internal"],
)

alias(
    name = "graft",
    actual = "//cli:graft",
    visibility = ["//visibility:public"],
)
