exports_files(["operators.md"])

filegroup(
    name = "pages",
    srcs = glob(["*.md"]),
    visibility = ["//:internal"],
)
