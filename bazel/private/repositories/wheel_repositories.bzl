"""Repositories that install wheels from a lock with hashes."""

load("//bazel/private:packages.bzl", "PACKAGES_STAMP")
load("//bazel/private:targets.bzl", "XLA_PLATFORM")
load(":commands.bzl", "normalize", "run")
load(":host_repository.bzl", "host_of")

visibility("//bazel")

_ATTRS = {
    "lock": attr.label(mandatory = True),
    "python": attr.string(mandatory = True, doc = "A label in the Python repository."),
}

# One directory costs an action far less than its thousands of files. Bazel does not look inside
# it, so the stamp, a copy of the lock, is what tells one installation from another.
_PACKAGES_BUILD = """\
filegroup(
    name = "{target}",
    data = ["site-packages", "{stamp}"],
    visibility = ["//visibility:public"],
)
"""

_IDENTITY = """\
#pragma once
#define RULES_JAX_XLA_IDENTITY "%s"
#define RULES_JAX_STABLEHLO_VERSION "%s"
"""

def _install(repository_ctx, lock, directory = "site-packages", environment = {}, flags = []):
    """Adds to `directory`, and returns the interpreter and the text of the lock."""
    repository_ctx.read(Label(repository_ctx.attr.python))
    programs = repository_ctx.path(Label(repository_ctx.attr.python)).dirname
    python = programs.get_child("prefix/bin/python3")
    repository_ctx.report_progress("Installing the packages of %s" % lock)
    run(
        repository_ctx,
        [programs.get_child("uv"), "pip", "install", "--python", python, "--target=" + directory] +
        ["--require-hashes", "--no-deps", "-r", repository_ctx.path(lock)] + flags,
        "Could not install %s. It must pin every package with hashes, " % lock +
        "as `uv pip compile --generate-hashes --python-version 3.12` does",
        environment,
    )
    return python, repository_ctx.read(lock)

def _packages_repository_impl(repository_ctx):
    attributes = repository_ctx.attr
    is_arm = host_of(repository_ctx).platform != XLA_PLATFORM
    flags = ["--python-platform=" + attributes.wheel_platform] if attributes.wheel_platform else []
    chosen = (is_arm and attributes.lock_on_arm) or attributes.lock
    python, lock = _install(repository_ctx, chosen, environment = attributes.environment, flags = flags)
    for nested_lock, folder in repository_ctx.attr.nested.items():
        lock += _install(repository_ctx, nested_lock, "site-packages/" + folder)[1]
    normalize(repository_ctx, python, ["packages", "site-packages"])
    repository_ctx.file(PACKAGES_STAMP, lock, executable = False)
    repository_ctx.file("BUILD", _PACKAGES_BUILD.format(
        stamp = PACKAGES_STAMP,
        target = repository_ctx.attr.target,
    ))

packages_repository = repository_rule(
    implementation = _packages_repository_impl,
    attrs = _ATTRS | {
        "environment": attr.string_dict(doc = "For packages that are built from source."),
        "lock_on_arm": attr.label(doc = "Replaces `lock` on the other build hosts."),
        "nested": attr.label_keyed_string_dict(doc = "For each further lock, a folder of site-packages, which is off the import path."),
        "target": attr.string(mandatory = True),
        "wheel_platform": attr.string(doc = "uv's name for the platform, if it is not the host."),
    },
)

def _link_notices(repository_ctx):
    for name, path in {
        "tensorflow.LICENSE.txt": repository_ctx.path("site-packages/tensorflow/include/LICENSE"),
        "tensorflow.THIRD_PARTY_NOTICES.txt": repository_ctx.path("site-packages/tensorflow/THIRD_PARTY_NOTICES.txt"),
    }.items():
        if not path.exists:
            fail("The wheel has no %s, which must ship with its libraries. Find where this version keeps it." % path)
        repository_ctx.symlink(path, "notices/" + name)

def _xla_repository_impl(repository_ctx):
    if host_of(repository_ctx).platform != XLA_PLATFORM:
        fail("XLA's library runs only on x86-64 Linux, so build this there, or use a native jax_cc_library.")
    _, lock = _install(repository_ctx, repository_ctx.attr.lock)
    _link_notices(repository_ctx)
    (pin,) = [line.split(" ")[0] for line in lock.splitlines() if line.startswith("tensorflow-cpu==")]

    # buildifier: disable=external-path
    header = repository_ctx.read("site-packages/tensorflow/include/external/stablehlo/stablehlo/dialect/Version.h")
    stablehlo = header.split("getCurrentVersion() { return Version(")[1].split(")")[0].replace(", ", ".")
    repository_ctx.file("identity/xla_identity.h", _IDENTITY % (pin.replace("==", " "), stablehlo), executable = False)

    # The plugin client needs only this C header.
    header = "xla/pjrt/c/pjrt_c_api.h"
    repository_ctx.symlink("site-packages/tensorflow/include/" + header, "pjrt/" + header)
    repository_ctx.template("BUILD", Label("//bazel/private/repositories:xla.BUILD"), executable = False)

xla_repository = repository_rule(implementation = _xla_repository_impl, attrs = _ATTRS)
