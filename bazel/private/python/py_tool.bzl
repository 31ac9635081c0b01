"""Runs this repository's Python with the pinned interpreter, without rules_python."""

load("//bazel/private:packages.bzl", "package_directories")
load("//bazel/private:shell.bzl", "quote", "runfile_path")

visibility("//...")

PyWorkerInfo = provider(
    doc = "A Python program that runs from the execution root, without runfiles.",
    fields = {"files": "depset of File: all that it reads.", "launcher": "File: the script."},
)

def _launcher(ctx, in_execroot):
    """The script, and the runfiles that it needs."""
    dependencies = ctx.attr.data + ctx.attr._always
    runfiles = ctx.runfiles(ctx.files.data + ctx.files._always).merge_all(
        [target[DefaultInfo].default_runfiles for target in dependencies],
    )

    def path_of(file):
        return file.path if in_execroot else runfile_path(ctx, file)

    repository = ctx.label.workspace_root if in_execroot else ctx.label.repo_name or ctx.workspace_name
    packages = package_directories(runfiles.files.to_list(), path_of)
    launcher = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = launcher,
        is_executable = True,
        substitutions = {
            "%{arguments}": " ".join([quote(argument) for argument in ctx.attr.arguments]),
            "%{hermetic}": "true" if ctx.attr.hermetic else "false",
            "%{in_execroot}": "true" if in_execroot else "false",
            "%{module}": quote(ctx.attr.module),
            "%{packages}": " ".join([quote(directory) for directory in packages]),
            "%{python}": quote(path_of(ctx.file._python)),
            "%{repository}": quote(repository or "."),
        },
    )
    return launcher, runfiles

def _py_tool_impl(ctx):
    launcher, runfiles = _launcher(ctx, in_execroot = False)
    return [DefaultInfo(executable = launcher, runfiles = runfiles)]

def _py_worker_impl(ctx):
    launcher, runfiles = _launcher(ctx, in_execroot = True)
    return [DefaultInfo(files = depset([launcher])), PyWorkerInfo(launcher = launcher, files = runfiles.files)]

_ATTRS = {
    "arguments": attr.string_list(doc = "Passed before those of the command line."),
    "data": attr.label_list(allow_files = True, doc = "Sources, files, programs and packages."),
    "hermetic": attr.bool(default = True, doc = "Whether to clear the environment."),
    "module": attr.string(mandatory = True, doc = "What `python -m` runs."),
    "_always": attr.label_list(
        default = ["//jax_to_ir:sources", "@rules_jax_jax", "@rules_jax_python//:runtime"],
    ),
    "_python": attr.label(default = "@rules_jax_python//:prefix/bin/python3", allow_single_file = True),
    "_template": attr.label(default = "//bazel/private/python:py_tool.sh.tpl", allow_single_file = True),
}

py_tool = rule(implementation = _py_tool_impl, attrs = _ATTRS, executable = True)
py_tool_test = rule(implementation = _py_tool_impl, attrs = _ATTRS, test = True)

# Bazel 7 crashes on a directory among a worker's tools, and a tool's runfiles count as such.
py_worker = rule(implementation = _py_worker_impl, attrs = _ATTRS)
