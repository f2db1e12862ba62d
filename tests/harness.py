"""Real databases and real server processes for tests. `conftest.py` offers them as fixtures."""

import asyncio
import base64
import contextlib
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import asyncpg
import grpc
from google.rpc.error_details_pb2 import ErrorInfo
from grpc_status import rpc_status

from turnkeep.v1.memory_service_pb2_grpc import MemoryServiceStub

ROOT = Path(__file__).resolve().parent.parent
MASTER_KEY = base64.b64encode(secrets.token_bytes(32)).decode()
PATIENCE = 60


def run(coroutine):
    """Runs a coroutine to its end, even for a test that is inside an event loop."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def wait_until(condition, what="the condition"):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def earlier(column, interval):
    """For an UPDATE's SET. Citus refuses arithmetic there that depends on the session's time zone."""
    return f"{column} = timezone('UTC', timezone('UTC', {column}) - interval '{interval}')"


def environment(**variables):
    """For a child process: this checkout's code, and none of the developer's own Turnkeep settings."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TURNKEEP_")}
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("client", "server", "."))
    # A stall of a busy machine is not an overload.
    patient = {"TURNKEEP_QUEUE_SECONDS": str(PATIENCE)}
    return inherited | {"PYTHONPATH": paths, **patient} | variables


@contextlib.contextmanager
def refused(code):
    """Expects a raw call to fail with `code`. Afterwards the value has `message`, `reason` and `facts`."""
    failure = SimpleNamespace(message="", reason="", facts={})
    try:
        yield failure
    except grpc.RpcError as error:
        assert error.code() == code, f"{error.code()}: {error.details()}"
        failure.message = error.details()
        status = rpc_status.from_call(error)
        for detail in status.details if status else ():
            if detail.Unpack(info := ErrorInfo()):
                failure.reason, failure.facts = info.reason, dict(info.metadata)
    else:
        raise AssertionError(f"the call succeeded; expected {code}")


@dataclass(frozen=True)
class Tenant:
    name: str
    key: str

    @property
    def metadata(self):
        return (("authorization", f"Bearer {self.key}"),)


