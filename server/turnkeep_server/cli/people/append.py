"""`turnkeep append`."""

import re
import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from turnkeep_server.cli.escaping import label
from turnkeep_server.cli.people.arguments import AsJson, ConversationId, UserId
from turnkeep_server.cli.people.screen import Screen
from turnkeep_server.errors import InvalidArgument

if TYPE_CHECKING:
    from turnkeep import Client

_MOST_MIB = 16


def append(
    client: "Client",
    user: UserId,
    conversation: ConversationId,
    text: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="Default, or -: standard input.", show_default=False)
    ] = "-",
    role: Annotated[
        Literal["user", "assistant", "system", "developer"], typer.Option(help="Who speaks.")
    ] = "user",
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The speaker's name.")] = "",
    pin: Annotated[bool, typer.Option("--pin", help="Keep the turn in every context.")] = False,
    turn_id: Annotated[
        str, typer.Option("--id", metavar="ID", help="With an id, running it again stores nothing more.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Store one turn of text. The first creates the conversation."""
    with Screen() as screen:
        if text == "-":
            text = _standard_input(screen)
        if not text:
            raise InvalidArgument("the text", "is empty; give it as an argument or on standard input")
        chat = client.conversation(user, conversation)
        stored = chat.append(text, role=role, name=name, pinned=pin, id=turn_id)
        if as_json:
            screen.json(stored)
        else:
            screen.line(f"Stored as #{stored.seqs[0]} in {label(conversation)}.")


def _standard_input(screen: Screen) -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        screen.note("Type the text, then Ctrl-D on a new line.")
    data = sys.stdin.buffer.read((_MOST_MIB << 20) + 1)
    if len(data) > _MOST_MIB << 20:
        raise InvalidArgument("standard input", f"is over {_MOST_MIB} MiB, the limit for a turn")
    remedy = "convert it first, for example with iconv"
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidArgument("standard input", f"is not UTF-8 at byte {error.start}; {remedy}") from None
    if "\0" in text:
        raise InvalidArgument("standard input", f"holds NUL bytes, so it is binary or UTF-16; {remedy}")
    # `echo` and editors end the last line. That is no part of what was said.
    return re.sub(r"\r?\n\Z", "", text)
