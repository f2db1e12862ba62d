"""What makes each provider refuse a request, written without the server's code.

`faults(format, request)` lists the rules that a request breaks. Calls in the last turn may still be pending.
"""

import re
from collections import Counter
from itertools import pairwise

from turnkeep.v1.turn_pb2 import FORMAT_ANTHROPIC, FORMAT_GEMINI, FORMAT_OPENAI_CHAT, FORMAT_OPENAI_RESPONSES

HISTORY_KEYS = {
    FORMAT_OPENAI_CHAT: "messages",
    FORMAT_OPENAI_RESPONSES: "input",
    FORMAT_ANTHROPIC: "messages",
    FORMAT_GEMINI: "contents",
}
FORMATS = list(HISTORY_KEYS)
ORPHAN = "a result has no call"
UNANSWERED = "a call is not followed by its result"


def faults(format, request, stored=None, signed_calls=False):
    """`stored` is the whole history in the same format, for the rules that compare a request with it."""
    history = request[HISTORY_KEYS[format]]
    if format == FORMAT_OPENAI_CHAT:
        return list(_chat(history))
    if format == FORMAT_OPENAI_RESPONSES:
        return list(_responses(history, stored["input"] if stored else []))
    if format == FORMAT_ANTHROPIC:
        return [*_anthropic(request, stored), *(_thinking(request, stored) if stored else ())]
    return list(_gemini(history, signed_calls))


def without_markers(value):
    if isinstance(value, dict):
        return {key: without_markers(child) for key, child in value.items() if key != "cache_control"}
    return [without_markers(child) for child in value] if isinstance(value, list) else value


def _chat(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if message["tool_call_id"] in waiting:
                waiting.remove(message["tool_call_id"])
            else:
                yield ORPHAN
            continue
        if waiting:
            yield UNANSWERED
        waiting = [call["id"] for call in message.get("tool_calls") or ()]
        if any(not 0 < len(call_id) <= 40 for call_id in waiting):
            yield "a call id is empty or over 40 characters"


def _responses(items, stored):
    waiting = []
    for item, follower in zip(items, [*items[1:], {}], strict=False):
        kind = item.get("type", "message")
        if kind == "reasoning" and not (follower.get("id") and follower.get("role") != "user"):
            yield "reasoning lacks its follower"
        if item.get("role") == "user" and waiting:
            waiting = []
            yield UNANSWERED
        if not item.get("call_id") or item.get("execution") == "server":
            continue
        if not kind.endswith("_output"):
            waiting.append(item["call_id"])
        elif item["call_id"] in waiting:
            waiting.remove(item["call_id"])
        else:
            yield ORPHAN
    ids = [item.get("id") for item in items]
    for item, follower in pairwise(stored):
        tied = item.get("type") == "reasoning" and follower.get("id")
        if tied and (item["id"] in ids) != (follower["id"] in ids):
            yield "reasoning and its follower are parted"


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _anthropic(request, stored):
    messages = request["messages"]
    if not messages or messages[0]["role"] != "user":
        yield "the first message is not the user's"
    every = [block for message in messages for block in _blocks(message["content"])]
    every += [
        inner for block in every if block["type"] == "tool_result" for inner in _blocks(block.get("content"))
    ]
    every += _blocks(request.get("system"))
    if any(block["type"] == "text" and not block["text"].strip() for block in every):
        yield "a text block is empty"
    if sum("cache_control" in block for block in every) > 4:
        yield "more than 4 cache markers"
    if any("cache_control" in block and "thinking" in block["type"] for block in every):
        yield "a thinking block has a cache marker"
    ids = [block["id"] for block in every if block["type"] == "tool_use"]
    # Recordings show Anthropic taking an id again in a later message, so a history as stored may do so.
    as_stored = stored and without_markers(messages) == without_markers(stored["messages"])
    if len(set(ids)) < len(ids) and not as_stored:
        yield "a call id repeats"
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+", call_id) for call_id in ids):
        yield "a call id is illegal"
    waiting = Counter()
    for message in messages:
        blocks = _blocks(message["content"])
        if not blocks:
            yield "a message is empty"
        results = Counter(block["tool_use_id"] for block in blocks if block["type"] == "tool_result")
        if results - waiting:
            yield ORPHAN
        if waiting - results and not (results and message is messages[-1]):
            yield UNANSWERED
        if any(block["type"] != "tool_result" for block in blocks[: results.total()]):
            yield "results are not first in their message"
        waiting = Counter(block["id"] for block in blocks if block["type"] == "tool_use")


def _thinking(request, stored):
    def prompts(whole):
        """Each thinking block, with everything before it."""
        whole = without_markers(whole)
        before = list(_blocks(whole.get("system")))
        for message in whole["messages"]:
            for block in _blocks(message["content"]):
                if "thinking" in block["type"]:
                    yield block, list(before)
                before.append(block)

    signed = list(prompts(stored))
    if any(pair not in signed for pair in prompts(request)):
        yield "a thinking block or its prompt has changed"


def _gemini(contents, signed_calls):
    def named(content, camel, snake):
        return [
            (part.get(camel) or part[snake])["name"]
            for part in content["parts"]
            if {camel, snake} & set(part)
        ]

    if not contents or not all(content["parts"] for content in contents):
        yield "a content is empty"
    waiting = Counter()
    before = {"role": "model"}
    unsigned = False
    for content in contents:
        calls = named(content, "functionCall", "function_call")
        responses = Counter(named(content, "functionResponse", "function_response"))
        if calls:
            if not waiting and before.get("role") == "model":
                yield "a call does not follow a user turn"
            keys = {key for part in content["parts"] for key in part}
            unsigned |= not waiting and not keys & {"thoughtSignature", "thought_signature"}
            waiting.update(calls)
        else:
            if responses - waiting:
                yield ORPHAN
            if waiting - responses and not (responses and content is contents[-1]):
                yield UNANSWERED
            waiting.clear()
            unsigned &= bool(responses) or content.get("role") == "model"
        before = content
    if signed_calls and unsigned:
        yield "a call of the current turn has no signature"