class Database:
    """One database of a PostgreSQL server. Tests reach it at `url`; servers may go through a pooler."""

    def __init__(self, url, name=None, parent=None, served_url=None):
        self.url, self.name, self._parent = url, name, parent
        self.served_url = served_url or url
        # The same database on each worker, if this is a Citus coordinator.
        self.workers = []

    @contextlib.contextmanager
    def new_database(self, distributed=True):
        """An empty database on the same server, dropped afterwards. On Citus, its tables are distributed."""
        from tests.citus import spanning_workers

        name = f"turnkeep_test_{secrets.token_hex(6)}"
        self.query(f"CREATE DATABASE {name}")
        try:
            url, served_url = (
                re.sub(r"^(\w+://[^/?]*)[^?]*", rf"\1/{name}", each) for each in (self.url, self.served_url)
            )
            with spanning_workers(self, database := Database(url, name, self, served_url)):
                if distributed:
                    database.distribute()
                yield database
        finally:
            self.query(f"DROP DATABASE {name} WITH (FORCE)")

    def distribute(self):
        """Does nothing on plain PostgreSQL."""
        from turnkeep_server.store.distribution import distribute

        if self.workers:
            run(distribute(self.url))

    def query(self, statement, *arguments):
        """The rows of one statement, run on a connection of its own."""

        async def fetch():
            connection = await asyncpg.connect(self.url)
            try:
                return await connection.fetch(statement, *arguments)
            finally:
                await connection.close()

        return run(fetch())

    def new_tenant(self, name=None, role="service"):
        """A key for a tenant that no other test has, or another key for the tenant `name`."""
        from turnkeep_server.store.api_keys import ApiKeys
        from turnkeep_server.store.database import open_database

        name = name or f"tenant-{secrets.token_hex(6)}"

        async def create():
            async with open_database(self.url) as database:
                return await ApiKeys(database).create(name, role)

        return Tenant(name, run(create()))

    def dump(self):
        """Everything stored, as `pg_dump` writes it."""
        from turnkeep_server.store.cluster import postgres_program

        command = [postgres_program("pg_dump"), "--dbname", self.url]
        return subprocess.run(command, check=True, capture_output=True).stdout

    def restore(self, script):
        """Runs a dump in one transaction."""
        from turnkeep_server.store.cluster import postgres_program

        psql = [postgres_program("psql"), "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"]
        subprocess.run([*psql, "--file=-", self.url], input=script, check=True, stdout=subprocess.DEVNULL)

    def blocked_statements(self):
        """How many statements are waiting for a lock."""
        waiting = "SELECT FROM pg_stat_activity WHERE datname = $1 AND wait_event_type = 'Lock'"
        return sum(len(node.query(waiting, self.name)) for node in (self, *self.workers))

    @contextlib.contextmanager
    def holding(self, statement):
        """Holds the locks that `statement` takes."""
        with ThreadPoolExecutor(1) as pool, contextlib.closing(asyncio.new_event_loop()) as loop:

            def wait(coroutine):
                return pool.submit(loop.run_until_complete, coroutine).result()

            connection = wait(asyncpg.connect(self.url))
            try:
                wait(connection.execute(f"BEGIN; {statement}"))
                yield
            finally:
                wait(connection.close())

    @contextlib.contextmanager
    def outage(self):
        """Cuts every connection to this database and refuses new ones."""
        self._parent.query(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS false")
        try:
            cut = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1"
            self._parent.query(cut, self.name)
            yield
        finally:
            self._parent.query(f"ALTER DATABASE {self.name} ALLOW_CONNECTIONS true")


class Server:
    """A `turnkeep serve` process. It keeps its address when it is started again."""

    def __init__(self, database, *flags, env=None):
        self.database = database
        self.address = "127.0.0.1:0"
        self.process = None
        self._flags = [str(flag) for flag in flags]
        self._env = {"TURNKEEP_MASTER_KEY": MASTER_KEY, "TURNKEEP_SUMMARIES": "false"} | (env or {})
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._earlier_output = 0
        self._channels = []

    @property
    def logs(self):
        """All that it has written to stdout and stderr, over every start."""
        descriptor = self._log.fileno()
        return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")

    def launch(self):
        """Starts the process and does not wait for it."""
        self._earlier_output = len(self.logs)
        command = [sys.executable, "-m", "turnkeep_server", "serve", "--listen", self.address]
        self.process = subprocess.Popen(
            [*command, "--database-url", self.database.served_url, *self._flags],
            env=environment(**self._env),
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )
        return self

    def wait_ready(self):
        def announcement():
            assert self.process.poll() is None, f"the server exited:\n{self.logs}"
            return re.search(r"listening on (\S+)\s", self.logs[self._earlier_output :])

        self.address = wait_until(announcement, "the server to listen")[1]
        return self

    def start(self):
        return self.launch().wait_ready()

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """Sends SIGKILL to the server and its workers."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(PATIENCE)

    def restart(self):
        self.stop()
        return self.start()

    def channel(self):
        """A channel with gRPC's default limits, no key and no retry policy. It has its own connection."""
        self._channels.append(grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)]))
        return self._channels[-1]

    def stub(self, tenant):
        """The generated stub, with the tenant's key and a deadline on each call."""
        return MemoryServiceStub(grpc.intercept_channel(self.channel(), _Caller(tenant)))

    def close_channels(self):
        while self._channels:
            self._channels.pop().close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close_channels()
        if self.process:
            self.kill()
        self._log.close()


class _Caller(
    grpc.UnaryUnaryClientInterceptor,
    grpc.UnaryStreamClientInterceptor,
    grpc.StreamUnaryClientInterceptor,
    grpc.StreamStreamClientInterceptor,
):
    def __init__(self, tenant):
        self._tenant = tenant

    def _call(self, proceed, details, request):
        metadata = (*self._tenant.metadata, *(details.metadata or ()))
        return proceed(details._replace(metadata=metadata, timeout=details.timeout or PATIENCE), request)

    intercept_unary_unary = intercept_unary_stream = intercept_stream_unary = intercept_stream_stream = _call
