"""The exported functions of a library, as the rules pass them to the native compiler's tools."""

load(":jax_program.bzl", "for_native")
load(":providers.bzl", "JaxConstantsInfo", "JaxProgramInfo")

visibility("//...")

def method_attributes(cfg = for_native):
    """For a rule that calls `methods_of`. The macro fills them with `as_attributes`."""
    return {
        "methods": attr.string_dict(doc = "For a method, its index in `programs`."),
        "program": attr.label(providers = [JaxProgramInfo], cfg = cfg),
        "programs": attr.label_list(providers = [JaxProgramInfo], cfg = cfg),
    }

def as_attributes(name, program, programs):
    """No kind of attribute maps names to labels in Bazel 7, and a list cannot repeat a label.

    Args:
      name: The library, for messages.
      program: The macro's argument.
      programs: The macro's argument.

    Returns:
      A dict of attributes.
    """
    if (program == None) == (programs == None):
        fail("%s: set either `programs` or `program`" % name)
    if programs == None:
        return {"program": program}
    if type(programs) != "dict" or not programs or any([type(key) != "string" or type(label) not in ("string", "Label") for key, label in programs.items()]):
        fail('%s: `programs` must be a dict such as {"Step": ":step_hlo"}, not %r' % (name, programs))
    labels = [native.package_relative_label(label) for label in programs.values()]
    distinct = {label: None for label in labels}.keys()
    return {"methods": {method: str(distinct.index(label)) for method, label in zip(programs, labels)}, "programs": distinct}

def methods_of(ctx):
    """A dict from each method's name to its Target. The one method of `program` has no name."""
    if ctx.attr.methods:
        return {name: ctx.attr.programs[int(index)] for name, index in ctx.attr.methods.items()}

    # A transition makes a list of it.
    return {"": ctx.attr.program[0] if type(ctx.attr.program) == "list" else ctx.attr.program}

def library_flags(methods, target, threads, profile, path_of = lambda file: file.path):
    """What jax_to_ir/native/library.py reads.

    Args:
      methods: What `methods_of` gives.
      target: An entry of TARGETS.
      threads: The library's attribute.
      profile: A File, or None.
      path_of: A function from a file to its path when the tool runs.

    Returns:
      A list of flags, and a list of the files that they name.
    """
    named = [("profile", profile)]
    for program in methods.values():
        named += [("export", program[JaxProgramInfo].binary), ("constants", program[JaxConstantsInfo].file)]
    flags = ["--%s=%s" % (flag, path_of(file)) for flag, file in named if file]
    flags += ["--method_name=" + name for name in methods if name]
    return flags + ["--target=" + target["name"], "--threads=%d" % threads], [file for _, file in named if file]
