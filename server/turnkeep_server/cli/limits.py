"""`turnkeep limits`: tenants' rate limits, managed straight in the database."""

from typing import Annotated

import typer

from turnkeep_server.cli.keys import Tenant
from turnkeep_server.cli.storage import DatabaseUrl, DataDir, on_database
from turnkeep_server.cli.tables import print_table
from turnkeep_server.errors import StartupError

app = typer.Typer(help="Limit how fast a tenant may call. Running servers follow within two seconds.")


@app.command("set")
def set_limit(
    tenant: Tenant,
    calls_per_second: Annotated[
        int,
        typer.Option(
            envvar="TURNKEEP_CALLS_PER_SECOND",
            min=1,
            max=1_000_000,
            help="On each server, over all of its workers and the tenant's keys.",
        ),
    ],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Set a tenant's limit."""
    from turnkeep_server.store.api_keys import ApiKeys
    from turnkeep_server.store.database import Database
    from turnkeep_server.store.rate_limits import RateLimits

    async def put(database: Database) -> None:
        # A misspelt name would otherwise look like a limit in force.
        if not await ApiKeys(database).listed(tenant):
            raise StartupError(f"no key has the tenant {tenant!r}; see `turnkeep keys list`")
        await RateLimits(database).put(tenant, calls_per_second)

    on_database(data_dir, database_url, put)


@app.command()
def remove(tenant: Tenant, data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Lift a tenant's limit."""
    from turnkeep_server.store.rate_limits import RateLimits

    if not on_database(data_dir, database_url, lambda database: RateLimits(database).remove(tenant)):
        raise StartupError(f"the tenant {tenant!r} has no limit; see `turnkeep limits list`")


@app.command("list")
def list_limits(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Show the tenants that have a limit."""
    from turnkeep_server.store.rate_limits import RateLimits

    limits = on_database(data_dir, database_url, lambda database: RateLimits(database).all())
    print_table(("TENANT", "CALLS/S"), ((tenant, str(rate)) for tenant, rate in limits.items()))
