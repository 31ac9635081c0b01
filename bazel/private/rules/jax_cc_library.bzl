"""A JAX function as a C++ library. docs/library.md is its reference."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary", "cc_common", "cc_library")
load("//bazel/private:targets.bzl", "TARGETS")
load("//bazel/private/cc:copts.bzl", "GENERATED_COPTS")
load("//bazel/private/platforms:host.bzl", "HOST_HAS_XLA", "HOST_PLATFORM", "RUNS_PYTHON")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "on_platforms", "target_of")
load(":common_attributes.bzl", "NO_NETWORK", "for_helpers", "for_private_helpers")
load(":jax_binary_folder.bzl", "OPENBLAS_CALLS_SUFFIX")
load(":jax_debugger.bzl", "jax_debugger")
load(":methods.bzl", "as_attributes", "library_flags", "method_attributes", "methods_of")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxLibraryInfo", "JaxProgramInfo", "JaxSpecInfo")
load(":static_library.bzl", "STATIC_LIBRARY_ATTRS", "STATIC_LIBRARY_EXEC_GROUPS", "STATIC_LIBRARY_FRAGMENTS", "STATIC_LIBRARY_TOOLCHAINS", "static_library")

visibility("//...")

_TOOLS = {
    "native": Label("//cc_consumer/runner:library_tool"),
    "xla": Label("//cc_consumer/runner:program_trace"),
}

_OUTPUTS = {"data": ".data.o", "header": ".h", "kernels": ".kernels.o", "main": "_run.cc", "openblas_calls": OPENBLAS_CALLS_SUFFIX, "source": ".cc"}

_CLASS_HEADERS = ["//cc_consumer:result.h"] + ["//cc_consumer/native:%s.h" % name for name in ["c_interface", "instance", "loading", "parameters"]]

_NEEDS_A_COMMAND_LINE = on_platforms([Label("//bazel/private/platforms:has_files_and_a_command_line")], os = "none")

_MICROKERNELS = {target["microkernels"]: None for target in TARGETS.values()}.keys()

_BACKENDS = {
    "native": ["//cc_consumer/native:runtime", "//cc_consumer/native/hosted:custom_calls"],
    "xla": ["//cc_consumer/native/hosted:embedded_program"],
}

def _runtime(ctx, target):
    """The archives that the generated source may call. The linker takes only what it does call."""
    libraries = [ctx.attr._library, ctx.attr._methods, ctx.attr._checks] + ctx.attr._backend
    if ctx.attr.backend == "native":
        for each in [target] + ([TARGETS[target["wider"]]] if target["wider"] else []):
            libraries.append(ctx.attr._microkernels[_MICROKERNELS.index(each["microkernels"])])
    if ctx.attr.threads > 1:
        libraries.append(ctx.attr._pool)
    embeds_weights = all(["--embed_weights=True" in program[JaxSpecInfo].flags for program in methods_of(ctx).values()])
    if not embeds_weights and target["os"] != "none":
        libraries.append(ctx.attr._weights)
    if target["os"] != "none":
        libraries.append(ctx.attr._save_inputs)
    return libraries

def _check(ctx, name, target):
    threads = ctx.attr.threads
    if threads < 1 or threads > 1024:
        fail("%s: `threads` must be 1 to 1024, not %r" % (name, threads))
    if threads > 1 and not target["has_threads"]:
        fail("%s: %s has no threads, so set `threads` to 1 there, with select()." % (name, target["platform"]))
    for program in methods_of(ctx).values():
        if program[JaxProgramInfo].format == "TF":
            subject = "each of `programs`" if ctx.attr.methods else "`program`"
            fail("%s must be a jax_to_stablehlo or jax_to_hlo target, but %s is TF" % (subject, program.label))
        if program[JaxCustomCallsInfo].cc_info and not target["has_custom_calls"]:
            fail("%s: %s cannot run `custom_calls`, so write those steps in JAX." % (name, target["platform"]))

def _generate_impl(ctx):
    library_name = ctx.label.name.removesuffix(".generate")
    target = target_of(ctx, library_name)
    _check(ctx, library_name, target)
    methods = methods_of(ctx)
    flags, inputs = library_flags(methods, target, ctx.attr.threads, ctx.file.profile)
    flags += ["--class_name=" + ctx.attr.class_name] + ["--%s=%s" % (name, getattr(ctx.outputs, name).path) for name in _OUTPUTS]
    tools = [ctx.attr._xla_tool[DefaultInfo].files_to_run] if ctx.attr.backend == "xla" else []
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = flags + ["--xla_tool=" + tool.executable.path for tool in tools],
        inputs = inputs,
        tools = tools,
        outputs = [getattr(ctx.outputs, name) for name in _OUTPUTS],
        execution_requirements = NO_NETWORK,
        mnemonic = "JaxCcGenerate",
        progress_message = "Generating %{output}",
        use_default_shell_env = True,
    )

    # As a dependency, this target stands for the runtime and the user's handlers.
    runtime = _runtime(ctx, target)
    handlers = [program[JaxCustomCallsInfo].cc_info for program in methods.values() if program[JaxCustomCallsInfo].cc_info]
    runfiles = ctx.runfiles([ctx.outputs.openblas_calls]).merge_all([library[DefaultInfo].default_runfiles for library in runtime])
    return [
        cc_common.merge_cc_infos(direct_cc_infos = handlers + [library[CcInfo] for library in runtime]),
        DefaultInfo(files = depset(), runfiles = runfiles),
    ]

def _generate_rule(backend, attributes):
    return rule(
        implementation = _generate_impl,
        exec_compatible_with = RUNS_PYTHON,
        fragments = ["platform"],
        attrs = PLATFORM_ATTRS | attributes | {name: attr.output(mandatory = True) for name in _OUTPUTS} | {
            "backend": attr.string(),
            "class_name": attr.string(),
            "cpu": attr.string(),
            "profile": attr.label(allow_single_file = True),
            "threads": attr.int(),
            "_backend": attr.label_list(default = _BACKENDS[backend]),
            "_checks": attr.label(default = "//cc_consumer/native:checks"),
            "_library": attr.label(default = "//cc_consumer/native:library"),
            "_methods": attr.label(default = "//cc_consumer/native:methods"),
            "_microkernels": attr.label_list(default = ["//cc_consumer/native:microkernels_" + name for name in _MICROKERNELS]),
            "_pool": attr.label(default = "//cc_consumer/native/hosted:pool"),
            "_save_inputs": attr.label(default = "//cc_consumer/native/hosted:save_inputs"),
            "_tool": attr.label(default = "//jax_to_ir:native_tool", executable = True, cfg = "exec"),
            "_weights": attr.label(default = "//cc_consumer/native/hosted:weights"),
        },
    )

_generate_native = _generate_rule("native", method_attributes())

# It embeds the files that `Program` would load.
_generate_xla = _generate_rule("xla", method_attributes(cfg = "target") | {
    "_xla_tool": attr.label(default = "//cc_consumer:xla_tool" if HOST_HAS_XLA else None, executable = True, cfg = "exec"),
})

def _jax_cc_library_impl(ctx):
    library = ctx.attr.library
    needed = ctx.files._headers + ctx.files._class_headers
    headers = {file.owner.package + "/" + file.basename: file for file in needed}
    headers[ctx.file.header.basename] = ctx.file.header
    return [
        library[CcInfo],
        DefaultInfo(files = library[DefaultInfo].files, runfiles = library[DefaultInfo].default_runfiles),
        OutputGroupInfo(static_library = static_library(ctx, library[CcInfo].linking_context, headers)),
        JaxLibraryInfo(
            backend = ctx.attr.backend,
            methods = methods_of(ctx),
            profile = ctx.file.profile,
            runner = ctx.attr.runner,
            runtime = ctx.attr.runtime[CcInfo],
            target = target_of(ctx, ctx.label.name),
            threads = ctx.attr.threads,
        ),
    ]

_jax_cc_library = rule(
    implementation = _jax_cc_library_impl,
    provides = [CcInfo],
    fragments = STATIC_LIBRARY_FRAGMENTS + ["platform"],
    toolchains = STATIC_LIBRARY_TOOLCHAINS,
    exec_groups = STATIC_LIBRARY_EXEC_GROUPS,
    attrs = STATIC_LIBRARY_ATTRS | PLATFORM_ATTRS | method_attributes() | {
        "backend": attr.string(),
        "cpu": attr.string(),
        "header": attr.label(allow_single_file = True),
        "library": attr.label(),
        "profile": attr.label(allow_single_file = True),
        "runner": attr.label(),
        "runtime": attr.label(),
        "threads": attr.int(),
        "_class_headers": attr.label_list(default = _CLASS_HEADERS, allow_files = True),
        "_headers": attr.label_list(default = ["//cc_consumer/native:%s.h" % name for name in ["array", "pool", "print"]], allow_files = True),
    },
)

def jax_cc_library(name, program = None, class_name = None, backend = "native", cpu = None, threads = 1, profile = None, programs = None, **kwargs):
    """Compiles exported functions into a C++ library.

    The header `name.h` declares a class that calls them. The macro also defines the binary
    `name_run`, which calls one from the command line.

    Args:
      name: The name of the library.
      program: In place of `programs`, one exported function. The class then has the method `Run`,
        with a parameter for each array.
      class_name: The name of the class with its namespaces, such as `robot::Policy`. The default is
        `name` in CamelCase.
      backend: `"native"` compiles the function to machine code at build time. `"xla"` embeds the export,
        and compiles it when the first instance of the class is created.
      cpu: The instruction set that the native backend compiles for. On x86-64 it is `"x86-64-v2"`,
        `"x86-64-v3"` (the default) or `"x86-64-v4"`. Each other platform has only its default. It
        takes `select()`.
      threads: The number of threads that work on the large operations of one call, from 1 to 1024.
        It takes `select()`.
      profile: A file of settings that `jax_tune` wrote, for the native backend only. An empty file
        has no effect.
      programs: A dict from the name of each method to its `jax_to_stablehlo` or `jax_to_hlo`
        target. The methods share types, weights and scratch memory. A method with symbolic
        dimensions takes their values first, and each needs an upper bound among the `constraints`.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    if backend not in _TOOLS:
        fail('%s: `backend` must be "native" or "xla", not %r' % (name, backend))
    if type(threads) not in ("int", "select"):
        fail("%s: `threads` must be 1 to 1024, not %r" % (name, threads))
    if profile and backend != "native":
        fail('%s: only backend = "native" takes a `profile`' % name)
    shared = {"backend": backend, "cpu": cpu, "profile": profile, "threads": threads} | as_attributes(name, program, programs)
    words = name.rpartition("/")[2].replace("-", "_").replace(".", "_").split("_")
    files = {key: name + suffix for key, suffix in _OUTPUTS.items()}
    private = for_private_helpers(kwargs)
    (_generate_xla if backend == "xla" else _generate_native)(
        name = name + ".generate",
        class_name = class_name or "".join([word[:1].upper() + word[1:] for word in words]),
        **(shared | files | private | {"visibility": kwargs.get("visibility")})
    )
    cc_library(
        name = name + ".library",
        srcs = [files["source"], files["data"], files["kernels"]],
        hdrs = [files["header"]],
        copts = GENERATED_COPTS,
        linkopts = ["-lm"],
        linkstatic = True,
        deps = [name + ".generate"],
        # Two libraries with one class name then fail to link, rather than one standing for both.
        alwayslink = True,
        **private
    )
    jax_debugger(name = name + "_run.debugger", **(as_attributes(name, program, programs) | private))
    cc_binary(
        name = name + "_run",
        srcs = [files["main"]],
        copts = GENERATED_COPTS,
        data = on_platforms([name + "_run.debugger"], platform = HOST_PLATFORM),
        deps = [name + ".library", name + ".generate", _TOOLS[backend]],
        **(for_helpers(kwargs) | {"target_compatible_with": (kwargs.get("target_compatible_with") or []) + _NEEDS_A_COMMAND_LINE})
    )
    _jax_cc_library(
        name = name,
        header = files["header"],
        library = name + ".library",
        runner = on_platforms(None, otherwise = name + "_run", os = "none"),
        runtime = name + ".generate",
        **(shared | kwargs)
    )
