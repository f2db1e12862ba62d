"""`turnkeep distribute`."""

from typing import Annotated

import typer

from turnkeep_server.cli.storage import DatabaseUrl, data_folder
from turnkeep_server.errors import StartupError


def distribute(
    database_url: DatabaseUrl = None,
    shards: Annotated[
        int | None,
        typer.Option(
            envvar="TURNKEEP_SHARDS",
            min=1,
            max=64_000,
            metavar="N",
            help="How many pieces the users are split into, the first time. Default: citus.shard_count.",
        ),
    ] = None,
) -> None:
    """Spread the tables over the workers of a Citus coordinator. Safe to repeat."""
    import asyncio

    from turnkeep_server.store import distribution

    if database_url is None or data_folder(None, database_url):
        raise StartupError("give the Citus coordinator's URL with --database-url")

    tables = asyncio.run(distribution.distribute(database_url, shards))
    for name, sharded in tables.items():
        print(name, "is sharded by user" if sharded else "is copied to every node")
    if not tables:
        print("every table is already distributed")
