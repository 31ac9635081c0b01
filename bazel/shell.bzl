"""Paths and quoting for generated scripts."""

def quote(word):
    return "'" + word.replace("'", "'\\''") + "'"

def runfile_path(ctx, file):
    """Where `file` is, from the root of the runfiles."""
    if file.short_path.startswith("../"):
        return file.short_path[len("../"):]
    return ctx.workspace_name + "/" + file.short_path
