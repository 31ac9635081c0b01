"""Gives the genrule's outputs a provider."""

load("@rules_cc//cc:defs.bzl", "CcInfo")
load(":jax_spec.bzl", "files_of")
load(":providers.bzl", "JaxCustomCallsInfo", "JaxProgramInfo", "JaxSpecInfo")

visibility("//...")

def _jax_program_impl(ctx):
    binary = ctx.file.binary
    return [
        DefaultInfo(files = depset([binary]), runfiles = ctx.runfiles([binary])),
        # Bazel builds this group for a target on its command line, and not for a dependency.
        OutputGroupInfo(_hidden_top_level_INTERNAL_ = depset([ctx.file.text])),
        JaxProgramInfo(
            binary = binary,
            format = ctx.attr.format,
            manifest = ctx.file.manifest,
            text = ctx.file.text,
        ),
        JaxCustomCallsInfo(
            cc_info = ctx.attr.cc_deps[CcInfo] if ctx.attr.cc_deps else None,
            files = files_of(ctx.attr.custom_call_libraries).to_list(),
            libraries = ctx.files.custom_call_libraries,
        ),
        ctx.attr.spec[JaxSpecInfo],
    ]

jax_program = rule(
    implementation = _jax_program_impl,
    attrs = {
        "binary": attr.label(allow_single_file = True, mandatory = True),
        "cc_deps": attr.label(providers = [CcInfo]),
        # Python and XLA load them, so they are built without the user's sanitizers.
        "custom_call_libraries": attr.label_list(cfg = "exec"),
        "format": attr.string(mandatory = True),
        "manifest": attr.label(allow_single_file = True, mandatory = True),
        "spec": attr.label(providers = [JaxSpecInfo], mandatory = True),
        "text": attr.label(allow_single_file = True, mandatory = True),
    },
)
