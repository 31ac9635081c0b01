"""Repositories that hold the cross compilers and the emulators."""

load("//bazel/private/toolchains:cross_toolchains.bzl", "CROSS_TOOLCHAINS", "toolchain_repository_name")
load(":commands.bzl", "install_from_conda", "run")

visibility("//bazel")

_TOOLCHAIN_BUILD = """\
load(":cross_cc_toolchain.bzl", "cross_cc_toolchain")

cross_cc_toolchain(name = "cc_toolchain", platform = "{platform}")
"""

def _copy_installation(repository_ctx, prefix):
    """A copy stays whole when the user's cache is cleared. Hard links make it free."""
    if repository_ctx.execute(["cp", "-al", prefix, "prefix"]).return_code:
        repository_ctx.delete("prefix")
        run(repository_ctx, ["cp", "-a", prefix, "prefix"], "Could not copy " + prefix)

def _refetch_on_edits(repository_ctx, files):
    for file in files:
        repository_ctx.read(Label("//bazel:" + file))

def _install_from_pins(repository_ctx, name, pinned_in = "bootstrap/pins.json"):
    _refetch_on_edits(repository_ctx, [pinned_in])
    _copy_installation(repository_ctx, install_from_conda(repository_ctx, name))

def _install_with_script(repository_ctx, script, inputs):
    _refetch_on_edits(repository_ctx, inputs + [script])
    python3 = repository_ctx.which("python3") or fail("rules_jax needs python3 on PATH to install a toolchain")
    repository_ctx.report_progress("Installing the pinned toolchain")
    command = [python3, "-B", repository_ctx.path(Label("//bazel:" + script))]
    _copy_installation(repository_ctx, run(repository_ctx, command, "Could not install the toolchain"))

def _install_aarch64(repository_ctx):
    _install_from_pins(repository_ctx, "gcc_aarch64", "locks/gcc_aarch64.linux-64.lock")

    # The original has absolute paths. ld finds those in the sysroot only if it is run through a
    # symbolic link into the installation, which it is not under remote execution.
    script = "prefix/aarch64-conda-linux-gnu/sysroot/usr/lib64/libc.so"
    repository_ctx.delete(script)  # It is a hard link into the user's cache.
    repository_ctx.file(script, "GROUP ( libc.so.6 libc_nonshared.a AS_NEEDED ( ld-linux-aarch64.so.1 ) )\n", executable = False)

_INSTALLERS = {
    "cortex_m4": lambda ctx: _install_with_script(ctx, "bootstrap/arm_toolchain.py", ["locks/arm_none_eabi.lock"]),
    "linux_aarch64": _install_aarch64,
    "wasm32": lambda ctx: _install_with_script(ctx, "bootstrap/wasi_toolchain.py", ["bootstrap/wasi_working_directory.c", "locks/zig.lock"]),
}

def _toolchain_repository_impl(repository_ctx):
    _INSTALLERS[repository_ctx.attr.platform](repository_ctx)

    # Copies, because another repository may not load private files.
    for name in ["cross_cc_toolchain.bzl", "cross_toolchains.bzl"]:
        repository_ctx.template(name, Label("//bazel/private/toolchains:" + name), executable = False)
    repository_ctx.file("BUILD", _TOOLCHAIN_BUILD.format(platform = repository_ctx.attr.platform), executable = False)

_toolchain_repository = repository_rule(
    implementation = _toolchain_repository_impl,
    attrs = {"platform": attr.string(mandatory = True)},
)

def _emulator_repository_impl(repository_ctx):
    _install_from_pins(repository_ctx, repository_ctx.attr.program)
    repository_ctx.file("BUILD", 'exports_files(["prefix"])\n', executable = False)

_emulator_repository = repository_rule(
    implementation = _emulator_repository_impl,
    attrs = {"program": attr.string(mandatory = True, doc = "An entry of pins.json.")},
)

def cross_repositories(name = None):  # buildifier: disable=unused-variable
    """Declares the cross compilers and the emulators. Each is fetched when a build first needs it.

    Args:
      name: Unused.
    """
    for platform in CROSS_TOOLCHAINS:
        _toolchain_repository(name = toolchain_repository_name(platform), platform = platform)
    for program in ["node", "qemu_aarch64"]:
        _emulator_repository(name = "rules_jax_" + program, program = program)
