"""A test that runs a program from C++ and compares it with jax.jit."""

load("//bazel/private:shell.bzl", "script_with_runfiles")
load("//bazel/private/platforms:host.bzl", "HOST_HAS_XLA", "HOST_PLATFORM", "RUNS_PYTHON")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "platform_name")
load(":common_attributes.bzl", "for_private_helpers")
load(":jax_spec.bzl", "jax_spec", "location_flags", "single_file")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxLibraryInfo", "JaxProgramInfo", "JaxSpecInfo")

visibility("//...")

# The platforms whose binaries the build host can run, by itself or in an emulator.
_TESTABLE = [HOST_PLATFORM] + (["linux_aarch64", "wasm32"] if HOST_HAS_XLA else [])

def _write_flags(ctx, name, flags):
    file = ctx.actions.declare_file(name + ".flags")
    ctx.actions.write(file, "".join([flag + "\n" for flag in flags]))
    return file

def _function(ctx, target):
    """The flags that describe the function of `target`, and the files that tracing it reads."""
    spec, own = target[JaxSpecInfo], ctx.attr.python[JaxSpecInfo]
    files = depset(ctx.files.input_files, transitive = [spec.files, own.files])
    flags = spec.flags + [flag for flag in own.flags if flag.startswith("--imports=")]
    flags += location_flags(files, lambda file: file.short_path)
    libraries = target[JaxCustomCallsInfo].libraries
    flags += ["--custom_call_library=" + library.short_path for library in libraries]
    return flags, depset(libraries, transitive = [files])

def _methods(ctx, targets):
    """The same for a library with `programs`."""
    methods, files = {}, []
    for name, target in targets.items():
        flags, read = _function(ctx, target)
        described = [_write_flags(ctx, "%s.methods/%s" % (ctx.label.name, name), flags), target[JaxProgramInfo].manifest]
        methods[name] = [file.short_path for file in described]
        files.append(depset(described, transitive = [read]))
    return ["--methods=" + repr(methods)], depset(transitive = files)

_RunnerInfo = provider(doc = "What runs a program through XLA.", fields = ["executable", "target"])

def _runner_aspect_impl(_target, ctx):
    return [_RunnerInfo(executable = ctx.files._runner[0] if ctx.files._runner else None, target = ctx.attr._runner)]

# As an attribute of the rule, hlo_runner would make the test of a library fetch TensorFlow too.
_runner_aspect = aspect(
    implementation = _runner_aspect_impl,
    required_providers = [JaxProgramInfo],
    attrs = {"_runner": attr.label(default = ":program_runner")},
)

def _jax_parity_test_impl(ctx):
    target = ctx.attr.target
    library = target[JaxLibraryInfo] if JaxLibraryInfo in target else None
    runner = library.runner if library else target[_RunnerInfo].target
    executable = runner and (runner[DefaultInfo].files_to_run.executable if library else target[_RunnerInfo].executable)
    if platform_name(ctx) not in _TESTABLE:
        fail("%s: a parity test runs only on %s, so test this function for one of those." % (ctx.label.name, ", ".join(_TESTABLE)))
    if not executable:
        fail("%s: only x86-64 Linux can run a program through XLA, so test a jax_cc_library on this platform." % ctx.label.name)
    emulators = [] if platform_name(ctx) == HOST_PLATFORM else [ctx.attr._emulator]
    inputs = ctx.attr.literals | {
        name: single_file(ctx.attr.input_files[int(index)], "inputs").short_path
        for name, index in ctx.attr.file_indices.items()
    }
    methods = library.methods if library else {"": target}
    flags, files = _function(ctx, methods[""]) if "" in methods else _methods(ctx, methods)
    flags += [
        "--runner=" + executable.short_path,
        "--inputs=%r" % inputs,
        "--rtol=" + ctx.attr.rtol,
        "--atol=" + ctx.attr.atol,
    ]
    flags += ["--emulator=" + ctx.executable._emulator.short_path] if emulators else []

    # A library's runner brings its program, and the prebuilt shared libraries under the same names.
    if not library:
        program = target[JaxProgramInfo].binary
        flags.append("--program=" + program.short_path)
        files = depset([program] + target[JaxCustomCallsInfo].files, transitive = [files])
    flag_file = _write_flags(ctx, ctx.label.name, flags)
    command = [ctx.executable._parity.short_path, "--flagfile=" + flag_file.short_path]
    return [script_with_runfiles(ctx, command, depset([flag_file], transitive = [files]), [ctx.attr._parity, runner] + emulators)]

