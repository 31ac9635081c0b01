"""Places the shared libraries that `Program` loads at a fixed path in the runfiles."""

def _runtime_libraries_impl(ctx):
    # Lets C++ find a runfile of the main repository without knowing that repository's name.
    main_repository = ctx.actions.declare_file("main_repository")
    ctx.actions.write(main_repository, ctx.workspace_name)
    files = ctx.files.libraries + [main_repository]
    links = {"rules_jax_runtime/" + file.basename: file for file in files}
    return [DefaultInfo(runfiles = ctx.runfiles(root_symlinks = links))]

runtime_libraries = rule(
    implementation = _runtime_libraries_impl,
    attrs = {
        # The exec configuration is free of users' --copt and sanitizers, and the build-time check
        # uses it too, so the slow XLA headers are compiled once.
        "libraries": attr.label_list(allow_files = True, cfg = "exec"),
    },
)
