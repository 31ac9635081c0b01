"""Packages and programs that only this repository's tests, linters and examples need."""

load(":python_repository.bzl", "install_from_conda")
load(":repositories.bzl", "jax_packages")
load(":shell.bzl", "quote")

_LOCKS = [
    "browser",
    "buildgrid",
    "cuda_plugin",
    "fuzz",
    "jax_newest",
    "jax_oldest",
    "lint",
    "minilm",
    "networks",
    "peers",
    "plugin",
    "test",
]

def _clang_repository_impl(repository_ctx):
    prefix = install_from_conda(repository_ctx, "clang", ["clangxx==23.1.3", "compiler-rt==23.1.3"])
    repository_ctx.file("clang++", '#!/bin/sh\nexec %s "$@"\n' % quote(prefix + "/bin/clang++"))
    repository_ctx.file("BUILD", 'exports_files(["clang++"])')

_clang_repository = repository_rule(implementation = _clang_repository_impl)

def development_repositories(name = None):  # buildifier: disable=unused-variable
    _clang_repository(name = "clang")
    for lock in _LOCKS:
        jax_packages(name = lock + "_packages", lock = Label("//bazel:locks/%s.lock" % lock))

def _development_impl(_module_ctx):
    development_repositories()

development = module_extension(implementation = _development_impl)
