"""OpenAI Chat Completions."""

import re

from turnkeep.v1.context_pb2 import Loss
from turnkeep.v1.turn_pb2 import (
    FORMAT_OPENAI_CHAT,
    ROLE_ASSISTANT,
    ROLE_DEVELOPER,
    ROLE_SYSTEM,
    ROLE_TOOL,
    ROLE_USER,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
)
from turnkeep_server.formats import media
from turnkeep_server.formats.json_text import Json, blocks, dump_text, member, objects, string
from turnkeep_server.formats.provider import (
    EMPTY,
    Draft,
    Fragment,
    Message,
    Provider,
    View,
    flagged_parts,
    plain,
    read_role,
)

ROLE_NAMES = {
    ROLE_SYSTEM: "system",
    ROLE_DEVELOPER: "developer",
    ROLE_USER: "user",
    ROLE_ASSISTANT: "assistant",
}
SPEAKERS = {name: role for role, name in ROLE_NAMES.items()}

_ROLES = {**SPEAKERS, "tool": ROLE_TOOL, "function": ROLE_TOOL}
_AUDIO = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_NOT_IN_NAMES = re.compile(r"[\s<|\\/>]")
_MAX_ID = 40


class OpenAIChat(Provider[Fragment]):
    format = FORMAT_OPENAI_CHAT
    history_key = "messages"

    def read(self, body: Json) -> View:
        role = read_role(body, _ROLES)
        parts = [self._read_block(block) for block in blocks(body, "content")]
        if role == ROLE_TOOL:
            legacy = body["role"] == "function"
            call_id = string(body, "tool_call_id", required=not legacy)
            result = ToolResult(call_id=call_id, name=string(body, "name", required=legacy), parts=parts)
            return View(role, [Part(tool_result=result)])
        if role == ROLE_ASSISTANT:
            # Endpoints that copy the format return their thinking under one of these keys.
            thinking = next((key for key in ("reasoning_content", "reasoning") if body.get(key)), "")
            if thinking and isinstance(body[thinking], str):
                parts.insert(0, Part(reasoning=Reasoning(text=string(body, thinking))))
            if refusal := string(body, "refusal"):
                parts.append(Part(text=refusal))
            if body.get("audio"):
                parts.append(media.opaque(self.format, {"audio": body["audio"]}))
            parts += map(self._read_call, objects(body, "tool_calls"))
            if body.get("function_call") is not None:
                parts.append(_call("", member(body, "function_call"), "arguments"))
        return View(role, parts, string(body, "name"))

    def _read_block(self, block: Json) -> Part:
        part = None
        match block.get("type"):
            case "text" | "refusal" as kind:
                part = Part(text=string(block, kind))
            case "image_url":
                image = block if isinstance(block.get("image_url"), str) else member(block, "image_url")
                url = string(image, "image_url" if image is block else "url")
                part = media.from_url(url, media.ANY_IMAGE)
            case "input_audio":
                audio = member(block, "input_audio")
                part = media.from_base64(string(audio, "data"), f"audio/{string(audio, 'format')}")
            case "file":
                part = read_file(member(block, "file"))
        return part or media.opaque(self.format, block)

    def _read_call(self, call: Json) -> Part:
        call_id = string(call, "id", required=True)
        match call.get("type") or "function":
            case "function":
                return _call(call_id, member(call, "function"), "arguments")
            case "custom":
                return _call(call_id, member(call, "custom"), "input")
        return media.opaque(self.format, call, call_id)

    def accepts_id(self, call_id: str) -> bool:
        return len(call_id) <= _MAX_ID

    def id_fields(self, body: Json) -> list[tuple[Json, str]]:
        if body["role"] == "tool":
            return [(body, "tool_call_id")]
        return [(call, "id") for call in objects(body, "tool_calls")]

    def write(self, draft: Draft) -> list[Json]:
        role = ROLE_NAMES.get(draft.turn.role, "user")
        results: list[Json] = []
        calls: list[Json] = []
        said: list[Part] = []
        for part in draft.parts:
            if part.HasField("tool_result"):
                parts = flagged_parts(part.tool_result)
                text = draft.convert((part for part in parts if not part.HasField("media")), _write_text)
                results.append(_write_result(part.tool_result, plain(text, "text")))
                # A tool message holds only text, so its files follow in a user message.
                said += (part for part in parts if part.HasField("media"))
            elif part.HasField("tool_call"):
                function = {"name": part.tool_call.name, "arguments": part.tool_call.arguments or "{}"}
                calls.append({"id": part.tool_call.call_id, "type": "function", "function": function})
            elif part.opaque.call_id and role == "assistant":
                calls += draft.convert([part], self.own_block)
            else:
                said.append(part)
        content = draft.convert(said, self._write_block if role == "user" else _write_text)
        message: Json = {"role": role, "content": plain(content, "text")}
        if draft.turn.name:
            message["name"] = _NOT_IN_NAMES.sub("_", draft.turn.name)[:64]
        if calls:
            return [{**message, "content": message["content"] or None, "tool_calls": calls}]
        if content:
            return [*results, message]
        return [{**message, "content": EMPTY}] if draft.turn.role == ROLE_USER and not results else results

    def _write_block(self, part: Part) -> Json | None:
        if not part.HasField("media"):
            return _write_text(part) or self.own_block(part)
        if not (file := media.portable(part.media)):
            return None
        if media.is_image(file):
            return {"type": "image_url", "image_url": {"url": media.as_url(file)}}
        if file.data and file.mime_type in _AUDIO:
            audio = {"data": media.as_base64(file), "format": _AUDIO[file.mime_type]}
            return {"type": "input_audio", "input_audio": audio}
        if file.data and file.mime_type == media.PDF:
            document = {"filename": file.filename or "document.pdf", "file_data": media.as_url(file)}
            return {"type": "file", "file": document}
        return None

    def encode(self, messages: list[Message]) -> Fragment:
        for index, message in enumerate(messages):
            if message.body["role"] == "assistant" and message.body.get("tool_calls"):
                messages = [*messages[:index], *_calls_then_results(messages[index:])]
                break
        return Fragment(tuple(message.encode() for message in messages))

    def join(self, fragments: list[Fragment], stable: int, trimmed: bool) -> tuple[bytes, list[Loss]]:
        messages = [message for fragment in fragments for message in fragment.messages]
        return b'{"messages":[%b]}' % b",".join(messages), []


