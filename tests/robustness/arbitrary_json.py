"""JSON that is nearly a provider's: a real history with a few of its values replaced."""

import json

from tests import histories
from tests.sequence_rules import HISTORY_KEYS

# Written as they stand, since no encoder would.
_RAW = ("NaN", "-Infinity", "1e999", "9" * 5000, "[" * 200 + "]" * 200, '{"a":' * 3000 + "1" + "}" * 3000)
_SCALARS = (
    *(None, True, False, 0, -1, 2**63, 10**30, 1.5, -0.0, 1e308),
    *("", " ", "\0", "\ud800", "\udc80x", "日本語", "<|endoftext|>", "x" * 300, "{", "{}", "[1]", "null"),
    *("data:", "data:image/png;base64,!", "data:;base64,QQ==", "https://example.com/a.png", "QQ==", "Q"),
    *("2025-01-31T09:30:00Z", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "2025-01-31"),
)
_VOCABULARY = """
    role content parts type text id name arguments args input output function tool_calls tool_call_id
    call_id tool_use_id system user assistant developer tool model message refusal image_url url image
    source data base64 media_type document file file_data file_id filename input_audio format audio
    input_text output_text input_image input_file function_call function_call_output custom custom_tool_call
    custom_tool_call_output reasoning summary encrypted_content item_reference tool_use tool_result
    server_tool_use is_error thinking redacted_thinking signature cache_control functionCall
    functionResponse response inlineData fileData fileUri mimeType thought thoughtSignature instructions
    systemInstruction messages contents created_at updated_at title metadata user_id
"""
_WORDS = _VOCABULARY.split()
_MEDIA = (
    {"type": "image_url", "image_url": {"url": "data:image/png;base64,QQ=="}},
    {"type": "input_audio", "input_audio": {"data": "QQ==", "format": "wav"}},
    {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,QQ=="}},
    {"type": "input_image", "image_url": "https://example.com/a.png"},
    {"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,QQ=="},
    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QQ=="}},
    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "A note."}},
    {"inlineData": {"mimeType": "image/png", "data": "QQ=="}},
    {"fileData": {"mimeType": "image/png", "fileUri": "https://example.com/a.png"}},
)


def value(rng, depth=2):
    match rng.randrange(6 if depth else 3):
        case 0:
            return rng.choice(_WORDS)
        case 1 | 2:
            return f"@raw{rng.randrange(len(_RAW))}" if rng.random() < 0.05 else rng.choice(_SCALARS)
        case 3:
            return [value(rng, depth - 1) for _ in range(rng.randrange(3))]
        case 4:
            return {rng.choice(_WORDS): value(rng, depth - 1) for _ in range(rng.randrange(4))}
        case _:
            return json.loads(json.dumps(rng.choice(_MEDIA)))


def messages(rng, format):
    """An exchange with a tool call, and media that may be another provider's."""
    turns = [
        histories.says(format, "user", "Hello"),
        *histories.asks(format, [("call_1", "search")], rng.choice(("", "hm"))),
        histories.answers(format, "call_1", "search", "Found."),
        histories.says(format, "assistant", "Here."),
    ]
    parts = "parts" if HISTORY_KEYS[format] == "contents" else "content"
    with_media = json.dumps({"role": "user", parts: [rng.choice(_MEDIA)]})
    return [json.loads(each) for each in (*(turn.native.json for turn in turns), with_media)]


def damaged(rng, tree, times):
    """Changes `tree` in place."""
    for _ in range(times):
        container = rng.choice(list(_containers(tree)))
        keys = list(container) if isinstance(container, dict) else range(len(container))
        if keys and rng.random() < 0.2:
            del container[rng.choice(keys)]
        elif keys and rng.random() < 0.7:
            container[rng.choice(keys)] = value(rng)
        elif isinstance(container, dict):
            container[rng.choice(_WORDS)] = value(rng)
        else:
            container.append(value(rng))
    return tree


def written(tree):
    text = json.dumps(tree)
    for number, raw in enumerate(_RAW):
        text = text.replace(f'"@raw{number}"', raw)
    return text


def _containers(tree):
    if isinstance(tree, dict | list):
        yield tree
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from _containers(child)
