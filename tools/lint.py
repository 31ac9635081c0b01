"""Runs ruff, mypy, import-linter, buildifier, clang-format and actionlint, and checks links.

--fix rewrites what the formatters and linters can.
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

SOURCE_DIRECTORIES = ["bazel/bootstrap", "benchmarks", "jax_to_ir", "models", "tools"]
# It has no __main__, and installing packages removes their console scripts.
IMPORT_LINTER = "from importlinter.cli import lint_imports_command; lint_imports_command()"


def files(*patterns: str) -> list[str]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    listed = subprocess.check_output(command, text=True).split("\0")
    return [name for name in listed if os.path.isfile(name)]


def installed(package: str, path: str) -> str:
    """A program that came with the wheel of `package`."""
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return str(Path(spec.origin).parent.parent / path)


def from_conda(program: str) -> str:
    installer = ["python3", "-EB", "bazel/bootstrap/conda_programs.py", program]
    return f"{subprocess.check_output(installer, text=True).strip()}/bin/{program}"


def main() -> None:
    fix = "--fix" in sys.argv
    os.chdir(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    ruff = installed("ruff", "bin/ruff")
    clang_format = installed("clang_format", "clang_format/data/bin/clang-format")
    buildifier = from_conda("buildifier")
    python = files("*.py", "bazelw")
    starlark = files("*.bzl", "*BUILD", "*MODULE.bazel", "*WORKSPACE")

    commands = [
        [ruff, "format", "--no-cache", *([] if fix else ["--check"]), *python],
        [ruff, "check", "--no-cache", *(["--fix"] if fix else []), *python],
        *([[buildifier, "--lint=fix", *starlark]] if fix else []),
        [buildifier, "--mode=check", "--lint=warn", *starlark],
        [
            clang_format,
            *(["-i"] if fix else ["--dry-run", "--Werror"]),
            *files("*.c", "*.cc", "*.h"),
        ],
        [from_conda("actionlint"), *files(".github/workflows/*.yml")],
        [sys.executable, "-B", "tools/check_links.py"],
        [sys.executable, "-B", "-m", "mypy", *SOURCE_DIRECTORIES],
        [sys.executable, "-B", "-c", IMPORT_LINTER, "--no-cache", "--no-logo"],
    ]
    # mypy and import-linter must see the checkout alone, not its copy in the runfiles.
    packages = [path for path in sys.path if path.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(packages)}
    statuses = [subprocess.run(c, env=environment, check=False).returncode for c in commands]
    sys.exit(any(statuses))


if __name__ == "__main__":
    main()
