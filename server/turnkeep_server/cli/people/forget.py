"""`turnkeep forget`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from turnkeep_server.cli.escaping import inert, label
from turnkeep_server.cli.people.arguments import AsJson, UserId
from turnkeep_server.cli.people.conversations import PAGE_SIZE
from turnkeep_server.cli.people.screen import Screen, counted
from turnkeep_server.errors import InvalidArgument, StartupError

if TYPE_CHECKING:
    from turnkeep import Client, Conversation, User


def forget(
    client: "Client",
    user: UserId,
    conversation: Annotated[
        str | None, typer.Argument(metavar="[CONVERSATION]", help="The conversation to erase.")
    ] = None,
    everything: Annotated[bool, typer.Option("--everything", help="Erase all of the user's data.")] = False,
    shared_facts: Annotated[
        bool, typer.Option("--shared-facts", help="With --everything: also facts shared with projects.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a conversation or a whole user, for good. It asks first."""
    from turnkeep.v1.memory_pb2 import ForgetResponse

    # An unset shell variable makes an id empty or absent. Neither may ever mean "the whole user".
    if conversation == "":
        raise InvalidArgument("the conversation's id", "is empty; nothing was forgotten")
    if everything == (conversation is not None):
        raise StartupError("name either one conversation or --everything; nothing was forgotten")
    if shared_facts and not everything:
        raise InvalidArgument("--shared-facts", "goes only with --everything")
    if not (yes or (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())):
        raise StartupError("there is no terminal to ask on; pass --yes to forget without being asked")

    if conversation is None:
        person = client.user(user)
        existed = (yes or _confirm_user(person, shared_facts)) and person.forget(shared_facts=shared_facts)
    else:
        chat = client.conversation(user, conversation)
        existed = (yes or _confirm_conversation(chat)) and chat.forget()
    with Screen() as screen:
        if as_json:
            screen.json(ForgetResponse(existed=existed))
        else:
            screen.paragraph(outcome(user, conversation, existed))


def outcome(user: str, conversation: str | None, existed: bool) -> str:
    if conversation is None:
        done, absent = f"everything about {label(user)}", "no data"
    else:
        done = f"{label(user)}'s conversation {label(conversation)}"
        absent = f"no conversation {label(conversation)}"
    return f"Forgot {done}." if existed else f"Nothing to forget: {label(user)} has {absent}."


def _confirm_conversation(chat: "Conversation") -> bool:
    """False when there is nothing to ask about."""
    from turnkeep import NotFound

    try:
        found = chat.get()
    except NotFound:
        return False
    title = f" ({label(found.title)})" if found.title else ""
    return _confirm(
        f"{label(chat.user_id)}'s conversation {label(chat.conversation_id)}{title}",
        f"{counted(found.turn_count, 'turn')}, and any other branches",
        "its summaries, pins and decisions, and the facts that cite it",
    )


def _confirm_user(user: "User", shared_facts: bool) -> bool:
    conversations = turns = 0
    for conversation in user.list_conversations(page_size=PAGE_SIZE):
        conversations += 1
        turns += conversation.turn_count
    facts = sum(1 for _ in user.list_facts(page_size=PAGE_SIZE))
    return _confirm(
        f"everything about {label(user.user_id)}",
        f"{counted(conversations, 'conversation')} with {counted(turns, 'turn')}, and any other branches",
        f"{counted(facts, 'fact')}, and all summaries, pins, decisions and project memberships",
        "the facts shared with projects" if shared_facts else "the user's id on shared facts, which stay",
    )


def _confirm(what: str, *losses: str) -> bool:
    """Anything but a yes ends the command."""
    for line in (f"This erases {what}:", *(f"  - {loss}" for loss in losses)):
        print(inert(line), file=sys.stderr)
    print("It cannot be undone. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.buffer.readline().strip().lower() not in (b"y", b"yes"):
        raise StartupError("nothing was forgotten")
    return True
