"""A copy of an example, which depends on a snapshot of this repository as an outsider would."""

import json
import os
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

SOURCE = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
RUNFILES = Path(__file__).absolute().parents[2]
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("RUNFILES", "PYTHONPATH", "BUILD_", "JAX_"))
}
RULES = ["jax_cc_library", "jax_parity_test", "jax_report", "jax_to_hlo", "jax_to_ir"]
LOAD = f'load("@rules_jax//:build_defs.bzl", {json.dumps(RULES)[1:-1]})\n'


def run(*command, status=0, environment=None, **options):
    result = subprocess.run(
        command,
        env=ENVIRONMENT | (environment or {}),
        capture_output=True,
        text=True,
        check=False,
        **options,
    )
    assert result.returncode == status, (result.stdout + result.stderr)[-8000:]
    return result


def conda_prefix(name, machine="x86_64"):
    """Installs an entry of pins.json, as a machine of that kind would."""
    script = f"import platform; platform.machine = lambda: {machine!r}; import conda_programs as c"
    command = ["python3", "-Bc", f"{script}; print(c.prefix({name!r}))"]
    path = {"PYTHONPATH": str(SOURCE / "bazel/bootstrap")}
    return Path(run(*command, environment=path).stdout.strip())


class Snapshot:
    """The working tree as a git repository, and its release archive."""

    def __init__(self, directory):
        self.repository, self.releases = directory / "rules_jax", directory / "releases"
        listed = run(
            "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=SOURCE
        )
        for name in listed.stdout.split("\0"):
            if (SOURCE / name).is_file():
                (self.repository / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(SOURCE / name, self.repository / name)
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init"], ["add", "-A"], ["commit", "-m", "Snapshot"]):
            run(*git, *arguments, cwd=self.repository)
        commit = run("git", "rev-parse", "HEAD", cwd=self.repository).stdout.strip()
        printed = run(self.repository / "tools/release.sh", self.releases).stdout
        self.arguments = {
            "git": f'remote = "{self.repository.as_uri()}", commit = "{commit}"',
            "archive": printed.partition('module_name = "rules_jax",')[2].rstrip(")\n"),
        }


class Workspace:
    def __init__(
        self, example, directory, snapshot, origin, *flags, output_base=None, environment=None
    ):
        self.path, self.output_base = directory / example, output_base or directory / "output"
        self.flags = [f"--distdir={snapshot.releases}", *flags]
        self.environment = environment or {}
        self._snapshot = snapshot
        shutil.copytree(snapshot.repository / "examples" / example, self.path)
        self.depend_on(origin)

    def depend_on(self, origin):
        arguments = self._snapshot.arguments[origin]
        rule = {"git": "git_repository", "archive": "http_archive"}[origin]
        load = f'load("@bazel_tools//tools/build_defs/repo:{rule.partition("_")[0]}.bzl", "{rule}")'
        replacements = {
            "MODULE.bazel": f'{origin}_override(module_name = "rules_jax", {arguments})',
            "WORKSPACE": f'{load}\n{rule}(name = "rules_jax", {arguments})',
        }
        for name, replacement in replacements.items():
            if (
                original := self._snapshot.repository / "examples" / self.path.name / name
            ).exists():
                local = r"local_(path_override|repository)\([^)]*\)"
                (self.path / name).write_text(re.sub(local, replacement, original.read_text()))

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def write(self, name, text):
        """Appends."""
        (self.path / name).parent.mkdir(exist_ok=True, parents=True)
        with (self.path / name).open("a") as file:
            file.write(textwrap.dedent(text))

    def bazel(self, command, *arguments, status=0, environment=None, under=(), startup=()):
        words = [*under, SOURCE / "bazelw", f"--output_base={self.output_base}", *startup, command]
        environment = self.environment | (environment or {})
        return run(
            *words, *self.flags, *arguments, cwd=self.path, status=status, environment=environment
        )

    def spawns(self, *arguments, **options):
        """Builds, and returns the mnemonic and the runner of each action that was run."""
        log = self.path.parent / "spawns.json"
        log.unlink(missing_ok=True)
        self.bazel("build", f"--execution_log_json_file={log}", *arguments, **options)
        text = log.read_text() if log.exists() else ""  # Bazel writes none if nothing runs.
        records = json.loads("[" + re.sub(r"(?m)^\}\s*\{", "},{", text) + "]")
        return [(record["mnemonic"], record["runner"]) for record in records]
