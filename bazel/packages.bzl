"""The target that stands for a directory of installed packages."""

def _packages_impl(ctx):
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.srcs))]

packages = rule(
    implementation = _packages_impl,
    doc = "Puts installed packages in the runfiles of whatever depends on it.",
    attrs = {"srcs": attr.label_list(allow_files = True)},
)
