import pytest

from support import servers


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
