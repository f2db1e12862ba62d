"""`turnkeep keys`: API keys, managed straight in the database."""

from typing import Annotated

import typer

from turnkeep_server.cli.storage import DatabaseUrl, DataDir, reachable_database

app = typer.Typer(help="Manage API keys.")


@app.command()
def create(
    tenant: Annotated[
        str, typer.Option(envvar="TURNKEEP_TENANT", metavar="NAME", help="Whose data the key reaches.")
    ],
    role: Annotated[
        str,
        typer.Option("--role", envvar="TURNKEEP_ROLE", metavar="ROLE", help="service, support or admin."),
    ] = "service",
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    import asyncio

    from turnkeep_server.store.api_keys import ROLES, ApiKeys
    from turnkeep_server.store.database import open_database

    if role not in ROLES:
        raise typer.BadParameter(f"choose one of {', '.join(ROLES)}", param_hint="--role")

    async def new_key(url: str) -> str:
        async with open_database(url) as database:
            return await ApiKeys(database).create(tenant, role)

    with reachable_database(data_dir, database_url) as url:
        print(asyncio.run(new_key(url)), flush=True)
