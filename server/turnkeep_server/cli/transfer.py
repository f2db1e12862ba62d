"""`turnkeep export` and `turnkeep import`: a user's data as JSON Lines, through the API."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from turnkeep_server.cli.people.screen import counted
from turnkeep_server.cli.remote import Address, Ca, Cert, Key, UseTls, connected
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep.v1.transfer_pb2 import Record
    from turnkeep_server.cli.json_values import Problem

_MAX_PROBLEMS_SHOWN = 100


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write. Only you can read it.")],
    user: Annotated[str, typer.Option("--user", metavar="ID", help="Whose data to export.")],
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    address: Address = None,
    tls: UseTls = False,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
) -> None:
    """Write everything that is held about a user to FILE, unencrypted, as JSON Lines."""
    import tempfile

    if str(file) == "-":
        raise StartupError("an export cannot go to standard output; name a file")
    if file.exists() and not (force and file.is_file()):
        raise StartupError(f"{file} exists; choose another name, or replace a file with --force")
    if not file.parent.is_dir():
        raise StartupError(f"there is no folder {file.parent}")
    with connected(address, tls, ca, cert, key) as client:
        # It is made with mode 0600, and takes its name only when it is whole.
        descriptor, partial = tempfile.mkstemp(".partial", f"{file.name}.", file.parent)
        try:
            with open(descriptor, "wb") as output:
                conversations, turns, others = _write(client.user(user).export(), output)
                output.flush()
                os.fsync(descriptor)
            os.replace(partial, file)
        finally:
            Path(partial).unlink(missing_ok=True)
    print(f"Exported {_counts(conversations, turns, others)}.")


def import_(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="An export, or one conversation a line as a provider's request.",
        ),
    ],
    user: Annotated[
        str | None, typer.Option("--user", metavar="ID", help="Whose data it is. Default: as the file says.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check everything, and store nothing.")] = False,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="openai_chat, openai_responses, anthropic or gemini. Default: as each line looks.",
        ),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option("--timezone", metavar="ZONE", help="For times that name none: UTC, Europe/Paris."),
    ] = None,
    address: Address = None,
    tls: UseTls = False,
    ca: Ca = None,
    cert: Cert = None,
    key: Key = None,
) -> None:
    """Store what FILE holds and the server lacks. Safe to repeat. Exits with 1 if anything is left out."""
    from concurrent.futures import ThreadPoolExecutor
    from zoneinfo import ZoneInfo

    from turnkeep._names import FORMATS
    from turnkeep_server.cli.import_batches import IN_FLIGHT, Sender
    from turnkeep_server.cli.import_files import Parcel, Reader
    from turnkeep_server.cli.json_values import read_values
    from turnkeep_server.store.ids import checked_id

    try:
        zone = ZoneInfo(timezone) if timezone else None
    except (KeyError, ValueError):
        raise typer.BadParameter("give a name such as UTC or Europe/Paris", param_hint="--timezone") from None
    if user is not None:
        checked_id(user, "--user")
    on_terminal, problems = sys.stderr.isatty(), 0

    def report(problem: "Problem") -> None:
        nonlocal problems
        problems += 1
        if problems <= _MAX_PROBLEMS_SHOWN or not on_terminal:
            erase_bar = "\r\033[K" if on_terminal else ""
            # The API's name for a provider's message means nothing to whoever saved the file.
            message = re.sub(r"(: turn)?\.native\.json", "", problem.message)
            print(f"{erase_bar}{file}:{problem.line}: {message}", file=sys.stderr)

    with (
        connected(address, tls, ca, cert, key) as client,
        closing(Reader(user, FORMATS[format], zone)) as reader,
        ThreadPoolExecutor(IN_FLIGHT) as threads,
        typer.progressbar(
            length=file.stat().st_size, file=sys.stderr, hidden=not on_terminal, update_min_steps=1 << 16
        ) as bar,
    ):
        sender = Sender(client, threads, dry_run, report)
        for item in reader.parcels(read_values(file, bar.update)):
            sender.add(item) if isinstance(item, Parcel) else report(item)
        sender.finish()
        bar.update(file.stat().st_size)
    totals = sender.totals
    added = _counts(totals.added_conversations, totals.added_turns, totals.added_others)
    sent = _counts(sender.conversations, sender.turns)
    print(f"{'Would add' if dry_run else 'Added'} {added}, of {sent} sent.")
    if totals.expired_turns:
        print(
            f"Too old for the retention limit, and so without text: {counted(totals.expired_turns, 'turn')}."
        )
    if problems:
        raise StartupError(f"{counted(problems, 'problem')} in {file}; mend the file and import it again")


def _write(records: Iterable["Record"], output: BinaryIO) -> tuple[int, int, int]:
    """Returns how many conversations, turns and other things it wrote."""
    from google.protobuf.json_format import MessageToDict

    from turnkeep_server.formats.json_text import dump

    conversations = turns = others = 0
    before = (0, 0)
    for record in records:
        match record.WhichOneof("kind"):
            case "retract":
                size, turns = before
                conversations -= 1
                output.seek(size)
                output.truncate()
                continue
            case "conversation":
                before = output.tell(), turns
                conversations += 1
            case "turn":
                turns += 1
            case "fact" | "membership" | "shared_fact":
                others += 1
        output.write(dump(_in_order(MessageToDict(record, preserving_proto_field_name=True))) + b"\n")
    return conversations, turns, others


def _in_order(value: dict[str, object]) -> dict[str, object]:
    """Protobuf's maps have no order, and equal data should make equal files."""
    for name, inner in value.items():
        if isinstance(inner, dict):
            value[name] = dict(sorted(inner.items())) if name == "metadata" else _in_order(inner)
    return value


def _counts(conversations: int, turns: int, others: int = 0) -> str:
    counts = f"{counted(conversations, 'conversation')} with {counted(turns, 'turn')}"
    return f"{counts}, and {counted(others, 'other record')}" if others else counts
