workspace(name = "rules_jax")

load("//bazel:repositories.bzl", "rules_jax_repositories")

rules_jax_repositories()

load("//bazel/private/repositories:development.bzl", "development_repositories")

development_repositories()

register_toolchains("//bazel/toolchains:all")
