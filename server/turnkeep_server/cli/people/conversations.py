"""`turnkeep conversations`."""

import time
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer
from rich.cells import cell_len

from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.arguments import AsJson, UserId
from turnkeep_server.cli.people.screen import Screen, clipped, padded

if TYPE_CHECKING:
    from turnkeep import Client
    from turnkeep.v1.conversation_pb2 import Conversation

PAGE_SIZE = 200
# That of a UUID. A longer id is never cut, since it is there to be copied: it pushes its own row aside.
_WIDEST_ID = 36


def conversations(
    client: "Client",
    user: UserId,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=1_000_000, metavar="N", help="How many to list.")
    ] = 50,
    everything: Annotated[bool, typer.Option("--all", help="List them all.")] = False,
    project: Annotated[str, typer.Option(metavar="ID", help="Only this project's.")] = "",
    as_json: AsJson = False,
) -> None:
    """List a user's conversations, newest activity first."""
    size = PAGE_SIZE if everything else min(limit + 1, PAGE_SIZE)
    found = iter(client.user(user).list_conversations(project_id=project, page_size=size))
    listed = islice(found, None if everything else limit)
    with Screen() as screen:
        if as_json:
            for conversation in listed:
                screen.json(conversation)
        elif first := list(islice(listed, PAGE_SIZE)):
            _print_table(screen, first, listed)
        else:
            screen.note(f"{label(user)} has no conversations{' in that project' if project else ''}.")
        if next(found, None):
            screen.note("There are more. --all lists them.")


def _print_table(screen: Screen, first: "list[Conversation]", rest: "Iterator[Conversation]") -> None:
    """The first rows set the widths, so that the rest need not be held."""
    ids = min(max(cell_len(label(each.conversation_id)) for each in first), _WIDEST_ID)
    turns = max(len(f"{each.turn_count:,}") for each in first)
    tokens = max(len(f"{each.token_count:,}") for each in first)

    def columns(name: str, turn_count: str, token_count: str, active: str) -> str:
        counts = f"{turn_count:>{max(turns, 5)}}  {token_count:>{max(tokens, 6)}}"
        return f"{padded(name, max(ids, 2))}  {counts}  {active:<8}  "

    screen.line((columns("ID", "TURNS", "TOKENS", "ACTIVE") + "TITLE", "bold"))
    for each in chain(first, rest):
        age = "replying" if each.replying else _age(time.time() - each.active_at.seconds)
        start = columns(label(each.conversation_id), f"{each.turn_count:,}", f"{each.token_count:,}", age)
        screen.line(start, clipped(each.title, max(screen.width - cell_len(start), 10)))


def _age(seconds: float) -> str:
    for unit, length in (("y", 365 * 86_400), ("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"
