"""The official SDKs' objects as the JSON that their providers accept back.

No SDK is imported: an object is known by the module of its class.
"""

import base64
import datetime
import json
from collections.abc import Iterable, Mapping
from typing import Any

from turnkeep.errors import InvalidArgument
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    FORMAT_UNSPECIFIED,
    Format,
)

_MODULES = {
    "openai.types.chat.": FORMAT_OPENAI_CHAT,
    "openai.types.responses.": FORMAT_OPENAI_RESPONSES,
    "anthropic.": FORMAT_ANTHROPIC,
    "google.genai.": FORMAT_GEMINI,
}


def format_of(kind: type) -> Format:
    for ancestor in kind.__mro__:
        for prefix, format in _MODULES.items():
            if ancestor.__module__.startswith(prefix):
                return format
    return FORMAT_UNSPECIFIED


def messages_in(value: Any, format: Format) -> tuple[list[Any], str]:
    """The messages of an SDK's message or whole response, and the model that wrote them, if it says."""
    model = getattr(value, "model", None) or getattr(value, "model_version", None) or ""
    if format == FORMAT_OPENAI_CHAT:
        message = _first(value.choices, "message") if hasattr(value, "choices") else value
        return [_chat_message(message)], model
    if format == FORMAT_OPENAI_RESPONSES and getattr(value, "object", "").startswith("response"):
        return value.output, model
    if format == FORMAT_ANTHROPIC and hasattr(value, "stop_reason"):
        return [{"role": value.role, "content": value.content}], model
    if format == FORMAT_GEMINI and hasattr(value, "candidates"):
        return [_first(value.candidates, "content")], model
    return [value], ""


def to_json(message: object) -> bytes:
    # UTF-8 cannot hold half of a surrogate pair, and Python's escape for one is also JSON's.
    return _ENCODER.encode(message).encode(errors="backslashreplace")


def _first(alternatives: list[Any] | None, field: str) -> Any:
    message = getattr(alternatives[0], field, None) if alternatives else None
    if message is None:
        raise InvalidArgument.about(
            "turns", "has a response with no message: a blocked one, or a stream's chunk"
        )
    return message


def _chat_message(message: Any) -> dict[str, Any]:
    """Drops what the SDK's `parse` and `stream` add, and what only a response may hold."""
    added = {"parsed": True, "tool_calls": {"__all__": {"index": True, "function": {"parsed_arguments"}}}}
    fields: dict[str, Any] = message.model_dump(exclude_unset=True, exclude=added, warnings=False)
    if not fields.get("tool_calls"):
        fields.pop("tool_calls", None)
    if fields.get("audio"):
        fields["audio"] = {"id": fields["audio"]["id"]}
    return fields


def _plain(value: Any) -> object:
    if hasattr(value, "model_dump"):
        if format_of(type(value)) == FORMAT_GEMINI:
            return value.model_dump(by_alias=True, exclude_none=True, warnings=False)
        # A null that the provider sent stays, and a field that it never sent stays absent.
        local_fields = getattr(value, "__api_exclude__", None)
        return value.model_dump(by_alias=True, exclude_unset=True, exclude=local_fields, warnings=False)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    # The SDKs' request types take any iterable where JSON has an array.
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
