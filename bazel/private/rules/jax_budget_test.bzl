"""A test of the costs in a jax_report. docs/inspecting.md explains it."""

load("//bazel/private:shell.bzl", "script_with_runfiles")
load(":providers.bzl", "JaxReportInfo")

visibility("//...")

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
