"""A repository that holds the g++ and the sysroot that build the XLA library and xla_tool."""

load(":commands.bzl", "install_from_conda", "run")

visibility("//bazel")

_TRIPLE = "x86_64-conda-linux-gnu"

_LIBRARIES = _TRIPLE + "/sysroot/usr/lib/"

_BUILD = """\
package(default_visibility = ["//visibility:public"])

exports_files(["bin/g++", "bin/objcopy"])

LIBRARIES = ["lib/gcc/*/*/*.*", "*/sysroot/usr/lib/*", "*/bin/ld"]

filegroup(name = "compiler_files", srcs = glob(["*/**"], exclude = LIBRARIES))

filegroup(name = "linker_files", srcs = glob(["bin/g++", "lib/libzstd.so.1", "*/lib/*"] + LIBRARIES))
"""

# glibc's own script has absolute paths. Where the sandbox is made of links, ld does not see that the
# script is in the sysroot, and would take the host's libc.
_LIBC_SCRIPT = "GROUP ( libc.so.6 libc_nonshared.a AS_NEEDED ( ld-linux-x86-64.so.2 ) )\n"

def _files_to_copy(version):
    """From each path in the repository to the one in conda's prefix.

    This is a fifth of the installation. It leaves out gcc's `specs`, which would add the prefix to
    the RPATH of all that it links.
    """
    gcc = "gcc/%s/%s/" % (_TRIPLE, version)
    sysroot = _TRIPLE + "/sysroot/"
    in_place = ["libexec/" + gcc + "cc1plus", _TRIPLE + "/bin/as", _TRIPLE + "/bin/ld", sysroot + "usr/include"]
    for name in ["include", "crtbeginS.o", "crtendS.o", "libgcc.a", "libgcc_eh.a", "libgcc_s.so", "libgcc_s.so.1", "libstdc++.a", "libstdc++.so"]:
        in_place.append("lib/" + gcc + name)

    files = {path: path for path in in_place}
    files["bin/g++"] = "bin/%s-g++" % _TRIPLE
    files["bin/objcopy"] = "bin/%s-objcopy" % _TRIPLE
    files["lib/libzstd.so.1"] = "lib/libzstd.so.1"
    files[_TRIPLE + "/lib/libzstd.so.1"] = "lib/libzstd.so.1"
    for name in ["Scrt1.o", "crti.o", "crtn.o", "libc_nonshared.a"]:
        files[_LIBRARIES + name] = sysroot + "usr/lib64/" + name
    for name in ["ld-linux-x86-64.so.2", "libc.so.6"]:
        files[_LIBRARIES + name] = sysroot + "lib64/" + name
    for name in ["libdl.so.2", "libm.so.6", "libpthread.so.0"]:
        files[_LIBRARIES + name.rpartition(".")[0]] = sysroot + "lib64/" + name
    return files

def _compiler_repository_impl(repository_ctx):
    repository_ctx.read(Label("//bazel:locks/compiler.linux-64.lock"))  # An edit then fetches this again.
    prefix = install_from_conda(repository_ctx, "compiler")
    (gcc,) = repository_ctx.path("%s/libexec/gcc/%s" % (prefix, _TRIPLE)).readdir()

    # Copies, so that clearing the user's cache leaves this repository whole.
    copy = 'set -e; while [ $# != 0 ]; do mkdir -p "${2%/*}"; cp -RL "$1" "$2"; shift 2; done'
    pairs = [path for copied, original in _files_to_copy(gcc.basename).items() for path in (prefix + "/" + original, copied)]
    run(repository_ctx, ["sh", "-c", copy, "sh"] + pairs, "Could not copy the pinned compiler")
    repository_ctx.file(_LIBRARIES + "libc.so", _LIBC_SCRIPT, executable = False)
    repository_ctx.file("BUILD", _BUILD, executable = False)

compiler_repository = repository_rule(implementation = _compiler_repository_impl)
