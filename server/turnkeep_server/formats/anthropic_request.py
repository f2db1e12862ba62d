"""Anthropic Messages: the order of a request, its thinking blocks and its cache markers."""

from dataclasses import dataclass
from typing import Any

from turnkeep.v1.context_pb2 import LOSS_KIND_REASONING, LOSS_KIND_UNSUPPORTED_PART, Loss
from turnkeep.v1.turn_pb2 import ROLE_USER, TURN_STATUS_EXCERPT
from turnkeep_server.formats.json_text import Json, blocks, dump
from turnkeep_server.formats.provider import EMPTY, OPENING, Fragment, Message

_MARKER = b',"cache_control":{"type":"ephemeral"}'
_OPENING = dump({"role": "user", "content": [{"type": "text", "text": OPENING}]})
_THINKING = ("thinking", "redacted_thinking")


@dataclass(slots=True, eq=False)
class AnthropicFragment(Fragment):
    first_role: str = ""
    last_role: str = ""
    # Where a cache marker fits: a message, counted from the end, and an offset in it.
    mark: tuple[int, int] | None = None
    is_system: bool = False
    has_excerpt: bool = False
    # The block as it is sent once the prompt before it has changed, if that differs.
    after_change: "AnthropicFragment | None" = None
    # What that form, or the move of a system turn to `system`, loses.
    further_losses: tuple[Loss, ...] = ()


def encode(messages: list[Message]) -> AnthropicFragment:
    messages = _calls_then_results([tidy for message in messages if (tidy := _tidy(message))])
    if messages and messages[0].draft.is_system:
        return _encode_system(messages[0])
    fragment = _encode(messages)
    changed = [_after_change(message) for message in messages]
    if changed != messages:
        fragment.after_change = later = _encode([message for message in changed if message.body["content"]])
        shared = {data: data for data in fragment.messages}
        later.messages = tuple(shared.get(data, data) for data in later.messages)
        later.further_losses = tuple(
            Loss(kind=LOSS_KIND_REASONING, seq=message.draft.turn.seq, count=count)
            for message in messages
            if (count := sum(block.get("type") in _THINKING for block in blocks(message.body, "content")))
        )
    return fragment


def _tidy(message: Message) -> Message | None:
    """The message without blank text and stored cache markers, or None if nothing is left to send."""
    body = message.body
    content = _tidy_content(body.get("content") or [])
    if not content:
        if message.draft.turn.role != ROLE_USER:
            return None
        content = [{"type": "text", "text": EMPTY}]
    # A whole response carries its id, model and usage, which a request may not.
    if body.get("type") == "message":
        return Message({"role": body["role"], "content": content}, message.draft)
    return message if content == body.get("content") else message.replace(content=content)


def _tidy_content(content: Any) -> Any:
    if not isinstance(content, list):
        return [] if isinstance(content, str) and content.isspace() else content
    kept = []
    for block in content:
        if isinstance(block, dict):
            if block.get("type") == "text" and not str(block.get("text") or "").strip():
                continue
            block = {key: value for key, value in block.items() if key != "cache_control"}
            if isinstance(block.get("content"), list):
                block["content"] = _tidy_content(block["content"])
        kept.append(block)
    return kept


def _calls_then_results(messages: list[Message]) -> list[Message]:
    """All of a group's calls go in one message, and their results at the front of the next."""
    for index, message in enumerate(messages):
        if any(block.get("type") == "tool_use" for block in blocks(message.body, "content")):
            asking = [later for later in messages[index:] if later.body["role"] == "assistant"]
            answering = [later for later in messages[index:] if later.body["role"] != "assistant"]
            return [*messages[:index], *_merge(asking), *_merge(answering)]
    return messages


def _merge(messages: list[Message]) -> list[Message]:
    content = [block for message in messages for block in blocks(message.body, "content")]
    content.sort(key=lambda block: block.get("type") != "tool_result")
    if not messages or content == messages[0].body["content"]:
        return messages
    return [messages[0].replace(content=content)]


