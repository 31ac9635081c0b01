"""A test that runs a program from C++ and compares it with jax.jit."""

load("//bazel/private:shell.bzl", "script_with_runfiles")
load("//bazel/private:targets.bzl", "XLA_PLATFORM")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "on_platforms", "platform_name")
load(":jax_spec.bzl", "location_flags", "single_file")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxLibraryInfo", "JaxProgramInfo", "JaxSpecInfo")

visibility("//...")

# The platforms whose binaries the build host can run, by itself or in an emulator.
_TESTABLE = [XLA_PLATFORM, "linux_aarch64", "wasm32"]

def _jax_parity_test_impl(ctx):
    spec = ctx.attr.target[JaxSpecInfo]
    is_library = JaxLibraryInfo in ctx.attr.target
    runner = ctx.attr.target[JaxLibraryInfo].runner if is_library else ctx.attr.program_runner
    if platform_name(ctx) not in _TESTABLE:
        fail("%s: a parity test runs only on %s, so test this function for one of those." % (ctx.label.name, ", ".join(_TESTABLE)))
    if not runner:
        fail("%s: only x86-64 Linux can run a program through XLA, so test a jax_cc_library on this platform." % ctx.label.name)
    emulators = [] if platform_name(ctx) == XLA_PLATFORM else [ctx.attr._emulator]
    programs = [] if is_library else [ctx.attr.target[JaxProgramInfo].binary]
    custom_calls = ctx.attr.target[JaxCustomCallsInfo]
    files = depset(ctx.files.input_files, transitive = [spec.files])
    inputs = ctx.attr.literals | {
        name: single_file(ctx.attr.input_files[int(index)], "inputs").short_path
        for name, index in ctx.attr.file_indices.items()
    }
    flags = spec.flags + location_flags(files, lambda file: file.short_path) + [
        "--runner=" + runner[DefaultInfo].files_to_run.executable.short_path,
        "--inputs=%r" % inputs,
        "--rtol=" + ctx.attr.rtol,
        "--atol=" + ctx.attr.atol,
    ] + ["--custom_call_library=" + library.short_path for library in custom_calls.libraries]
    flags += ["--emulator=" + ctx.executable._emulator.short_path] if emulators else []
    flags += ["--program=" + program.short_path for program in programs]
    flag_file = ctx.actions.declare_file(ctx.label.name + ".flags")
    ctx.actions.write(flag_file, "".join([flag + "\n" for flag in flags]))

    command = [ctx.executable._parity.short_path, "--flagfile=" + flag_file.short_path]

    # A library's runner brings the prebuilt shared libraries, under the same names.
    handlers = custom_calls.libraries if is_library else custom_calls.files
    files = depset([flag_file] + programs + handlers, transitive = [files])
    return [script_with_runfiles(ctx, command, files, [ctx.attr._parity, runner] + emulators)]

_jax_parity_test = rule(
    implementation = _jax_parity_test_impl,
    test = True,
    # The test runs on the build host, whatever the target platform is.
    exec_groups = {"test": exec_group()},
    attrs = PLATFORM_ATTRS | {
        "atol": attr.string(),
        "file_indices": attr.string_dict(doc = "For an input, its index in `input_files`."),
        "input_files": attr.label_list(allow_files = [".npy"]),
        "literals": attr.string_dict(),
        "program_runner": attr.label(executable = True, cfg = "target"),
        "rtol": attr.string(),
        "target": attr.label(providers = [[JaxProgramInfo], [JaxLibraryInfo]], mandatory = True),
        "_emulator": attr.label(default = "//bazel/private/toolchains:emulator", executable = True, cfg = "target"),
        "_parity": attr.label(default = "//jax_to_ir:parity_tool", executable = True, cfg = "target"),
    },
)

def jax_parity_test(name, target, rtol = None, atol = None, inputs = None, **kwargs):
    """Tests that a program or library, called from C++, gives the same results as `jax.jit`.

    The inputs are non-zero random values from fixed seeds, unless `inputs` gives them.

    Args:
      name: The name of the test.
      target: The `jax_to_hlo`, `jax_to_tf`, `jax_to_stablehlo` or `jax_cc_library` target to test.
      rtol: The relative tolerance. The default depends on each output's type.
      atol: The absolute tolerance. The default depends on each output's type and magnitude.
      inputs: A dict from an input's name to the value to use instead of a random one. A value is a
        literal, or the label of a `.npy` file.
      **kwargs: Bazel's common attributes for tests, such as `size` and `tags`.
    """
    if type(inputs or {}) != "dict":
        fail('%s: `inputs` must be a dict, such as {"x": "[1, 2]", "image": ":cat.npy"}' % name)
    files, literals = {}, {}
    for key, value in (inputs or {}).items():
        if type(value) == "string" and (value.endswith(".npy") or value.startswith((":", "//", "@"))):
            files[key] = value
        else:
            literals[key] = value if type(value) == "string" else repr(value)
    labels = {label: None for label in files.values()}.keys()
    _jax_parity_test(
        name = name,
        target = target,
        rtol = "" if rtol == None else str(rtol),
        atol = "" if atol == None else str(atol),
        program_runner = on_platforms(Label("//cc_consumer:hlo_runner"), otherwise = None, platform = XLA_PLATFORM),
        literals = literals,
        input_files = labels,
        file_indices = {key: str(labels.index(label)) for key, label in files.items()},
        **({"size": "small"} | kwargs)
    )
