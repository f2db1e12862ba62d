"""Asking for a context, and reading one."""

import functools
import json
from collections.abc import Iterable, MutableMapping, MutableSequence
from typing import TYPE_CHECKING, Any, TypedDict

from google.protobuf.message import Message

from turnkeep._names import FORMATS, TRIMS, FormatName, TrimName
from turnkeep.errors import InvalidArgument
from turnkeep.v1 import context_pb2
from turnkeep.v1.memory_pb2 import StreamContextResponse


class ContextFields(TypedDict, total=False):
    """The fields of `ContextOptions`."""

    token_budget: int | None
    reserve_tokens: int
    instructions: str
    tokenizer: str
    trim: TrimName
    format: FormatName | None
    query: str
    recall_tokens: int
    token_multiplier: float | None


def context_options(fields: ContextFields, default_format: FormatName | None) -> dict[str, Any]:
    """The options as a request's constructor takes them."""
    format = FORMATS[fields.get("format", default_format)]
    return {**fields, "format": format, "trim": TRIMS[fields.get("trim")]}


if TYPE_CHECKING:
    _Fields = context_pb2.Context
else:

    class _Fields:
        """Protobuf's classes cannot be extended, so the message's fields are lent instead."""

        def __getattr__(self, name):
            return getattr(object.__getattribute__(self, "message"), name)


class Context(_Fields):
    """Every field of the protobuf `Context`, which is `message`, and the provider's `request`."""

    def __init__(self, message: context_pb2.Context) -> None:
        self.message = message

    @functools.cached_property
    def request(self) -> dict[str, Any]:
        """Keyword arguments for the provider's SDK. `request_json` is the same for its HTTP API."""
        if not (encoded := self.message.request_json):
            raise InvalidArgument.about("format", 'was not set for this context, as in format="openai_chat"')
        request: dict[str, Any] = json.loads(encoded)
        if "contents" in request:
            # Gemini's SDK, unlike its HTTP API, takes the system prompt among the settings.
            system = request.pop("systemInstruction", None)
            request["config"] = {"system_instruction": system} if system else {}
        return request

    def __eq__(self, other: object) -> bool:
        return self.message == (other.message if isinstance(other, Context) else other)

    def __repr__(self) -> str:
        return f"<Context of {self.message.token_count} tokens, up to turn {self.message.head_seq}>"

    def __str__(self) -> str:
        return str(self.message)


def join_pieces(pieces: Iterable[StreamContextResponse]) -> context_pb2.Context:
    """The context that `StreamContext` sent in these pieces."""
    whole = context_pb2.Context()
    # This one string can span any number of pieces, and adding to it each time would be quadratic.
    request_json = []
    for piece in pieces:
        request_json.append(piece.context.request_json)
        piece.context.ClearField("request_json")
        if piece.continues:
            _continue(whole, piece.context)
        else:
            whole.MergeFrom(piece.context)
    whole.request_json = "".join(request_json)
    return whole


def _continue(whole: Message, piece: Message) -> None:
    for field, value in piece.ListFields():
        earlier = getattr(whole, field.name)
        if isinstance(value, str | bytes):
            setattr(whole, field.name, earlier + value)
        elif isinstance(value, Message):
            earlier.SetInParent()
            _continue(earlier, value)
        elif field.name in ("turns", "parts") and earlier:
            _continue(earlier[-1], value[0])
            earlier.extend(value[1:])
        elif isinstance(value, MutableSequence | MutableMapping):
            earlier.MergeFrom(value)
        else:
            setattr(whole, field.name, value)
