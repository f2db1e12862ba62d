"""OpenAI Responses."""

from turnkeep.v1.context_pb2 import LOSS_KIND_REASONING, Loss
from turnkeep.v1.turn_pb2 import (
    FORMAT_OPENAI_RESPONSES,
    ROLE_ASSISTANT,
    ROLE_TOOL,
    ROLE_USER,
    SOURCE_INSTRUCTIONS,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
)
from turnkeep_server.formats import media
from turnkeep_server.formats.json_text import Json, Malformed, blocks, dump, objects, string
from turnkeep_server.formats.openai_chat import ROLE_NAMES, SPEAKERS, read_file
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

# Items that pair up by some other field than `call_id`.
_LINK_KEYS = {
    "local_shell_call_output": "id",
    "mcp_approval_request": "id",
    "mcp_approval_response": "approval_request_id",
}
_MAX_ID = 64


class OpenAIResponses(Provider[Fragment]):
    format = FORMAT_OPENAI_RESPONSES
    history_key = "input"

    def read(self, body: Json) -> View:
        match string(body, "type"):
            case "message" | "" if "role" in body or "content" in body:
                return View(read_role(body, SPEAKERS), self._read_content(body, "content"))
            case "function_call" | "custom_tool_call" as kind:
                call = ToolCall(
                    call_id=string(body, "call_id", required=True),
                    name=string(body, "name", required=True),
                    arguments=string(body, "arguments" if kind == "function_call" else "input"),
                )
                return View(ROLE_ASSISTANT, [Part(tool_call=call)])
            case "function_call_output" | "custom_tool_call_output":
                call_id = string(body, "call_id", required=True)
                result = ToolResult(call_id=call_id, parts=self._read_content(body, "output"))
                return View(ROLE_TOOL, [Part(tool_result=result)])
            case "reasoning":
                thoughts = objects(body, "summary") + objects(body, "content")
                text = "\n\n".join(string(thought, "text") for thought in thoughts)
                reasoning = Reasoning(text=text, signature=string(body, "encrypted_content"))
                return View(ROLE_ASSISTANT, [Part(reasoning=reasoning)])
            case "" if "id" not in body:
                raise Malformed("needs a `role` or a `type`")
        return self._read_unknown(body)

    def _read_unknown(self, body: Json) -> View:
        kind = string(body, "type")
        call_id = string(body, _LINK_KEYS.get(kind, "call_id")) or string(body, "call_id")
        # Nobody owes a result for a tool that the provider ran itself.
        if body.get("execution") == "server":
            call_id = ""
        is_result = call_id and kind.endswith(("_output", "_response", "_result"))
        # An item under the developer's role, such as `additional_tools`, is no prompt for `instructions` to
        # replace, so it stays in place among the model's turns.
        if body.get("role") == "user":
            return View(ROLE_USER, [media.opaque(self.format, body)])
        return View(ROLE_TOOL if is_result else ROLE_ASSISTANT, [media.opaque(self.format, body, call_id)])

    def _read_content(self, body: Json, key: str) -> list[Part]:
        return [
            _read_block(block) or media.opaque(self.format, block)
            for block in blocks(body, key, "input_text")
        ]

    def split(self, request: Json) -> list[Json]:
        prompt = [{"role": "system", "content": text}] if (text := request.get("instructions")) else []
        if isinstance(request.get("input"), str):
            return [*prompt, {"role": "user", "content": request["input"]}]
        return [*prompt, *super().split(request)]

    def accepts_id(self, call_id: str) -> bool:
        return len(call_id) <= _MAX_ID

    def id_fields(self, body: Json) -> list[tuple[Json, str]]:
        return [(body, "call_id")]

    def write(self, draft: Draft) -> list[Json]:
        role = ROLE_NAMES.get(draft.turn.role, "user")
        items: list[Json] = []
        said: list[Part] = []

        def end_message() -> None:
            content = draft.convert(said, _write_text if role == "assistant" else self._write_block)
            if content:
                items.append({"role": role, "content": plain(content, "input_text")})
            said.clear()

        for part in draft.spoken_parts():
            if item := self._write_item(draft, part):
                # A user's words follow the results that came with them.
                if role != "user":
                    end_message()
                items.append(item)
            else:
                said.append(part)
        end_message()
        return [{"role": role, "content": EMPTY}] if draft.turn.role == ROLE_USER and not items else items

    def _write_item(self, draft: Draft, part: Part) -> Json | None:
        if part.HasField("tool_call"):
            call = part.tool_call
            function = {"name": call.name, "arguments": call.arguments or "{}"}
            return {"type": "function_call", "call_id": call.call_id, **function}
        if part.HasField("tool_result"):
            output = plain(draft.convert(flagged_parts(part.tool_result), self._write_block), "input_text")
            return {"type": "function_call_output", "call_id": part.tool_result.call_id, "output": output}
        item = self.own_block(part)
        return None if item is None or str(item.get("type")).startswith("input_") else item

    def _write_block(self, part: Part) -> Json | None:
        if not part.HasField("media"):
            return _write_text(part) or self.own_block(part)
        file = media.portable(part.media)
        if file and media.is_image(file):
            return {"type": "input_image", "image_url": media.as_url(file), "detail": "auto"}
        if not file or file.mime_type != media.PDF:
            return None
        if file.url:
            return {"type": "input_file", "file_url": file.url}
        filename = file.filename or "document.pdf"
        return {"type": "input_file", "filename": filename, "file_data": media.as_url(file)}

    def encode(self, messages: list[Message]) -> Fragment:
        if messages and messages[0].draft.turn.source == SOURCE_INSTRUCTIONS:
            return Fragment(system=dump(messages[0].body["content"]))
        items = _without_stranded_reasoning(messages)
        custom = {item.body["call_id"] for item in items if item.draft.own and _is(item, "custom_tool_call")}
        for index, item in enumerate(items):
            if (
                not item.draft.own
                and _is(item, "function_call_output")
                and item.body.get("call_id") in custom
            ):
                items[index] = item.replace(type="custom_tool_call_output")
        return Fragment(tuple(item.encode() for item in items))

    def join(self, fragments: list[Fragment], stable: int, trimmed: bool) -> tuple[bytes, list[Loss]]:
        items = b",".join([item for fragment in fragments for item in fragment.messages])
        if fragments and fragments[0].system:
            return b'{"instructions":%b,"input":[%b]}' % (fragments[0].system, items), []
        return b'{"input":[%b]}' % items, []


