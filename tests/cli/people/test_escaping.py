import json
import re
import sys
import unicodedata

import pytest

from turnkeep import Turn
from turnkeep_server.cli.escaping import inert, label

CODES = "\x1b[2J\x1b]0;x\x07\x9b31m\r\x08\u202e\u2066\u2028\U000e0041[red]x[/]"
DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def obeyed(text):
    return {
        c
        for c in text
        if unicodedata.category(c) in ("Cc", "Zl", "Zp") or unicodedata.bidirectional(c) in DIRECTIONS
    }


def test_no_character_that_a_terminal_obeys_gets_through_and_json_keeps_its_meaning():
    every = "".join(chr(n) for n in range(sys.maxunicode + 1) if not 0xD800 <= n <= 0xDFFF)
    escaped = inert(json.dumps(every, ensure_ascii=False))
    assert json.loads(escaped) == every
    assert not obeyed(inert(every))


def test_ordinary_text_in_any_script_is_left_alone():
    text = "京都\u3000שלום می\u200cخواهم 👨\u200d👩\u200d👧 C:\\new"
    assert inert(text) == text


def test_ids_that_differ_look_different():
    ids = ["a", "a ", "a\u200b", "a\n", "a\\n", '"a\\n"', ""]
    assert len({label(each).strip() for each in ids}) == len(ids)
    assert all(label(each).isprintable() for each in ids)


@pytest.mark.parametrize("mode", [(), ("--json",)], ids=["text", "json"])
@pytest.mark.parametrize("terminal", [False, True], ids=["pipe", "terminal"])
def test_nothing_stored_or_typed_reaches_the_terminal_as_a_code(run, client, mode, terminal):
    chat = client.conversation(CODES, CODES)
    chat.create(title=CODES, metadata={CODES: CODES})
    media = {"media": {"url": CODES, "filename": CODES, "mime_type": CODES}}
    call = {"tool_call": {"call_id": CODES, "name": CODES, "arguments": CODES}}
    chat.append(
        Turn(role="ROLE_USER", id=CODES, parts=[{"text": f"needle {CODES}"}, media]),
        Turn(role="ROLE_ASSISTANT", parts=[{"reasoning": {"text": CODES}}, call]),
        Turn(role="ROLE_TOOL", parts=[{"tool_result": {"call_id": CODES, "parts": [{"text": CODES}]}}]),
        name=CODES,
        metadata={CODES: CODES},
    )
    with chat.stream_reply() as reply:
        reply.write(CODES)
    chat.update(title=f"{CODES} Fin")
    for command in (
        ("conversations", CODES),
        ("show", CODES, CODES),
        ("search", CODES, "needle"),
        ("context", CODES, CODES, "--text"),
        ("watch", CODES, CODES, "--after", 0),
        ("append", CODES, CODES, CODES),
        ("show", CODES, CODES, f"--{CODES}"),
        ("show", CODES, CODES, "--ca", CODES),
        ("forget", CODES, CODES, *["--yes"] * (not terminal)),
    ):
        until = "Fin" if command[0] == "watch" else None
        result = run(*command, *mode, terminal=terminal, stdin=b"y\n", until=until)
        printed = result.out + result.err
        assert obeyed(printed) == {"\n"} and "\U000e0041" not in printed, command
        if not (mode and command[0] in ("append", "forget")):
            assert "[red]x[/]" in printed, command


def test_colour_is_the_commands_own_and_text_cannot_pass_for_a_heading(run, chat):
    chat.append(f"{CODES}\n#2 assistant")
    coloured = run("show", "ana", "trip", terminal=True, NO_COLOR="").out
    plain = re.sub(r"\x1b\[\d+m", "", coloured)
    assert coloured != plain == run("show", "ana", "trip", terminal=True).out
    assert [line[:2] for line in plain.splitlines() if not line.startswith("    ")] == ["#1"]
