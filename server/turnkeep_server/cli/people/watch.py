"""`turnkeep watch`."""

from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.arguments import AsJson, ConversationId, UserId
from turnkeep_server.cli.people.screen import Screen
from turnkeep_server.errors import StartupError

if TYPE_CHECKING:
    from turnkeep import Client


def watch(
    client: "Client",
    user: UserId,
    conversation: ConversationId,
    after: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**63 - 1, metavar="VERSION", help="Begin after this version; 0 for all. Default: now."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print a conversation's changes as they happen."""
    from turnkeep import NotFound
    from turnkeep_server.cli.people.events import Narrator

    chat = client.conversation(user, conversation)
    # Read first, so that nothing written after the announcement can be missed.
    now = chat.get().version
    start = now if after is None else after
    with Screen() as screen:
        if start <= now:
            screen.note(f"Watching {label(conversation)} after version {start}. Ctrl-C stops.")
        tell = screen.json if as_json else Narrator(screen).tell
        try:
            for event in chat.watch(start):
                tell(event)
                screen.flush()
        except NotFound:
            raise StartupError("the conversation was forgotten") from None
