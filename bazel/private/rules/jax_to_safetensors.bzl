"""Converts an Orbax checkpoint with the user's own Orbax, in the build or under `bazel run`."""

load("//bazel/private:shell.bzl", "script_with_runfiles")
load("//bazel/private/platforms:host.bzl", "RUNS_PYTHON")
load(":common_attributes.bzl", "NO_NETWORK", "for_helpers")
load(":jax_spec.bzl", "files_of", "import_flags", "imports_aspect", "location_flags")

visibility("//...")

def _flags(ctx, files, path_of):
    subtree = ["--subtree=" + ctx.attr.subtree] if ctx.attr.subtree else []
    return subtree + import_flags(ctx.label, [], ctx.attr.deps) + location_flags(files, path_of)

def _converted_impl(ctx):
    if not ctx.files.checkpoint:
        fail("`checkpoint` needs a directory, or a filegroup of its files, but %s has no files" % ctx.attr.checkpoint.label)
    files = files_of(ctx.attr.deps)
    arguments = ctx.actions.args().use_param_file("--flagfile=%s", use_always = True).set_param_file_format("multiline")
    arguments.add_all(_flags(ctx, files, lambda file: file.path))
    arguments.add(ctx.outputs.out, format = "--output=%s")
    arguments.add_all(ctx.files.checkpoint, expand_directories = False, format_each = "./%s")
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [arguments],
        inputs = depset(ctx.files.checkpoint, transitive = [files]),
        outputs = [ctx.outputs.out],
        execution_requirements = NO_NETWORK,
        mnemonic = "JaxToSafetensors",
        progress_message = "Converting a checkpoint to %{output}",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([ctx.outputs.out]), runfiles = ctx.runfiles([ctx.outputs.out]))]

def _converter_impl(ctx):
    files = files_of(ctx.attr.deps)
    flag_file = ctx.actions.declare_file(ctx.label.name + ".flags")
    ctx.actions.write(flag_file, "".join([flag + "\n" for flag in _flags(ctx, files, lambda file: file.short_path)]))
    command = [ctx.executable._tool.short_path, "--flagfile=" + flag_file.short_path]
    return [script_with_runfiles(ctx, command, depset([flag_file], transitive = [files]), [ctx.attr._tool])]

_ATTRS = {"deps": attr.label_list(aspects = [imports_aspect]), "subtree": attr.string()}

_converted = rule(
    implementation = _converted_impl,
    exec_compatible_with = RUNS_PYTHON,
    attrs = _ATTRS | {
        "checkpoint": attr.label(allow_files = True, mandatory = True),
        "out": attr.output(mandatory = True),
        "_tool": attr.label(default = "//jax_to_ir:safetensors_tool", executable = True, cfg = "exec"),
    },
)

_converter = rule(
    implementation = _converter_impl,
    executable = True,
    attrs = _ATTRS | {"_tool": attr.label(default = "//jax_to_ir:safetensors_command", executable = True, cfg = "target")},
)

def jax_to_safetensors(name, deps, checkpoint = None, subtree = None, **kwargs):
    """Converts an Orbax checkpoint to `name.safetensors`, a file that C++ can load.

    It also defines a command for checkpoints outside the build:
    `bazel run :name.convert -- DIRECTORY --output=FILE`.

    Args:
      name: The name of the target. As a label, it refers to the file.
      deps: The repositories of Python packages, or `py_library` targets, that provide Orbax.
      checkpoint: A filegroup of the checkpoint's files, or a rule that writes its directory. Without
        it, only the command is defined.
      subtree: The key of the part to convert, such as `"params"`. The default is all of it.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    if type(checkpoint) in ("list", "tuple"):
        fail("%s: `checkpoint` takes one label; put its files in a filegroup" % name)
    _converter(name = name + ".convert", deps = deps, subtree = subtree, **for_helpers(kwargs))
    if checkpoint:
        _converted(name = name, deps = deps, checkpoint = checkpoint, subtree = subtree, out = name + ".safetensors", **kwargs)
