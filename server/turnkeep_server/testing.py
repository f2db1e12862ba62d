"""A real server on a private PostgreSQL cluster, for tests and demonstrations.

with throwaway_server() as server, server.client() as client:
    client.conversation("ana", "trip").append("Hello")
"""

import asyncio
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from turnkeep import Client
from turnkeep_server.cli.key_files import api_key_path
from turnkeep_server.errors import StartupError

_PATIENCE_SECONDS = 120


@contextmanager
def throwaway_server(*flags: str) -> Iterator["ThrowawayServer"]:
    """Runs `turnkeep serve` with `flags` on a free loopback port. Afterwards its data is deleted.

    It ignores every TURNKEEP_* variable, so it can never reach the database or the models that they name.
    """
    with tempfile.TemporaryDirectory(prefix="turnkeep-throwaway-") as folder:
        server = ThrowawayServer(Path(folder), flags)
        try:
            server.start()
            yield server
        finally:
            server.stop()


class ThrowawayServer:
    """What `throwaway_server` yields. Its `address`, keys and data outlast `stop` and `start`."""

    def __init__(self, folder: Path, flags: tuple[str, ...]) -> None:
        self.address = "127.0.0.1:0"
        self._data = folder / "data"
        self._log = folder / "server.log"
        self._flags = flags
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def api_key(self) -> str:
        """The key of the tenant `default`."""
        return api_key_path(self._data).read_text().strip()

    @property
    def logs(self) -> str:
        """What the server has written since it was last started."""
        return self._log.read_text(errors="replace")

    def client(self) -> Client:
        """A new client for the tenant `default`."""
        return Client(self.address, self.api_key)

    def new_key(self, tenant: str | None = None, role: str = "service") -> str:
        """A key for `tenant`, or else for a new tenant, which sees nobody else's data."""
        from turnkeep_server.store.api_keys import ApiKeys
        from turnkeep_server.store.cluster import private_cluster
        from turnkeep_server.store.database import open_database

        async def create(url: str) -> str:
            async with open_database(url) as database:
                return await ApiKeys(database).create(tenant or f"tenant-{secrets.token_hex(8)}", role)

        # In a thread, because the caller's own may be running an event loop.
        with private_cluster(self._data) as url, ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, create(url)).result()

    def start(self) -> None:
        """Returns once the server takes calls."""
        if self._process:
            return
        command = [sys.executable, "-m", __name__, str(os.getpid()), "serve", "--listen", self.address]
        variables = {name: value for name, value in os.environ.items() if not name.startswith("TURNKEEP_")}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*command, "--data-dir", self._data, "--drain-seconds", "1", *self._flags],
                env=variables | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONSAFEPATH": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C is the owner's to handle: in a debugger it does not mean "stop".
                start_new_session=True,
            )
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (announced := re.search(r"listening on (\S+)\s", self.logs)):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise StartupError(f"the throwaway server did not start: {self.logs.strip()}")
            time.sleep(0.02)
        self.address = announced[1]

    def stop(self) -> None:
        """Stops the server and its PostgreSQL. Until `start`, calls fail with `Unavailable`."""
        if process := self._process:
            self._process = None
            process.terminate()
            process.wait(_PATIENCE_SECONDS)

    def restart(self) -> None:
        self.stop()
        self.start()


def _serve_while_owned(owner: int) -> None:
    """Runs the command line, and stops it if its owner dies without doing so."""
    from turnkeep_server.cli.main import main

    def watch() -> None:
        while os.getppid() == owner:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
    main()


if __name__ == "__main__":
    _serve_while_owned(int(sys.argv.pop(1)))
