"""What stands in for the genrule under `worker = True`: the same tool, on the same flag file."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP", "package_directories")
load("//bazel/private/platforms:host.bzl", "RUNS_PYTHON")
load("//bazel/private/python:py_tool.bzl", "PyWorkerInfo")
load(":common_attributes.bzl", "NO_NETWORK")
load(":jax_spec.bzl", "files_of")

visibility("//...")

# The pinned Python, and installed packages. A stamp beside each stands for it.
_DIRECTORIES = ["prefix", "site-packages"]

def _jax_worker_export_impl(ctx):
    tool = ctx.attr._tool[PyWorkerInfo]
    inputs = ctx.files.spec + ctx.files.flag_file + ctx.files.text_of + files_of(ctx.attr.custom_call_libraries).to_list()
    own = tool.files.to_list()

    # These are the worker's own arguments, so each set of packages has its own worker.
    startup = ["--packages=" + path for path in package_directories(inputs, lambda file: file.path)]
    tools = [file for file in inputs if file.basename == PACKAGES_STAMP]
    tools += [file for file in own if file.basename not in _DIRECTORIES]
    if ctx.attr.xla_tool:
        startup.append("--xla_tool=" + ctx.executable.xla_tool.path)
        tools.append(ctx.attr.xla_tool[DefaultInfo].files_to_run)

    request = ctx.actions.args().use_param_file("--flagfile=%s", use_always = True).set_param_file_format("multiline")
    request.add(ctx.file.flag_file, format = "--flagfile=%s")
    request.add_all(ctx.files.custom_call_libraries, format_each = "--custom_call_library=%s")
    request.add_all(ctx.files.text_of, format_each = "--text_of=%s")
    for flag, output in zip(ctx.attr.output_flags, ctx.outputs.outs):
        request.add(output, format = "--%s=%%s" % flag)
    ctx.actions.run(
        executable = tool.launcher,
        arguments = startup + [request],
        inputs = inputs + own,
        tools = tools,
        outputs = ctx.outputs.outs,
        execution_requirements = NO_NETWORK | {"requires-worker-protocol": "json", "supports-workers": "1"},
        mnemonic = "JaxExport",
        progress_message = ctx.attr.message,
        use_default_shell_env = True,
    )

def _worker_for(needs_tensorflow):
    return Label("//jax_to_ir:worker_with_tensorflow" if needs_tensorflow else "//jax_to_ir:worker")

jax_worker_export = rule(
    implementation = _jax_worker_export_impl,
    exec_compatible_with = RUNS_PYTHON,
    attrs = {
        "custom_call_libraries": attr.label_list(cfg = "exec"),
        "output_flags": attr.string_list(doc = "The flag that names each of `outs`."),
        "flag_file": attr.label(allow_single_file = True),
        "message": attr.string(),
        "needs_tensorflow": attr.bool(),
        "outs": attr.output_list(),
        "spec": attr.label(),
        "text_of": attr.label(allow_single_file = True),
        "xla_tool": attr.label(cfg = "exec", executable = True),
        "_tool": attr.label(default = _worker_for, cfg = "exec", providers = [PyWorkerInfo]),
    },
)
