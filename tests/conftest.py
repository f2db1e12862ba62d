"""Fixtures. Tests share one database and two servers, and each test is isolated by a tenant of its own."""

import contextlib
import os
from pathlib import Path

import asyncpg
import pytest

import turnkeep
from tests.harness import Database, Server
from tests.pooler import behind_pooler


def pytest_addoption(parser):
    parser.addoption("--pooled", action="store_true", help="put PgBouncer in front of the private cluster")


@pytest.fixture(scope="session")
def test_data():
    """The folder of public data sets."""
    folder = os.environ.get("TURNKEEP_TEST_DATA")
    if not folder:
        pytest.skip("TURNKEEP_TEST_DATA does not name the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, request):
    """The server that TURNKEEP_TEST_DATABASE_URL names, or else a private cluster."""
    from turnkeep_server.store.cluster import private_cluster

    if url := os.environ.get("TURNKEEP_TEST_DATABASE_URL"):
        yield Database(url)
    else:
        with private_cluster(tmp_path_factory.mktemp("cluster")) as url:
            pooled = request.config.getoption("pooled")
            with behind_pooler(url) if pooled else contextlib.nullcontext(Database(url)) as database:
                yield database


@pytest.fixture(scope="session")
def database(postgres):
    """The database of `server` and `two_servers`."""
    with postgres.new_database() as database:
        yield database


@pytest.fixture
def fresh_database(postgres):
    """An empty database, for a test that would disturb the shared one."""
    with postgres.new_database() as database:
        yield database


@pytest.fixture(scope="session")
def shared_servers(database):
    with Server(database) as first, Server(database) as second:
        first.launch()
        second.launch()
        yield first.wait_ready(), second.wait_ready()


@pytest.fixture
def two_servers(shared_servers):
    """Two processes on one database. Other tests use them too: to stop one, use `start_server`."""
    earlier = [len(server.logs) for server in shared_servers]
    yield shared_servers
    for server, start in zip(shared_servers, earlier, strict=True):
        server.close_channels()
        # pytest shows this when the test has failed.
        print(server.logs[start:], end="")


@pytest.fixture
def server(two_servers):
    return two_servers[0]


@pytest.fixture
def start_server(database):
    """Starts a server for this test alone: `start_server("--cache-mb", 1, env={...}, database=...)`."""
    with contextlib.ExitStack() as stack:

        def start(*flags, env=None, database=database, wait=True):
            server = stack.enter_context(Server(database, *flags, env=env))
            stack.callback(lambda: print(server.logs, end=""))
            return server.start() if wait else server.launch()

        yield start


@pytest.fixture
def tenant(database):
    return database.new_tenant()


@pytest.fixture
def other_tenant(database):
    return database.new_tenant()


@pytest.fixture
def stub(server, tenant):
    return server.stub(tenant)


@pytest.fixture
def two_stubs(two_servers, tenant):
    return tuple(server.stub(tenant) for server in two_servers)


@pytest.fixture
def client(server, tenant):
    with turnkeep.Client(server.address, api_key=tenant.key) as client:
        yield client


@pytest.fixture
def two_clients(two_servers, client, tenant):
    with turnkeep.Client(two_servers[1].address, api_key=tenant.key) as second:
        yield client, second


@pytest.fixture
async def async_client(server, tenant):
    async with turnkeep.AsyncClient(server.address, api_key=tenant.key) as client:
        yield client


@pytest.fixture
async def sql(database):
    """An asyncpg connection to the shared database, for holding locks. `database.query` needs no loop."""
    connection = await asyncpg.connect(database.url)
    yield connection
    await connection.close()
