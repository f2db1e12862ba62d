"""Gemini generateContent: its contents as neutral parts, and back."""

from functools import partial

from turnkeep.v1.context_pb2 import Loss
from turnkeep.v1.turn_pb2 import (
    FORMAT_GEMINI,
    ROLE_ASSISTANT,
    ROLE_SYSTEM,
    ROLE_TOOL,
    ROLE_USER,
    Part,
    Reasoning,
    Role,
    ToolCall,
    ToolResult,
)
from turnkeep_server.formats import gemini_request, media
from turnkeep_server.formats.gemini_request import GeminiFragment, instruction, spelling
from turnkeep_server.formats.json_text import Json, dump_text, member, objects, string
from turnkeep_server.formats.provider import (
    Draft,
    Message,
    Provider,
    View,
    arguments_object,
    bounded,
    read_role,
)

_ROLES = {
    "system": ROLE_SYSTEM,
    "user": ROLE_USER,
    "model": ROLE_ASSISTANT,
    "function": ROLE_TOOL,
    "tool": ROLE_TOOL,
    "": ROLE_USER,
}
# What Google documents for a call that Gemini did not make.
_FOREIGN_SIGNATURE = "skip_thought_signature_validator"


class Gemini(Provider[GeminiFragment]):
    format = FORMAT_GEMINI
    history_key = "contents"
    ids_are_optional = True

    def read(self, body: Json) -> View:
        prompt = instruction(body)
        role = ROLE_SYSTEM if prompt is not None else read_role(body, _ROLES, "parts")
        parts = objects(body if prompt is None else prompt, "parts")
        return View(role, bounded(self._read_part(part, role) for part in parts))

    def _read_part(self, part: Json, role: Role | None = None) -> Part:
        read = None
        signature = string(part, spelling(part, "thoughtSignature"))
        if role == ROLE_ASSISTANT and (key := spelling(part, "functionCall")):
            call = member(part, key)
            name, arguments = string(call, "name", required=True), dump_text(call.get("args") or {})
            read = Part(tool_call=ToolCall(call_id=string(call, "id"), name=name, arguments=arguments))
        elif role in (ROLE_USER, ROLE_TOOL) and (key := spelling(part, "functionResponse")):
            read = self._read_result(member(part, key))
        elif key := spelling(part, "inlineData"):
            file = member(part, key)
            read = media.from_base64(string(file, "data"), string(file, spelling(file, "mimeType")))
        elif key := spelling(part, "fileData"):
            file = member(part, key)
            read = media.from_url(*(string(file, spelling(file, key)) for key in ("fileUri", "mimeType")))
        elif role == ROLE_ASSISTANT and part.get("thought"):
            read = Part(reasoning=Reasoning(text=string(part, "text"), signature=signature))
        elif part.get("text") is not None:
            read = Part(text=string(part, "text"))
        return read or media.opaque(self.format, part)

    def _read_result(self, reply: Json) -> Part:
        result = ToolResult(call_id=string(reply, "id"), name=string(reply, "name", required=True))
        if response := reply.get("response") and member(reply, "response"):
            key = next(iter(response))
            result.is_error = len(response) == 1 and key == "error"
            wraps_text = len(response) == 1 and key in ("output", "result", "error")
            text = string(response, key) if wraps_text and isinstance(response[key], str) else None
            result.parts.add(text=dump_text(response) if text is None else text)
        result.parts.extend(self._read_part(part) for part in objects(reply, "parts"))
        return Part(tool_result=result)

    def split(self, request: Json) -> list[Json]:
        key = spelling(request, "systemInstruction")
        return [*([{key: request[key]}] if key else []), *super().split(request)]

    def accepts_id(self, call_id: str) -> bool:
        return True

    def id_fields(self, body: Json) -> list[tuple[Json, str]]:
        kind = "functionCall" if body.get("role") == "model" else "functionResponse"
        return [(part[key], "id") for part in objects(body, "parts") if (key := spelling(part, kind))]

    def write(self, draft: Draft) -> list[Json]:
        parts = draft.convert(draft.spoken_parts(), partial(self._write_part, draft))
        # Gemini signs only the first of parallel calls.
        if first := next((part for part in parts if "functionCall" in part), None):
            first["thoughtSignature"] = _FOREIGN_SIGNATURE
        return [{"role": "model" if draft.turn.role == ROLE_ASSISTANT else "user", "parts": parts}]

    def _write_part(self, draft: Draft, part: Part) -> Json | None:
        match part.WhichOneof("kind"):
            case "text":
                return {"text": part.text}
            case "media" if not draft.is_system:
                return _write_file(part)
            case "tool_call":
                call = part.tool_call
                return {"functionCall": {**_address(call), "args": arguments_object(call.arguments)}}
            case "tool_result":
                return {"functionResponse": _write_result(draft, part.tool_result)}
        return self.own_block(part)

    def encode(self, messages: list[Message]) -> GeminiFragment:
        return gemini_request.encode(messages)

    def join(self, fragments: list[GeminiFragment], stable: int, trimmed: bool) -> tuple[bytes, list[Loss]]:
        return gemini_request.join(fragments), []


def _address(link: ToolCall | ToolResult) -> Json:
    return {"id": link.call_id, "name": link.name} if link.call_id else {"name": link.name}


def _write_result(draft: Draft, result: ToolResult) -> Json:
    text = "\n".join(part.text for part in result.parts if part.text)
    reply = {**_address(result), "response": {"error" if result.is_error else "output": text}}
    files = draft.convert((part for part in result.parts if not part.text), _write_file)
    return {**reply, "parts": files} if files else reply


def _write_file(part: Part) -> Json | None:
    if not part.HasField("media"):
        return None
    file = media.portable(part.media) or part.media
    typed = {} if file.mime_type in ("", media.ANY_IMAGE) else {"mimeType": file.mime_type}
    if file.url:
        return {"fileData": {**typed, "fileUri": file.url}}
    return {"inlineData": {**typed, "data": media.as_base64(file)}} if typed else None
