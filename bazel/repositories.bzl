"""The repositories behind rules_jax, defined once for MODULE.bazel and WORKSPACE."""

load("//bazel/private/repositories:compiler_repository.bzl", "compiler_repository")
load("//bazel/private/repositories:cross_repositories.bzl", "cross_repositories")
load("//bazel/private/repositories:ffi_repository.bzl", "ffi_repository", "openblas_repository")
load("//bazel/private/repositories:host_repository.bzl", "host_repository")
load("//bazel/private/repositories:libraries_repository.bzl", "libraries_repository")
load("//bazel/private/repositories:python_repository.bzl", "python_repository")
load("//bazel/private/repositories:wheel_repositories.bzl", "packages_repository", "xla_repository")

def rules_jax_repositories(name = None):  # buildifier: disable=unused-variable
    """Declares the pinned compiler, Python, JAX and XLA. Each is fetched when a build first needs it.

    Args:
      name: Unused.
    """
    host_repository(name = "rules_jax_host")
    compiler_repository(name = "rules_jax_compiler")
    libraries_repository(name = "rules_jax_libraries")
    python_repository(name = "rules_jax_python")
    jax_packages(name = "rules_jax_jax", lock = Label("//bazel:locks/jax.lock"))
    ffi_repository(name = "rules_jax_ffi")
    openblas_repository(name = "rules_jax_openblas")

    # Only another host fetches this, for the OpenBLAS of a library for x86-64.
    packages_repository(
        name = "rules_jax_jax_x86_64",
        lock = Label("//bazel:locks/jax.lock"),
        python = _python(),
        target = "rules_jax_jax_x86_64",
        wheel_platform = "x86_64-manylinux_2_28",
    )
    packages_repository(
        name = "rules_jax_native",
        lock = Label("//bazel:locks/native.lock"),
        nested = {Label("//bazel:locks/jaxlib.lock"): "pinned_jaxlib"},
        python = _python(),
        target = "rules_jax_native",
    )

    # One lock, twice: xla_tool and `Program` need none of TensorFlow's Python compiled to bytecode.
    xla_lock = Label("//bazel:locks/xla.lock")
    xla_repository(name = "rules_jax_xla", lock = xla_lock, python = _python())
    packages_repository(
        name = "rules_jax_tensorflow",
        lock = xla_lock,
        lock_on_arm = Label("//bazel:locks/tensorflow_arm.lock"),
        python = _python(),
        target = "rules_jax_tensorflow",
    )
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
