"""Builds our own tools with the pinned g++.

These rules run the compiler themselves. They are no C++ toolchain, so they can neither replace the
user's nor be reached by the user's flags. Their targets are tagged `manual` and are depended on only
in the exec configuration, so a build compiles each one once.
"""

load("//bazel/private/platforms:host.bzl", "RUNS_PINNED_COMPILER")

visibility("//cc_consumer/...")

def _compiler_attributes(files):
    return {
        "_compiler": attr.label(default = "@rules_jax_compiler//:bin/g++", allow_single_file = True),
        "_compiler_files": attr.label(default = "@rules_jax_compiler//:" + files),
    }

_COMPILE_FLAGS = [
    "-std=c++17",
    "-O1",
    "-DNDEBUG",
    "-fPIC",
    "-ffunction-sections",
    "-fdata-sections",
    "-fstack-protector",
    "-fno-canonical-system-headers",
    "-frandom-seed=0",
    "-pipe",
    # The compiler is fixed, and the user can do nothing about a warning.
    "-w",
]

_LINK_FLAGS = [
    "-fno-use-linker-plugin",
    "-pthread",
    "-Wl,--as-needed,--build-id,--gc-sections,--no-undefined,--strip-debug,-z,relro",
]

def _run_compiler(ctx, arguments, inputs, output, **attributes):
    ctx.actions.run(
        executable = ctx.file._compiler,
        arguments = ["-no-canonical-prefixes", "-o", output.path] + arguments,
        inputs = depset(transitive = [inputs, ctx.attr._compiler_files[DefaultInfo].files]),
        outputs = [output],
        **attributes
    )

def _pinned_object_impl(ctx):
    # One translation unit, because parsing the same headers for each file is most of the work.
    sources = [file for file in ctx.files.srcs if file.extension == "cc"]
    root = ctx.label.workspace_root
    xla = Label("@rules_jax_xla").workspace_root
    arguments = _COMPILE_FLAGS + ctx.attr.copts + ["-iquote", root or ".", "-c"]
    for folder in ctx.attr.xla_includes:
        arguments += ["-isystem", xla + "/" + folder]
    libraries = Label("@rules_jax_libraries").workspace_root
    arguments += ["-isystem", libraries + "/include"]

    # __FILE__ must not depend on what Bazel calls a repository.
    arguments += ["-ffile-prefix-map=%s/=" % path for path in [root or ".", xla, libraries, ctx.attr._compiler.label.workspace_root]]
    for source in sources[:-1]:
        arguments += ["-include", source.path]
    arguments.append(sources[-1].path)

    output = ctx.actions.declare_file(ctx.label.name + ".o")
    _run_compiler(
        ctx,
        arguments,
        depset(ctx.files.srcs + ctx.files.hdrs),
        output,
        mnemonic = "PinnedCompile",
        progress_message = "Compiling %{label} with the pinned compiler",
    )
    return [DefaultInfo(files = depset([output]))]

_pinned_object = rule(
    implementation = _pinned_object_impl,
    exec_compatible_with = RUNS_PINNED_COMPILER,
    attrs = _compiler_attributes("compiler_files") | {
        "copts": attr.string_list(),
        "hdrs": attr.label_list(allow_files = True, doc = "What `srcs` include."),
        "srcs": attr.label_list(allow_files = True, doc = "The .cc files among these become one object."),
        "xla_includes": attr.string_list(doc = "Folders of @rules_jax_xla to search for headers."),
    },
)

def _pinned_binary_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name)
    _run_compiler(
        ctx,
        _LINK_FLAGS + [file.path for file in ctx.files.srcs] + ctx.attr.linkopts,
        depset(ctx.files.srcs),
        output,
        mnemonic = "PinnedLink",
        progress_message = "Linking %{label} with the pinned compiler",
    )
    return [DefaultInfo(files = depset([output]))]

_pinned_binary = rule(
    implementation = _pinned_binary_impl,
    exec_compatible_with = RUNS_PINNED_COMPILER,
    attrs = _compiler_attributes("linker_files") | {
        "linkopts": attr.string_list(),
        "srcs": attr.label_list(allow_files = True, doc = "Objects and shared libraries."),
    },
)

def _pinned_extract_impl(ctx):
    whole, output = [ctx.actions.declare_file(ctx.label.name + suffix) for suffix in (".whole.o", ".pic.o")]
    wanted = ["-Wl,-u," + name for name in ctx.attr.functions]
    arguments = ["-fno-use-linker-plugin", "-nostdlib", "-r", "-Wl,-d"] + wanted + [ctx.file.archive.path]
    _run_compiler(ctx, arguments, depset([ctx.file.archive]), whole, mnemonic = "PinnedLink")
    renames = ["--redefine-sym=%s=rules_jax_%s" % (name, name) for name in ctx.attr.functions]
    ctx.actions.run(
        executable = ctx.file._objcopy,
        arguments = renames + ["--keep-global-symbol=rules_jax_" + name for name in ctx.attr.functions] + [whole.path, output.path],
        inputs = depset([whole], transitive = [ctx.attr._compiler_files[DefaultInfo].files]),
        outputs = [output],
        mnemonic = "PinnedObjcopy",
    )
    return [DefaultInfo(files = depset([output]))]

_pinned_extract = rule(
    doc = "An object with a few functions of an archive, renamed to rules_jax_NAME. All else in it is local.",
    implementation = _pinned_extract_impl,
    exec_compatible_with = RUNS_PINNED_COMPILER,
    attrs = _compiler_attributes("linker_files") | {
        "archive": attr.label(allow_single_file = True),
        "functions": attr.string_list(),
        "_objcopy": attr.label(default = "@rules_jax_compiler//:bin/objcopy", allow_single_file = True),
    },
)

def pinned_extract(name, **attributes):
    _pinned_extract(name = name, tags = ["manual"], **attributes)

def pinned_object(name, **attributes):
    _pinned_object(name = name, tags = ["manual"], **attributes)

def pinned_binary(name, **attributes):
    _pinned_binary(name = name, tags = ["manual"], **attributes)

def _host_executable_impl(ctx):
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = link, target_file = ctx.file.binary, is_executable = True)
    runfiles = ctx.runfiles().merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.data])
    return [DefaultInfo(executable = link, runfiles = runfiles)]

host_executable = rule(
    doc = "Offers a `pinned_binary` in any configuration, without building it again.",
    implementation = _host_executable_impl,
    exec_compatible_with = RUNS_PINNED_COMPILER,
    executable = True,
    attrs = {
        "binary": attr.label(allow_single_file = True, cfg = "exec"),
        "data": attr.label_list(),
    },
)
