"""Anthropic Messages: its messages as neutral parts, and back."""

import re
from functools import partial

from turnkeep.v1.context_pb2 import Loss
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    ROLE_ASSISTANT,
    ROLE_SYSTEM,
    ROLE_USER,
    Part,
    Reasoning,
    Role,
    ToolCall,
    ToolResult,
)
from turnkeep_server.formats import anthropic_request, media
from turnkeep_server.formats.anthropic_request import AnthropicFragment
from turnkeep_server.formats.json_text import Json, blocks, dump_text, member, string
from turnkeep_server.formats.provider import (
    Draft,
    Message,
    Provider,
    View,
    arguments_object,
    bounded,
    read_role,
)

_ROLES = {"system": ROLE_SYSTEM, "user": ROLE_USER, "assistant": ROLE_ASSISTANT}
_LEGAL_ID = re.compile(r"[A-Za-z0-9_-]+")


class Anthropic(Provider[AnthropicFragment]):
    format = FORMAT_ANTHROPIC
    history_key = "messages"
    refuses_repeated_ids = True

    def read(self, body: Json) -> View:
        role = read_role(body, _ROLES)
        return View(role, bounded(self._read_block(block, role) for block in blocks(body, "content")))

    def _read_block(self, block: Json, role: Role | None = None) -> Part:
        part = None
        match block.get("type"):
            case "text":
                part = Part(text=string(block, "text"))
            case "image" | "document":
                part = _read_file(block)
            case "thinking" if role == ROLE_ASSISTANT:
                thinking = Reasoning(text=string(block, "thinking"), signature=string(block, "signature"))
                part = Part(reasoning=thinking)
            case "redacted_thinking" if role == ROLE_ASSISTANT:
                part = Part(reasoning=Reasoning(signature=string(block, "data")))
            case "tool_use" if role == ROLE_ASSISTANT:
                call = ToolCall(
                    call_id=string(block, "id", required=True),
                    name=string(block, "name", required=True),
                    arguments=dump_text(block.get("input", {})),
                )
                part = Part(tool_call=call)
            case "tool_result" if role == ROLE_USER:
                result = ToolResult(
                    call_id=string(block, "tool_use_id", required=True),
                    parts=[self._read_block(inner) for inner in blocks(block, "content")],
                    is_error=block.get("is_error") is True,
                )
                part = Part(tool_result=result)
        return part or media.opaque(self.format, block)

    def split(self, request: Json) -> list[Json]:
        prompt = [{"role": "system", "content": request["system"]}] if request.get("system") else []
        return [*prompt, *super().split(request)]

    def accepts_id(self, call_id: str) -> bool:
        return _LEGAL_ID.fullmatch(call_id) is not None

    def id_fields(self, body: Json) -> list[tuple[Json, str]]:
        kind, key = ("tool_use", "id") if body["role"] == "assistant" else ("tool_result", "tool_use_id")
        return [(block, key) for block in blocks(body, "content") if block.get("type") == kind]

    def write(self, draft: Draft) -> list[Json]:
        role = "system" if draft.is_system else "assistant" if draft.turn.role == ROLE_ASSISTANT else "user"
        content = draft.convert(draft.spoken_parts(), partial(self._write_block, draft))
        return [{"role": role, "content": content}]

    def _write_block(self, draft: Draft, part: Part) -> Json | None:
        match part.WhichOneof("kind"):
            case "text":
                return {"type": "text", "text": part.text}
            case "media" if not draft.is_system and draft.turn.role != ROLE_ASSISTANT:
                return _write_file(part)
            case "tool_call":
                call = part.tool_call
                arguments = arguments_object(call.arguments)
                return {"type": "tool_use", "id": call.call_id, "name": call.name, "input": arguments}
            case "tool_result":
                result = part.tool_result
                block: Json = {"type": "tool_result", "tool_use_id": result.call_id}
                content = draft.convert(result.parts, partial(self._write_block, draft))
                if result.is_error:
                    # An error without content is refused.
                    return {**block, "content": content or "Error", "is_error": True}
                return {**block, "content": content} if content else block
        return self.own_block(part)

    def encode(self, messages: list[Message]) -> AnthropicFragment:
        return anthropic_request.encode(messages)

    def join(
        self, fragments: list[AnthropicFragment], stable: int, trimmed: bool
    ) -> tuple[bytes, list[Loss]]:
        return anthropic_request.join(fragments, stable, trimmed)


def _read_file(block: Json) -> Part | None:
    source = member(block, "source")
    match source.get("type"):
        case "base64":
            return media.from_base64(string(source, "data"), string(source, "media_type"))
        case "url":
            likely_type = media.ANY_IMAGE if block["type"] == "image" else media.PDF
            return media.from_url(string(source, "url"), likely_type)
        case "text":
            return Part(text=string(source, "data"))
    return None


def _write_file(part: Part) -> Json | None:
    file = media.portable(part.media)
    if not file or not (media.is_image(file) or file.mime_type == media.PDF):
        return None
    source = {"type": "url", "url": file.url}
    if not file.url:
        source = {"type": "base64", "media_type": file.mime_type, "data": media.as_base64(file)}
    return {"type": "document" if file.mime_type == media.PDF else "image", "source": source}
