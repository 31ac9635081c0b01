"""Builds targets for another platform, for a test that runs on the host."""

visibility("private")

def _transition_impl(_settings, attr):
    return {"//command_line_option:platforms": ["//bazel/platforms:" + attr.platform]}

def _for_platform_impl(ctx):
    # Each platform has the same short paths, so each gets a directory of its own.
    def link(target_file, name):
        file = ctx.actions.declare_file(ctx.label.name + "/" + name)
        ctx.actions.symlink(output = file, target_file = target_file)
        return file

    files = [link(file, file.basename) for file in ctx.files.targets] + [link(ctx.executable._emulator, "emulator")]
    return [DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files).merge(ctx.attr._emulator[DefaultInfo].default_runfiles))]

for_platform = rule(
    doc = "The directory `name` holds the targets' files and the platform's `emulator`.",
    implementation = _for_platform_impl,
    cfg = transition(implementation = _transition_impl, inputs = [], outputs = ["//command_line_option:platforms"]),
    attrs = {
        "platform": attr.string(mandatory = True),
        "targets": attr.label_list(),
        "_emulator": attr.label(default = "//bazel/emulator", executable = True, cfg = "target"),
    },
)
