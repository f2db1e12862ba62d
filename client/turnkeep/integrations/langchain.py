"""Middleware for LangChain's `create_agent`.

memory = TurnkeepMiddleware(lambda context: client.conversation(context.user_id, context.chat_id))
agent = create_agent(model, tools, middleware=[memory], context_schema=Caller)
"""

import asyncio
import base64
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware.types import (
    AgentMiddleware,
    AgentState,
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
)
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    message_to_dict,
    messages_from_dict,
)
from langchain_core.messages.tool import default_tool_parser
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic import BaseModel

from turnkeep import Conversation, Media, Part, ToolCall, ToolResult, Turn
from turnkeep.integrations import _transcript as transcript
from turnkeep.integrations._transcript import Budget, whole
from turnkeep.v1.turn_pb2 import (
    ROLE_ASSISTANT,
    ROLE_DEVELOPER,
    ROLE_SYSTEM,
    ROLE_TOOL,
    ROLE_USER,
    TURN_STATUS_EXCERPT,
    Opaque,
    Reasoning,
)

_FRAMEWORK = "langchain"
# Some providers' signatures are bytes, which JSON lacks.
_BYTES = "turnkeep.bytes"
_FILE_BLOCKS = ("image", "audio", "video", "file")
_ROLES = {"system": ROLE_SYSTEM, "developer": ROLE_DEVELOPER, "assistant": ROLE_ASSISTANT}


class _State(AgentState[Any]):
    # The id of the newest message that is stored. A checkpointer carries it to the next run.
    turnkeep_stored: NotRequired[Annotated[str | None, PrivateStateAttr]]


