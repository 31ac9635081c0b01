"""Packs a binary with the libraries that it loads."""

visibility("//...")

# A jax_cc_library's runfile with this suffix lists the routines that it calls in OpenBLAS.
OPENBLAS_CALLS_SUFFIX = ".openblas_calls.txt"

# After the three named arguments come the lists of calls, then pairs of a file and its copy's path.
_COPY = """\
set -eu
loads_libraries=$1 folder=$2 lists=$3
shift 3
for ((; lists > 0; --lists)); do
  if [[ -s $1 ]]; then loads_libraries=true; fi
  shift
done
while (($#)); do
  if [[ $loads_libraries == true || $2 != rules_jax_runtime/* ]]; then
    mkdir -p "$(dirname "$folder/$2")"
    install "$1" "$folder/$2"
  fi
  shift 2
done
"""

def _jax_binary_folder_impl(ctx):
    runfiles = ctx.attr.binary[DefaultInfo].default_runfiles
    copies = {ctx.executable.binary.basename: ctx.executable.binary}
    copies |= {link.path: link.target_file for link in runfiles.root_symlinks.to_list()}

    # `Program` can be given any program, so it needs all of the libraries. Without it there is only
    # OpenBLAS, and whether a native library calls that is not known until it has been generated.
    has_xla = "rules_jax_runtime/librules_jax_xla.so" in copies
    call_lists = [file for file in runfiles.files.to_list() if file.path.endswith(OPENBLAS_CALLS_SUFFIX)]

    folder = ctx.actions.declare_directory(ctx.label.name)
    arguments = ctx.actions.args().add(has_xla).add(folder.path).add(len(call_lists)).add_all(call_lists)
    for path, file in copies.items():
        arguments.add(file).add(path)
    ctx.actions.run_shell(
        command = _COPY,
        arguments = [arguments],
        inputs = copies.values() + call_lists,
        outputs = [folder],
        # A gigabyte that is quicker to copy again than to download.
        execution_requirements = {"no-cache": "1", "no-remote": "1"},
        mnemonic = "JaxPack",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([folder]))]

jax_binary_folder = rule(
    doc = """Copies a binary and the shared libraries that rules_jax loads for it into one folder.

    The folder runs on a machine without Bazel or Python. It has XLA and OpenBLAS only if the
    binary can load them, and then it also has their notice files. The files in the binary's own
    `data` are not copied.
    """,
    implementation = _jax_binary_folder_impl,
    attrs = {
        "binary": attr.label(doc = "The `cc_binary` to copy, which uses `rules_jax::Program` or a `jax_cc_library`.", mandatory = True, executable = True, cfg = "target"),
    },
)
