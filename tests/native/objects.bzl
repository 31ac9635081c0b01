"""The object files of C++ libraries."""

load("@rules_cc//cc:defs.bzl", "CcInfo")

visibility(["//tests/..."])

def _objects_impl(ctx):
    files = []
    for target in ctx.attr.libraries:
        for linker_input in target[CcInfo].linking_context.linker_inputs.to_list():
            if linker_input.owner == target.label:
                for library in linker_input.libraries:
                    files += library.pic_objects if ctx.attr.pic else library.objects or library.pic_objects
    return [DefaultInfo(files = depset(files))]

objects = rule(
    doc = "The very objects that users link, without those of the libraries' dependencies.",
    implementation = _objects_impl,
    attrs = {
        "libraries": attr.label_list(providers = [CcInfo]),
        "pic": attr.bool(doc = "Whether they are for a shared library."),
    },
)
