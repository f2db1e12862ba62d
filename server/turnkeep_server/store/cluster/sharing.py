"""Lets any number of processes use one private cluster: the first starts it and the last stops it."""

import fcntl
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO

from turnkeep_server.errors import StartupError
from turnkeep_server.store.cluster.postmaster import Postmaster, open_private, url_of

logger = logging.getLogger(__name__)

_WATCH_SECONDS = 0.25
_RETRY_SECONDS = 5.0


def has_cluster(folder: Path) -> bool:
    return Postmaster(folder).exists()


@contextmanager
def private_cluster(folder: Path) -> Iterator[str]:
    """Runs the cluster in `folder`, creating it if need be, and yields a URL for asyncpg or libpq.

    The URL holds until the block ends: a cluster that dies meanwhile is started again behind it.
    """
    folder = folder.absolute()
    postmaster = Postmaster(folder)
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Each user holds a shared lock on this file, which the kernel drops however the user ends.
            users = stack.enter_context(open(folder / "postgres.users", "a+", opener=open_private))
            with _turn(folder):
                if not postmaster.exists():
                    postmaster.create()
                sockets = _join(users, postmaster)
                stack.callback(_leave, folder, users, postmaster, sockets)
                postmaster.start(sockets)
        except OSError as error:
            raise StartupError(f"cannot run PostgreSQL in {folder}: {error}") from error
        stack.enter_context(_kept_running(folder, postmaster, sockets))
        yield url_of(sockets)


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Held while starting, stopping, joining or leaving."""
    with open(folder / "postgres.lock", "a", opener=open_private) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _is_alone(users: TextIO) -> bool:
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _join(users: TextIO, postmaster: Postmaster) -> Path:
    """Becomes a user, and returns the socket's folder, which the users' file names for all of them."""
    users.seek(0)
    sockets = Path(users.read())
    # A cluster that a killed owner left running is adopted, as long as its socket is still there.
    if _is_alone(users) and not (postmaster.is_running() and sockets.name and sockets.exists()):
        postmaster.stop()
        # A socket's path has room for about 100 bytes; the data folder and TMPDIR can both be longer.
        sockets = Path("/tmp", f"turnkeep-{secrets.token_hex(8)}")
        users.truncate(0)
        users.write(str(sockets))
        users.flush()
    fcntl.flock(users, fcntl.LOCK_SH)
    return sockets


def _leave(folder: Path, users: TextIO, postmaster: Postmaster, sockets: Path) -> None:
    # Closing within the turn keeps two users who leave together from each leaving the stop to the other.
    with _turn(folder), users:
        if _is_alone(users):
            postmaster.stop()
            # PostgreSQL has emptied it. The name came from a file, so anything left is not ours to delete.
            with suppress(OSError):
                sockets.rmdir()


@contextmanager
def _kept_running(folder: Path, postmaster: Postmaster, sockets: Path) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_WATCH_SECONDS):
            try:
                if not postmaster.is_running():
                    logger.warning("PostgreSQL has stopped; starting it again")
                    with _turn(folder):
                        postmaster.start(sockets)
            except (StartupError, OSError) as error:
                logger.error("%s", error)
                done.wait(_RETRY_SECONDS)

    watcher = threading.Thread(target=watch, name="postgres-watcher", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
