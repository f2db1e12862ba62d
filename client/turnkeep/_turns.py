"""From what a caller has (text, a provider's message, a Turn) to the turns of a request."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol, TypedDict, Unpack

from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from turnkeep import _providers
from turnkeep._names import FORMATS, ROLES, FormatName, RoleName
from turnkeep.errors import InvalidArgument
from turnkeep.v1.memory_pb2 import AppendTurnRequest
from turnkeep.v1.turn_pb2 import Format, Turn


class SdkObject(Protocol):
    def model_dump(self) -> dict[str, Any]: ...


Message = str | Turn | Mapping[str, Any] | SdkObject
Messages = Message | Sequence[Message]


class TurnFields(TypedDict, total=False):
    """`role` is that of text, and `format` that of dicts. The rest is set on every turn."""

    role: RoleName
    format: FormatName | None
    id: str
    name: str
    pinned: bool
    model: str
    prompt_version: str
    metadata: Mapping[str, str]


def make_turns(*messages: Messages, **fields: Unpack[TurnFields]) -> list[Turn]:
    """The turns that `append` would send, ids included, so appending them twice stores them once."""
    turns = AppendTurnRequest().turns
    add_turns(turns, messages, **fields)
    return list(turns)


def one_turn(message: Message, **fields: Any) -> Turn:
    turns = AppendTurnRequest().turns
    add_turns(turns, [message], **fields)
    if len(turns) != 1:
        raise InvalidArgument.about("message", f"makes {len(turns)} turns; pass one message or output item")
    return turns[0]


def text_of(turn: Turn) -> str:
    """A turn's text parts, without its media, reasoning, tool calls and results."""
    return "".join(part.text for part in turn.parts)


def add_turns(
    turns: "RepeatedCompositeFieldContainer[Turn]",
    messages: Iterable[Messages],
    role: RoleName = "user",
    format: FormatName | None = None,
    id: str = "",
    **fields: Any,
) -> None:
    """Builds turns inside the request, so that text is copied once and the caller's objects never change."""
    for message in messages:
        _add(turns, message, role, FORMATS[format])
    shared = Turn(**fields) if fields else None
    for index, turn in enumerate(turns):
        if shared is not None:
            turn.MergeFrom(shared)
        if not turn.id:
            turn.id = (f"{id}.{index}" if index else id) if id else os.urandom(12).hex()


def _add(
    turns: "RepeatedCompositeFieldContainer[Turn]", message: Any, role: RoleName, format: Format
) -> None:
    if isinstance(message, str):
        try:
            turns.add(role=ROLES[role]).parts.add().text = message
        except UnicodeError:
            problem = "holds half of a surrogate pair, which is not Unicode text"
            raise InvalidArgument.about(f"turns[{len(turns) - 1}]", problem) from None
    elif isinstance(message, Turn):
        turns.append(message)
    elif isinstance(message, Mapping):
        _add_native(turns, message, format)
    elif hasattr(message, "model_dump"):
        format = _providers.format_of(type(message)) or format
        items, model = _providers.messages_in(message, format)
        for item in items:
            _add_native(turns, item, format).model = model
    elif isinstance(message, Sequence) and not isinstance(message, bytes | bytearray | memoryview):
        for item in message:
            _add(turns, item, role, format)
    else:
        problem = f"is of type {type(message).__name__}; pass text, a Turn, a dict or an SDK's object"
        raise InvalidArgument.about(f"turns[{len(turns)}]", problem)


def _add_native(turns: "RepeatedCompositeFieldContainer[Turn]", message: object, format: Format) -> Turn:
    if not format:
        raise InvalidArgument.about(
            "format", 'is needed for a provider\'s message, as in format="openai_chat"'
        )
    try:
        encoded = _providers.to_json(message)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument.about(f"turns[{len(turns)}]", f"cannot be written as JSON: {error}") from None
    # Protobuf takes UTF-8 bytes for a string, which saves decoding them.
    return turns.add(native={"format": format, "json": encoded})
