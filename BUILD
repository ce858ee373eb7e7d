exports_files([
    ".bazelversion",
    "LICENSE",
    "MODULE.bazel",
    "README.md",
    "bazelw",
])

# Visibility for what graft's packages share and its users do not see.
package_group(
    name = "internal",
    packages = ["//..."],
)

alias(
    name = "graft",
    actual = "//cli:graft",
    visibility = ["//visibility:public"],
)
