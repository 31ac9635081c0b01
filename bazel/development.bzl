"""Packages that only this repository's tests, linters and examples need."""

load(":repositories.bzl", "jax_packages")

def development_repositories(name = None):  # buildifier: disable=unused-variable
    for lock in ["lint", "minilm", "networks", "test"]:
        jax_packages(name = lock + "_packages", lock = Label("//bazel:locks/%s.lock" % lock))

def _development_impl(_module_ctx):
    development_repositories()

development = module_extension(implementation = _development_impl)
