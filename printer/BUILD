load("//bazel:defs.bzl", "graft_library", "graft_test")

package(default_visibility = ["//visibility:private"])

graft_library(
    name = "syntax",
    hdrs = [
        "syntax/shown_type.h",
        "syntax/syntax.h",
    ],
    deps = ["//ir"],
)

# :parser implements it.
graft_library(
    name = "places",
    hdrs = ["syntax/places.h"],
    visibility = ["//:internal"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
)

graft_library(
    name = "parser",
    srcs = [
        "syntax/literal_parser.cc",
        "syntax/literal_parser.h",
        "parser.cc",
        "syntax/scanner.cc",
        "syntax/scanner.h",
        "syntax/scopes.cc",
        "syntax/scopes.h",
    ],
    hdrs = ["parser.h"],
    implementation_deps = [
        ":places",
        ":syntax",
        "//ir:access",
        "//ir:outer_values",
        "//ir:rider_contents",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/strings",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

graft_library(
    name = "float_text",
    srcs = ["syntax/float_text.cc"],
    hdrs = ["syntax/float_text.h"],
    implementation_deps = [
        "@abseil-cpp//absl/base",
        "@abseil-cpp//absl/numeric:bits",
    ],
)

graft_library(
    name = "printer",
    srcs = [
        "printer.cc",
        "syntax/text_writer.cc",
        "syntax/text_writer.h",
    ],
    hdrs = ["printer.h"],
    implementation_deps = [
        ":float_text",
        ":syntax",
        "//ir:outer_values",
        "//ir:rider_contents",
        "@abseil-cpp//absl/container:inlined_vector",
        "@abseil-cpp//absl/types:span",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
    ],
)

graft_library(
    name = "diff",
    srcs = [
        "diff.cc",
        "compare/pairing.cc",
        "compare/pairing.h",
        "compare/tensor_diff.cc",
        "compare/tensor_diff.h",
    ],
    hdrs = ["diff.h"],
    implementation_deps = [
        ":printer",
        "//ir:hash",
        "//ir:rider_contents",
        "@abseil-cpp//absl/container:flat_hash_map",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//ir",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

graft_library(
    name = "dot",
    srcs = ["dot.cc"],
    hdrs = ["dot.h"],
    implementation_deps = [":syntax"],
    visibility = ["//visibility:public"],
    deps = [
        ":printer",
        "//ir",
        "@abseil-cpp//absl/status",
    ],
)

graft_test(
    name = "printer_test",
    srcs = [
        "diff_test.cc",
        "dot_test.cc",
        "syntax/float_text_test.cc",
        "parser_test.cc",
        "printer_test.cc",
    ],
    deps = [
        ":diff",
        ":dot",
        ":float_text",
        ":parser",
        ":printer",
        "//ir",
        "//ir:access",
        "@abseil-cpp//absl/strings",
    ],
)