def read_file(file: Json) -> Part | None:
    """A file block of either OpenAI format, unless it only names an upload."""
    data, filename = string(file, "file_data"), string(file, "filename")
    if data and not data.startswith("data:"):
        return media.from_base64(data, media.PDF, filename)
    return media.from_url(data or string(file, "file_url"), media.PDF if data else "", filename)


def _call(call_id: str, tool: Json, key: str) -> Part:
    # Some endpoints that copy the format send arguments as an object.
    arguments = dump_text(tool[key]) if isinstance(tool.get(key), dict) else string(tool, key)
    name = string(tool, "name", required=True)
    return Part(tool_call=ToolCall(call_id=call_id, name=name, arguments=arguments))


def _write_text(part: Part) -> Json | None:
    return {"type": "text", "text": part.text} if part.text else None


def _write_result(result: ToolResult, content: object) -> Json:
    if result.call_id:
        return {"role": "tool", "tool_call_id": result.call_id, "content": content}
    return {"role": "function", "name": result.name, "content": content}


def _calls_then_results(messages: list[Message]) -> list[Message]:
    """Nothing may come between a message's calls and their results."""
    asking = [message for message in messages if message.body["role"] == "assistant"]
    rest = [message for message in messages if message.body["role"] != "assistant"]
    if len(asking) > 1:
        content = [block for message in asking for block in blocks(message.body, "content")]
        calls = [call for message in asking for call in objects(message.body, "tool_calls")]
        asking = [asking[0].replace(content=plain(content, "text") or None, tool_calls=calls)]
    return [*asking, *sorted(rest, key=lambda message: message.body["role"] != "tool")]
