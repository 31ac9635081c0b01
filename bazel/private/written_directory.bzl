"""A directory that a tool writes, as a training rule would."""

load("//bazel/private/platforms:host.bzl", "RUNS_PYTHON")

visibility("//...")

def _written_directory_impl(ctx):
    directory = ctx.actions.declare_directory(ctx.label.name)
    ctx.actions.run(executable = ctx.executable.tool, arguments = [directory.path], outputs = [directory], use_default_shell_env = True)
    return [DefaultInfo(files = depset([directory]))]

written_directory = rule(
    implementation = _written_directory_impl,
    exec_compatible_with = RUNS_PYTHON,
    attrs = {"tool": attr.label(executable = True, cfg = "exec")},
)
