"""Pydantic AI's messages to turns, and back.

A response is one turn. A request is one turn for each prompt or tool result in it, because the framework
merges neighbouring requests and the server trims and cuts turn by turn.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic_ai import messages as ai

from turnkeep import Media, Part, ToolCall, ToolResult, Turn, text_of
from turnkeep.integrations._transcript import attach, original_of, turn_id, whole
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_TOOL,
    ROLE_USER,
    TURN_STATUS_EXCERPT,
    Reasoning,
)

_FRAMEWORK = "pydantic_ai"
# The time of what the server made for a context, such as a summary. It marks what must never be stored.
_NEVER = datetime.fromtimestamp(0, UTC)
_SPOKEN = (ai.UserPromptPart, ai.ToolReturnPart, ai.RetryFeedbackPart)
# The framework adds these to a request after it is stored, and works them out again when they are missing.
_RECOMPUTED = (ai.InstructionBaselinePart, ai.InstructionDeltaPart, ai.ModelSettingsDeltaPart)
_URLS = {"image": ai.ImageUrl, "": ai.ImageUrl, "audio": ai.AudioUrl, "video": ai.VideoUrl}
_CHARACTERS_PER_TOKEN = 4


def to_turns(message: ai.ModelMessage) -> list[Turn]:
    if isinstance(message, ai.ModelResponse):
        parts = [neutral for part in message.parts for neutral in _said(part)]
        turn = Turn(role=ROLE_ASSISTANT, parts=parts, model=message.model_name)
        attach(turn, _FRAMEWORK, original := _dump(message))
        turn.id = turn_id(original)
        return [turn]
    # The framework's own records, such as a change of tools, go with a neighbour.
    groups: list[list[ai.ModelRequestPart]] = []
    for part in message.parts:
        if isinstance(part, _RECOMPUTED) or getattr(part, "timestamp", None) == _NEVER:
            continue
        if not groups or (isinstance(part, _SPOKEN) and any(isinstance(p, _SPOKEN) for p in groups[-1])):
            groups.append([])
        groups[-1].append(part)
    return [_request_turn(message, group) for group in groups]


def _request_turn(request: ai.ModelRequest, parts: list[ai.ModelRequestPart]) -> Turn:
    spoken = next((part for part in parts if isinstance(part, _SPOKEN)), None)
    turn = Turn(role=ROLE_USER)
    if isinstance(spoken, ai.ToolReturnPart):
        result = ToolResult(
            call_id=whole(spoken.tool_call_id),
            name=whole(spoken.tool_name),
            parts=_parts([spoken.model_response_str(wrap_if_error=False), *spoken.files]),
            is_error=spoken.outcome != "success",
        )
        turn = Turn(role=ROLE_TOOL, parts=[Part(tool_result=result)])
    elif spoken:
        content = spoken.content if isinstance(spoken, ai.UserPromptPart) else spoken.model_response()
        turn.parts.extend(_parts([content] if isinstance(content, str) else content))
    # Without a result's text, so that its excerpt has the same id.
    when, call_id = (spoken or request).timestamp, getattr(spoken, "tool_call_id", "")
    turn.id = turn_id(request.run_id, when and when.timestamp(), call_id, text_of(turn))
    # A request that is sent again gets a new timestamp, and only in metadata is that still the same turn.
    turn.metadata[_FRAMEWORK] = _dump(replace(request, parts=[], instructions=None))
    unseen = sum(len(str(getattr(part, "content", ""))) for part in parts if part is not spoken)
    return attach(turn, _FRAMEWORK, _dump(ai.ModelRequest(parts)), unseen // _CHARACTERS_PER_TOKEN)


def _said(part: ai.ModelResponsePart) -> Iterable[Part]:
    if isinstance(part, ai.ToolCallPart):
        call_id, name = whole(part.tool_call_id), whole(part.tool_name)
        return [
            Part(tool_call=ToolCall(call_id=call_id, name=name, arguments=whole(part.args_as_json_str())))
        ]
    if isinstance(part, ai.ThinkingPart):
        return [Part(reasoning=Reasoning(text=whole(part.content)))]
    # A tool that the provider ran is here only to be counted.
    if isinstance(part, ai.NativeToolCallPart):
        return [Part(opaque={"json": whole(part.args_as_json_str())})]
    if isinstance(part, ai.NativeToolReturnPart):
        return [Part(opaque={"json": json.dumps(whole(part.model_response_str()), ensure_ascii=False)})]
    return _parts([getattr(part, "content", None)])


def _parts(items: Iterable[object]) -> Iterator[Part]:
    for item in items:
        if isinstance(item, str | ai.TextContent):
            yield Part(text=whole(item if isinstance(item, str) else item.content))
        elif isinstance(item, ai.BinaryContent):
            yield Part(media=Media(mime_type=item.media_type, data=item.data))
        elif isinstance(item, ai.FileUrl):
            yield Part(media=Media(mime_type=f"{item.kind.removesuffix('-url')}/*", url=item.url))  # type: ignore[attr-defined]
        elif isinstance(item, ai.UploadedFile):
            yield Part(media=Media(url=item.file_id))


def _dump(message: ai.ModelMessage) -> str:
    return json.dumps(
        ai.ModelMessagesTypeAdapter.dump_python([message], mode="json")[0], separators=(",", ":")
    )


def _load(value: object) -> Any:
    # Pydantic's own JSON parser refuses half of a surrogate pair, which a message may hold.
    return ai.ModelMessagesTypeAdapter.validate_python([value])[0]


def to_messages(turns: Iterable[Turn]) -> list[ai.ModelMessage]:
    messages: list[Any] = []
    open_request = None
    for turn in turns:
        original = original_of(turn, _FRAMEWORK)
        when = turn.created_at.ToDatetime(UTC) if turn.seq else _NEVER
        if turn.role == ROLE_ASSISTANT:
            messages.append(_load(original) if original else _response(turn, when))
            open_request = None
            continue
        parts = _load(original).parts if original else list(_request_parts(turn, when))
        if original and turn.status == TURN_STATUS_EXCERPT:
            cut = _content(turn.parts[0].tool_result.parts)
            parts = [_with_content(p, cut) if isinstance(p, ai.ToolReturnPart) else p for p in parts]
        request = turn.metadata.get(_FRAMEWORK, "")
        if request != open_request:
            messages.append(_load(json.loads(request)) if request else ai.ModelRequest([]))
            open_request = request
        messages[-1].parts += parts
    return messages


def _with_content(part: ai.ToolReturnPart, content: Any) -> ai.ToolReturnPart:
    # Of the plain class, because a subclass's content has a shape that an excerpt lacks.
    return ai.ToolReturnPart(
        part.tool_name, content, part.tool_call_id, timestamp=part.timestamp, outcome=part.outcome
    )


def _response(turn: Turn, when: datetime) -> ai.ModelResponse:
    parts: list[ai.ModelResponsePart] = []
    for part in turn.parts:
        if part.text:
            parts.append(ai.TextPart(part.text))
        elif (call := part.tool_call).name:
            parts.append(ai.ToolCallPart(call.name, call.arguments, call.call_id or call.name))
    return ai.ModelResponse(parts, timestamp=when)


def _request_parts(turn: Turn, when: datetime) -> Iterator[ai.ModelRequestPart]:
    for result in (part.tool_result for part in turn.parts if part.HasField("tool_result")):
        yield ai.ToolReturnPart(
            result.name,
            _content(result.parts),
            result.call_id or result.name,
            timestamp=when,
            outcome="failed" if result.is_error else "success",
        )
    if content := _content(turn.parts):
        if turn.role == ROLE_USER:
            yield ai.UserPromptPart(content, timestamp=when)
        else:
            yield ai.SystemPromptPart(text_of(turn), timestamp=when)


def _content(parts: Iterable[Part]) -> str | Sequence[ai.UserContent]:
    items = [part.text or _file(part.media) for part in parts if part.text or part.HasField("media")]
    texts = [item for item in items if isinstance(item, str)]
    return "\n".join(texts) if len(texts) == len(items) else items


def _file(media: Media) -> Any:
    if not media.url:
        return ai.BinaryContent(media.data, media_type=media.mime_type)
    return _URLS.get(media.mime_type.partition("/")[0], ai.DocumentUrl)(media.url)
