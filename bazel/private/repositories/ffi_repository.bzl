"""What custom calls need, from the locked jaxlib and SciPy: XLA's FFI headers, and OpenBLAS."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP")
load("//bazel/private:targets.bzl", "XLA_PLATFORM")
load(":host_repository.bzl", "host_of")

visibility("//bazel")

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

package(
    default_visibility = ["//visibility:public"],
    # From Bazel 9 on, `includes` are otherwise no system headers, and users would see their warnings.
    features = ["system_include_paths"],
)

filegroup(name = "ffi_headers", srcs = glob(["ffi/**"]))

cc_library(name = "ffi", hdrs = [":ffi_headers"], includes = ["ffi"])
"""

_OPENBLAS_BUILD = """\
filegroup(
    name = "openblas",
    srcs = glob(["lapack/*"]),
    data = ["notices/openblas.LICENSE.txt"],
    visibility = ["//visibility:public"],
)
"""

def _link_openblas(repository_ctx, packages):
    """Fills lapack/ with SciPy's OpenBLAS and only those of its other libraries that OpenBLAS loads."""
    bundled = packages.get_child("scipy.libs").readdir()
    (openblas,) = [library for library in bundled if library.basename.startswith("libscipy_openblas")]
    repository_ctx.symlink(openblas, "lapack/libscipy_openblas.so")

    # A shared library holds the name of each one that it loads, and a wheel's names have a hash.
    needed = [openblas]
    for index in range(len(bundled)):
        if index < len(needed):
            content = repository_ctx.read(needed[index])
            needed += [other for other in bundled if other not in needed and other.basename in content]
    for library in needed[1:]:
        repository_ctx.symlink(library, "lapack/" + library.basename)

    # SciPy's license file also covers OpenBLAS, libgfortran and libquadmath.
    (scipy,) = [path for path in packages.readdir() if path.basename.startswith("scipy-")]
    repository_ctx.symlink(scipy.get_child("LICENSE.txt"), "notices/openblas.LICENSE.txt")

def _packages_of(repository_ctx, repository):
    stamp = Label("@%s//:%s" % (repository, PACKAGES_STAMP))
    repository_ctx.read(stamp)  # A new lock then fetches this again.
    return repository_ctx.path(stamp).dirname.get_child("site-packages")

def _openblas_repository_impl(repository_ctx):
    is_x86_64 = host_of(repository_ctx).platform == XLA_PLATFORM

    # jax.jit calls SciPy's OpenBLAS. Another build gives eigenvectors other signs and another order.
    _link_openblas(repository_ctx, _packages_of(repository_ctx, "rules_jax_jax" if is_x86_64 else "rules_jax_jax_x86_64"))
    repository_ctx.file("BUILD", _OPENBLAS_BUILD, executable = False)

openblas_repository = repository_rule(implementation = _openblas_repository_impl)

def _ffi_repository_impl(repository_ctx):
    packages = _packages_of(repository_ctx, "rules_jax_jax")
    for header in packages.get_child("jaxlib/include/xla/ffi/api").readdir():
        repository_ctx.symlink(header, "ffi/xla/ffi/api/" + header.basename)
    repository_ctx.file("BUILD", _BUILD, executable = False)

ffi_repository = repository_rule(implementation = _ffi_repository_impl)
