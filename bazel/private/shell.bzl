"""Paths and quoting for generated scripts."""

visibility("//...")

def quote(word):
    return "'" + word.replace("'", "'\\''") + "'"

def runfile_path(ctx, file):
    """Where `file` is, from the root of the runfiles."""
    if file.short_path.startswith("../"):
        return file.short_path[len("../"):]
    return ctx.workspace_name + "/" + file.short_path

def script_with_runfiles(ctx, command, files, tools):
    """An executable that runs `command` in its runfiles, with any further arguments.

    Args:
      ctx: The rule's context.
      command: Its words, in which files go by their short paths.
      files: A list or depset of what it reads.
      tools: The targets that it runs.

    Returns:
      A DefaultInfo.
    """
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    words = " ".join([quote(word) for word in command])
    ctx.actions.write(script, '#!/usr/bin/env bash\nexport RUNFILES_DIR=$PWD/..\nexec %s "$@"\n' % words, is_executable = True)
    runfiles = ctx.runfiles(transitive_files = depset(files) if type(files) == "list" else files)
    return DefaultInfo(executable = script, runfiles = runfiles.merge_all([tool[DefaultInfo].default_runfiles for tool in tools]))
