"""Module extensions."""

load(":repositories.bzl", "jax_packages", "rules_jax_repositories")

def _toolchain_impl(_module_ctx):
    rules_jax_repositories()

toolchain = module_extension(
    doc = "The pinned Python, JAX and XLA. Only rules_jax itself uses this.",
    implementation = _toolchain_impl,
)

def _jax_impl(module_ctx):
    for module in module_ctx.modules:
        for tag in module.tags.packages:
            jax_packages(name = tag.name, lock = tag.lock)

jax = module_extension(
    doc = "Installs your own Python packages, for the `deps` of a JAX target.",
    implementation = _jax_impl,
    tag_classes = {
        "packages": tag_class(attrs = {
            "lock": attr.label(mandatory = True, doc = "A requirements file with hashes."),
            "name": attr.string(mandatory = True, doc = "The repository to create."),
        }),
    },
)
