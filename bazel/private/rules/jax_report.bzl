"""A page about a program, and a test of its costs. docs/inspecting.md explains both."""

load("//bazel/private:shell.bzl", "script_with_runfiles")
load("//bazel/private:targets.bzl", "TARGETS")
load(":common_attributes.bzl", "NO_NETWORK")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxProgramInfo", "JaxReportInfo", "JaxSpecInfo")

visibility("//...")

def _compile(ctx, command, arguments, inputs, outputs):
    program, custom_calls = ctx.attr.program[JaxProgramInfo], ctx.attr.program[JaxCustomCallsInfo]
    arguments.add(program.binary, format = "--program=%s")
    arguments.add(ctx.attr.cpu, format = "--cpu=%s")
    arguments.add(ctx.executable._xla_tool, format = "--xla_tool=%s")
    arguments.add_all(custom_calls.libraries, format_each = "--custom_call_library=%s")
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [command, arguments],
        inputs = inputs + [program.binary] + custom_calls.files,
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
    sources = [file for file in ctx.attr.program[JaxSpecInfo].files.to_list() if file.extension == "py"]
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
    _compile(ctx, "write", arguments, inputs.values() + sources, outputs.values())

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
    attrs = {
        "baseline": attr.label(providers = [JaxReportInfo]),
        "cpu": attr.string(values = list(TARGETS)),
        "html": attr.output(),
        "json": attr.output(),
        "program": attr.label(providers = [JaxProgramInfo], mandatory = True),
        "_tool": attr.label(default = "//jax_to_ir:report_tool", executable = True, cfg = "exec"),
        "_xla_tool": attr.label(default = "//cc_consumer:xla_tool", executable = True, cfg = "exec"),
    },
)

def jax_report(name, program, cpu = "x86-64-v3", baseline = None, **kwargs):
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

def _jax_budget_test_impl(ctx):
    report = ctx.attr.report[JaxReportInfo].json
    command = [ctx.executable._tool.short_path, "budget", report.short_path] + ctx.attr.limits
    return [script_with_runfiles(ctx, command, [report], [ctx.attr._tool])]

_jax_budget_test = rule(
    implementation = _jax_budget_test_impl,
    test = True,
    attrs = {
        "limits": attr.string_list(),
        "report": attr.label(providers = [JaxReportInfo], mandatory = True),
        "_tool": attr.label(default = "//jax_to_ir:report_tool", executable = True, cfg = "target"),
    },
)

def jax_budget_test(name, report, max_flops = None, max_memory_bytes = None, max_scratch_bytes = None, **kwargs):
    """Tests that a program's FLOPs and memory stay within limits. Give at least one limit.

    Args:
      name: The name of the test.
      report: The program's `jax_report` target.
      max_flops: The most floating-point operations that one call may perform. A program with a custom
        call, or with a loop whose trip count is unknown, has no upper bound and always fails this limit.
      max_memory_bytes: The limit on the parameters, results, constants and scratch memory together.
      max_scratch_bytes: The limit on the scratch memory, which holds a call's intermediate values.
      **kwargs: Bazel's common attributes for tests, such as `size` and `tags`.
    """
    limits = {"max_flops": max_flops, "max_memory_bytes": max_memory_bytes, "max_scratch_bytes": max_scratch_bytes}
    limits = {key: limit for key, limit in limits.items() if limit != None}
    if not limits or [limit for limit in limits.values() if type(limit) not in ("int", "float")]:
        fail("%s needs a number for `max_flops`, `max_memory_bytes` or `max_scratch_bytes`" % name)
    _jax_budget_test(
        name = name,
        report = report,
        limits = ["--%s=%s" % item for item in limits.items()],
        **({"size": "small"} | kwargs)
    )
