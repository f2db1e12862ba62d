"""The flags that say where the data is, for every command that opens the database itself."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from turnkeep_server.cli import key_files
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep_server.store.database import Database

T = TypeVar("T")

DataDir = Annotated[
    Path | None,
    typer.Option(
        envvar="TURNKEEP_DATA_DIR",
        metavar="DIR",
        help="Folder for a private PostgreSQL cluster and its keys. Default: turnkeep in your data folder.",
    ),
]
DatabaseUrl = Annotated[
    str | None,
    typer.Option(
        envvar="TURNKEEP_DATABASE_URL",
        metavar="URL",
        help="Your own PostgreSQL, 15 or newer, in place of a private cluster.",
    ),
]


def data_folder(data_dir: Path | None, database_url: str | None) -> Path | None:
    """The private cluster's folder, or None when the database is the operator's own."""
    if database_url is None:
        from platformdirs import user_data_path

        return (data_dir or user_data_path("turnkeep")).expanduser().absolute()
    if data_dir is not None:
        raise StartupError(
            "--data-dir (TURNKEEP_DATA_DIR) and --database-url (TURNKEEP_DATABASE_URL) are both set; keep one"
        )
    if not database_url.startswith(("postgresql://", "postgres://")):
        raise StartupError("--database-url must look like postgresql://USER@HOST:PORT/DATABASE")
    return None


def existing_folder(data_dir: Path | None, database_url: str | None) -> Path | None:
    """As `data_folder`, for a command that would seem to have worked if it ran on a new, empty cluster."""
    from turnkeep_server.store.cluster import has_cluster

    if (folder := data_folder(data_dir, database_url)) and not has_cluster(folder):
        raise StartupError(f"{folder} holds no data; name your server's --data-dir or --database-url")
    return folder


@contextmanager
def reachable_database(data_dir: Path | None, database_url: str | None) -> Iterator[str]:
    """Yields the database's URL, running the private cluster meanwhile if that is the one."""
    from turnkeep_server.store.cluster import private_cluster

    if folder := data_folder(data_dir, database_url):
        key_files.prepare_folder(folder)
        with private_cluster(folder) as url:
            yield url
    elif database_url:
        yield database_url


def on_database(
    data_dir: Path | None,
    database_url: str | None,
    work: "Callable[[Database], Awaitable[T]]",
    *,
    create: bool = False,
) -> T:
    """Runs one command's work. Only with `create` does it make a data folder."""
    import asyncio

    from turnkeep_server.store.database import open_database

    async def run(url: str) -> T:
        async with open_database(url) as database:
            return await work(database)

    if not create:
        existing_folder(data_dir, database_url)
    with reachable_database(data_dir, database_url) as url:
        return asyncio.run(run(url))