_jax_parity_test = rule(
    implementation = _jax_parity_test_impl,
    test = True,
    # The test runs on the build host, whatever the target platform is.
    exec_groups = {"test": exec_group(exec_compatible_with = RUNS_PYTHON)},
    attrs = PLATFORM_ATTRS | {
        "atol": attr.string(),
        "file_indices": attr.string_dict(doc = "For an input, its index in `input_files`."),
        "input_files": attr.label_list(allow_files = [".npy"]),
        "literals": attr.string_dict(),
        "python": attr.label(providers = [JaxSpecInfo], doc = "What only the values of `inputs` need."),
        "rtol": attr.string(),
        "target": attr.label(providers = [[JaxProgramInfo], [JaxLibraryInfo]], aspects = [_runner_aspect], mandatory = True),
        "_emulator": attr.label(default = "//bazel/private/toolchains:emulator", executable = True, cfg = "target"),
        "_parity": attr.label(default = "//jax_to_ir:parity_tool", executable = True, cfg = "target"),
    },
)

def jax_parity_test(name, target, rtol = None, atol = None, inputs = None, srcs = None, deps = None, data = None, **kwargs):
    """Tests that a program or library, called from C++, gives the same results as `jax.jit`.

    The inputs are non-zero random values from fixed seeds, unless `inputs` gives them.

    Args:
      name: The name of the test.
      target: The `jax_to_hlo`, `jax_to_tf`, `jax_to_stablehlo` or `jax_cc_library` target to test.
        For a library with `programs`, every method is tested.
      rtol: The relative tolerance. The default depends on each output's type.
      atol: The absolute tolerance. The default depends on each output's type and magnitude.
      inputs: A dict from an input's name to the value to use instead of a random one. A value is a
        literal, the label of a `.npy` file, or `"like:module.name"` for a pytree in Python or a function
        that returns one. With `programs`, a name such as `"Step.x"` applies to one method only.
      srcs: Python files that a `like:` value needs, besides those of the exported function.
      deps: Python libraries and packages that a `like:` value needs, besides those of the function.
      data: Files that a `like:` value reads, besides those of the function.
      **kwargs: Bazel's common attributes for tests, such as `timeout` and `tags`. Unless you set `size`
        or `timeout`, the test may take 15 minutes.
    """
    if type(inputs or {}) != "dict":
        fail('%s: `inputs` must be a dict, such as {"x": "[1, 2]", "image": ":cat.npy"}' % name)
    files, literals = {}, {}
    for key, value in (inputs or {}).items():
        if type(value) == "string" and not value.startswith("like:") and (value.endswith(".npy") or value.startswith((":", "//", "@"))):
            files[key] = value
        else:
            literals[key] = value if type(value) == "string" else repr(value)
    labels = {label: None for label in files.values()}.keys()
    jax_spec(
        name = name + ".spec",
        srcs = srcs,
        deps = deps,
        data = data,
        flag_file = name + ".spec.flags",
        **(for_private_helpers(kwargs) | {"testonly": kwargs.get("testonly", True)})
    )
    _jax_parity_test(
        name = name,
        python = name + ".spec",
        target = target,
        rtol = "" if rtol == None else str(rtol),
        atol = "" if atol == None else str(atol),
        literals = literals,
        input_files = labels,
        file_indices = {key: str(labels.index(label)) for key, label in files.items()},
        # A large model takes minutes to compile, once in JAX and perhaps again in XLA.
        **(({} if "size" in kwargs else {"size": "small", "timeout": "long"}) | kwargs)
    )
