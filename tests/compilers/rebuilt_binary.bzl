"""A binary as a user with other flags, or another platform, would build it."""

visibility("private")

_COPT = "//command_line_option:copt"
_LINKOPT = "//command_line_option:linkopt"
_PLATFORMS = "//command_line_option:platforms"

def _transition_impl(settings, attr):
    return {
        _COPT: settings[_COPT] + attr.flags,
        _LINKOPT: settings[_LINKOPT] + attr.flags,
        _PLATFORMS: ["//bazel/platforms:" + attr.platform] if attr.platform else settings[_PLATFORMS],
    }

def _rebuilt_binary_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.executable.binary, is_executable = True)
    runfiles = ctx.runfiles([link])
    if ctx.attr.platform:
        emulator = ctx.actions.declare_file(ctx.label.name + ".emulator")
        ctx.actions.symlink(output = emulator, target_file = ctx.executable._emulator, is_executable = True)
        runfiles = ctx.runfiles([link, emulator]).merge(ctx.attr._emulator[DefaultInfo].default_runfiles)
    return [DefaultInfo(runfiles = runfiles)]

rebuilt_binary = rule(
    doc = "It lacks the binary's runfiles. With a `platform`, NAME.emulator runs it.",
    implementation = _rebuilt_binary_impl,
    cfg = transition(
        implementation = _transition_impl,
        inputs = [_COPT, _LINKOPT, _PLATFORMS],
        outputs = [_COPT, _LINKOPT, _PLATFORMS],
    ),
    attrs = {
        "binary": attr.label(executable = True, cfg = "target"),
        "flags": attr.string_list(doc = "Each is given as --copt and as --linkopt."),
        "platform": attr.string(doc = "A name in //bazel/platforms."),
        "_emulator": attr.label(default = "//bazel/private/toolchains:emulator", executable = True, cfg = "target"),
    },
)
