"""Gathers a function's files, and writes its arguments to a flag file that no shell ever reads."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP", "package_directories")
load(":providers.bzl", "JaxSpecInfo")

visibility("//...")

_ImportsInfo = provider(
    doc = "The `imports` of a py_library and of those that it depends on.",
    fields = {"roots": "depset of short paths"},
)

def _repository_root(label):
    return "../" + label.repo_name if label.repo_name else "."

def _import_roots(label, imports, deps):
    for path in imports:
        if path.startswith("/"):
            fail("%s: `imports` are relative to the package, but %r is absolute" % (label, path))
    root = _repository_root(label)
    return depset(
        [root] + ["/".join([root, label.package or ".", path]) for path in imports],
        transitive = [dep[_ImportsInfo].roots for dep in deps if _ImportsInfo in dep],
        order = "preorder",
    )

# Reads the attribute, because no one PyInfo serves native rules and rules_python on Bazel 7 and 9.
def _imports_aspect_impl(_target, ctx):
    attributes = ctx.rule.attr
    roots = _import_roots(ctx.label, getattr(attributes, "imports", []), getattr(attributes, "deps", []))
    return [_ImportsInfo(roots = roots)]

imports_aspect = aspect(implementation = _imports_aspect_impl, attr_aspects = ["deps"])

def import_flags(label, imports, deps):
    """The import roots of a target whose `deps` have `imports_aspect`."""
    return ["--imports=" + root for root in _import_roots(label, imports, deps).to_list()]

def files_of(targets):
    """The outputs and runfiles of `targets`."""
    infos = [target[DefaultInfo] for target in targets]
    return depset(transitive = [info.files for info in infos] + [info.default_runfiles.files for info in infos])

def single_file(target, attribute):
    """Insists on one file.

    Args:
      target: A dependency.
      attribute: Where the user named it.

    Returns:
      The file that it stands for.
    """
    files = target[DefaultInfo].files.to_list()
    if len(files) != 1:
        fail("`%s` needs one file, but %s has %d" % (attribute, target.label, len(files)))
    return files[0]

def location_flags(files, path_of):
    """Tells the tool where its inputs are.

    Args:
      files: A depset of sources, data and packages.
      path_of: A function from a file to its path when the tool runs.

    Returns:
      A list of flags.
    """
    files = files.to_list()
    installed = {file.dirname: True for file in files if file.basename == PACKAGES_STAMP}
    sources = {file.short_path: path_of(file) for file in files if file.dirname not in installed}
    return ["--sources=%r" % sources] + ["--packages=" + path for path in package_directories(files, path_of)]

def _weight_paths(target):
    paths = [file.short_path for file in target[DefaultInfo].files.to_list()]
    if not paths:
        fail("`weights` needs a file, or a filegroup of a checkpoint's files, but %s has no files" % target.label)
    return paths

def _jax_spec_impl(ctx):
    files = files_of(ctx.attr.srcs + ctx.attr.deps + ctx.attr.data + ctx.attr.weight_files)
    weights = {
        argument: _weight_paths(ctx.attr.weight_files[int(index)])
        for argument, index in ctx.attr.weights.items()
    }
    flags = ctx.attr.flags + ["--weights=%r" % weights] + import_flags(ctx.label, ctx.attr.imports, ctx.attr.deps)
    for flag in flags:
        if "\n" in flag or "\r" in flag:
            fail("%s: %r must be on one line" % (ctx.label, flag))

    lines = flags + location_flags(files, lambda file: file.path)
    ctx.actions.write(ctx.outputs.flag_file, "".join([line + "\n" for line in lines]))
    return [DefaultInfo(files = files), JaxSpecInfo(flags = flags, files = files)]

jax_spec = rule(
    implementation = _jax_spec_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "deps": attr.label_list(aspects = [imports_aspect]),
        "flag_file": attr.output(mandatory = True),
        "flags": attr.string_list(),
        "imports": attr.string_list(),
        "srcs": attr.label_list(allow_files = [".py"]),
        "weight_files": attr.label_list(allow_files = True),
        "weights": attr.string_dict(doc = "For each argument, its index in `weight_files`."),
    },
)
