"""The pinned cross toolchains. Each entry makes a repository, a cc_toolchain and a toolchain."""

visibility("//...")

_AARCH64_GCC = "prefix/lib/gcc/aarch64-conda-linux-gnu/14.3.0"
_AARCH64_SYSROOT = "prefix/aarch64-conda-linux-gnu/sysroot"

# Keys are the platforms of //bazel/platforms. `tools` is the start of each program's path in the
# repository, and in flags `{root}` is the repository's path.
CROSS_TOOLCHAINS = {
    "linux_aarch64": struct(
        constraints = ["@platforms//cpu:aarch64", "@platforms//os:linux"],
        compiler = "gcc",
        cpu = "aarch64",
        triple = "aarch64-linux-gnu",
        tools = "prefix/bin/aarch64-conda-linux-gnu-",
        program_files = [
            "prefix/bin/aarch64-*",
            "prefix/aarch64-conda-linux-gnu/bin/*",
            "prefix/libexec/gcc/*/*/*",
            "prefix/lib/libz*.so.*",
            _AARCH64_GCC + "/builtin.specs",
        ],
        header_files = [_AARCH64_GCC + "/include*/**", _AARCH64_SYSROOT + "/usr/include/**"],
        library_files = [_AARCH64_GCC + "/*", _AARCH64_SYSROOT + "/lib*/*", _AARCH64_SYSROOT + "/usr/lib*/*"],
        has_shared_libraries = True,
        flags = [
            "--sysroot={root}/" + _AARCH64_SYSROOT,
            # conda's own specs write the installation's path into every binary.
            "-specs={root}/%s/builtin.specs" % _AARCH64_GCC,
        ],
        compile_flags = [],
        cxx_flags = [],
        link_flags = ["-static-libgcc", "-Wl,-z,relro,-z,now"],
        # glibc 2.28 keeps threads and dlopen in libraries of their own.
        libraries = ["-l:libstdc++.a", "-Wl,--exclude-libs,libstdc++.a", "-lm", "-pthread", "-ldl"],
    ),
}

def toolchain_repository_name(platform):
    return "rules_jax_cc_" + platform