def _after_change(message: Message) -> Message:
    """Thinking is signed together with its prompt. A string becomes a block so that it can take a marker."""
    content = [block for block in blocks(message.body, "content") if block.get("type") not in _THINKING]
    return message if content == message.body["content"] else message.replace(content=content)


def _encode(messages: list[Message]) -> AnthropicFragment:
    fragment = AnthropicFragment()
    encoded = []
    for index, message in enumerate(messages, -len(messages)):
        body = message.body
        if isinstance(body["content"], list) and [key for key in body if key != "role"][-1] != "content":
            # With `content` last, or followed only by `role`, its end is the last bracket.
            others: Json = {key: value for key, value in body.items() if key != "content"}
            message = Message({**others, "content": body["content"]}, message.draft)
        encoded.append(data := message.encode())
        if isinstance(body["content"], list) and body["content"][-1].get("type") not in (*_THINKING, None):
            fragment.mark = (index, data.rindex(b"}", 0, data.rindex(b"]")))
        fragment.first_role = fragment.first_role or body["role"]
        fragment.last_role = body["role"]
        fragment.has_excerpt |= message.draft.turn.status == TURN_STATUS_EXCERPT
    fragment.messages = tuple(encoded)
    return fragment


def _encode_system(message: Message) -> AnthropicFragment:
    # Only newer models take a system message, so one stays in place only if it was written that way.
    fragment = _encode([message]) if message.draft.own else AnthropicFragment()
    fragment.is_system = True
    content = message.body["content"]
    if isinstance(content, list):
        content = [block for block in content if block.get("type") == "text"]
        if count := len(message.body["content"]) - len(content):
            seq = message.draft.turn.seq
            fragment.further_losses = (Loss(kind=LOSS_KIND_UNSUPPORTED_PART, seq=seq, count=count),)
    fragment.system = dump(content) if content else b""
    return fragment


def join(fragments: list[AnthropicFragment], stable: int, trimmed: bool) -> tuple[bytes, list[Loss]]:
    moved = _moved_to_system(fragments)
    # A later system turn that moves to the front changes the prompt of everything before it.
    changed = trimmed or (bool(moved) and max(moved) >= len(moved))
    messages: list[bytes] = []
    losses: list[Loss] = []
    marked = None
    marked_end = 0
    first_role = ""
    for index, fragment in enumerate(fragments):
        if fragment.is_system and index in moved:
            losses += fragment.further_losses
            continue
        if changed and fragment.after_change:
            fragment = fragment.after_change
            losses += fragment.further_losses
        messages += fragment.messages
        if fragment.mark and index < stable:
            marked, marked_end = fragment.mark, len(messages)
        first_role = first_role or fragment.first_role
        changed = changed or fragment.has_excerpt
    if marked:
        position, offset = marked_end + marked[0], marked[1]
        messages[position] = _MARKER.join((messages[position][:offset], messages[position][offset:]))
    if first_role != "user":
        messages.insert(0, _OPENING)
    system = _system(list(dict.fromkeys(filter(None, moved.values()))), trimmed)
    return b'{%b"messages":[%b]}' % (system, b",".join(messages)), losses


def _moved_to_system(fragments: list[AnthropicFragment]) -> dict[int, bytes]:
    """The system turns that cannot stay in place: one must sit between a user turn and its answer."""
    moved = {}
    for index in [index for index, fragment in enumerate(fragments) if fragment.is_system]:
        before = fragments[index - 1].last_role if index and index - 1 not in moved else ""
        after = fragments[index + 1].first_role if index + 1 < len(fragments) else ""
        if not fragments[index].messages or before not in ("user", "system") or after == "user":
            moved[index] = fragments[index].system
    return moved


def _system(prompts: list[bytes], trimmed: bool) -> bytes:
    """Each prompt is a JSON string or a list of blocks. The marker outlasts the window's steps."""
    if not prompts:
        return b""
    if len(prompts) == 1 and prompts[0].startswith(b'"') and not trimmed:
        return b'"system":%b,' % prompts[0]
    listed = (b'{"type":"text","text":%b}' % one if one.startswith(b'"') else one[1:-1] for one in prompts)
    return b'"system":[%b%b}],' % (b",".join(listed)[:-1], _MARKER)
