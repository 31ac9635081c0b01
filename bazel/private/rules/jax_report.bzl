"""A page about a program. docs/inspecting.md explains it."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP", "package_directories")
load("//bazel/private/platforms:host.bzl", "RUNS_PYTHON")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "target_of")
load(":common_attributes.bzl", "NO_NETWORK")
load(":jax_program.bzl", "for_native")
load(":methods.bzl", "library_flags")
load(":providers.bzl", "JaxLibraryInfo", "JaxProgramInfo", "JaxReportInfo", "JaxSpecInfo")

visibility("//...")

def _subject(ctx):
    """The flags that say what to compile, their files, and the Target of the function to describe."""
    (target,) = ctx.attr.program
    library = target[JaxLibraryInfo] if JaxLibraryInfo in target else None
    methods = library.methods if library else {"": target}
    method = ctx.attr.method or methods.keys()[0]
    if method not in methods or (len(methods) > 1 and not ctx.attr.method):
        fail("`method` must be %s for %s" % (" or ".join([repr(name) for name in methods if name]) or "left out", target.label))
    if library and (library.backend != "native" or ctx.attr.cpu):
        fail("a report on %s needs the native backend, and takes its `cpu` from there" % target.label)
    if methods[method][JaxProgramInfo].format == "TF":
        fail("`program` must be a jax_to_stablehlo, jax_to_hlo or jax_cc_library target, but %s is TF" % target.label)
    options = (library.target, library.threads, library.profile) if library else (target_of(ctx, ctx.label.name), 1, None)
    flags, files = library_flags(methods, *options)
    return flags + ["--method=%d" % methods.keys().index(method)], files, methods[method]

def _compile(ctx, command, arguments, inputs, outputs):
    flags, files, _ = _subject(ctx)
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [command, arguments] + flags,
        inputs = inputs + files,
        outputs = outputs,
        execution_requirements = NO_NETWORK,
        mnemonic = "JaxReport",
        progress_message = "Writing %{output}",
        use_default_shell_env = True,
    )

def _jax_report_impl(ctx):
    program = _subject(ctx)[2]

    # The tool spells a file of another repository without the `../` of its short path.
    traced = program[JaxSpecInfo].files.to_list()
    sources = [file for file in traced if file.extension == "py"]
    listing = ctx.actions.declare_file(ctx.label.name + ".sources.json")
    ctx.actions.write(listing, json.encode({file.short_path.removeprefix("../"): file.path for file in sources}))

    inputs = {"sources": listing}
    if ctx.attr.baseline:
        inputs["baseline"] = ctx.attr.baseline[JaxReportInfo].json
    optimized = ctx.actions.declare_file(ctx.label.name + ".optimized.txt")
    outputs = {"html": ctx.outputs.html, "json": ctx.outputs.json, "optimized_hlo": optimized}
    arguments = ctx.actions.args().add("--name=//%s:%s" % (ctx.attr.program[0].label.package, ctx.attr.program[0].label.name))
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
    exec_compatible_with = RUNS_PYTHON,
    fragments = ["platform"],
    attrs = PLATFORM_ATTRS | {
        "baseline": attr.label(providers = [JaxReportInfo]),
        "cpu": attr.string(),
        "html": attr.output(),
        "json": attr.output(),
        "method": attr.string(),
        "program": attr.label(providers = [[JaxProgramInfo], [JaxLibraryInfo]], cfg = for_native, mandatory = True),
        "_tool": attr.label(default = "//jax_to_ir:report_tool", executable = True, cfg = "exec"),
    },
)

def jax_report(name, program, cpu = None, baseline = None, method = None, **kwargs):
    """Writes a report of a program's parameters, costs, kernels and memory.

    The report is `name.html`, and `name.json` holds the same data. The output group `optimized_hlo`
    holds the HLO after XLA's optimizations, and `passes` holds the HLO after each compiler pass.

    Args:
      name: The name of the report.
      program: The `jax_cc_library` to describe, or a `jax_to_stablehlo` or `jax_to_hlo` target.
      cpu: The instruction set to compile for, as in `jax_cc_library`. A library has its own.
      baseline: Another `jax_report` target. The report then shows what differs from that one.
      method: The method to describe, if the library has several.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    _jax_report(name = name, program = program, cpu = cpu, baseline = baseline, method = method, html = name + ".html", json = name + ".json", **kwargs)
