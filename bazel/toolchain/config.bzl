"""The programs `clang` and `ar` in the folder that --define=graft_tools names."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")
load("@rules_cc//cc:defs.bzl", "CcToolchainConfigInfo", "cc_common")

_COMPILE = [ACTION_NAMES.c_compile, ACTION_NAMES.cpp_compile]
_LINK = [ACTION_NAMES.cpp_link_executable, ACTION_NAMES.cpp_link_dynamic_library]

def _flags(actions, *flags, **kwargs):
    return flag_set(actions = actions, flag_groups = [flag_group(flags = list(flags), **kwargs)])

def _clang_config_impl(ctx):
    folder = ctx.var.get("graft_tools", "/usr/bin")  # A query analyses it without the flag.
    tools = {name: "false" for name in ("cpp", "gcov", "ld", "nm", "objdump", "strip")}
    tools |= {"ar": "ar", "gcc": "clang"}
    external = "external_include_paths"
    features = [
        feature(name = "supports_pic", enabled = True),
        feature(name = "opt", flag_sets = [
            _flags(_COMPILE, "-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"),
            _flags(_LINK, "-Wl,--gc-sections"),
        ]),
        feature(name = external, flag_sets = [
            _flags(_COMPILE, "-isystem", "%{" + external + "}", iterate_over = external, expand_if_available = external),
        ]),
    ]
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        features = features,
        tool_paths = [tool_path(name, folder + "/" + file) for name, file in tools.items()],
        cxx_builtin_include_directories = ["/"],
        compiler = "clang",
        target_cpu = "any",
        target_libc = "any",
        target_system_name = "any",
        toolchain_identifier = "clang",
    )

clang_config = rule(_clang_config_impl, provides = [CcToolchainConfigInfo])
