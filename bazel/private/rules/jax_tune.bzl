"""Finds faster settings for a library. docs/speed.md explains it."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load("//bazel/private:shell.bzl", "script_with_runfiles")
load("//bazel/private/platforms:host.bzl", "HOST_PLATFORM")
load("//bazel/private/platforms:platforms.bzl", "PLATFORM_ATTRS", "platform_name")
load(":methods.bzl", "library_flags")
load(":providers.bzl", "JaxLibraryInfo")

visibility("//...")

def _link_inputs(infos):
    """The archives and flags that a binary needs for these CcInfos."""
    files, flags = [], []
    for linker_input in depset(transitive = [info.linking_context.linker_inputs for info in infos]).to_list():
        flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            files.append(library.static_library or library.pic_static_library or library.dynamic_library or library.interface_library)
            if files[-1] == library.dynamic_library:
                flags.append("-Wl,-rpath," + files[-1].short_path.rpartition("/")[0])
    paths = [file.short_path for file in files]
    if HOST_PLATFORM == "macos_arm64":  # Its linker searches all archives again by itself.
        return files, ["-Wl,-dead_strip"] + paths + flags
    return files, ["-Wl,--gc-sections", "-Wl,--start-group"] + paths + ["-Wl,--end-group"] + flags

def _jax_tune_impl(ctx):
    library, label = ctx.attr.target[JaxLibraryInfo], ctx.attr.target.label
    if library.backend != "native":
        fail('only backend = "native" can be tuned, but %s has "%s"' % (label, library.backend))
    if platform_name(ctx) != HOST_PLATFORM:
        fail("jax_tune times %s on the build host, so run it without --platforms." % label)
    if library.profile and not library.profile.is_source:
        fail("the `profile` of %s is generated, so jax_tune cannot write it" % label)
    infos = [library.runtime, ctx.attr._library_tool[CcInfo]]
    archives, flags = _link_inputs(infos)
    headers = depset(transitive = [info.compilation_context.headers for info in infos]).to_list()
    for known in ["cc_consumer/native/runtime.h", "xla/ffi/api/c_api.h"]:
        flags += ["-I./" + file.short_path.removesuffix(known) for file in headers if file.short_path.endswith(known)]

    name = label.name + ".profile.json"
    values = {
        "advice": "" if library.profile else 'To use it, give %s profile = "%s".' % (label.name, name),
        "workspace_path": library.profile.short_path if library.profile else "./%s/%s" % (label.package, name),
    }
    described, files = library_flags(library.methods, library.target, library.threads, None, lambda file: file.short_path)
    command = [ctx.executable._tool.short_path] + described + ["--%s=%s" % item for item in values.items()]
    command += ["--compiler_flag=" + flag for flag in flags]
    return [script_with_runfiles(ctx, command, archives + headers + files, [ctx.attr._tool])]

_jax_tune = rule(
    implementation = _jax_tune_impl,
    executable = True,
    attrs = PLATFORM_ATTRS | {
        "target": attr.label(providers = [JaxLibraryInfo], mandatory = True),
        "_library_tool": attr.label(default = "//cc_consumer/runner:library_tool"),
        "_tool": attr.label(default = "//jax_to_ir:tune_tool", executable = True, cfg = "target"),
    },
)

def jax_tune(name, target, **kwargs):
    """Defines a command that searches for faster settings for a library.

    `bazel run` on this target profiles the library, times other settings, and writes the file for the
    library's `profile` attribute. After `--`, it takes `--runs=N`, `--output=FILE`, `--weights=FILE`,
    and `NAME=VALUE` for each input that needs a realistic value. It tunes the method that
    `--method=NAME` names, or else the slowest.

    Args:
      name: The name of the command.
      target: The `jax_cc_library` to tune. It must use the native backend.
      **kwargs: Bazel's common attributes, such as `visibility` and `tags`.
    """
    _jax_tune(name = name, target = target, **kwargs)
