"""Creates, starts and stops one PostgreSQL cluster. The caller lets one process do so at a time."""

import fcntl
import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from turnkeep_server.errors import StartupError
from turnkeep_server.store.cluster.programs import program_folder

# With no TCP listener, the port only names the socket.
_PORT = 5432
_SOCKET = f".s.PGSQL.{_PORT}"
_ROLE = "turnkeep"
_PATIENCE_SECONDS = 300
_POLL_SECONDS = 0.02

# On the command line, these win over any edit to postgresql.conf.
_SETTINGS = ("--listen_addresses=", f"--port={_PORT}", "--fsync=on", "--synchronous_commit=on")
# Written to postgresql.conf once, for the operator to change.
_TUNING = """
max_connections = 400
log_checkpoints = off
# An error's detail line can quote a row.
log_error_verbosity = terse
"""


def url_of(sockets: Path) -> str:
    return f"postgresql://{_ROLE}@{quote(str(sockets), safe='')}:{_PORT}/postgres"


class Postmaster:
    """The cluster in `folder`/postgres.

    Every process of the cluster inherits a lock on that directory, and the lock is what "running" means here.
    The number in postmaster.pid cannot say: it outlives a reboot, and a copy of the folder copies it.
    """

    def __init__(self, folder: Path) -> None:
        self._data = folder / "postgres"
        self._log = folder / "postgres.log"
        self._child: subprocess.Popen[bytes] | None = None

    def exists(self) -> bool:
        return self._data.exists()

    def create(self) -> None:
        """Builds the cluster under another name, so that an interrupted attempt is never taken for data."""
        programs = program_folder()
        for abandoned in self._data.parent.glob("postgres.draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = self._data.with_name(f"postgres.draft-{os.urandom(4).hex()}")
        draft.mkdir(mode=0o700)
        options = ["--encoding=UTF8", "--locale=C", "--data-checksums", f"--username={_ROLE}"]
        # Only the owner of the data can enter the socket's folder, so a password would guard nothing more.
        options += ["--auth-local=trust", "--auth-host=reject"]
        if self._spawn(programs / "initdb", draft, options).wait() != 0:
            raise self._failure("could not create its cluster")
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write(_TUNING)
        draft.rename(self._data)
        with _opened(self._data.parent) as parent:
            os.fsync(parent)

    def is_running(self) -> bool:
        if self._child and self._child.poll() is not None:
            self._child = None
        with _opened(self._data) as directory:
            try:
                fcntl.flock(directory, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            return False

    def start(self, sockets: Path) -> None:
        """Returns once the cluster takes connections in `sockets`, whoever started it."""
        launched = False
        for _ in self._polls("start"):
            if not self.is_running():
                if launched:
                    raise self._failure("did not start")
                self._launch(sockets)
                launched = True
            elif self._pid_file()[7:] == ["ready"] and self._accepts(sockets):
                return

    def stop(self) -> None:
        if self.is_running() and (lines := self._pid_file()):
            with suppress(ProcessLookupError):
                os.kill(int(lines[0]), signal.SIGINT)
        for _ in self._polls("stop"):
            if not self.is_running():
                break
        if self._child:
            self._child.wait()

    def _launch(self, sockets: Path) -> None:
        programs = program_folder(int((self._data / "PG_VERSION").read_text()))
        # Copying or unpacking a folder often widens its mode, and PostgreSQL then refuses it.
        self._data.chmod(0o700)
        account = _account_for(self._data)
        owner = account.pw_uid if account else os.geteuid()
        try:
            sockets.mkdir(mode=0o700)
        except FileExistsError:
            if sockets.lstat().st_uid != owner:
                raise StartupError(f"{sockets} now belongs to another user; restart Turnkeep") from None
        else:
            os.chown(sockets, owner, -1)
        # Nothing runs here, but PostgreSQL would believe these if their number now names another process.
        for stale in (self._data / "postmaster.pid", sockets / f"{_SOCKET}.lock"):
            stale.unlink(missing_ok=True)
        self._child = self._spawn(programs / "postgres", self._data, ["-k", str(sockets), *_SETTINGS])

    def _spawn(self, program: Path, data: Path, options: list[str]) -> subprocess.Popen[bytes]:
        account = _account_for(data)
        if account and data.stat().st_uid != account.pw_uid:
            # The directory goes last: its owner is the sign that the rest is done.
            for path in (*data.rglob("*"), data):
                os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
        with _opened(data) as directory, open(self._log, "ab", opener=open_private) as log:
            fcntl.flock(directory, fcntl.LOCK_EX)
            # Through the descriptor, another account reaches the data even under a home that it cannot enter.
            shortcut = Path(f"/proc/self/fd/{directory}")
            return subprocess.Popen(
                [program, "-D", shortcut if shortcut.exists() else data, *options],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[directory],
                cwd="/",
                # Neither the master key nor a PG* variable meant for another database gets through.
                env={"LC_ALL": "C", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
                # Ctrl-C goes to the whole process group, and draining calls still need the database.
                start_new_session=True,
                user=account.pw_uid if account else None,
                group=account.pw_gid if account else None,
                extra_groups=[] if account else None,
            )

    def _accepts(self, sockets: Path) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(str(sockets / _SOCKET))
            except ConnectionRefusedError:
                return False
            except FileNotFoundError:
                raise StartupError(
                    f"the PostgreSQL of {self._data.parent} is running, but its socket in {sockets} is out "
                    "of reach. Stop the Turnkeep that uses the folder, or run this command beside it"
                ) from None
        return True

    def _pid_file(self) -> list[str]:
        try:
            text = (self._data / "postmaster.pid").read_text(errors="replace")
        except FileNotFoundError:
            return []
        return [line.strip() for line in text.splitlines()]

    def _polls(self, goal: str) -> Iterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            yield
            time.sleep(_POLL_SECONDS)
        raise self._failure(f"did not {goal} in {_PATIENCE_SECONDS} seconds")

    def _failure(self, what: str) -> StartupError:
        lines = self._log.read_text(errors="replace").splitlines()[-8:]
        causes = [line for line in lines if any(mark in line for mark in ("FATAL", "PANIC", "error"))]
        cause = (causes or lines or ["it gave no reason"])[-1]
        return StartupError(f"PostgreSQL {what}: {cause} (see {self._log})")


def open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _opened(directory: Path) -> Iterator[int]:
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _account_for(data: Path) -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root, so root borrows an account: the data's owner if there is one."""
    if os.geteuid() != 0:
        return None
    if owner := data.stat().st_uid:
        with suppress(KeyError):
            return pwd.getpwuid(owner)
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            return pwd.getpwnam(name)
    raise StartupError("PostgreSQL cannot run as root, and there is no `postgres` or `nobody` account to use")
