"""Makes a cc_toolchain from an entry of CROSS_TOOLCHAINS. Each toolchain's repository has a copy."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path", "with_feature_set")
load("@rules_cc//cc:defs.bzl", "cc_common", "cc_toolchain")
load(":cross_toolchains.bzl", "CROSS_TOOLCHAINS")

visibility("private")

_CXX = [ACTION_NAMES.cpp_compile, ACTION_NAMES.cpp_header_parsing, ACTION_NAMES.linkstamp_compile]
_COMPILE = _CXX + [ACTION_NAMES.c_compile, ACTION_NAMES.assemble, ACTION_NAMES.preprocess_assemble]
_WHOLE_LINK = [ACTION_NAMES.cpp_link_executable, ACTION_NAMES.cpp_link_dynamic_library]
_LINK = _WHOLE_LINK + [ACTION_NAMES.cpp_link_nodeps_dynamic_library]

# With these, no absolute path and no time reaches an object or a dependency file.
_REPRODUCIBLE = {
    "clang": ["-fdebug-compilation-dir=."],
    "gcc": ["-fno-canonical-system-headers", "-fdebug-prefix-map=/proc/self/cwd=."],
}
_NO_TIME = ["-Wno-builtin-macro-redefined"] + ['-D__%s__="redacted"' % name for name in ["DATE", "TIME", "TIMESTAMP"]]

def _config_impl(ctx):
    entry = CROSS_TOOLCHAINS[ctx.attr.platform]
    root = ctx.label.workspace_root

    def flags(actions, words, mode = None):
        return [flag_set(
            actions = actions,
            flag_groups = [flag_group(flags = [word.replace("{root}", root) for word in words])],
            with_features = [with_feature_set(features = [mode])] if mode else [],
        )] if words else []

    common = ["-no-canonical-prefixes"] + entry.flags
    compile_flags = (
        flags(_COMPILE, common + _REPRODUCIBLE[entry.compiler] + _NO_TIME + ["-Wall"] + entry.compile_flags) +
        flags(_COMPILE, ["-g"], mode = "dbg") +
        flags(_COMPILE, ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"], mode = "opt") +
        flags(_CXX, ["-std=c++17"] + entry.cxx_flags)
    )
    link_flags = flags(_LINK, common + entry.link_flags) + flags(_LINK, ["-Wl,--gc-sections"], mode = "opt")

    # Bazel adds its standard features for includes, archives and linker inputs. It puts
    # default_link_flags after the inputs, where libraries belong.
    features = [
        feature(name = "default_compile_flags", enabled = True, flag_sets = compile_flags),
        feature(name = "default_link_flags", enabled = True, flag_sets = link_flags + flags(_WHOLE_LINK, entry.libraries)),
        feature(name = "dbg"),
        feature(name = "opt"),
        # Without supports_dynamic_linker, tests link statically and share one copy of the C++ library.
        feature(name = "supports_pic", enabled = entry.has_shared_libraries),
    ]
    tools = {tool: entry.binutils + tool for tool in ["ar", "cpp", "gcov", "ld", "nm", "objcopy", "objdump", "strip"]}
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "rules_jax_" + ctx.attr.platform,
        compiler = entry.compiler,
        target_cpu = entry.cpu,
        target_libc = "unknown",
        target_system_name = entry.triple,
        features = features,
        tool_paths = [tool_path(name = tool, path = path) for tool, path in (tools | {"gcc": entry.driver}).items()],
    )

_config = rule(implementation = _config_impl, attrs = {"platform": attr.string(mandatory = True)})

def cross_cc_toolchain(name, platform):
    """Declares the toolchain whose programs are in this package's directory `prefix`.

    Args:
      name: The cc_toolchain.
      platform: Its key in CROSS_TOOLCHAINS.
    """
    entry = CROSS_TOOLCHAINS[platform]
    native.filegroup(name = "programs", srcs = native.glob(entry.program_files))
    native.filegroup(name = "compiler_files", srcs = native.glob(entry.program_files + entry.header_files))
    native.filegroup(name = "linker_files", srcs = native.glob(entry.program_files + entry.library_files))
    native.filegroup(name = "all_files", srcs = [":compiler_files", ":linker_files"])
    _config(name = name + "_config", platform = platform)
    cc_toolchain(
        name = name,
        toolchain_config = name + "_config",
        all_files = ":all_files",
        compiler_files = ":compiler_files",
        linker_files = ":linker_files",
        visibility = ["//visibility:public"],
        **{use + "_files": ":programs" for use in ["ar", "as", "dwp", "objcopy", "strip"]}
    )
