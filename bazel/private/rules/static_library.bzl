"""A jax_cc_library for build systems other than Bazel: one archive, beside its headers."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:defs.bzl", "cc_common")
load("//bazel/private/platforms:host.bzl", "RUNS_PYTHON")

visibility("//...")

_CC_TOOLCHAIN = Label("@bazel_tools//tools/cpp:toolchain_type")

# What a rule needs to call static_library.
STATIC_LIBRARY_ATTRS = {
    "_unpack_archives": attr.label(default = Label("//bazel/private/cc:unpack_archives"), executable = True, cfg = config.exec("python")),
}
STATIC_LIBRARY_EXEC_GROUPS = {"python": exec_group(exec_compatible_with = RUNS_PYTHON)}
STATIC_LIBRARY_FRAGMENTS = ["cpp"]
STATIC_LIBRARY_TOOLCHAINS = [_CC_TOOLCHAIN]

def _unpack(ctx, archives):
    """Archivers have no common way to merge archives, but all of them take objects."""
    members = ctx.actions.declare_directory(ctx.label.name + ".prebuilt_objects")
    ctx.actions.run(
        executable = ctx.executable._unpack_archives,
        arguments = [members.path] + [archive.path for archive in archives],
        inputs = archives,
        outputs = [members],
        mnemonic = "JaxCcUnpack",
        exec_group = "python",
        use_default_shell_env = True,
    )
    return members

def _archive(ctx, archive, objects):
    toolchain = ctx.toolchains[_CC_TOOLCHAIN]
    toolchain = getattr(toolchain, "cc", toolchain)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    action = {"action_name": ACTION_NAMES.cpp_link_static_library, "feature_configuration": features}
    variables = cc_common.create_link_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        is_using_linker = False,
        output_file = archive.path,
    )
    arguments = ctx.actions.args()
    arguments.add_all(cc_common.get_memory_inefficient_command_line(variables = variables, **action))
    arguments.add_all(objects, uniquify = True)
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(**action),
        arguments = [arguments],
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [archive],
        env = cc_common.get_environment_variables(variables = variables, **action),
        execution_requirements = {key: "" for key in cc_common.get_execution_requirements(**action)},
        mnemonic = "JaxCcArchive",
        toolchain = _CC_TOOLCHAIN,
        use_default_shell_env = True,
    )

def _link_flag(shared_library):
    """Apple's linker lacks -l:FILE."""
    if shared_library.startswith("lib") and shared_library.endswith(".dylib"):
        return "-l" + shared_library.removeprefix("lib").removesuffix(".dylib")
    return "-l:" + shared_library

def static_library(ctx, linking_context, headers):
    """Declares the folder NAME.static.

    Args:
      ctx: The rule's context.
      linking_context: That of the library, with all that it depends on.
      headers: For each path under include/, the file.

    Returns:
      A depset of the files in the folder.
    """
    objects, archives, shared, flags = [], [], {}, []
    for linker_input in linking_context.linker_inputs.to_list():
        flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            # What was prebuilt, as for a cc_import, has no objects.
            if library.pic_objects or library.objects:
                objects += library.pic_objects or library.objects
            elif library.pic_static_library or library.static_library:
                archives.append(library.pic_static_library or library.static_library)
            else:
                file = library.dynamic_library or library.interface_library
                shared[file.basename] = file

    folder = ctx.label.name + ".static/"
    archive = ctx.actions.declare_file(folder + "lib/lib%s.a" % ctx.label.name.rpartition("/")[2])
    _archive(ctx, archive, objects + ([_unpack(ctx, depset(archives).to_list())] if archives else []))
    listing = ctx.actions.declare_file(folder + "link_flags.txt")
    ctx.actions.write(listing, "".join([flag + "\n" for flag in [_link_flag(name) for name in shared] + flags]))

    files = [archive, listing]
    for name, file in shared.items():
        files.append(ctx.actions.declare_file(folder + "lib/" + name))
        ctx.actions.run_shell(
            command = 'cp -L "$1" "$2"',
            arguments = [file.path, files[-1].path],
            inputs = [file],
            outputs = files[-1:],
            mnemonic = "JaxCcCopy",
            use_default_shell_env = True,
        )
    for path, header in headers.items():
        files.append(ctx.actions.declare_file(folder + "include/" + path))
        ctx.actions.expand_template(template = header, output = files[-1])
    return depset(files)
