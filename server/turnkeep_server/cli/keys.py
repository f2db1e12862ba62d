"""`turnkeep keys`: API keys, managed straight in the database."""

from datetime import datetime
from typing import Annotated

import typer

from turnkeep_server.cli.storage import DatabaseUrl, DataDir, on_database
from turnkeep_server.cli.tables import print_table
from turnkeep_server.errors import StartupError

app = typer.Typer(help="Manage API keys.")

Tenant = Annotated[str, typer.Option(envvar="TURNKEEP_TENANT", metavar="NAME", help="The tenant's name.")]


@app.command()
def create(
    tenant: Tenant,
    role: Annotated[
        str,
        typer.Option("--role", envvar="TURNKEEP_ROLE", metavar="ROLE", help="service, support or admin."),
    ] = "service",
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Make a key and print it. Only its hash is stored, so it cannot be shown again."""
    from turnkeep_server.store.api_keys import ROLES, ApiKeys

    if role not in ROLES:
        raise typer.BadParameter(f"choose one of {', '.join(ROLES)}", param_hint="--role")
    print(
        on_database(
            data_dir, database_url, lambda database: ApiKeys(database).create(tenant, role), create=True
        )
    )


@app.command("list")
def list_keys(
    tenant: Annotated[
        str | None, typer.Option(envvar="TURNKEEP_TENANT", metavar="NAME", help="Only this tenant's.")
    ] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Show each key's id, tenant and role, and when it was made and revoked."""
    from turnkeep_server.store.api_keys import ApiKeys

    keys = on_database(data_dir, database_url, lambda database: ApiKeys(database).listed(tenant))
    rows = ((*names, _time(created), _time(revoked)) for *names, created, revoked in keys)
    print_table(("ID", "TENANT", "ROLE", "CREATED", "REVOKED"), rows)


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(metavar="ID", help="As `keys list` shows it, or the whole key.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Revoke a key. Every server refuses it, and ends its streams, within 5 seconds."""
    from turnkeep_server.store.api_keys import ApiKeys

    if not on_database(data_dir, database_url, lambda database: ApiKeys(database).revoke(key_id)):
        raise StartupError("there is no key with that id; see `turnkeep keys list`")


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}" if moment else "-"
