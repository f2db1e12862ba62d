"""The two secrets that a data folder holds beside its cluster: master.key and api.key."""

import base64
import os
import secrets
import tempfile
from collections.abc import Callable
from contextlib import suppress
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
            key = base64.b64encode(secrets.token_bytes(_MASTER_KEY_BYTES)).decode()
            # Linking never overwrites, so commands that start together all end up with the first one's key.
            with suppress(FileExistsError):
                _write_secret(folder / "master.key", key, os.link)
    except OSError as error:
        raise StartupError(f"cannot use {folder} as the data folder: {error.strerror}") from error


def master_key(folder: Path | None) -> bytes:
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
    return _decode(path.read_text(errors="replace"), str(path))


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


def _decode(text: str, source: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(text.strip(), validate=True)) == _MASTER_KEY_BYTES:
            return key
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
    finally:
        draft.unlink(missing_ok=True)
