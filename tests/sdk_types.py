"""Checks requests against the request types of the providers' official SDKs."""

import functools
import json
from collections.abc import Iterator

import pydantic

from tests.sequence_rules import HISTORY_KEYS
from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_GEMINI, FORMAT_OPENAI_CHAT, FORMAT_OPENAI_RESPONSES


def entries(format, request):
    """A request's system prompt and messages, each as JSON, under the name of its field."""
    history = HISTORY_KEYS[format]
    values = [(key, value) for key, value in request.items() if key != history]
    values += [(history, message) for message in request[history]]
    return {(key, json.dumps(value, sort_keys=True)) for key, value in values}


@functools.cache
def is_valid(format, key, text):
    return any(_matches(adapter, json.loads(text)) for adapter in _adapters(format)[key])


def _matches(adapter, value):
    try:
        _exhaust(adapter.validate_python([value]))
    except pydantic.ValidationError:
        return False
    return True


def _exhaust(value):
    """The SDKs declare lists as `Iterable`, which pydantic checks only as it is read."""
    if isinstance(value, dict | list | Iterator):
        for child in value.values() if isinstance(value, dict) else value:
            _exhaust(child)


@functools.cache
def _adapters(format):
    # Each SDK takes seconds to import, so only the tests that need one pay for it.
    if format == FORMAT_OPENAI_CHAT:
        from openai.types.chat import ChatCompletionMessageParam

        fields = {"messages": [ChatCompletionMessageParam]}
    elif format == FORMAT_OPENAI_RESPONSES:
        from openai.types.responses import ResponseInputItemParam

        fields = {"input": [ResponseInputItemParam], "instructions": [str]}
    elif format == FORMAT_ANTHROPIC:
        from anthropic.types import MessageParam, TextBlockParam
        from anthropic.types.beta import BetaMessageParam

        fields = {"messages": [MessageParam, BetaMessageParam], "system": [str | list[TextBlockParam]]}
    elif format == FORMAT_GEMINI:
        from google.genai.types import Content

        fields = {"contents": [Content], "systemInstruction": [Content]}
    config = pydantic.ConfigDict(extra="forbid", defer_build=True, arbitrary_types_allowed=True)
    return {
        key: [pydantic.TypeAdapter(list[kind], config=config) for kind in kinds]
        for key, kinds in fields.items()
    }
