"""BuildGrid on loopback."""

import contextlib
import socket
import subprocess
import time

from tests.integration.outsider import ENVIRONMENT, RUNFILES

HERE = RUNFILES / "tests/integration"
_CONFIGURATION = """\
server:
  - !channel
    address: "127.0.0.1:{port}"
    insecure-mode: true
authorization:
  method: none
storages:
  - !disk-storage &storage
    path: {directory}/storage
caches:
  - !lru-action-cache &cache
    storage: *storage
    max-cached-refs: 10000
    allow-updates: true
{schedulers}
instances:
  - name: ""
    services:
      - !action-cache
        cache: *cache
      - !cas
        storage: *storage
      - !bytestream
        storage: *storage
{services}
thread-pool-size: 200
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextlib.contextmanager
def started(command, log, port=None):
    environment = ENVIRONMENT | {"RUNFILES_DIR": str(RUNFILES.parent)}
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process,
    ):
        try:
            while port:
                assert process.poll() is None, log.read_text()
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def serving(directory, schedulers="", services=""):
    """Yields its address."""
    port, path = free_port(), directory / "buildgrid.yml"
    path.write_text(
        _CONFIGURATION.format(
            port=port, directory=directory, schedulers=schedulers, services=services
        )
    )
    with started([HERE / "bgd", "server", "start", path], directory / "buildgrid.log", port):
        yield f"127.0.0.1:{port}"
