"""Packages and programs that only this repository's tests, linters and examples need."""

load("//bazel:repositories.bzl", "jax_packages")
load("//bazel/private:shell.bzl", "quote")
load(":commands.bzl", "install_from_conda", "run")
load(":wheel_repositories.bzl", "packages_repository")

visibility("//")

_LOCKS = [
    "blackjax",
    "browser",
    "buildgrid",
    "cuda_plugin",
    "fuzz",
    "gpt2",
    "jax_newest",
    "jax_oldest",
    "lint",
    "minilm",
    "networks",
    "ode",
    "peers",
    "plugin",
    "robot",
    "test",
]

def _clang_repository_impl(repository_ctx):
    prefix = install_from_conda(repository_ctx, "clang", ["clangxx==23.1.3", "compiler-rt==23.1.3", "libcxx-devel==22.1.2"])
    for driver in ["clang", "clang++"]:
        repository_ctx.file(driver, '#!/bin/sh\nexec %s "$@"\n' % quote(prefix + "/bin/" + driver))
    repository_ctx.file("BUILD", 'exports_files(["clang", "clang++"])')

_clang_repository = repository_rule(implementation = _clang_repository_impl)

def _pytorch_impl(repository_ctx):
    """PyPI's build for this platform brings several gigabytes of CUDA."""
    prefix = install_from_conda(repository_ctx, "pytorch", ["pytorch-cpu==2.14.1", "absl-py", "numpy"])
    repository_ctx.file("python", '#!/bin/sh\nexec %s "$@"\n' % quote(prefix + "/bin/python3"))
    repository_ctx.file("BUILD", 'exports_files(["python"])')

_pytorch = repository_rule(implementation = _pytorch_impl)

_GOOGLETEST_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_testonly = True, default_visibility = ["//visibility:public"])

cc_library(name = "gtest", srcs = ["libgtest.so.{version}"], hdrs = glob(["include/**/*.h"]), includes = ["include"], linkopts = ["-pthread"])

cc_library(name = "gtest_main", srcs = ["libgtest_main.so.{version}"], deps = [":gtest"])
"""

def _googletest_impl(repository_ctx):
    """Later builds on conda-forge need the libstdc++ of GCC 14. This one needs that of GCC 11."""
    version, build = "1.17.0", "h84d6215_1"
    prefix = install_from_conda(repository_ctx, "googletest", ["gtest ==%s %s" % (version, build)])
    repository_ctx.symlink(prefix + "/include/gtest", "include/gtest")
    for library in ["libgtest.so." + version, "libgtest_main.so." + version]:
        repository_ctx.symlink(prefix + "/lib/" + library, library)
    repository_ctx.file("BUILD", _GOOGLETEST_BUILD.format(version = version))

_googletest = repository_rule(implementation = _googletest_impl)

_HEADERS_BUILD = """\
load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(name = "%s", hdrs = glob(["include/**/*.h"]), includes = ["include"], visibility = ["//visibility:public"])
"""

def _onnxruntime_headers_impl(repository_ctx):
    """The wheel has a newer library, which takes this older C API, but no headers."""
    prefix = install_from_conda(repository_ctx, "onnxruntime", ["onnxruntime-cpp 1.24.2.* *cpu"])
    repository_ctx.symlink(prefix + "/include/onnxruntime/core/session", "include")
    repository_ctx.file("BUILD", _HEADERS_BUILD % "onnxruntime_headers")

_onnxruntime_headers = repository_rule(implementation = _onnxruntime_headers_impl)

def _openvino_headers_impl(repository_ctx):
    packages = repository_ctx.path(repository_ctx.attr.packages).dirname
    repository_ctx.symlink(packages.get_child("site-packages/openvino/include"), "include")
    repository_ctx.file("BUILD", _HEADERS_BUILD % "openvino_headers")

_openvino_headers = repository_rule(implementation = _openvino_headers_impl, attrs = {"packages": attr.label()})

_MODEL_BUILD = """\
exports_files({files})

filegroup(name = "files", srcs = {files}, visibility = ["//visibility:public"])
"""

_DOWNLOAD = """\
import shutil, sys
sys.path.insert(0, sys.argv[1])
from huggingface_hub import hf_hub_download
for file in sys.argv[2:]:
    shutil.copy(hf_hub_download(*file.split(":")), ".")
"""

def _hugging_face_impl(repository_ctx):
    files = repository_ctx.attr.files
    python = repository_ctx.path(Label("@rules_jax_python//:prefix/bin/python3"))
    packages = repository_ctx.path(repository_ctx.attr.packages).dirname.get_child("site-packages")
    run(repository_ctx, [python, "-IB", "-c", _DOWNLOAD, packages] + files, "Could not download " + files[0])
    names = [file.replace(":", "/").rpartition("/")[2] for file in files]
    repository_ctx.file("BUILD", _MODEL_BUILD.format(files = names))

_hugging_face = repository_rule(
    implementation = _hugging_face_impl,
    attrs = {
        "files": attr.string_list(doc = "Each is MODEL:PATH."),
        "packages": attr.label(doc = "The BUILD file of packages that include huggingface-hub."),
    },
)

def development_repositories(name = None):  # buildifier: disable=unused-variable
    """Declares what only the tests and benchmarks fetch.

    Args:
      name: Unused.
    """
    _clang_repository(name = "clang")
    _googletest(name = "googletest")
    _hugging_face(
        name = "distilgpt2",
        files = ["distilbert/distilgpt2:model.safetensors", "distilbert/distilgpt2:tokenizer.json"],
        packages = "@gpt2_packages//:BUILD",
    )
    _hugging_face(
        name = "minilm",
        files = ["sentence-transformers/all-MiniLM-L6-v2:model.safetensors", "Xenova/all-MiniLM-L6-v2:onnx/model.onnx"],
        packages = "@minilm_packages//:BUILD",
    )
    _hugging_face(
        name = "smollm2",
        files = ["HuggingFaceTB/SmolLM2-135M-Instruct:" + file for file in ["model.safetensors", "tokenizer.json"]],
        packages = "@gpt2_packages//:BUILD",
    )

    # Its wheels and conda's build are for old processors, and decode many times more slowly.
    packages_repository(
        name = "llama_cpp_packages",
        environment = {"CMAKE_ARGS": "-DGGML_NATIVE=ON -DLLAVA_BUILD=OFF -DLLAMA_BUILD_COMMON=OFF", "UV_NO_BINARY_PACKAGE": "llama-cpp-python"},
        lock = Label("//bazel:locks/llama_cpp.lock"),
        python = str(Label("@rules_jax_python//:version")),
        target = "llama_cpp_packages",
    )
    _pytorch(name = "pytorch")
    _onnxruntime_headers(name = "onnxruntime_headers")
    _openvino_headers(name = "openvino_headers", packages = "@peers_packages//:BUILD")
    for lock in _LOCKS:
        jax_packages(name = lock + "_packages", lock = Label("//bazel:locks/%s.lock" % lock))

def _development_impl(_module_ctx):
    development_repositories()

development = module_extension(implementation = _development_impl)
