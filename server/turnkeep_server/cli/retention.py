"""`turnkeep retention`: how long each tenant's data is kept, managed straight in the database."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.keys import Tenant
from turnkeep_server.cli.storage import DatabaseUrl, DataDir, on_database
from turnkeep_server.cli.tables import print_table
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep_server.store.database import Database
    from turnkeep_server.store.retention import Policy

app = typer.Typer(help="Limit how long a tenant's data is kept. By default, everything is.")

_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
_FOREVER = "forever"


def _limit(what: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        metavar="TIME", help=f"{what}: such as 30d, 12h, 15min or 90s, or {_FOREVER}. Default: as it is."
    )
    return option


@app.command("set")
def set_policy(
    tenant: Tenant,
    idle: Annotated[str | None, _limit("Erase a conversation that has not changed for this long")] = None,
    turn_age: Annotated[str | None, _limit("Erase a turn at this age")] = None,
    audit: Annotated[str | None, _limit("Delete an audit record at this age")] = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Change a tenant's limits. They also apply to what is stored already, at once and for good."""
    from turnkeep_server.store.api_keys import ApiKeys
    from turnkeep_server.store.retention import Policy, Retention

    given = {"idle": idle, "turn_age": turn_age, "audit": audit}
    changes = {name: _seconds(text, name) for name, text in given.items() if text is not None}
    if not changes:
        raise typer.BadParameter("give --idle, --turn-age or --audit")

    async def put(database: "Database") -> "Policy":
        if not await ApiKeys(database).listed(tenant):
            raise StartupError(f"no key has the tenant {tenant!r}; see `turnkeep keys list`")
        retention = Retention(database)
        policy = (await retention.policies()).get(tenant, Policy())._replace(**changes)
        await retention.put(tenant, policy)
        return policy

    _print({tenant: on_database(data_dir, database_url, put)})


@app.command("list")
def list_policies(data_dir: DataDir = None, database_url: DatabaseUrl = None) -> None:
    """Show the tenants that have a limit."""
    from turnkeep_server.store.retention import Retention

    _print(on_database(data_dir, database_url, lambda database: Retention(database).policies()))


def _seconds(text: str, name: str) -> int | None:
    from turnkeep_server.store.retention import MAX_SECONDS

    if text == _FOREVER:
        return None
    # There is no bare number and no "m": whoever meant days or months would lose their data.
    match = re.fullmatch(rf"([0-9]{{1,10}})({'|'.join(_UNITS)})", text)
    if not match or not 0 < (seconds := int(match[1]) * _UNITS[match[2]]) <= MAX_SECONDS:
        raise typer.BadParameter(
            f"write a whole number and d, h, min or s, from 1s to 36500d, or {_FOREVER}",
            param_hint=f"--{name.replace('_', '-')}",
        )
    return seconds


def _print(policies: "dict[str, Policy]") -> None:
    rows = ((tenant, *map(_written, policy)) for tenant, policy in policies.items())
    print_table(("TENANT", "IDLE", "TURN-AGE", "AUDIT"), rows)


def _written(seconds: int | None) -> str:
    if seconds is None:
        return _FOREVER
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if not seconds % size)