class TurnkeepMiddleware(AgentMiddleware[_State, Any, Any]):
    """Stores a run's messages, and gives the model the conversation's context in their place.

    `conversation_for` gets the `context` of each run, and says whose conversation it continues. List this
    middleware first: the others then see the whole context, and a reply is stored as they leave it.
    """

    state_schema = _State

    def __init__(self, conversation_for: Callable[[Any], Conversation], **budget: Unpack[Budget]) -> None:
        self._conversation_for = conversation_for
        self._budget = budget

    # A reply is stored with the next step, by when retries, reviews and redactions have had their say.
    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        response = handler(self._with_context(request))
        return ExtendedModelResponse(response, Command(update=_all_stored(request.state)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        response = await handler(await asyncio.to_thread(self._with_context, request))
        return ExtendedModelResponse(response, Command(update=_all_stored(request.state)))

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        conversation = transcript.checked(self._conversation_for(runtime.context))
        transcript.append(conversation, _unstored(conversation, state["messages"], state))
        return _all_stored(state)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.after_agent, state, runtime)

    def _with_context(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        conversation = transcript.checked(self._conversation_for(request.runtime.context))
        new = _unstored(conversation, request.messages, request.state)
        turns = transcript.append_and_read(conversation, new, self._budget)
        return request.override(messages=[message for turn in turns for message in _messages(turn)])


def _all_stored(state: AgentState[Any]) -> dict[str, Any]:
    return {"turnkeep_stored": state["messages"][-1].id if state["messages"] else None}


def _unstored(conversation: Conversation, messages: Sequence[AnyMessage], state: Any) -> list[Turn]:
    ids = [message.id for message in messages]
    if (stored := state.get("turnkeep_stored")) and stored in ids:
        return [_turn(message) for message in messages[ids.index(stored) + 1 :]]
    return transcript.past_known_history(conversation, [_turn(message) for message in messages])


def _turn(message: AnyMessage) -> Turn:
    original = _dump(message)
    # Not the message's id alone, because some endpoints give every reply the same one.
    turn = Turn(id=transcript.turn_id(original))
    parts = [part for block in message.content_blocks if (part := _part(dict(block)))]
    if not isinstance(message, AIMessage):
        parts = [part for part in parts if not part.HasField("reasoning")]
    if isinstance(message, ToolMessage):
        call_id, name = whole(message.tool_call_id), whole(message.name or "")
        result = ToolResult(call_id=call_id, name=name, parts=parts, is_error=message.status == "error")
        turn.role, parts = ROLE_TOOL, [Part(tool_result=result)]
    elif isinstance(message, AIMessage):
        turn.role, turn.model = ROLE_ASSISTANT, message.response_metadata.get("model_name") or ""
        parts += [_call(call, _as_text(call["args"])) for call in message.tool_calls]
        parts += [_call(call, call["args"] or "") for call in message.invalid_tool_calls if call["id"]]
    else:
        role = "system" if isinstance(message, SystemMessage) else getattr(message, "role", "user")
        turn.role = _ROLES.get(role, ROLE_USER)
        if turn.role in (ROLE_SYSTEM, ROLE_DEVELOPER):
            # A prompt that is sent with every run gets a new id each time, and would not count as a repeat.
            original = _dump(message.model_copy(update={"id": None}))
    turn.parts.extend(parts)
    return transcript.attach(turn, _FRAMEWORK, original)


def _dump(message: AnyMessage) -> str:
    return json.dumps(message_to_dict(message), default=_plain, skipkeys=True, separators=(",", ":"))


def _call(call: Any, arguments: str) -> Part:
    call_id, name = whole(call["id"] or ""), whole(call["name"] or "unknown")
    return Part(tool_call=ToolCall(call_id=call_id, name=name, arguments=whole(arguments)))


def _part(block: dict[str, Any]) -> Part | None:
    kind = block.get("type")
    if kind in ("tool_call", "invalid_tool_call"):
        return None
    if kind in ("text", "text-plain") and isinstance(block.get("text"), str):
        return Part(text=whole(block["text"]))
    if kind == "reasoning":
        return Part(reasoning=Reasoning(text=whole(block.get("reasoning") or "")))
    if kind in _FILE_BLOCKS:
        media = Media(
            mime_type=block.get("mime_type"), url=whole(block.get("url") or block.get("file_id") or "")
        )
        with suppress(KeyError, ValueError, TypeError):
            media.data = base64.b64decode(block["base64"])
        return Part(media=media)
    # Here only to be counted.
    return Part(opaque=Opaque(json=whole(_as_text(block))))


def _as_text(value: object) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return {_BYTES: base64.b64encode(value).decode()}
    # What remains is for the application, such as a tool's artifact, and is never sent to a model.
    return value.model_dump() if isinstance(value, BaseModel) else str(value)


def _revived(value: dict[str, Any]) -> object:
    with suppress(KeyError, ValueError, TypeError):
        return base64.b64decode(value[_BYTES])
    return value


def _messages(turn: Turn) -> Iterator[Any]:
    original = transcript.original_of(turn, _FRAMEWORK, _revived)
    if original and turn.status != TURN_STATUS_EXCERPT:
        yield from messages_from_dict([original])
        return
    for result in (part.tool_result for part in turn.parts if part.HasField("tool_result")):
        yield ToolMessage(
            _content(result.parts),
            tool_call_id=result.call_id or result.name,
            name=result.name or None,
            status="error" if result.is_error else "success",
        )
    content = _content(turn.parts)
    calls, invalid_calls = default_tool_parser(
        [
            {
                "id": call.call_id or call.name,
                "function": {"name": call.name, "arguments": call.arguments or "{}"},
            }
            for call in (part.tool_call for part in turn.parts if part.HasField("tool_call"))
        ]
    )
    if turn.role == ROLE_ASSISTANT and (content or calls or invalid_calls):
        yield AIMessage(content, tool_calls=calls, invalid_tool_calls=invalid_calls)
    elif content:
        yield HumanMessage(content) if turn.role == ROLE_USER else SystemMessage(content)


def _content(parts: Iterable[Part]) -> str | list[str | dict[Any, Any]]:
    said = [part for part in parts if part.text or part.HasField("media")]
    if all(part.text for part in said):
        return "\n".join(part.text for part in said)
    return [{"type": "text", "text": part.text} if part.text else _file_block(part.media) for part in said]


def _file_block(media: Media) -> dict[str, str]:
    kind = media.mime_type.partition("/")[0] or "image"
    source = {"url": media.url} if media.url else {"base64": base64.b64encode(media.data).decode()}
    return {"type": kind if kind in _FILE_BLOCKS else "file", "mime_type": media.mime_type, **source}
