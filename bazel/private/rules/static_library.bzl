"""A jax_cc_library for build systems other than Bazel: one archive, beside its headers."""

visibility("//...")

# ar's script language is the only way to copy members, and it cannot spell every path.
_ARCHIVE = """\
set -eu
archive=$1 count=$2
shift 2
links=$(mktemp -d)
trap 'rm -rf "$links"' EXIT
ar qcsD "$links/own.a" "${@:count+1}"
script="CREATE all.a\nADDLIB own.a\n"
for ((i = 1; i <= count; ++i)); do
  ln -s "$PWD/${!i}" "$links/prebuilt$i.a"
  script+="ADDLIB prebuilt$i.a\n"
done
(cd "$links" && ar -DM <<<"${script}SAVE")
mv "$links/all.a" "$archive"
"""

def static_library(ctx, linking_context, headers):
    """Declares the folder NAME.static.

    Args:
      ctx: The rule's context.
      linking_context: That of the library, with all that it depends on.
      headers: For each path under include/, the file.

    Returns:
      A depset of the files in the folder.
    """
    objects, archives, shared, flags = [], [], {}, []
    for linker_input in linking_context.linker_inputs.to_list():
        flags += linker_input.user_link_flags
        for library in linker_input.libraries:
            # What was prebuilt, as for a cc_import, has no objects.
            if library.pic_objects or library.objects:
                objects += library.pic_objects or library.objects
            elif library.pic_static_library or library.static_library:
                archives.append(library.pic_static_library or library.static_library)
            else:
                file = library.dynamic_library or library.interface_library
                shared[file.basename] = file

    folder = ctx.label.name + ".static/"
    archive = ctx.actions.declare_file(folder + "lib/lib%s.a" % ctx.label.name.rpartition("/")[2])
    ctx.actions.run_shell(
        command = _ARCHIVE,
        arguments = [ctx.actions.args().add(archive).add(len(archives)).add_all(archives).add_all(objects, uniquify = True)],
        inputs = objects + archives,
        outputs = [archive],
        mnemonic = "JaxCcArchive",
        use_default_shell_env = True,
    )
    listing = ctx.actions.declare_file(folder + "link_flags.txt")
    ctx.actions.write(listing, "".join([flag + "\n" for flag in ["-l:" + name for name in shared] + flags]))

    files = [archive, listing]
    for name, file in shared.items():
        files.append(ctx.actions.declare_file(folder + "lib/" + name))
        ctx.actions.run_shell(
            command = 'cp -L "$1" "$2"',
            arguments = [file.path, files[-1].path],
            inputs = [file],
            outputs = files[-1:],
            mnemonic = "JaxCcCopy",
            use_default_shell_env = True,
        )
    for path, header in headers.items():
        files.append(ctx.actions.declare_file(folder + "include/" + path))
        ctx.actions.expand_template(template = header, output = files[-1])
    return depset(files)
