import pytest

from support import servers
from support.browser import chromium
from support.desk import Desk
from support.postgres import running as running_postgres
from support.recorder import recording


@pytest.fixture(scope="session")
def prefect():
    with servers.prefect() as server:
        yield server


@pytest.fixture(scope="session")
def gitea():
    with servers.gitea() as server:
        yield server


@pytest.fixture(scope="session")
def temporal():
    with servers.temporal() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    """`postgres.new_database()` gives a value for `--state`."""
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def new_tab():
    with chromium() as new_tab:
        yield new_tab


@pytest.fixture
def backend():
    with recording() as recorder:
        yield recorder


@pytest.fixture
def desk(tmp_path, backend):
    return Desk(tmp_path, backend)


@pytest.fixture(params=["sqlite", "postgres"])
def stateful_desk(request, tmp_path, backend):
    """A test that takes this runs on each database."""
    is_file = request.param == "sqlite"
    state = f"sqlite://{tmp_path}/state.db" if is_file else request.getfixturevalue("postgres").new_database()
    return Desk(tmp_path, backend, state)
