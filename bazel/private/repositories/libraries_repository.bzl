"""The libraries with which hosted C++ parses JSON, inflates and computes SHA-256."""

load(":commands.bzl", "install_from_conda", "run")

visibility("//bazel")

_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"], features = ["system_include_paths"])

exports_files(["lib/libcrypto.a"])

filegroup(name = "header_files", srcs = glob(["include/**"]))

cc_library(name = "headers", hdrs = [":header_files"], includes = ["include"])
"""

_OF_OPENSSL = ["configuration", "e_os2", "macros", "opensslconf", "opensslv", "sha"]

def _libraries_repository_impl(repository_ctx):
    repository_ctx.read(Label("//bazel:locks/libraries.linux-64.lock"))  # An edit then fetches this again.
    prefix = install_from_conda(repository_ctx, "libraries")

    # Of Boost's 15,000 headers, the list has those that Beast's inflater includes.
    paths = repository_ctx.read(Label("//bazel:bootstrap/library_headers.txt")).splitlines()
    paths += ["include/openssl/%s.h" % name for name in _OF_OPENSSL]
    copy = 'set -e; prefix=$1; shift; for path; do mkdir -p "${path%/*}"; cp -RL "$prefix/$path" "$path"; done'
    run(repository_ctx, ["sh", "-c", copy, "sh", prefix, "lib/libcrypto.a"] + paths, "Could not copy the pinned libraries")
    repository_ctx.file("BUILD", _BUILD, executable = False)

libraries_repository = repository_rule(implementation = _libraries_repository_impl)
