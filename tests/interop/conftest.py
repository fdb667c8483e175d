import pytest

from support import servers
from support.postgres import running as running_postgres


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
