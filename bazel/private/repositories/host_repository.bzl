"""A repository that names the build host, for which the pinned Python and packages are installed."""

visibility("//bazel")

# By Java's names for the system and the processor: the platform, and conda's name for it.
_HOSTS = {
    ("linux", "aarch64"): ("linux_aarch64", "linux-aarch64"),
    ("linux", "amd64"): ("linux_x86_64", "linux-64"),
    ("mac os x", "aarch64"): ("macos_arm64", "osx-arm64"),
}

def host_of(repository_ctx):
    """The machine that Bazel runs on.

    Args:
      repository_ctx: The repository rule's context.

    Returns:
      A struct of `platform`, a key of PLATFORMS, and `conda_platform`.
    """
    host = (repository_ctx.os.name, repository_ctx.os.arch)
    if host not in _HOSTS:
        fail("rules_jax builds on x86-64 Linux, aarch64 Linux and macOS arm64, and this machine is %s %s." % host)
    return struct(platform = _HOSTS[host][0], conda_platform = _HOSTS[host][1])

def _host_repository_impl(repository_ctx):
    # With the variable, a test can analyse the build as another host would.
    platform = repository_ctx.os.environ.get("RULES_JAX_PRETEND_HOST") or host_of(repository_ctx).platform
    repository_ctx.file("host.bzl", "HOST_PLATFORM = %r\n" % platform, executable = False)
    repository_ctx.file("BUILD", executable = False)

host_repository = repository_rule(implementation = _host_repository_impl, environ = ["RULES_JAX_PRETEND_HOST"])
