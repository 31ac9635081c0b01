"""A repository that holds the pinned Python and uv."""

# The interpreter is inside the directory, so that it stays beside its library wherever Bazel puts that.
_BUILD = """\
exports_files(["version", "prefix/bin/python3"])

filegroup(
    name = "runtime",
    srcs = ["version", "prefix"],
    visibility = ["//visibility:public"],
)
"""

def run(repository_ctx, arguments, failure):
    """Runs a command, or fails with `failure` and what it printed.

    Args:
      repository_ctx: The repository rule's context.
      arguments: The command.
      failure: What went wrong, for the user.

    Returns:
      Its standard output.
    """
    result = repository_ctx.execute(arguments, timeout = 3600)
    if result.return_code:
        fail("%s:\n%s%s" % (failure, result.stdout, result.stderr))
    return result.stdout.strip()

def install_from_conda(repository_ctx, name, specs = []):
    """Installs a program into the user's cache.

    Args:
      repository_ctx: The repository rule's context.
      name: The program.
      specs: Its conda packages, unless pins.json has them.

    Returns:
      The prefix that holds it.
    """
    python3 = repository_ctx.which("python3")
    if not python3:
        fail("rules_jax needs python3 on PATH to install its pinned " + name)
    installer = repository_ctx.path(Label("//bazel:bootstrap/conda_programs.py"))
    repository_ctx.report_progress("Installing the pinned " + name)
    return run(repository_ctx, [python3, "-B", installer, name] + specs, "Could not install " + name)

def normalize(repository_ctx, python, arguments):
    """Runs bootstrap/normalize.py.

    Args:
      repository_ctx: The repository rule's context.
      python: The pinned interpreter.
      arguments: The script's arguments.
    """
    script = Label("//bazel:bootstrap/normalize.py")
    repository_ctx.read(script)  # An edit then fetches the repository again.
    repository_ctx.report_progress("Compiling bytecode")
    run(repository_ctx, [python, "-IB", repository_ctx.path(script)] + arguments, "Could not prepare " + arguments[1])

def _python_repository_impl(repository_ctx):
    lock = repository_ctx.read(Label("//bazel:locks/python.linux-64.lock"))
    prefix = install_from_conda(repository_ctx, "python")

    # A copy, so that clearing the user's cache leaves this repository whole.
    normalize(repository_ctx, prefix + "/bin/python3", ["python", prefix, "prefix"])
    repository_ctx.file("version", lock, executable = False)
    repository_ctx.file("BUILD", _BUILD, executable = False)

python_repository = repository_rule(implementation = _python_repository_impl)
