import re

import pytest
from google.protobuf.json_format import ParseDict
from rich.cells import cell_len

from turnkeep import Turn
from turnkeep.v1.context_pb2 import Context, LossKind, SourceTokens
from turnkeep_server.cli.people import chart, screen, show

CALL = {"tool_call": {"call_id": "c1", "name": "fares", "arguments": '{"to":"LIS"}'}}


def seqs(result):
    return [int(each["seq"]) for each in result.objects]


def test_show_prints_the_newest_page_in_order_and_says_when_there_is_more(run, chat):
    chat.append([f"turn {n}" for n in range(30)])
    newest = run("show", "ana", "trip", "--json")
    assert seqs(newest) == list(range(11, 31)) and "--all" in newest.err
    exact = run("show", "ana", "trip", "--json", "-n", 30)
    assert [ParseDict(each, Turn()) for each in exact.objects] == list(chat.list_turns())
    assert exact.err == ""


def test_show_all_holds_one_page_at_a_time(client, chat, monkeypatch):
    chat.append([f"{n} " + "word " * 2000 for n in range(200)])
    printed = []
    monkeypatch.setattr(show, "_PAGE_SIZE", 10)
    monkeypatch.setattr(screen.Screen, "json", lambda _, turn: printed.append(turn.seq))
    asked, call = [], client._connection.call
    monkeypatch.setattr(client._connection, "call", lambda *given: asked.append(len(printed)) or call(*given))
    show.show(client, "ana", "trip", everything=True, as_json=True)
    assert printed == list(range(1, 201)) and asked == list(range(0, 200, 10))


def test_show_names_every_kind_of_part_and_state(run, chat):
    result = {"tool_result": {"call_id": "c1", "is_error": True, "parts": [{"text": "no seats"}]}}
    chat.append(
        Turn(role="ROLE_USER", parts=[{"media": {"mime_type": "image/png", "data": b"123"}}]),
        Turn(role="ROLE_ASSISTANT", parts=[{"reasoning": {"text": "Look it up."}}, CALL]),
        Turn(role="ROLE_TOOL", parts=[result]),
        "secret",
    )
    chat.delete_turn(4)
    chat.append("again", parent_seq=1, name="Ana B", metadata={"via": "web"})
    assert re.sub(r"  \d{4}-\S+ \S+", "", run("show", "ana", "trip", "--branches").out).splitlines() == [
        *("#1 user", "    [media] image/png 3 bytes"),
        *("#2 assistant", "    [reasoning] Look it up.", '    [call] fares {"to":"LIS"}'),
        *("#3 tool", "    [error] c1", "    no seats"),
        "#4  (deleted)",
        *('#5 user "Ana B"  (follows #1)', "    again", "    [metadata] via=web"),
    ]
    assert seqs(run("show", "ana", "trip", "--json")) == [1, 5]


@pytest.mark.parametrize(
    "text", ["来月、家族で Kyoto に行きます。" * 20, "교토에 가요 " * 40, "x" * 300 + " y"]
)
def test_a_terminal_gets_lines_that_fit_and_a_pipe_gets_them_whole(run, chat, text):
    chat.append(text)
    chat.update(title=text[:200])
    lines = run("show", "ana", "trip", terminal=True).out.splitlines()[1:]
    assert "".join("".join(lines).split()) == "".join(text.split())
    assert all(70 <= cell_len(line) <= 80 for line in lines[:-1])
    assert not any(line.lstrip().startswith(("、", "。")) for line in lines)
    assert max(map(cell_len, run("conversations", "ana", terminal=True).out.splitlines())) == 80
    assert text in run("show", "ana", "trip").out


def test_a_terminal_without_unicode_gets_escapes_and_exact_json(run, chat):
    chat.append("京都 😀")
    assert "\\u4eac" in run("show", "ana", "trip", encoding="ascii").out
    assert run("show", "ana", "trip", "--json", encoding="ascii").objects[0]["parts"] == [{"text": "京都 😀"}]


def test_conversations_are_listed_newest_first_in_columns(run, client):
    for name in ("first", "旅行", "last"):
        client.conversation("ana", name).append("Hello")
    two = run("conversations", "ana", "-n", 2)
    assert two.out.splitlines()[1:] == ["last      1       5  just now", "旅行      1       5  just now"]
    assert "--all" in two.err
    every = run("conversations", "ana", "-n", 2, "--all", "--json")
    assert [each["conversationId"] for each in every.objects] == ["last", "旅行", "first"] and not every.err
    assert run("conversations", "ben").err == "ben has no conversations.\n"


