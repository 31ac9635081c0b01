"""Gives the genrule's outputs a provider, and a library its own export of the same function."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load(":common_attributes.bzl", "for_private_helpers")
load(":jax_spec.bzl", "files_of")
load(":providers.bzl", "JaxConstantsInfo", "JaxCustomCallsInfo", "JaxProgramInfo", "JaxSpecInfo")

visibility("//...")

# Bazel fetches all that a dependency could need, TensorFlow included. So the native compiler asks for
# its programs under this setting, where each depends only on the export that the compiler reads.
_FOR_NATIVE = str(Label(":for_native"))

for_native_setting = rule(implementation = lambda _ctx: [], build_setting = config.bool())

def _setting(value):
    return transition(implementation = lambda _settings, _attr: {_FOR_NATIVE: value}, inputs = [], outputs = [_FOR_NATIVE])

for_native = _setting(True)

# Nothing below the choice is built twice.
_as_before = _setting(False)

def _export_impl(ctx):
    binary = ctx.file.binary
    return [
        DefaultInfo(files = depset([binary]), runfiles = ctx.runfiles([binary])),
        # Bazel builds this group for a target on its command line, and not for a dependency.
        OutputGroupInfo(_hidden_top_level_INTERNAL_ = depset(ctx.files.text)),
        JaxProgramInfo(
            binary = binary,
            format = ctx.attr.format,
            manifest = ctx.file.manifest,
            text = ctx.file.text,
        ),
        JaxConstantsInfo(file = ctx.file.constants),
        JaxCustomCallsInfo(
            cc_info = ctx.attr.cc_deps[CcInfo] if ctx.attr.cc_deps else None,
            files = files_of(ctx.attr.custom_call_libraries).to_list(),
            libraries = ctx.files.custom_call_libraries,
        ),
        ctx.attr.spec[JaxSpecInfo],
    ]

_export = rule(
    implementation = _export_impl,
    attrs = {
        "binary": attr.label(allow_single_file = True, mandatory = True),
        "cc_deps": attr.label(providers = [CcInfo]),
        "constants": attr.label(allow_single_file = True),
        # Python and XLA load them, so they are built without the user's sanitizers.
        "custom_call_libraries": attr.label_list(cfg = "exec"),
        "format": attr.string(mandatory = True),
        "manifest": attr.label(allow_single_file = True, mandatory = True),
        "spec": attr.label(providers = [JaxSpecInfo], mandatory = True),
        "text": attr.label(allow_single_file = True),
    },
)

def _jax_program_impl(ctx):
    providers = [DefaultInfo, OutputGroupInfo, JaxConstantsInfo, JaxCustomCallsInfo, JaxProgramInfo, JaxSpecInfo]
    return [ctx.attr.export[0][provider] for provider in providers]

_jax_program = rule(
    implementation = _jax_program_impl,
    provides = [JaxProgramInfo],
    attrs = {"export": attr.label(cfg = _as_before)},
)

def jax_program(name, files, native_files, shared, **kwargs):
    """Declares the target that users name.

    Args:
      name: Its name.
      files: The attributes that name its own files.
      native_files: The same for the export that the native compiler reads.
      shared: The other attributes of both.
      **kwargs: Bazel's common attributes.
    """
    _export(name = name + ".export", **(files | shared | for_private_helpers(kwargs)))
    _export(name = name + ".native", **(native_files | shared | for_private_helpers(kwargs)))
    export = select({Label(":is_for_native"): name + ".native", "//conditions:default": name + ".export"})
    _jax_program(name = name, export = export, **kwargs)
