"""Provider histories for tests: recorded ones, and seeded random ones."""

import json

from tests.sequence_rules import HISTORY_KEYS
from turnkeep.v1.turn_pb2 import (
    FORMAT_ANTHROPIC,
    FORMAT_GEMINI,
    FORMAT_OPENAI_CHAT,
    FORMAT_OPENAI_RESPONSES,
    ROLE_ASSISTANT,
    ROLE_SYSTEM,
    ROLE_TOOL,
    ROLE_USER,
    Format,
    Native,
    Part,
    Reasoning,
    ToolCall,
    ToolResult,
    Turn,
)

_FIELDS = {"messages", "input", "instructions", "system", "contents", "systemInstruction"}


def recordings(test_data, format):
    name = Format.Name(format).removeprefix("FORMAT_").lower()
    with (test_data / "recorded" / f"{name}.jsonl").open() as lines:
        return [json.loads(line) for line in lines]


def stands_alone(recording):
    """Whether the provider accepted the request without reading its own stored state."""
    return recording["status"] == 200 and not {"previous_response_id", "conversation"} & set(
        recording["request"]
    )


def accepted_histories(test_data, format):
    """The history fields of each such request."""
    requests = (
        recording["request"] for recording in recordings(test_data, format) if stands_alone(recording)
    )
    return [
        {key: value for key, value in request.items() if key in _FIELDS and value} for request in requests
    ]


def tau_bench(test_data):
    with (test_data / "tau-bench" / "airline.jsonl").open() as lines:
        return [{"messages": json.loads(line)["messages"]} for line in lines]


def native(format, body):
    return Turn(native=Native(format=format, json=json.dumps(body)))


def says(format, role, text):
    """`role` is "system", "user" or "assistant". Format 0 makes neutral turns, here and below."""
    if format == FORMAT_GEMINI:
        return native(format, {"role": role.replace("assistant", "model"), "parts": [{"text": text}]})
    if format in HISTORY_KEYS:
        return native(format, {"role": role, "content": text})
    roles = {"system": ROLE_SYSTEM, "user": ROLE_USER, "assistant": ROLE_ASSISTANT}
    return Turn(role=roles[role], parts=[Part(text=text)])


def asks(format, calls, thought=""):
    """The turns of a model that makes `calls`, each an id and a name, after thinking `thought`."""
    if format == FORMAT_OPENAI_CHAT:
        made = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}}
            for id, name in calls
        ]
        return [native(format, {"role": "assistant", "content": None, "tool_calls": made})]
    if format == FORMAT_OPENAI_RESPONSES:
        items = [
            {"type": "function_call", "call_id": id, "name": name, "arguments": "{}"} for id, name in calls
        ]
        if thought:
            reasoning = {
                "type": "reasoning",
                "id": f"rs_{thought}",
                "summary": [],
                "encrypted_content": "c2ln",
            }
            items[:1] = [reasoning, {**items[0], "id": f"fc_{thought}"}]
        return [native(format, item) for item in items]
    if format == FORMAT_ANTHROPIC:
        blocks = [{"type": "thinking", "thinking": thought, "signature": "c2ln"}] if thought else []
        blocks += [{"type": "tool_use", "id": id, "name": name, "input": {}} for id, name in calls]
        return [native(format, {"role": "assistant", "content": blocks})]
    if format == FORMAT_GEMINI:
        parts = [
            {"functionCall": {"name": name, "args": {}, **({"id": id} if id else {})}} for id, name in calls
        ]
        parts[0]["thoughtSignature"] = "c2ln"
        thinking = [{"text": thought, "thought": True}] if thought else []
        return [native(format, {"role": "model", "parts": thinking + parts})]
    parts = [Part(reasoning=Reasoning(text=thought))] if thought else []
    parts += [Part(tool_call=ToolCall(call_id=id, name=name, arguments="{}")) for id, name in calls]
    return [Turn(role=ROLE_ASSISTANT, parts=parts)]


def answers(format, id, name, text):
    if format == FORMAT_OPENAI_CHAT:
        return native(format, {"role": "tool", "tool_call_id": id, "content": text})
    if format == FORMAT_OPENAI_RESPONSES:
        return native(format, {"type": "function_call_output", "call_id": id, "output": text})
    if format == FORMAT_ANTHROPIC:
        result = {"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": text}]}
        return native(format, {"role": "user", "content": [result]})
    if format == FORMAT_GEMINI:
        reply = {"name": name, "response": {"output": text}, **({"id": id} if id else {})}
        return native(format, {"role": "user", "parts": [{"functionResponse": reply}]})
    result = ToolResult(call_id=id, name="" if id else name, parts=[Part(text=text)])
    return Turn(role=ROLE_TOOL, parts=[Part(tool_result=result)])


def random_history(rng):
    """A tool-using conversation that changes provider, reuses ids, and has crashed here and there."""
    turns = []

    def text():
        return rng.choice(["", " ", "fine", "word " * 40, "长" * 30, "row " * 700])

    for number in range(rng.randint(1, 10)):
        format = rng.randrange(5)
        if rng.random() < 0.2:
            turns.append(says(format, "system", text()))
        if rng.random() < 0.8:
            turns.append(says(format, "user", text()))
        for step in range(rng.randint(0, 3)):
            ids = ["a", "b", "c", "no.good:id", "x" * 70]
            calls = [(id, rng.choice(["find", "book"])) for id in rng.sample(ids, rng.randint(1, 3))]
            if format == FORMAT_ANTHROPIC:
                calls = [(f"{id}{number}_{step}", name) for id, name in calls]
            if format in (0, FORMAT_GEMINI) and rng.random() < 0.5:
                calls = [("", name) for _, name in calls]
            if rng.random() < 0.2:
                turns.append(says(format, "assistant", text()))
            if rng.random() < 0.9:
                turns += asks(format, calls, rng.choice(["", f"{number}_{step}"]))
            if rng.random() < 0.1:
                turns.append(says(format, "assistant", text()))
            rng.shuffle(calls)
            for id, name in calls:
                if rng.random() < 0.9:
                    turns.append(
                        answers(rng.randrange(5) if id and rng.random() < 0.1 else format, id, name, text())
                    )
        if rng.random() < 0.7:
            turns.append(says(format, "assistant", text()))
    return [*turns, says(rng.randrange(5), "user", "And now?")]
