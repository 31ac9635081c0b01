"""Runs every generating action through BuildGrid's scheduler. It has its own command."""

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
    # The bot returns no directories, so the dumps of passes are left out.
    names = ("library.h", "report", "stablehlo", "tf", "hlo_in_worker")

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
            arguments = [f"//every:{name}" for name in names]
            arguments += [f"--remote_executor=grpc://{address}", "--remote_download_all"]
            arguments += ["--disk_cache=", "--noremote_accept_cached", "--jobs=2"]
            # gRPC's server cancels uploads once a thousand are waiting.
            arguments += ["--remote_max_connections=1"]
            remote = workspace.spawns(*arguments)
            outputs = every_rule.outputs(workspace)
            for name in outputs:
                (workspace.path / "bazel-bin/every" / name).unlink()
            local = workspace.spawns(*arguments, "--spawn_strategy=worker,sandboxed")
    assert {runner for _, runner in remote} == {"remote"}
    assert not any(runner.startswith("remote") for _, runner in local)
    for spawns in (remote, local):
        assert {name for name, _ in spawns} >= every_rule.GENERATING.keys()
    assert every_rule.outputs(workspace) == outputs
