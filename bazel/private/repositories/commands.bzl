"""The commands that repository rules run."""

visibility("private")

def run(repository_ctx, arguments, failure, environment = {}):
    """Runs a command, or fails with `failure` and what it printed.

    Args:
      repository_ctx: The repository rule's context.
      arguments: The command.
      failure: What went wrong, for the user.
      environment: More variables for it.

    Returns:
      Its standard output.
    """
    result = repository_ctx.execute(arguments, timeout = 3600, environment = environment)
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
