"""`turnkeep erasures`: the ledger of erasures, read and replayed straight in the database."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.storage import DatabaseUrl, DataDir, on_database
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep_server.store.database import Database

app = typer.Typer()

_FOLLOW_SECONDS = 0.5
_FAULTS_SHOWN = 20
_LAST_CURSOR = 2**63 - 1


@app.callback(invoke_without_command=True)
def erasures(
    context: typer.Context,
    after: Annotated[
        int,
        typer.Option(
            metavar="CURSOR", min=0, max=_LAST_CURSOR, help="The `cursor` of the last line handled."
        ),
    ] = 0,
    follow: Annotated[bool, typer.Option("--follow", help="Go on to print new entries.")] = False,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Print what has been erased as JSON Lines. Keep them apart from backups, to replay after a restore."""
    if context.invoked_subcommand:
        # Ignoring one of these would send the subcommand to another database.
        if any(
            getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE"
            for name in context.params
        ):
            raise typer.BadParameter(f"put the options after `{context.invoked_subcommand}`")
        return

    import asyncio

    from turnkeep_server.cli.ledger_lines import line_of
    from turnkeep_server.store.ledger import Ledger

    async def print_entries(database: "Database") -> None:
        ledger, cursor = Ledger(database), after
        while (entries := await ledger.after(cursor)) or follow:
            if entries:
                print("\n".join(map(line_of, entries)), flush=True)
                cursor = entries[-1].cursor
            else:
                await asyncio.sleep(_FOLLOW_SECONDS)

    on_database(data_dir, database_url, print_entries)


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `turnkeep erasures` printed.")],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Erase again what a restore has brought back. Safe to repeat."""
    from turnkeep_server.cli.ledger_lines import entries_in
    from turnkeep_server.store.ledger import Ledger

    async def apply(database: "Database") -> None:
        ledger, total, new, unread = Ledger(database), 0, 0, 0
        for entry in entries_in(file):
            if isinstance(entry, StartupError):
                unread += 1
                if unread <= _FAULTS_SHOWN:
                    print(entry, file=sys.stderr)
            else:
                total += 1
                new += await ledger.replay(entry)
        print(f"entries: {total:,}; applied now: {new:,}; applied before: {total - new:,}")
        if unread:
            raise StartupError(
                f"entries that could not be read: {unread:,}; mend them and replay the file again"
            )

    on_database(data_dir, database_url, apply)


@app.command()
def prune(
    through: Annotated[
        int, typer.Option(metavar="CURSOR", min=0, max=_LAST_CURSOR, help="The last entry to delete.")
    ],
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Delete the entries that every reader has handled, and with them the ids that they name."""
    from turnkeep_server.store.ledger import Ledger

    count = on_database(data_dir, database_url, lambda database: Ledger(database).prune(through))
    print(f"entries deleted: {count:,}")
