load("//bazel:defs.bzl", "graft_binary", "graft_library")

config_setting(
    name = "static_runtime",
    define_values = {"cxx_runtime": "static"},
    values = {"compilation_mode": "opt"},
)

graft_binary(
    name = "graft",
    # Loading shared libraries takes longer than starting up does without them.
    linkopts = select({
        ":static_runtime": [
            "-static-pie",
            "-Wno-unused-command-line-argument",  # Bazel's own -pie.
        ],
        "//conditions:default": [],
    }),
    visibility = ["//visibility:public"],
    deps = [":main"],
)

graft_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//:internal"],
    deps = [":cli"],
)

# The command without its main function.
graft_library(
    name = "cli",
    srcs = ["cli.cc"],
    hdrs = ["cli.h"],
    implementation_deps = [
        ":command",
        ":verbs",
        ":version",
        "//ir",
    ],
    visibility = ["//visibility:public"],
    deps = [":extensions"],
)

graft_library(
    name = "version",
    srcs = ["version.cc"],
    hdrs = ["version.h"],
)

genrule(
    name = "version_source",
    srcs = ["//:MODULE.bazel"],
    outs = ["version.cc"],
    cmd = """{
        echo '#include "graft/cli/version.h"'
        sed -n 's/^    version = \\(".*"\\),$$/const char* graft::cli::Version() { return \\1; }/p' $<
    } >$@""",
)

graft_library(
    name = "extensions",
    hdrs = ["extensions.h"],
    deps = ["//passes:rewriter"],
)

graft_library(
    name = "verbs",
    srcs = glob(["verbs/*.cc"]) + [
        "census.cc",
        "census.h",
        "files.cc",
        "files.h",
        "json.cc",
        "json.h",
        "pair_flags.cc",
        "pair_flags.h",
        "part_files.cc",
        "part_files.h",
        "pass_flags.cc",
        "pass_flags.h",
        "precision_flags.cc",
        "precision_flags.h",
        "target_flag.h",
    ],
    hdrs = ["verbs/list.h"],
    implementation_deps = [
        "//io:npy",
        "//passes:compose",
        "//passes:edit",
        "//passes/cost:summary",
        "//passes/engine:pass_names",
        "//serialization/files",
        "//verbs",
    ],
    deps = [
        ":command",
        "//io",
        "//ir",
        "//ops:inference",
        "//passes:convert_opset",
        "//passes:cost",
        "//passes:infer_shapes",
        "//passes:inline",
        "//passes:ir_version",
        "//passes:optimize",
        "//passes:precision",
        "//passes:text_rules",
        "//passes/partition",
        "//passes/partition:bounds",
        "//passes/partition:extract",
        "//printer",
        "//printer:diff",
        "//printer:dot",
        "//printer:parser",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@nlohmann_json//:json",
    ],
)

graft_library(
    name = "command",
    srcs = [
        "command.cc",
        "console.cc",
        "flag_names.cc",
        "table.cc",
        "values.cc",
    ],
    hdrs = [
        "command.h",
        "console.h",
        "flag_names.h",
        "table.h",
        "values.h",
    ],
    exceptions = True,  # CLI11 throws.
    linkopts = ["-pthread"],
    implementation_deps = ["//serialization/files"],
    deps = [
        ":extensions",
        "//ir",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
        "@cli11",
    ],
)
