"""The official SDKs take `context.request`, and what they return goes back to their provider unchanged.

Each SDK is real. Its HTTP transport is a function that records the request and returns a given reply.
"""

import base64
import json
from functools import partial

import anthropic
import httpx
import httpx2
import openai
import pydantic
import pytest
from google import genai

import turnkeep

SIGNATURE = base64.b64encode(bytes(range(200, 256))).decode()
ARGUMENTS = {"city": "Lisbon", "unit": None, "station": 2**53 + 1}
CALL = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
OUTPUT_TEXT = {"type": "output_text", "text": '{"city": "Lisbon"}', "annotations": []}

# For each format: the request's history field, a reply's messages, and the result of the call in them.
DIALOGUES = {
    "openai_chat": (
        "messages",
        [
            {
                "role": "assistant",
                "content": None,
                "refusal": None,
                "tool_calls": [{"id": "c1", "type": "function", "function": CALL}],
            }
        ],
        {"role": "tool", "tool_call_id": "c1", "content": "sunny"},
    ),
    "openai_responses": (
        "input",
        [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE},
            {
                "type": "message",
                "id": "m_1",
                "role": "assistant",
                "status": "completed",
                "content": [OUTPUT_TEXT],
            },
            {"type": "function_call", "id": "fc_1", "call_id": "c1", **CALL},
        ],
        {"type": "function_call_output", "call_id": "c1", "output": "sunny"},
    ),
    "anthropic": (
        "messages",
        [
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Look it up.", "signature": SIGNATURE},
                    {"type": "text", "text": '{"city": "Lisbon"}'},
                    {"type": "tool_use", "id": "c1", "name": "weather", "input": ARGUMENTS},
                ],
            }
        ],
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "sunny"}]},
    ),
    "gemini": (
        "contents",
        [
            {
                "role": "model",
                "parts": [
                    {"functionCall": {"name": "weather", "args": ARGUMENTS}, "thoughtSignature": SIGNATURE}
                ],
            }
        ],
        {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": {"sky": "sunny"}}}]},
    ),
}


class City(pydantic.BaseModel):
    city: str


def response_with(format, messages):
    match format:
        case "openai_chat":
            choice = {"index": 0, "finish_reason": "stop", "message": messages[0]}
            return {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice]}
        case "openai_responses":
            return {"id": "1", "object": "response", "model": "m", "status": "completed", "output": messages}
        case "anthropic":
            usage = {"input_tokens": 1, "output_tokens": 1}
            return {
                "id": "1",
                "type": "message",
                "model": "m",
                "stop_reason": "end_turn",
                "usage": usage,
                **messages[0],
            }
    return {"candidates": [{"content": messages[0]}], "modelVersion": "m"}


def messages_of(format, response):
    match format:
        case "openai_chat":
            return [response["choices"][0]["message"]]
        case "openai_responses":
            return response["output"]
        case "anthropic":
            return [{"role": response["role"], "content": response["content"]}]
    return [response["candidates"][0]["content"]]


class Provider:
    def __init__(self, format, response=None):
        self.response, self.received = response, None
        http = httpx if format == "gemini" else httpx2
        transport = http.Client(transport=http.MockTransport(partial(self._answer, http)), trust_env=False)
        settings = {"api_key": "unused", "base_url": "http://provider.invalid", "http_client": transport}
        if format == "gemini":
            options = {"base_url": settings["base_url"], "httpx_client": transport}
            self.sdk = genai.Client(api_key="unused", vertexai=False, http_options=options)
            self.create = partial(self.sdk.models.generate_content, model="m")
        elif format == "anthropic":
            self.sdk = anthropic.Anthropic(**settings)
            self.create = partial(self.sdk.messages.create, model="m", max_tokens=100)
        else:
            self.sdk = openai.OpenAI(**settings)
            api = self.sdk.chat.completions if format == "openai_chat" else self.sdk.responses
            self.create = partial(api.create, model="m")

    def _answer(self, http, request):
        self.received = json.loads(request.content)
        if isinstance(self.response, str):
            return http.Response(200, text=self.response, headers={"content-type": "text/event-stream"})
        return http.Response(200, json=self.response)

    def ask(self, format):
        return self.create(**{DIALOGUES[format][0]: "Hi" if format == "gemini" else []})


