import pytest

from tests.integration import buildgrid_server
from tests.integration.outsider import Snapshot, Workspace


@pytest.fixture(scope="session")
def snapshot(tmp_path_factory):
    return Snapshot(tmp_path_factory.mktemp("snapshot"))


@pytest.fixture(scope="session")
def remote_cache(tmp_path_factory):
    with buildgrid_server.serving(tmp_path_factory.mktemp("buildgrid")) as address:
        yield f"--remote_cache=grpc://{address}"


@pytest.fixture(scope="session")
def new_workspace(snapshot, tmp_path_factory):
    made = []

    def make(example, origin, *flags, depth=0, **options):
        directory = tmp_path_factory.mktemp("w").joinpath(*["deeper"] * depth)
        made.append(Workspace(example, directory, snapshot, origin, *flags, **options))
        return made[-1]

    yield make
    for workspace in reversed(made):
        if workspace.output_base.exists():
            workspace.bazel("clean", "--expunge")


@pytest.fixture(scope="session")
def first(new_workspace, remote_cache):
    """The one bzlmod workspace that compiles the XLA library. Others take that from the cache."""
    return new_workspace("quickstart", "git", remote_cache, "--remote_download_all")
