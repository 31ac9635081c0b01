"""A JAX function as a C++ library. docs/library.md is its reference."""

load("@rules_cc//cc:defs.bzl", "CcInfo", "cc_binary", "cc_common", "cc_library")
load("//bazel/private:targets.bzl", "TARGETS")
load("//bazel/private/cc:copts.bzl", "GENERATED_COPTS")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "add_target_flags", "on_platforms", "target_of")
load(":common_attributes.bzl", "NO_NETWORK", "for_helpers", "for_private_helpers")
load(":jax_binary_folder.bzl", "OPENBLAS_CALLS_SUFFIX")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxLibraryInfo", "JaxProgramInfo", "JaxSpecInfo")
load(":static_library.bzl", "STATIC_LIBRARY_ATTRS", "STATIC_LIBRARY_FRAGMENTS", "STATIC_LIBRARY_TOOLCHAINS", "static_library")

visibility("//...")

_TOOLS = {
    "native": Label("//cc_consumer/runner:library_tool"),
    "xla": Label("//cc_consumer/runner:program_trace"),
}

_OUTPUTS = {"data": ".data.o", "header": ".h", "kernels": ".kernels.o", "main": "_run.cc", "openblas_calls": OPENBLAS_CALLS_SUFFIX, "source": ".cc"}

_NEEDS_A_COMMAND_LINE = on_platforms([Label("//bazel/private/platforms:has_files_and_a_command_line")], os = "none")

_MICROKERNELS = {target["microkernels"]: None for target in TARGETS.values()}.keys()

def _backend(backend):
    if backend == "xla":
        return [Label("//cc_consumer/native/hosted:embedded_program")]
    return [Label("//cc_consumer/native:runtime"), Label("//cc_consumer/native/hosted:custom_calls")]

def _runtime(ctx, target):
    """The archives that the generated source may call. The linker takes only what it does call."""
    libraries = [ctx.attr._library] + ctx.attr._backend
    if ctx.attr.backend == "native":
        libraries.append(ctx.attr._microkernels[_MICROKERNELS.index(target["microkernels"])])
    if ctx.attr.threads > 1:
        libraries.append(ctx.attr._pool)
    if "--embed_weights=True" not in ctx.attr.program[JaxSpecInfo].flags and target["os"] != "none":
        libraries.append(ctx.attr._weights)
    return libraries

def _check(ctx, name, target):
    threads = ctx.attr.threads
    if threads < 1 or threads > 1024:
        fail("%s: `threads` must be 1 to 1024, not %r" % (name, threads))
    if threads > 1 and not target["has_threads"]:
        fail("%s: %s has no threads, so set `threads` to 1 there, with select()." % (name, target["platform"]))
    if ctx.attr.program[JaxCustomCallsInfo].cc_info and not target["has_custom_calls"]:
        fail("%s: %s cannot run `custom_calls`, so write those steps in JAX." % (name, target["platform"]))

def _generate_impl(ctx):
    program = ctx.attr.program[JaxProgramInfo]
    if program.format != "HLO":
        fail("`program` must be a jax_to_hlo target, but %s is %s" % (ctx.attr.program.label, program.format))
    library_name = ctx.label.name.removesuffix(".generate")
    target = target_of(ctx, library_name)
    _check(ctx, library_name, target)
    custom_calls = ctx.attr.program[JaxCustomCallsInfo]
    arguments = ctx.actions.args()
    llvm = add_target_flags(ctx, target, arguments)
    arguments.add(program.binary, format = "--program=%s")
    arguments.add(program.manifest, format = "--manifest=%s")
    arguments.add(ctx.executable._xla_tool, format = "--xla_tool=%s")
    arguments.add_all(custom_calls.libraries, format_each = "--custom_call_library=%s")
    for name in ["backend", "class_name", "threads"]:
        arguments.add(getattr(ctx.attr, name), format = "--%s=%%s" % name)
    arguments.add_all(ctx.files.profile, format_each = "--profile=%s")
    for name in _OUTPUTS:
        arguments.add(getattr(ctx.outputs, name), format = "--%s=%%s" % name)
    ctx.actions.run(
        executable = ctx.executable._tool,
        arguments = [arguments],
        inputs = [program.binary, program.manifest] + custom_calls.files + ctx.files.profile + llvm,
        tools = [ctx.attr._xla_tool[DefaultInfo].files_to_run],
        outputs = [getattr(ctx.outputs, name) for name in _OUTPUTS],
        execution_requirements = NO_NETWORK,
        mnemonic = "JaxCcGenerate",
        progress_message = "Generating %{output}",
        use_default_shell_env = True,
    )

    # As a dependency, this target stands for the runtime and the user's handlers.
    runtime = _runtime(ctx, target)
    handlers = [custom_calls.cc_info] if custom_calls.cc_info else []
    runfiles = ctx.runfiles([ctx.outputs.openblas_calls]).merge_all([library[DefaultInfo].default_runfiles for library in runtime])
    return [
        cc_common.merge_cc_infos(direct_cc_infos = handlers + [library[CcInfo] for library in runtime]),
        DefaultInfo(files = depset(), runfiles = runfiles),
    ]