def comparable(value):
    """Without Turnkeep's cache markers, and with base64 in one alphabet: Gemini's SDK sends the other."""
    if isinstance(value, dict):
        return {key: comparable(item) for key, item in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    return value.replace("-", "+").replace("_", "/") if isinstance(value, str) else value


def stored(*messages, **fields):
    return [json.loads(turn.native.json) for turn in turnkeep.make_turns(*messages, **fields)]


@pytest.mark.parametrize("format", DIALOGUES)
def test_a_tool_loop_runs_through_the_official_sdk(client, format):
    field, reply, result = DIALOGUES[format]
    provider = Provider(format, response_with(format, reply))
    chat = client.conversation("ana", "chat", format=format)

    response = provider.create(**chat.append_and_get_context("Weather?", instructions="Be brief.").request)
    chat.append(response)
    provider.create(**chat.append_and_get_context(result, instructions="Be brief.").request)

    assert "Be brief." in json.dumps(provider.received)
    assert comparable(provider.received[field][-len(reply) - 1 :]) == comparable([*reply, result])
    assert chat.get_context(format=None).turns[1].model == "m"


@pytest.mark.parametrize("target", DIALOGUES)
@pytest.mark.parametrize("source", DIALOGUES)
def test_one_sdks_reply_can_be_sent_through_any_other(client, source, target):
    _, reply, result = DIALOGUES[source]
    chat = client.conversation("ana", "chat")
    chat.append("Be brief.", role="system")
    chat.append("Weather?", Provider(source, response_with(source, reply)).ask(source), result, format=source)
    provider = Provider(target, response_with(target, DIALOGUES[target][1]))
    provider.create(**chat.get_context(format=target).request)
    assert all(word in json.dumps(provider.received) for word in ("Be brief.", "Weather?", "Lisbon", "sunny"))


@pytest.mark.parametrize("format", DIALOGUES)
def test_a_responses_parts_are_stored_like_the_whole(format):
    reply = DIALOGUES[format][1]
    response = Provider(format, response_with(format, reply)).ask(format)
    inner = {
        "openai_chat": lambda: response.choices[0].message,
        "openai_responses": lambda: response.output,
        "anthropic": lambda: {"role": "assistant", "content": response.content},
        "gemini": lambda: response.candidates[0].content,
    }[format]()
    assert stored(inner, format=format) == stored(response) == reply


@pytest.mark.parametrize("format", DIALOGUES)
def test_recorded_replies_are_stored_as_their_provider_sent_them(test_data, format):
    provider, checked = Provider(format), 0
    for line in (test_data / f"recorded/{format}.jsonl").read_text().split("\n")[:-1]:
        provider.response = json.loads(line)["response"] or {}
        if provider.response.keys() & {"choices", "output", "content", "candidates"}:
            assert stored(provider.ask(format)) == messages_of(format, provider.response)
            checked += 1
    print(f"{format}: {checked} replies")
    assert checked


def test_what_parse_adds_to_a_reply_is_not_stored():
    message = {"role": "assistant", "content": '{"city": "Lisbon"}'}
    chat = Provider("openai_chat", response_with("openai_chat", [message])).sdk.chat.completions
    completion = chat.parse(model="m", messages=[], response_format=City)
    assert completion.choices[0].message.parsed == City(city="Lisbon")
    assert stored(completion) == [message]

    for format, (_, reply, _) in list(DIALOGUES.items())[:3]:
        sdk, tools = (
            Provider(format, response_with(format, reply)).sdk,
            [openai.pydantic_function_tool(City, name="weather")],
        )
        if format == "openai_chat":
            response = sdk.chat.completions.parse(model="m", messages=[], tools=tools)
        elif format == "openai_responses":
            response = sdk.responses.parse(model="m", input=[], tools=tools, text_format=City)
        else:
            response = sdk.messages.parse(model="m", max_tokens=9, messages=[], output_format=City)
        assert "City(city='Lisbon')" in repr(response)
        assert stored(response) == reply


def test_a_streamed_completion_is_stored_whole_and_a_chunk_is_refused():
    (message,) = DIALOGUES["openai_chat"][1]
    delta = {**message, "tool_calls": [{"index": 0, **message["tool_calls"][0]}]}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls"}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}
    provider = Provider("openai_chat", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
    with provider.sdk.chat.completions.stream(model="m", messages=[]) as stream:
        (whole,) = stored(stream.get_final_completion())
    assert whole["tool_calls"] == message["tool_calls"] and "parsed" not in whole
    with pytest.raises(turnkeep.InvalidArgument, match="chunk"):
        stored(*provider.create(messages=[], stream=True))


def test_a_spoken_reply_goes_back_as_its_id():
    audio = {"id": "a1", "data": SIGNATURE, "expires_at": 1, "transcript": "Hello"}
    response = response_with("openai_chat", [{"role": "assistant", "content": None, "audio": audio}])
    assert stored(Provider("openai_chat", response).ask("openai_chat"))[0]["audio"] == {"id": "a1"}


def test_a_blocked_reply_is_refused():
    response = Provider("gemini", {"promptFeedback": {"blockReason": "SAFETY"}}).ask("gemini")
    with pytest.raises(turnkeep.InvalidArgument, match="blocked"):
        stored(response)


def test_a_dict_may_hold_bytes_and_half_of_a_surrogate_pair():
    message = {"role": "user", "parts": [{"inline_data": {"data": b"\xff\xfe"}}, {"text": "é\\\ud83e"}]}
    assert stored(message, format="gemini")[0]["parts"] == [
        {"inline_data": {"data": "//4="}},
        message["parts"][1],
    ]
