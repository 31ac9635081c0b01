"""The repositories behind rules_jax, defined once for MODULE.bazel and WORKSPACE."""

load("//bazel/private/repositories:compiler_repository.bzl", "compiler_repository")
load("//bazel/private/repositories:cross_repositories.bzl", "cross_repositories")
load("//bazel/private/repositories:ffi_repository.bzl", "ffi_repository")
load("//bazel/private/repositories:libraries_repository.bzl", "libraries_repository")
load("//bazel/private/repositories:python_repository.bzl", "python_repository")
load("//bazel/private/repositories:wheel_repositories.bzl", "packages_repository", "xla_repository")

def rules_jax_repositories(name = None):  # buildifier: disable=unused-variable
    """Declares the pinned compiler, Python, JAX and XLA. Each is fetched when a build first needs it.

    Args:
      name: Unused.
    """
    compiler_repository(name = "rules_jax_compiler")
    libraries_repository(name = "rules_jax_libraries")
    python_repository(name = "rules_jax_python")
    jax_packages(name = "rules_jax_jax", lock = Label("//bazel:locks/jax.lock"))
    ffi_repository(name = "rules_jax_ffi")
    packages_repository(
        name = "rules_jax_native",
        lock = Label("//bazel:locks/native.lock"),
        nested = {Label("//bazel:locks/jaxlib.lock"): "pinned_jaxlib"},
        python = _python(),
        target = "rules_jax_native",
    )

    # One lock, twice: only the GraphDef writer needs TensorFlow's Python compiled to bytecode.
    xla_lock = Label("//bazel:locks/xla.lock")
    xla_repository(name = "rules_jax_xla", lock = xla_lock, python = _python())
    jax_packages(name = "rules_jax_tensorflow", lock = xla_lock)
    cross_repositories()

def jax_packages(name, lock):
    """Installs Python packages. A JAX target imports them when `@name` is in its `deps`.

    Args:
      name: The repository to create.
      lock: A requirements file with hashes, as `uv pip compile --generate-hashes` writes.
    """
    packages_repository(name = name, lock = lock, target = name, python = _python())

def _python():
    return str(Label("@rules_jax_python//:version"))
