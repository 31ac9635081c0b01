"""Places the shared libraries that rules_jax loads at a fixed path in the runfiles."""

visibility("//...")

def _runtime_libraries_impl(ctx):
    files = list(ctx.files.libraries)

    # A wheel's libraries have its notice files as `data`, so every copy of the directory has them.
    for library in ctx.attr.libraries:
        data = library[DefaultInfo].default_runfiles.files.to_list()
        files += [file for file in data if file.extension == "txt"]
    if ctx.attr.name_main_repository:
        files.append(ctx.actions.declare_file("main_repository"))
        ctx.actions.write(files[-1], ctx.workspace_name)
    links = {"rules_jax_runtime/" + file.basename: file for file in files}
    return [DefaultInfo(runfiles = ctx.runfiles(root_symlinks = links))]

runtime_libraries = rule(
    implementation = _runtime_libraries_impl,
    attrs = {
        # xla_tool uses the exec configuration too, so the slow XLA headers are compiled once.
        "libraries": attr.label_list(allow_files = True, cfg = "exec"),
        "name_main_repository": attr.bool(doc = "Adds a file from which FindRunfile learns that name."),
    },
)
