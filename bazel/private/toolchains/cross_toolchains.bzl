"""The pinned cross toolchains. Each entry makes a repository, a cc_toolchain and a toolchain."""

visibility("//...")

_AARCH64_GCC = "prefix/lib/gcc/aarch64-conda-linux-gnu/14.3.0"
_AARCH64_SYSROOT = "prefix/aarch64-conda-linux-gnu/sysroot"

# Keys are the platforms of //bazel/platforms. Paths are in the toolchain's repository, and in flags
# `{root}` is that repository's path. `binutils` is how the paths of ar, strip and the like begin.
CROSS_TOOLCHAINS = {
    "linux_aarch64": struct(
        constraints = ["@platforms//cpu:aarch64", "@platforms//os:linux"],
        compiler = "gcc",
        cpu = "aarch64",
        triple = "aarch64-linux-gnu",
        driver = "prefix/bin/aarch64-conda-linux-gnu-gcc",
        binutils = "prefix/bin/aarch64-conda-linux-gnu-",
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
    "wasm32": struct(
        constraints = ["@platforms//cpu:wasm32", "@platforms//os:wasi"],
        compiler = "clang",
        cpu = "wasm32",
        triple = "wasm32-wasip1",
        driver = "prefix/bin/clang",
        binutils = "prefix/bin/",
        program_files = ["prefix/bin/*"],
        header_files = ["prefix/clang/include/**", "prefix/sysroot/include/**"],
        library_files = ["prefix/clang/lib/**", "prefix/sysroot/lib/**"],
        has_shared_libraries = False,
        flags = [],
        compile_flags = ["-msimd128", "-mnontrapping-fptoint"],
        cxx_flags = ["-fno-exceptions"],
        link_flags = [
            "--no-wasm-opt",
            # The stack lies below all data, so an overflow traps and overwrites nothing.
            "-Wl,--stack-first,-z,stack-size=%d" % (1 << 20),
            # See bootstrap/wasi_working_directory.c.
            "-Wl,--wrap=__wasilibc_find_relpath",
        ],
        libraries = ["-lc++", "-lc++abi"],
    ),
    "cortex_m4": struct(
        constraints = ["@platforms//cpu:armv7e-mf", "@platforms//os:none"],
        compiler = "gcc",
        cpu = "armv7e-mf",
        triple = "arm-none-eabi",
        driver = "prefix/usr/bin/arm-none-eabi-driver",
        binutils = "prefix/usr/bin/arm-none-eabi-",
        program_files = [
            "prefix/usr/bin/*",
            "prefix/usr/lib/arm-none-eabi/bin/*",
            "prefix/usr/lib/arm-none-eabi/lib/*.specs",
            "prefix/usr/lib/gcc/arm-none-eabi/*/*",
            "prefix/usr/lib/x86_64-linux-gnu/*",
        ],
        header_files = ["prefix/usr/lib/arm-none-eabi/include/**", "prefix/usr/lib/gcc/arm-none-eabi/*/include*/**"],
        library_files = ["prefix/usr/lib/arm-none-eabi/lib/thumb/**", "prefix/usr/lib/gcc/arm-none-eabi/*/thumb/**"],
        has_shared_libraries = False,
        flags = ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
        compile_flags = [],
        # -Wpsabi reports differences from GCC 6.
        cxx_flags = ["-fno-exceptions", "-fno-threadsafe-statics", "-Wno-psabi"],
        # Objects from LLVM carry a note about the stack and newlib's don't, which the linker reports.
        link_flags = ["-Wl,-z,noexecstack"],
        libraries = ["-lstdc++", "-lm"],
    ),
}

def toolchain_repository_name(platform):
    return "rules_jax_cc_" + platform
