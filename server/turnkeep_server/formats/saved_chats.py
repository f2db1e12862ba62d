"""A conversation that was saved as a provider's request, with whatever ids and times were kept beside it."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Any

from turnkeep.v1.transfer_pb2 import Record
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    Format,
)
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.formats import split_request
from turnkeep_server.formats.json_text import Json, dump_text

HISTORY_KEYS = {"messages": FORMAT_OPENAI_CHAT, "input": FORMAT_OPENAI_RESPONSES, "contents": FORMAT_GEMINI}
_ANTHROPIC_BLOCK = re.compile(r"(\w+_)?tool_(use|result)|(redacted_)?thinking|image|document|search_result")
_RESPONSES_ID = re.compile(r"[a-z]+_\w+")


def read_chat(chat: Json, format: Format | None, zone: tzinfo | None) -> tuple[Record, list[Record]]:
    """The conversation, whose id may be empty, and its turns. Uses up `chat`."""
    keys = [key for key in HISTORY_KEYS if chat.get(key) is not None]
    if len(keys) != 1:
        raise InvalidArgument("a conversation", "needs exactly one of `messages`, `input` and `contents`")
    messages = chat[keys[0]] if isinstance(chat[keys[0]], list) else []
    format = format or _format_of(chat, keys[0], messages)
    labels = [_take_labels(message, format) for message in messages]
    natives = split_request(format, chat)
    # The request's system prompt, or its `input` as one string.
    labels[:0] = [(None, None)] * (len(natives) - len(labels))

    time = started = checked_time(chat.get("created_at"), "`created_at`", zone)
    turns = []
    for seq, (native, (name, when)) in enumerate(zip(natives, labels, strict=True), 1):
        record = Record()
        turn = record.turn
        turn.id = f"imported-{seq}" if name is None else checked_name(name, f"the `id` of turn {seq}")
        turn.seq, turn.parent_seq = seq, seq - 1
        turn.native.CopyFrom(native)
        if when is not None:
            time = checked_time(when, f"the `created_at` of turn {seq}", zone)
            started = started or time
        if time:
            turn.created_at.FromDatetime(time)
        turns.append(record)

    header = Record()
    header.conversation.last_seq = len(turns)
    conversation = header.conversation.conversation
    conversation.head_seq = len(turns)
    for key in ("id", "conversation_id"):
        if chat.get(key) is not None:
            conversation.conversation_id = checked_name(chat[key], f"`{key}`")
    if chat.get("title") is not None:
        conversation.title = _text(chat["title"])
    if not isinstance(metadata := chat.get("metadata") or {}, dict):
        raise InvalidArgument("`metadata`", "must be an object")
    conversation.metadata.update({_text(name): _text(value) for name, value in metadata.items()})
    if started:
        conversation.created_at.FromDatetime(started)
    if time := checked_time(chat.get("updated_at"), "`updated_at`", zone) or time:
        conversation.active_at.FromDatetime(time)
    return header, turns


def checked_name(value: object, field: str) -> str:
    """An id, which a table may have held as a number."""
    if type(value) is int:
        return str(value)
    if not (value and isinstance(value, str) and _text(value) == value):
        raise InvalidArgument(field, "must be a whole number, or text that is not empty")
    return value


def _text(value: object) -> str:
    if isinstance(value, str):
        # Protobuf cannot hold half of a surrogate pair.
        return value.encode(errors="replace").decode()
    return dump_text(value)


def _format_of(chat: Json, key: str, messages: list[Any]) -> Format:
    """Anthropic and OpenAI share `messages`. Without anything of Anthropic's own, both read them alike."""
    if key != "messages":
        return HISTORY_KEYS[key]
    anthropic = bool(chat.get("system"))
    for message in messages:
        if not isinstance(message, dict):
            continue
        if message.get("tool_calls") or message.get("role") in ("tool", "function", "developer"):
            if chat.get("system"):
                raise InvalidArgument(
                    "`system`", "is Anthropic's, but the messages are OpenAI's; make it one"
                )
            return FORMAT_OPENAI_CHAT
        if isinstance(content := message.get("content"), list):
            kinds = (str(block.get("type")) for block in content if isinstance(block, dict))
            anthropic = anthropic or any(map(_ANTHROPIC_BLOCK.fullmatch, kinds))
    return FORMAT_ANTHROPIC if anthropic else FORMAT_OPENAI_CHAT


def _take_labels(message: object, format: Format) -> tuple[object, object]:
    """Removes the id and the time, which a provider would refuse. The id that OpenAI gave an item stays."""
    if not isinstance(message, dict):
        return None, None
    name = message.get("id")
    if not (format == FORMAT_OPENAI_RESPONSES and "type" in message and _RESPONSES_ID.fullmatch(str(name))):
        message.pop("id", None)
    return name, message.pop("created_at", None)


def checked_time(value: object, field: str, zone: tzinfo | None) -> datetime | None:
    if value is None:
        return None
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            return datetime.fromtimestamp(value, UTC)
        time = datetime.fromisoformat(value if isinstance(value, str) else "")
        if time.tzinfo is None and zone is None:
            raise InvalidArgument(field, "has no time zone; name one with --timezone, such as UTC")
        return time.replace(tzinfo=time.tzinfo or zone).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise InvalidArgument(
            field, "must be like 2025-01-31T09:30:00Z, or a number of seconds (not milliseconds) since 1970"
        ) from None
