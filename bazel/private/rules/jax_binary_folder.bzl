"""Packs a binary with the libraries that it loads."""

visibility("//...")

def _jax_binary_folder_impl(ctx):
    runfiles = ctx.attr.binary[DefaultInfo].default_runfiles
    copies = {ctx.executable.binary.basename: ctx.executable.binary}
    copies |= {link.path: link.target_file for link in runfiles.root_symlinks.to_list()}
    folder = ctx.actions.declare_directory(ctx.label.name)
    arguments = ctx.actions.args()
    for path, file in copies.items():
        arguments.add(file).add(folder.path + "/" + path)
    ctx.actions.run_shell(
        command = 'set -e; while (($#)); do install -D "$1" "$2"; shift 2; done',
        arguments = [arguments],
        inputs = copies.values(),
        outputs = [folder],
        # A gigabyte that is quicker to copy again than to download.
        execution_requirements = {"no-cache": "1", "no-remote": "1"},
        mnemonic = "JaxPack",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([folder]))]

jax_binary_folder = rule(
    doc = """Copies a binary and the XLA shared libraries that it loads into one folder.

    The folder runs on a machine without Bazel or Python. The files in the binary's own `data`
    are not copied.
    """,
    implementation = _jax_binary_folder_impl,
    attrs = {
        "binary": attr.label(doc = "The `cc_binary` to copy, which uses `rules_jax::Program`.", mandatory = True, executable = True, cfg = "target"),
    },
)
