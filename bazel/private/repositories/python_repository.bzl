"""A repository that holds the pinned Python and uv."""

load(":commands.bzl", "install_from_conda", "normalize")
load(":host_repository.bzl", "host_of")

visibility("//bazel")

# The interpreter is inside the directory, so that it stays beside its library wherever Bazel puts that.
_BUILD = """\
exports_files(["version", "prefix/bin/python3"])

filegroup(
    name = "runtime",
    srcs = ["version", "prefix"],
    visibility = ["//visibility:public"],
)
"""

def _python_repository_impl(repository_ctx):
    lock = repository_ctx.read(Label("//bazel:locks/python.%s.lock" % host_of(repository_ctx).conda_platform))
    repository_ctx.read(Label("//bazel:locks/uv.lock"))  # An edit then fetches this again.
    prefix = install_from_conda(repository_ctx, "python")

    # A copy, so that clearing the user's cache leaves this repository whole.
    normalize(repository_ctx, prefix + "/bin/python3", ["python", prefix, "prefix"])
    repository_ctx.file("version", lock, executable = False)
    repository_ctx.file("BUILD", _BUILD, executable = False)

python_repository = repository_rule(implementation = _python_repository_impl)
