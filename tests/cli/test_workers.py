"""`turnkeep serve --workers`."""

import base64
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

import turnkeep
from tests.harness import MASTER_KEY, PATIENCE, wait_until
from tests.processes import has_ended
from turnkeep_server.cli.addresses import claimed
from turnkeep_server.errors import StartupError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="--workers needs Linux")


def listeners(server):
    """The server's workers that are listening on its port."""
    port = int(server.address.rpartition(":")[2])
    found = set()
    for child in psutil.Process(server.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if any(s.status == psutil.CONN_LISTEN and s.laddr.port == port for s in child.net_connections()):
                found.add(child)
    return found


def test_workers_hold_one_port_are_replaced_and_end_with_their_parent(
    start_server, cli, refusal, database, tenant
):
    server = start_server("--workers", 2)
    survivor, victim = listeners(server)

    rival = ("serve", "--listen", server.address, "--database-url", database.url, "--workers")
    for count in (1, 2):
        assert "in use" in refusal(*rival, count, TURNKEEP_MASTER_KEY=MASTER_KEY)

    victim.kill()
    (replacement,) = wait_until(lambda: listeners(server) - {survivor, victim})
    # Each client has its own connection, which the kernel gives to either worker.
    for seq in range(1, 13):
        with turnkeep.Client(server.address, api_key=tenant.key) as client:
            assert list(client.conversation("ana", "spread").append("hello").seqs) == [seq]
    assert cli("health", "--address", server.address).stdout == "serving\n"

    server.process.kill()
    wait_until(lambda: has_ended(survivor) and has_ended(replacement))
    assert "no server answers" in refusal("health", TURNKEEP_LISTEN=server.address)


async def test_sigterm_drains_the_workers(start_server, database, tenant, sql):
    server = start_server("--workers", 2)
    workers = listeners(server)
    with turnkeep.Client(server.address, api_key=tenant.key) as client, ThreadPoolExecutor(1) as pool:
        chat = client.conversation("ana", "drain")
        chat.append("first")
        async with sql.transaction():
            await sql.execute("LOCK turnkeep.conversations IN EXCLUSIVE MODE")
            call = pool.submit(chat.append, "second")
            wait_until(database.blocked_statements)
            server.process.terminate()
            wait_until(lambda: any(map(has_ended, workers)), "the idle worker to end")
        assert list(call.result().seqs) == [2]
    assert server.process.wait(PATIENCE) == 0
    assert all(map(has_ended, workers))


def test_workers_that_cannot_start_give_one_line_between_them(refusal, server, database):
    wrong = base64.b64encode(bytes(32)).decode()
    arguments = ("serve", "--listen", "127.0.0.1:0", "--database-url", database.url, "--workers", 2)
    assert "master key" in refusal(*arguments, TURNKEEP_MASTER_KEY=wrong)


def test_a_port_is_taken_even_before_the_first_worker_listens():
    with (
        claimed("127.0.0.1:0", for_workers=True) as address,
        pytest.raises(StartupError, match="in use"),
        claimed(address, for_workers=True),
    ):
        pass
