"""What a test needs to build and run generated libraries for another platform, without Bazel."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_common")

visibility("//tests/...")

_CC = "@bazel_tools//tools/cpp:toolchain_type"

def _command(features, action, variables):
    program = cc_common.get_tool_for_action(feature_configuration = features, action_name = action)
    flags = cc_common.get_memory_inefficient_command_line(feature_configuration = features, action_name = action, variables = variables)
    return [program] + flags

def _cross_kit_impl(ctx):
    toolchain = ctx.toolchains[_CC].cc
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    shared = {"cc_toolchain": toolchain, "feature_configuration": features}
    info = cc_common.merge_cc_infos(cc_infos = [library[CcInfo] for library in ctx.attr.libraries])
    whole, archives = [], []
    for linker_input in info.linking_context.linker_inputs.to_list():
        for library in linker_input.libraries:
            if library.alwayslink:
                whole += library.objects or library.pic_objects
            else:
                archives.append(library.static_library or library.pic_static_library)
    linker_inputs = info.linking_context.linker_inputs.to_list()
    more_inputs = [file for linker_input in linker_inputs for file in linker_input.additional_inputs]
    emulator = ctx.attr._emulator[DefaultInfo].default_runfiles.files
    files = depset(whole + archives + more_inputs, transitive = [toolchain.all_files, info.compilation_context.headers, emulator]).to_list()

    # The commands are for the execution root. Each platform's generated files keep the paths that they
    # have there, because their short paths would collide.
    generated = {file.path: file for file in files if not file.is_source}
    kit = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(kit, json.encode({
        "compile": _command(features, "c++-compile", cc_common.create_compile_variables(**shared)),
        "emulator": ctx.executable._emulator.path,
        "libraries": [file.path for file in whole + archives],
        "link": _command(features, "c++-link-executable", cc_common.create_link_variables(
            user_link_flags = [flag for linker_input in linker_inputs for flag in linker_input.user_link_flags],
            **shared
        )),
    }))
    runfiles = ctx.runfiles([kit] + [file for file in files if file.is_source], symlinks = generated)
    return [DefaultInfo(runfiles = runfiles.merge(ctx.attr._llvm[DefaultInfo].default_runfiles))]

def _platform_transition_impl(_settings, attr):
    return {"//command_line_option:platforms": ["//bazel/platforms:" + attr.name]}

cross_kit = rule(
    doc = "Its name is that of a platform in //bazel/platforms. cross.py reads NAME.json.",
    implementation = _cross_kit_impl,
    cfg = transition(implementation = _platform_transition_impl, inputs = [], outputs = ["//command_line_option:platforms"]),
    fragments = ["cpp"],
    toolchains = [_CC],
    attrs = {
        "libraries": attr.label_list(providers = [CcInfo]),
        "_emulator": attr.label(default = "//bazel/private/toolchains:emulator", executable = True, cfg = "target"),
        "_llvm": attr.label(default = "@rules_jax_native"),
    },
)
