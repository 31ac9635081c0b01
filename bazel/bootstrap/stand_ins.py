"""Local stand-ins for the modules that Bazel would otherwise fetch from its registry."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

# Module: (package, the rules that are still built into Bazel 7).
_OVER_NATIVE_RULES = {
    "rules_cc": (
        "cc",
        ("cc_binary", "cc_import", "cc_library", "cc_test", "cc_toolchain", "cc_toolchain_suite"),
    ),
    "rules_python": ("python", ("py_binary", "py_library", "py_runtime", "py_test")),
}

# A file of rules_cc: (the package of Bazel 7's own copy, the symbols that we load from it).
_FROM_BAZEL_TOOLS = {
    "action_names.bzl": ("tools/build_defs/cc", ("ACTION_NAMES",)),
    "cc_toolchain_config_lib.bzl": (
        "tools/cpp",
        ("feature", "flag_group", "flag_set", "tool_path", "with_feature_set"),
    ),
}

_HOST_PLATFORM = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
_PLATFORMS_BUILD = """\
package(default_visibility = ["//visibility:public"])
constraint_setting(name = "incompatible_setting")
constraint_value(name = "incompatible", constraint_setting = ":incompatible_setting")
"""


def write(directory: Path, install_base: Path, version: str) -> None:
    """Writes the modules, and a `bazelrc` that selects them and blocks Bazel's own downloads."""
    is_7 = version.startswith("7.")
    shutil.copytree(install_base / "platforms", directory / "platforms")
    _write_module(directory / "platforms", _HOST_PLATFORM)
    # Its own BUILD file needs the real rules_license.
    (directory / "platforms/BUILD").write_text(_PLATFORMS_BUILD)
    # Bazel depends on more, but a build of C++ and JAX loads nothing from those.
    own = (install_base / "embedded_tools/MODULE.bazel").read_text()
    modules = re.findall(r'bazel_dep\(name = "([^"]+)"(?!.*repo_name = None)', own)
    for name in set(modules) - {"platforms"}:
        _write_module(directory / name)
    for name, (package, rules) in _OVER_NATIVE_RULES.items():
        _write_module(directory / name)
        _write_macros(directory / name / package, rules)
    definitions = directory / "rules_cc/cc/defs.bzl"
    exports = 'load(":info.bzl", "COMMON", "INFO")\nCcInfo = INFO\ncc_common = COMMON\n'
    definitions.write_text(exports + definitions.read_text())
    # Bazel 9 has no C++ rules of its own, so there these only let the files load.
    info, common = ("CcInfo", "cc_common") if is_7 else ("provider()", "None")
    (directory / "rules_cc/cc/info.bzl").write_text(f"INFO = {info}\nCOMMON = {common}\n")
    for name, (package, symbols) in _FROM_BAZEL_TOOLS.items():
        _write_forwarder(directory / "rules_cc/cc" / name, package, symbols, is_7)
    # Only a WORKSPACE build loads this, for the Java toolchains that Bazel always registers.
    _write_module(directory / "bazel_skylib")
    (directory / "bazel_skylib/bzl_library.bzl").write_text(
        "def bzl_library(**kwargs):\n    pass\n"
    )
    (directory / "registry").mkdir()
    (directory / "downloader.cfg").write_text("block *\n")

    flags = [
        f"--registry={(directory / 'registry').as_uri()}",
        f"--experimental_downloader_config={directory / 'downloader.cfg'}",
        "--repository_disable_download",
        "--lockfile_mode=off",
    ]
    for name in modules:
        flags.append(f"--override_module={name}={directory / name}")
    for name in ("bazel_skylib", *_OVER_NATIVE_RULES) if is_7 else ():  # For WORKSPACE.
        flags.append(f"--override_repository={name}={directory / name}")
    (directory / "bazelrc").write_text("".join(f"common {_quote(flag)}\n" for flag in flags))


def _write_module(directory: Path, body: str = "") -> None:
    directory.mkdir(exist_ok=True)
    (directory / "MODULE.bazel").write_text(f'module(name = "{directory.name}")\n{body}\n')
    (directory / "WORKSPACE").touch()
    (directory / "BUILD").touch()


def _write_macros(package: Path, rules: tuple[str, ...]) -> None:
    package.mkdir()
    (package / "BUILD").touch()
    macros = {rule: f"def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n" for rule in rules}
    for rule, macro in macros.items():
        (package / f"{rule}.bzl").write_text(macro)
    (package / "defs.bzl").write_text("\n".join(macros.values()))


def _write_forwarder(file: Path, package: str, symbols: tuple[str, ...], is_7: bool) -> None:
    """Later versions of Bazel forward the other way, so there the symbols only have to exist."""
    aliases = ", ".join(f'_{symbol} = "{symbol}"' for symbol in symbols)
    load = f'load("@bazel_tools//{package}:{file.name}", {aliases})\n' if is_7 else ""
    values = (f"{symbol} = {f'_{symbol}' if is_7 else None}\n" for symbol in symbols)
    file.write_text(load + "".join(values))


def _quote(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
