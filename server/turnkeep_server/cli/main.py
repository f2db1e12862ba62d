"""The `turnkeep` command.

Command modules import gRPC, asyncpg and the rest inside their functions, so each pays only for what it uses.
"""

import re
import sys
from typing import Annotated, NoReturn

import typer

from turnkeep_server.cli import (
    citus,
    erasures,
    health,
    keys,
    limits,
    people,
    retention,
    rotation,
    serve,
    transfer,
)
from turnkeep_server.cli.escaping import inert
from turnkeep_server.cli.logs import start_logging
from turnkeep_server.errors import TurnkeepError

app = typer.Typer(
    help="Turnkeep remembers conversations for LLM services.",
    add_completion=False,
    # Typer's own tracebacks can show local variables, and those hold keys.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(serve.serve)
people.add_commands(app)
app.command()(health.health)
app.command()(transfer.export)
app.command("import")(transfer.import_)
app.add_typer(keys.app, name="keys")
app.add_typer(limits.app, name="limits")
app.add_typer(retention.app, name="retention")
app.add_typer(erasures.app, name="erasures")
app.command()(rotation.rotate_master_key)
app.command()(citus.distribute)

_PASSWORD = re.compile(r"(://[^:/\s]*:)\S*(?=@)|(password=)[^&\s]*")


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        from turnkeep_server import __version__

        print(f"turnkeep {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> NoReturn:
    start_logging()
    try:
        sys.exit(app(prog_name="turnkeep", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), error.exit_code)
    except (TurnkeepError, OSError) as error:
        _fail(str(error), 1)
    except typer.Abort:
        _fail("cancelled", 1)


def _fail(message: str, status: int) -> NoReturn:
    # A usage error quotes what was typed, which may be a database URL given to the wrong flag.
    line = _PASSWORD.sub(r"\1\2***", " ".join(message.split()))
    print(f"turnkeep: {inert(line)}", file=sys.stderr)
    sys.exit(status)