_generate = rule(
    implementation = _generate_impl,
    fragments = ["platform"],
    attrs = PLATFORM_ATTRS | {name: attr.output(mandatory = True) for name in _OUTPUTS} | {
        "backend": attr.string(),
        "class_name": attr.string(),
        "cpu": attr.string(),
        "profile": attr.label(allow_single_file = True),
        "program": attr.label(providers = [JaxProgramInfo], mandatory = True),
        "threads": attr.int(),
        "_backend": attr.label_list(default = _backend),
        "_library": attr.label(default = "//cc_consumer/native:library"),
        "_microkernels": attr.label_list(default = ["//cc_consumer/native:microkernels_" + name for name in _MICROKERNELS]),
        "_pool": attr.label(default = "//cc_consumer/native/hosted:pool"),
        "_tool": attr.label(default = "//jax_to_ir:native_tool", executable = True, cfg = "exec"),
        "_weights": attr.label(default = "//cc_consumer/native/hosted:weights"),
        "_xla_tool": attr.label(default = "//cc_consumer:xla_tool", executable = True, cfg = "exec"),
    },
)

def _jax_cc_library_impl(ctx):
    library = ctx.attr.library
    headers = {"cc_consumer/native/" + file.basename: file for file in ctx.files._headers}
    headers[ctx.file.header.basename] = ctx.file.header
    return [
        library[CcInfo],
        DefaultInfo(files = library[DefaultInfo].files, runfiles = library[DefaultInfo].default_runfiles),
        OutputGroupInfo(static_library = static_library(ctx, library[CcInfo].linking_context, headers)),
        JaxLibraryInfo(
            backend = ctx.attr.backend,
            cpu = ctx.attr.cpu,
            methods = {},
            profile = ctx.file.profile,
            program = ctx.attr.program[JaxProgramInfo],
            runner = ctx.attr.runner,
            runtime = ctx.attr.runtime[CcInfo],
            threads = ctx.attr.threads,
        ),
        ctx.attr.program[JaxSpecInfo],
        ctx.attr.program[JaxCustomCallsInfo],
    ]

_jax_cc_library = rule(
    implementation = _jax_cc_library_impl,
    provides = [CcInfo],
    fragments = STATIC_LIBRARY_FRAGMENTS,
    toolchains = STATIC_LIBRARY_TOOLCHAINS,
    attrs = STATIC_LIBRARY_ATTRS | {
        "backend": attr.string(),
        "cpu": attr.string(),
        "header": attr.label(allow_single_file = True),
        "library": attr.label(),
        "profile": attr.label(allow_single_file = True),
        "program": attr.label(),
        "runner": attr.label(),
        "runtime": attr.label(),
        "threads": attr.int(),
        "_headers": attr.label_list(default = ["//cc_consumer/native:array.h", "//cc_consumer/native:pool.h"], allow_files = True),
    },
)

def jax_cc_library(name, program, class_name = None, backend = "native", cpu = None, threads = 1, profile = None, **kwargs):
    """Compiles an exported function into a C++ library.

    The header `name.h` declares a class that calls the function. The macro also defines the binary
    `name_run`, which calls it from the command line.

    Args:
      name: The name of the library.
      program: The `jax_to_hlo` target to compile.
      class_name: The name of the class with its namespaces, such as `robot::Policy`. The default is
        `name` in CamelCase.
      backend: `"native"` compiles the function to machine code at build time. `"xla"` embeds the HLO,
        and compiles it when the first instance of the class is created.
      cpu: The instruction set that the native backend compiles for. On x86-64 it is `"x86-64-v2"`,
        `"x86-64-v3"` (the default) or `"x86-64-v4"`. Each other platform has only its default. It
        takes `select()`.
      threads: The number of threads that work on the large operations of one call, from 1 to 1024.
        It takes `select()`.
      profile: A file of settings that `jax_tune` wrote, for the native backend only. An empty file
        has no effect.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    if backend not in _TOOLS:
        fail('%s: `backend` must be "native" or "xla", not %r' % (name, backend))
    if type(threads) not in ("int", "select"):
        fail("%s: `threads` must be 1 to 1024, not %r" % (name, threads))
    if profile and backend != "native":
        fail('%s: only backend = "native" takes a `profile`' % name)
    shared = {"backend": backend, "cpu": cpu, "profile": profile, "program": program, "threads": threads}
    words = name.rpartition("/")[2].replace("-", "_").replace(".", "_").split("_")
    files = {key: name + suffix for key, suffix in _OUTPUTS.items()}
    private = for_private_helpers(kwargs)
    _generate(
        name = name + ".generate",
        class_name = class_name or "".join([word[:1].upper() + word[1:] for word in words]),
        **(shared | files | private | {"visibility": kwargs.get("visibility")})
    )
    cc_library(
        name = name + ".library",
        srcs = [files["source"], files["kernels"], files["data"]],
        hdrs = [files["header"]],
        copts = GENERATED_COPTS,
        linkopts = ["-lm"],
        linkstatic = True,
        deps = [name + ".generate"],
        # Two libraries with one class name then fail to link, rather than one standing for both.
        alwayslink = True,
        **private
    )
    cc_binary(
        name = name + "_run",
        srcs = [files["main"]],
        copts = GENERATED_COPTS,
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
