"""Two servers on a cluster of their own, with a relay on every link, and the faults that they suffer."""

import asyncio
import contextlib
import multiprocessing
import secrets
import shutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import grpc
import psutil

from tests.harness import PATIENCE, Database, Server
from tests.processes import postmaster
from tests.robustness.proxies import DatabaseRelay, Relay
from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub
from turnkeep_server.store.cluster.postmaster import Postmaster, url_of

POOL = 6
_SOCKET = ".s.PGSQL.5432"
_FLAGS = ("--summaries", "--job-lease-seconds", 2, "--cache-mb", 8, "--database-connections", POOL)
_RECONNECT_SOON = [(f"grpc.{bound}_reconnect_backoff_ms", 100) for bound in ("initial", "max")]


class Node:
    """A server, the relays on both sides of it, and a stub that goes through the front one."""

    async def open(self, stack, database_socket):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="turnkeep-relay-")))
        self.server = stack.enter_context(Server(Database(url_of(folder)), *_FLAGS))
        self.back = DatabaseRelay(partial(asyncio.open_unix_connection, database_socket))
        self.front = Relay(lambda: asyncio.open_connection(*self.server.address.split(":")))
        for relay, name in ((self.back, _SOCKET), (self.front, "front")):
            stack.push_async_callback(relay.close)
            stack.callback((await asyncio.start_unix_server(relay.serve, folder / name)).close)
        channel = grpc.aio.insecure_channel(f"unix:{folder}/front", _RECONNECT_SOON)
        self.stub = MemoryServiceStub(await stack.enter_async_context(channel))
        return self

    async def kill_server(self):
        self.server.kill()
        await asyncio.to_thread(self.server.start)


class Deployment(contextlib.AsyncExitStack):
    async def start(self):
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="turnkeep-faults-")))
        # Under root, PostgreSQL runs as an account that cannot enter that folder.
        self._sockets = Path(tempfile.gettempdir(), f"turnkeep-sockets-{secrets.token_hex(6)}")
        self.callback(shutil.rmtree, self._sockets, ignore_errors=True)
        self._cluster = Postmaster(self._folder)
        # Starting a program as another account takes a fork, which a process with calls in flight cannot do.
        self._starter = self.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        self._starter.submit(self._cluster.create).result()
        self.callback(self._cluster.stop)
        self._start_cluster()
        self.database = Database(url_of(self._sockets), "postgres")
        self.tenants = [self.database.new_tenant(name) for name in ("north", "south")]
        self.nodes = [await Node().open(self, self._sockets / _SOCKET) for _ in range(2)]
        await asyncio.gather(*(asyncio.to_thread(node.server.start) for node in self.nodes))

    def faults(self, node):
        """By name. Each returns once the deployment can serve again."""
        cuts = {
            f"cut {link} {when} commit": partial(_cut, relay, when)
            for link, relay in (("client", node.front), ("database", node.back))
            for when in ("before", "after")
        }
        return cuts | {
            "kill server": node.kill_server,
            "restart PostgreSQL": partial(asyncio.to_thread, self._restart, self._cluster.stop),
            "crash PostgreSQL": partial(asyncio.to_thread, self._restart, self._crash),
        }

    def exposed(self):
        """Everything in which no text may be found."""
        return {
            "the dump": self.database.dump(),
            "PostgreSQL's log": (self._folder / "postgres.log").read_bytes(),
            "the servers' logs": self.logs().encode(),
            "a message to PostgreSQL": b"".join(node.back.plain_text for node in self.nodes),
        }

    def logs(self):
        return "".join(node.server.logs for node in self.nodes)

    def _restart(self, end):
        end()
        self._start_cluster()

    def _start_cluster(self):
        self._starter.submit(self._cluster.start, self._sockets).result()

    def _crash(self):
        parent = postmaster(self._folder)
        # Stopped, it forks no child that the list would miss.
        parent.suspend()
        for process in (*parent.children(), parent):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._cluster.stop()


async def _cut(relay, when):
    for _ in range(3):
        await asyncio.wait_for(relay.cut(when), PATIENCE)