@pytest.mark.parametrize(("word", "query"), [("flowerpot", "Flowerpots"), ("鉄道博物館", "博物館はどこ")])
def test_search_shows_the_place_in_a_long_turn_that_matches(run, chat, word, query):
    chat.append("filler " * 500 + word + " filler" * 500)
    found = run("search", "ana", query).out
    assert word in found and len(found) < 300


def test_search_keeps_to_the_conversation_that_is_named(run, client, chat):
    chat.append("tram tickets")
    client.conversation("ana", "work").append("tram timetable")
    assert len(run("search", "ana", "tram", "--json").objects) == 2
    (hit,) = run("search", "ana", "tram", "--in", "work", "--json").objects
    assert hit["conversationId"] == "work"
    assert "conversation_id" in run("search", "ana", "tram", "--in", "").refusal


def test_the_chart_accounts_for_the_whole_budget(run, client, chat):
    chat.append("The spare key is under the mat.", [f"Small talk number {n}." for n in range(200)])
    chat.add_decision("No rental car.")
    chat.put_summary("They made small talk.", through_seq=100)
    client.user("ana").set_facts_enabled(True)
    client.user("ana").add_fact("Vegetarian.")
    chat.append("Where is the spare key?")
    flags = ("--budget", 900, "--reserve", 100, "--recall", 60, "--instructions", "Be brief.")
    context = chat.get_context(
        token_budget=900, reserve_tokens=100, recall_tokens=60, instructions="Be brief."
    )

    drawn = run("context", "ana", "trip", *flags, terminal=True).out
    rows = {name: int(tokens) for name, tokens in re.findall(r"^  (\w+) +(\d+) +<?\d+%", drawn, re.MULTILINE)}
    spent = {
        field.name: getattr(context.source_tokens, field.name) for field in SourceTokens.DESCRIPTOR.fields
    }
    assert rows == spent | {"reserved": 100, "free": 800 - context.token_count}
    assert f"{context.omitted_turns} turns, of which the summary does not cover " in drawn
    assert f"cover {context.unsummarized_turns} yet" in drawn
    assert max(map(cell_len, drawn.splitlines())) <= 80
    (encoded,) = run("context", "ana", "trip", *flags, "--json").objects
    assert ParseDict(encoded, Context()) == context.message
    assert "under the mat" in run("context", "ana", "trip", *flags, "--text").out


def test_the_chart_says_what_was_mended_and_when_the_budget_is_passed(run, chat):
    chat.append("Fares?", Turn(role="ROLE_ASSISTANT", parts=[CALL]), "Never mind.")
    assert re.search(r"1 tool call never answered.*#2", run("context", "ana", "trip").out)
    over = chat.get_context(token_budget=2).token_count - 2
    assert f"Over budget by {over} tokens" in run("context", "ana", "trip", "--budget", 2).out
    assert '"messages"' in run("context", "ana", "trip", "--format", "anthropic", "--text").out


def test_the_chart_has_words_for_every_kind_of_loss():
    assert {*chart._LOSSES, LossKind.LOSS_KIND_SUMMARY} == set(LossKind.values()) - {0}


def test_watch_tells_each_kind_of_change(run, chat):
    chat.append("one", "two")
    with chat.stream_reply() as reply:
        for piece in ("Lis", "bon\nis sunny"):
            reply.write(piece)
            reply.flush()
    version = chat.edit_turn(1, "uno")
    chat.delete_turn(2)
    chat.set_head(1)
    chat.update(title="Fin")
    told = run("watch", "ana", "trip", "--after", 1, until="Fin")
    assert told.status == 130 and told.out.count("    Lisbon\n    is sunny\n") == 1
    assert "(edited)\n    uno\n#2 was deleted.\nThe head moved to #1.\n" in told.out
    encoded = run("watch", "ana", "trip", "--after", version, "--json", until="Fin").out
    assert re.findall(r'^{"version":"\d+","(\w+)"', encoded, re.MULTILINE) == [
        "deletedSeq",
        "headSeq",
        "updated",
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("show", "ana", "none"), "no such conversation"),
        (("watch", "ana", "none"), "no such conversation"),
        (("show", "", "trip"), "user_id"),
        (("show", "ana", "caf\udce9"), "not UTF-8"),
        (("search", "ana", "caf\udce9"), "not UTF-8"),
        (("show", "ana", "trip", "-n", 0), "--last"),
        (("context", "ana", "trip", "--budget", 10**20), "--budget"),
        (("context", "ana", "trip", "--reserve", 9000), "reserve_tokens"),
        (("watch", "ana", "trip", "--after", 99), "version"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(run, chat, arguments, cause):
    chat.append("Hello")
    assert cause in run(*arguments).refusal
