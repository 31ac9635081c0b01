"""The target that stands for a directory of installed packages."""

load(":providers.bzl", "PACKAGES_STAMP")

def package_directories(files, path_of):
    """The site-packages directories among `files`, spelled by the function `path_of`."""
    return [path_of(file).rpartition("/")[0] + "/site-packages" for file in files if file.basename == PACKAGES_STAMP]

def _packages_impl(ctx):
    return [DefaultInfo(runfiles = ctx.runfiles(ctx.files.srcs))]

packages = rule(
    implementation = _packages_impl,
    doc = "Puts installed packages in the runfiles of whatever depends on it.",
    attrs = {"srcs": attr.label_list(allow_files = True)},
)
