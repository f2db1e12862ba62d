"""Gemini generateContent: the order of a request."""

import functools
import json
import re
from dataclasses import dataclass

from turnkeep.v1.turn_pb2 import ROLE_USER
from turnkeep_server.formats.json_text import Json, dump, member
from turnkeep_server.formats.provider import EMPTY, OPENING, Fragment, Message

_OPENING = dump({"role": "user", "parts": [{"text": OPENING}]})
_PARTS = b'"parts":['


@dataclass(slots=True, eq=False)
class GeminiFragment(Fragment):
    opens_with_model: bool = False
    opens_with_call: bool = False
    all_model: bool = False
    # The model turns that last came before this block's call, together with the call, and their merger.
    merged: tuple[list[bytes], bytes] | None = None


@functools.cache
def _snake_case(key: str) -> str:
    return re.sub("([A-Z])", r"_\1", key).lower()


def spelling(holder: Json, key: str) -> str:
    """`key` or its snake_case form, whichever has a value in `holder`; empty if neither has."""
    return next((name for name in (key, _snake_case(key)) if holder.get(name) is not None), "")


def instruction(body: Json) -> Json | None:
    """The content of a turn that was appended as `{"systemInstruction": ...}`."""
    if not (key := spelling(body, "systemInstruction")):
        return None
    return {"parts": [{"text": body[key]}]} if isinstance(body[key], str) else member(body, key)


def encode(messages: list[Message]) -> GeminiFragment:
    if messages and messages[0].draft.is_system:
        body = messages[0].body
        content = instruction(body) or {"parts": body.get("parts")}
        role = {"role": content["role"]} if isinstance(content.get("role"), str) else {}
        return GeminiFragment(
            system=dump({**role, "parts": content["parts"]}) if content.get("parts") else b""
        )
    messages = [
        message if message.body.get("parts") else message.replace(parts=[{"text": EMPTY}])
        for message in messages
        if message.body.get("parts") or message.draft.turn.role == ROLE_USER
    ]
    asking = [message for message in messages if message.body.get("role") == "model"]
    answering = [message for message in messages if message.body.get("role") != "model"]
    calls = any(map(_has_call, asking))
    if calls:
        if len(asking) > 1 and not all(one.draft.own and _has_call(one) for one in asking):
            asking = [asking[0].replace(parts=[part for one in asking for part in one.body["parts"]])]
        messages = [*asking, *_one_response_turn(answering)]
    return GeminiFragment(
        tuple(message.encode() for message in messages),
        opens_with_model=bool(asking),
        opens_with_call=calls,
        all_model=not answering and not calls,
    )


def _has_call(message: Message) -> bool:
    return any(spelling(part, "functionCall") for part in message.body["parts"])


def _one_response_turn(messages: list[Message]) -> list[Message]:
    """Every response goes in one turn, in the order of the calls. What came with them follows."""
    if not messages or (len(messages) == 1 and messages[0].draft.own):
        return messages
    responses: list[tuple[int, Json]] = []
    others = []
    for message in messages:
        calls = (call for _, call in sorted(message.draft.answers.items()))
        for part in message.body["parts"]:
            if spelling(part, "functionResponse"):
                responses.append((next(calls, len(responses)), part))
            else:
                others.append(part)
    responses.sort(key=lambda response: response[0])
    turns = filter(None, ([part for _, part in responses], others))
    return [Message({"role": "user", "parts": parts}, messages[0].draft) for parts in turns]


def join(fragments: list[GeminiFragment]) -> bytes:
    contents: list[bytes] = []
    prompts: dict[bytes, None] = {}
    # Where the run of model turns at the end of `contents` starts.
    run = 0
    for fragment in fragments:
        if fragment.system:
            prompts[fragment.system] = None
        if not contents and fragment.opens_with_model:
            contents.append(_OPENING)
            run = 1
        if fragment.opens_with_call and run < len(contents):
            contents[run:] = (
                _merged(fragment, [*contents[run:], fragment.messages[0]]),
                *fragment.messages[1:],
            )
        else:
            contents += fragment.messages
        if fragment.messages and not fragment.all_model:
            run = len(contents)
    return b'{%b"contents":[%b]}' % (_system(list(prompts)), b",".join(contents) or _OPENING)


def _merged(fragment: GeminiFragment, turns: list[bytes]) -> bytes:
    """A call must follow a user turn, so what the model said just before joins the call's turn."""
    if not fragment.merged or fragment.merged[0] != turns:
        parts = [part for turn in turns for part in json.loads(turn)["parts"]]
        fragment.merged = (turns, dump({"role": "model", "parts": parts}))
    return fragment.merged[1]


def _system(prompts: list[bytes]) -> bytes:
    if len(prompts) > 1:
        parts = (prompt.partition(_PARTS)[2].removesuffix(b"]}") for prompt in prompts)
        prompts = [b"{%b%b]}" % (_PARTS, b",".join(parts))]
    return b'"systemInstruction":%b,' % prompts[0] if prompts else b""
