"""A framework's messages as turns.

Each turn says its message twice. Neutral parts are what the server counts, searches and summarises, and what
other readers get. An opaque part that costs nothing holds the framework's own JSON, which is what comes back.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypedDict

from turnkeep import ConfigurationError, Conversation, NotFound, Part, Turn, text_of
from turnkeep._names import TrimName
from turnkeep.v1.turn_pb2 import ROLE_ASSISTANT, ROLE_USER, TURN_STATUS_DELETED, Opaque

_TURNS_PER_APPEND = 1000
# How far back a history that is passed in may end, and still be recognised.
_RECENT_TURNS = 50
_SURROGATE = re.compile("[\ud800-\udfff]")


class Budget(TypedDict, total=False):
    """The fields of `ContextOptions` that do not depend on one question or on one provider's format."""

    token_budget: int | None
    reserve_tokens: int
    recall_tokens: int
    tokenizer: str
    token_multiplier: float | None
    trim: TrimName


def checked(conversation: object) -> Conversation:
    # A blocking client serves any thread and any event loop, and frameworks use several of both.
    if not isinstance(conversation, Conversation):
        raise ConfigurationError(
            f"expected `turnkeep.Client().conversation(...)`, not {type(conversation).__name__}. "
            "Async agents take it too, and call it from a thread."
        )
    return conversation


def whole(text: str) -> str:
    """The text without halves of surrogate pairs, which protobuf refuses."""
    return _SURROGATE.sub("\ufffd", text)


def turn_id(*identity: object) -> str:
    """The same for the same message, so that the server stores it once however often it is sent."""
    return hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]


def attach(turn: Turn, framework: str, original: str, tokens: int = 0) -> Turn:
    """Adds the framework's JSON. A tool's turn may hold only results, so there it goes inside the result."""
    _innermost(turn).append(Part(opaque=Opaque(json=f'{{"{framework}":{original}}}', token_count=tokens)))
    return turn


def original_of(turn: Turn, framework: str, revive: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """What `attach` added, or None if the server made the turn, or another writer did."""
    for part in _innermost(turn):
        if part.opaque.json.startswith(f'{{"{framework}":'):
            return json.loads(part.opaque.json, object_hook=revive)[framework]
    return None


def _innermost(turn: Turn) -> Any:
    first = turn.parts[0] if turn.parts else Part()
    return first.tool_result.parts if first.HasField("tool_result") else turn.parts


def newest_turns(conversation: Conversation, page_size: int) -> Iterator[Turn]:
    """The current path backwards, without deleted turns."""
    return (turn for turn in _backwards(conversation, page_size) if turn.status != TURN_STATUS_DELETED)


def _backwards(conversation: Conversation, page_size: int) -> Iterator[Turn]:
    with suppress(NotFound):
        yield from conversation.list_turns(newest_first=True, page_size=page_size)


def past_known_history(conversation: Conversation, turns: list[Turn]) -> list[Turn]:
    """The new turns of a run's input, which may start with a copy of the conversation.

    A copy that has been through a browser has no ids, and often no tool calls. So it is recognised by its
    end: a question and a reply that the conversation has too.
    """
    if not any(turn.role == ROLE_ASSISTANT for turn in turns):
        return turns
    recent: list[Turn] = []
    for turn in _backwards(conversation, _RECENT_TURNS):
        recent.insert(0, turn)
        if len(recent) >= _RECENT_TURNS and (turn.role == ROLE_USER or turn.status == TURN_STATUS_DELETED):
            break
    stored, passed = {reply: index for index, reply in _replies(recent)}, list(_replies(turns))
    matches = [(index, stored[reply]) for index, reply in passed if reply in stored]
    end, stored_end = max(matches, default=(-1, -1))
    if any(turn.status == TURN_STATUS_DELETED for turn in recent[stored_end + 1 :]):
        # The copy may still hold what was deleted, and nothing is left to recognise that by.
        end = passed[-1][0]
    ids = {turn.id for turn in recent}
    return [turn for turn in turns[end + 1 :] if turn.id not in ids]


def _replies(turns: Iterable[Turn]) -> Iterator[tuple[int, tuple[str | None, ...]]]:
    question: str | None = ""
    for index, turn in enumerate(turns):
        if turn.status == TURN_STATUS_DELETED:
            question = None
        elif turn.role == ROLE_USER:
            question = text_of(turn)
        elif turn.role == ROLE_ASSISTANT:
            calls = [part.tool_call.call_id for part in turn.parts if part.HasField("tool_call")]
            yield index, (question, text_of(turn), *calls)


def append(conversation: Conversation, turns: Sequence[Turn]) -> None:
    for start in range(0, len(turns), _TURNS_PER_APPEND):
        conversation.append(turns[start : start + _TURNS_PER_APPEND])


def append_and_read(conversation: Conversation, turns: Sequence[Turn], budget: Budget) -> list[Turn]:
    """The context's turns. It takes one call, unless a long history is being imported."""
    append(conversation, turns[:-_TURNS_PER_APPEND])
    if turns:
        context = conversation.append_and_get_context(turns[-_TURNS_PER_APPEND:], format=None, **budget)
        return _evened(context.turns)
    with suppress(NotFound):
        return _evened(conversation.get_context(format=None, **budget).turns)
    return []


def _evened(turns: Iterable[Turn]) -> list[Turn]:
    """The frameworks need parallel calls in one message and a name on each result, unlike some providers."""
    evened: list[Turn] = []
    names: dict[str, str] = {}
    for turn in turns:
        for part in turn.parts:
            if part.HasField("tool_call"):
                names[part.tool_call.call_id] = part.tool_call.name
            elif part.HasField("tool_result") and not part.tool_result.name:
                part.tool_result.name = names.get(part.tool_result.call_id, "")
        if evened and all(
            each.role == ROLE_ASSISTANT and each.HasField("native") for each in (evened[-1], turn)
        ):
            evened[-1].parts.extend(turn.parts)
        else:
            evened.append(turn)
    return evened
