"""`turnkeep show`."""

from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.people.arguments import AsJson, ConversationId, UserId
from turnkeep_server.cli.people.screen import Screen, counted

if TYPE_CHECKING:
    from turnkeep import Client, Turn

_PAGE_SIZE = 1000


def show(
    client: "Client",
    user: UserId,
    conversation: ConversationId,
    last: Annotated[
        int, typer.Option("--last", "-n", min=1, max=_PAGE_SIZE, metavar="N", help="How many of the newest.")
    ] = 20,
    everything: Annotated[bool, typer.Option("--all", help="Every turn, as it arrives.")] = False,
    branches: Annotated[
        bool, typer.Option("--branches", help="Include turns that are off the current path.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a conversation's newest turns, or all of them."""
    from turnkeep_server.cli.people.transcript import print_turn

    chat = client.conversation(user, conversation)
    turns: Iterable[Turn]
    with Screen() as screen:
        if everything:
            turns = chat.list_turns(all_branches=branches, page_size=_PAGE_SIZE)
        else:
            newest = chat.list_turns(all_branches=branches, newest_first=True, page_size=last)
            turns = list(islice(newest, last))[::-1]
            if turns and (turns[0].seq > 1 if branches else turns[0].parent_seq):
                screen.note(f"The newest {counted(last, 'turn')}. --all shows the earlier ones too.")
        empty = True
        for turn in turns:
            if as_json:
                screen.json(turn)
            elif branches and turn.parent_seq != turn.seq - 1:
                print_turn(screen, turn, f"follows #{turn.parent_seq}" if turn.parent_seq else "a new start")
            else:
                print_turn(screen, turn)
            empty = False
        if empty:
            screen.note("The conversation has no turns.")
