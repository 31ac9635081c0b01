"""A page about a program. docs/inspecting.md explains it."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP", "package_directories")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "add_target_flags", "target_of")
load(":common_attributes.bzl", "NO_NETWORK")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxProgramInfo", "JaxReportInfo", "JaxSpecInfo")

visibility("//...")

def _compile(ctx, command, arguments, inputs, outputs):
    program, custom_calls = ctx.attr.program[JaxProgramInfo], ctx.attr.program[JaxCustomCallsInfo]
    arguments.add(program.binary, format = "--program=%s")
    llvm = add_target_flags(ctx, target_of(ctx, ctx.label.name), arguments)
    arguments.add(ctx.executable._xla_tool, format = "--xla_tool=%s")
    arguments.add_all(custom_calls.libraries, format_each = "--custom_call_library=%s")
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [command, arguments],
        inputs = inputs + [program.binary] + custom_calls.files + llvm,
        tools = [ctx.attr._xla_tool[DefaultInfo].files_to_run],
        outputs = outputs,
        execution_requirements = NO_NETWORK,
        mnemonic = "JaxReport",
        progress_message = "Writing %{output}",
        use_default_shell_env = True,
    )

def _jax_report_impl(ctx):
    program = ctx.attr.program[JaxProgramInfo]
    if program.format != "HLO":
        fail("`program` must be a jax_to_hlo target, but %s is %s" % (ctx.attr.program.label, program.format))

    # The tool spells a file of another repository without the `../` of its short path.
    traced = ctx.attr.program[JaxSpecInfo].files.to_list()
    sources = [file for file in traced if file.extension == "py"]
    listing = ctx.actions.declare_file(ctx.label.name + ".sources.json")
    ctx.actions.write(listing, json.encode({file.short_path.removeprefix("../"): file.path for file in sources}))

    inputs = {"manifest": program.manifest, "sources": listing}
    if ctx.attr.baseline:
        inputs["baseline"] = ctx.attr.baseline[JaxReportInfo].json
    optimized = ctx.actions.declare_file(ctx.label.name + ".optimized.txt")
    outputs = {"html": ctx.outputs.html, "json": ctx.outputs.json, "optimized_hlo": optimized}
    arguments = ctx.actions.args().add("--name=//%s:%s" % (ctx.attr.program.label.package, ctx.attr.program.label.name))
    for flag, file in (inputs | outputs).items():
        arguments.add(file, format = "--%s=%%s" % flag)
    arguments.add_all(package_directories(traced, lambda file: file.path), format_each = "--packages=%s")
    packages = [file for file in traced if file.basename in (PACKAGES_STAMP, "site-packages")]
    _compile(ctx, "write", arguments, inputs.values() + sources + packages, outputs.values())

    passes = ctx.actions.declare_directory(ctx.label.name + ".passes")
    _compile(ctx, "dump_passes", ctx.actions.args().add("--directory=" + passes.path), [], [passes])
    files = [ctx.outputs.html, ctx.outputs.json]
    return [
        DefaultInfo(files = depset(files), runfiles = ctx.runfiles(files)),
        JaxReportInfo(json = ctx.outputs.json),
        OutputGroupInfo(optimized_hlo = depset([optimized]), passes = depset([passes])),
    ]

_jax_report = rule(
    implementation = _jax_report_impl,
    fragments = ["platform"],
    attrs = PLATFORM_ATTRS | {
        "baseline": attr.label(providers = [JaxReportInfo]),
        "cpu": attr.string(),
        "html": attr.output(),
        "json": attr.output(),
        "program": attr.label(providers = [JaxProgramInfo], mandatory = True),
        "_tool": attr.label(default = "//jax_to_ir:report_tool", executable = True, cfg = "exec"),
        "_xla_tool": attr.label(default = "//cc_consumer:xla_tool", executable = True, cfg = "exec"),
    },
)

def jax_report(name, program, cpu = None, baseline = None, **kwargs):
    """Writes a report of a program's parameters, costs, kernels and memory.

    The report is `name.html`, and `name.json` holds the same data. The output group `optimized_hlo`
    holds the HLO after XLA's optimizations, and `passes` holds the HLO after each compiler pass.

    Args:
      name: The name of the report.
      program: The `jax_to_hlo` target to describe.
      cpu: The instruction set to compile for, as in `jax_cc_library`.
      baseline: Another `jax_report` target. The report then shows what differs from that one.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    _jax_report(name = name, program = program, cpu = cpu, baseline = baseline, html = name + ".html", json = name + ".json", **kwargs)
