"""`turnkeep search`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.arguments import AsJson, UserId
from turnkeep_server.cli.people.screen import Screen

if TYPE_CHECKING:
    from turnkeep import Client

_EXCERPT_CHARACTERS = 220
_LEAD_CHARACTERS = 60
_MOST_WORDS = 16


def search(
    client: "Client",
    user: UserId,
    words: Annotated[list[str], typer.Argument(metavar="QUERY...", help="What to look for.")],
    conversation: Annotated[
        str | None, typer.Option("--in", metavar="CONVERSATION", help="Default: all of the user's.")
    ] = None,
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, max=100, metavar="N", help="The most turns to print.")
    ] = 10,
    as_json: AsJson = False,
) -> None:
    """Find a user's turns, the best match first."""
    from turnkeep_server.cli.people.transcript import INDENT, heading, passages

    query = " ".join(words)
    scope = client.user(user) if conversation is None else client.conversation(user, conversation)
    hits = scope.search(query, limit=limit)
    with Screen() as screen:
        for hit in hits:
            if as_json:
                screen.json(hit)
                continue
            screen.line(label(hit.conversation_id), " ", *heading(hit.turn))
            text = " ".join(passage for passage, _ in passages(hit.turn.parts))
            screen.paragraph(_excerpt(text, query), indent=INDENT)
        if not hits:
            screen.note("No turn matches.")


def _excerpt(text: str, query: str) -> str:
    """A long turn is cut to the place where it has the longest piece of the query."""
    start = 0
    if len(text) > _EXCERPT_CHARACTERS:
        words = sorted(re.findall(r"\w+", query), key=len, reverse=True)[:_MOST_WORDS]
        # The server matches stems, and pairs of characters in scripts without spaces.
        stems = [word[:-3] for word in words if len(word) > 6]
        pairs = [word[at : at + 2] for word in words if not word.isascii() for at in range(len(word) - 1)]
        pieces = sorted([*words, *stems, *pairs[:_MOST_WORDS]], key=len, reverse=True)
        places = (re.search(re.escape(piece), text, re.IGNORECASE) for piece in pieces)
        start = next((max(place.start() - _LEAD_CHARACTERS, 0) for place in places if place), 0)
    end = start + _EXCERPT_CHARACTERS
    return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
