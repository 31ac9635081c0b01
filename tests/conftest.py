import hypothesis
import jax
import pytest

from tests.support.driver import FORMATS, Driver

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    started = Driver(tmp_path_factory.mktemp("driver"))
    yield started
    started.close()


@pytest.fixture(params=FORMATS)
def format(request):
    return request.param


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield
