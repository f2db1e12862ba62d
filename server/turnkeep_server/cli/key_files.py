"""The two secrets that a data folder holds beside its cluster: master.key and api.key."""

import base64
import fcntl
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from turnkeep_server.errors import StartupError

# A variable and never a flag, because every user of a machine can read a command line.
_MASTER_KEY_VARIABLE = "TURNKEEP_MASTER_KEY"
_MASTER_KEY_BYTES = 32
_MAKE_ONE = "make one with `openssl rand -base64 32`"


def prepare_folder(folder: Path) -> None:
    """Gives a folder its master key before it has data. A key made later could decrypt nothing."""
    from turnkeep_server.store.cluster import has_cluster

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.environ.get(_MASTER_KEY_VARIABLE) and not has_cluster(folder):
            # Linking never overwrites, so commands that start together all end up with the first one's key.
            with suppress(FileExistsError):
                _write_secret(folder / "master.key", _new_master_key(), os.link)
    except OSError as error:
        raise StartupError(f"cannot use {folder} as the data folder: {error.strerror}") from error


def master_key(folder: Path | None) -> bytes:
    """One key, or during a rotation several end to end, the newest first."""
    if text := os.environ.get(_MASTER_KEY_VARIABLE):
        return _decode(text, _MASTER_KEY_VARIABLE)
    if folder is None:
        raise StartupError(f"--database-url needs {_MASTER_KEY_VARIABLE}; for a new database, {_MAKE_ONE}")
    prepare_folder(folder)
    path = folder / "master.key"
    if not path.exists():
        raise StartupError(
            f"{folder} holds data but no master.key. Put the file back, or set {_MASTER_KEY_VARIABLE}"
        )
    return read_master_key(path)


def master_key_file(folder: Path | None) -> Path | None:
    """None when the key comes from the environment."""
    return folder / "master.key" if folder and not os.environ.get(_MASTER_KEY_VARIABLE) else None


def read_master_key(path: Path) -> bytes:
    return _decode(path.read_text(errors="replace"), str(path))


def retired_keys_file(path: Path) -> Path:
    return path.with_name("retired-master.keys")


@contextmanager
def renewed(path: Path) -> Iterator[bytes]:
    """Yields the file's keys with a new one first. If the block succeeds, the file keeps only that one."""
    with path.with_name("master.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        keys = _split(path.read_text())
        # A file with several is an interrupted rotation, which goes on with the key that it chose.
        if len(keys) == 1:
            keys.insert(0, _new_master_key())
            _write_secret(path, "\n".join(keys), os.replace)
        yield read_master_key(path)
        retired = retired_keys_file(path)
        earlier = _split(retired.read_text()) if retired.exists() else []
        _write_secret(retired, "\n".join(dict.fromkeys(keys[1:] + earlier)), os.replace)
        _write_secret(path, keys[0], os.replace)


def api_key_path(folder: Path) -> Path:
    return folder / "api.key"


async def ensure_api_key(folder: Path, database_url: str) -> None:
    """Leaves a key in api.key that this database accepts, for clients on the same machine."""
    from turnkeep_server.store.api_keys import ApiKeys
    from turnkeep_server.store.database import open_database

    path = api_key_path(folder)
    async with open_database(database_url) as database:
        keys = ApiKeys(database)
        if not (path.exists() and await keys.find(path.read_text(errors="replace").strip())):
            _write_secret(path, await keys.create("default", "service"), os.replace)


def _new_master_key() -> str:
    return base64.b64encode(secrets.token_bytes(_MASTER_KEY_BYTES)).decode()


def _split(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _decode(text: str, source: str) -> bytes:
    with suppress(ValueError):
        keys = [base64.b64decode(key, validate=True) for key in _split(text)]
        if {len(key) for key in keys} == {_MASTER_KEY_BYTES}:
            return b"".join(keys)
    raise StartupError(f"{source} must hold {_MASTER_KEY_BYTES} bytes in base64; for new data, {_MAKE_ONE}")


def _write_secret(path: Path, secret: str, publish: Callable[[Path, Path], None]) -> None:
    """The file appears whole, on disk and with mode 0600, or not at all."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with open(descriptor, "w") as file:
            print(secret, file=file, flush=True)
            os.fsync(descriptor)
        publish(draft, path)
        # The database may come to depend on this key, so its name must survive a power cut too.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    finally:
        draft.unlink(missing_ok=True)