def _read_block(block: Json) -> Part | None:
    match block.get("type"):
        case "input_text" | "output_text":
            return Part(text=string(block, "text"))
        case "refusal":
            return Part(text=string(block, "refusal"))
        case "input_image":
            return media.from_url(string(block, "image_url"), media.ANY_IMAGE)
        case "input_file":
            return read_file(block)
    return None


def _write_text(part: Part) -> Json | None:
    return {"type": "input_text", "text": part.text} if part.text else None


def _is(item: Message, kind: str) -> bool:
    return item.body.get("type") == kind


def _without_stranded_reasoning(items: list[Message]) -> list[Message]:
    """The provider looks up a reasoning item's id, and demands the id of the item that followed it."""
    kept: list[Message] = []
    for item in reversed(items):
        if _is(item, "reasoning"):
            follower = kept[-1] if kept and kept[-1].draft.turn.role == ROLE_ASSISTANT else None
            # After a regenerated or deleted answer, the next item is not the one that followed it.
            its_own = (
                follower and follower.body.get("id") and follower.draft.turn.seq == item.draft.turn.seq + 1
            )
            if not follower or (item.body.get("id") and not its_own):
                item.draft.lose(LOSS_KIND_REASONING)
                continue
        kept.append(item)
    return kept[::-1]
