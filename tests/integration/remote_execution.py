"""Runs every generating action through BuildGrid's scheduler. It has its own command."""

import collections
import subprocess
import time

from tests.integration import buildgrid_server, every_rule
from tests.integration.buildgrid_server import HERE, started
from tests.integration.outsider import RUNFILES, SOURCE, run

SCHEDULERS = """\
connections:
  - !sql-connection &sql
    connection-string: {}
schedulers:
  - !sql-scheduler &scheduler
    sql: *sql
    action-cache: *cache
    storage: *storage
    assigners:
      - !priority-age-assigner
        count: 1
        interval: 0.2
"""
SERVICES = """\
      - !execution
        scheduler: *scheduler
"""


def test_the_same_bytes_as_locally(new_workspace, tmp_path):
    installer = [
        "python3",
        "-B",
        SOURCE / "bazel/bootstrap/conda_programs.py",
        "postgresql",
        "postgresql",
    ]
    programs = run(*installer).stdout.strip() + "/bin"
    not_root = ["unshare", "--map-user=1000"]  # PostgreSQL refuses root.
    run(
        *not_root, f"{programs}/initdb", "--username=test", "--encoding=UTF8", tmp_path / "database"
    )
    port = buildgrid_server.free_port()
    postgres = [
        *not_root,
        f"{programs}/postgres",
        "-D",
        tmp_path / "database",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "-k",
        "",
    ]
    database = f"postgresql://test@127.0.0.1:{port}/postgres"

    workspace = new_workspace("quickstart", "git")
    every_rule.add_to(workspace)
    workspace.bazel("build", "//every")
    expected = every_rule.outputs(workspace)
    for name in expected:
        (workspace.path / "bazel-bin/every" / name).parent.chmod(0o755)
        (workspace.path / "bazel-bin/every" / name).unlink()

    with started(postgres, tmp_path / "postgres.log", port):
        while subprocess.call([f"{programs}/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]):
            time.sleep(0.1)
        run(
            HERE / "bgd",
            "migrate",
            "apply",
            database,
            environment={"RUNFILES_DIR": str(RUNFILES.parent)},
        )
        with (
            buildgrid_server.serving(tmp_path, SCHEDULERS.format(database), SERVICES) as address,
            started([HERE / "bot", address, tmp_path / "storage"], tmp_path / "bot.log"),
        ):
            # The bot returns no directories, so the dumps of passes are left out.
            targets = [
                f"//every:{name}"
                for name in ("library.h", "report", "stablehlo", "tf", "hlo_in_worker")
            ]
            spawns = workspace.spawns(
                *targets,
                f"--remote_executor=grpc://{address}",
                "--remote_download_all",
                "--disk_cache=",
                "--jobs=2",
            )
    assert {runner for _, runner in spawns} == {"remote"}
    assert collections.Counter(name for name, _ in spawns).keys() >= every_rule.GENERATING.keys()
    assert every_rule.outputs(workspace).items() <= expected.items()
