import pytest

from turnkeep import text_of


def held(client, user="ana"):
    return sorted(each.conversation_id for each in client.user(user).list_conversations())


@pytest.fixture
def stored(client, chat):
    chat.append("one", "two")
    client.conversation("ana", "work").append("three")
    client.conversation("ben", "trip").append("four")


@pytest.mark.parametrize(
    ("piped", "text"),
    [(b"hi\n", "hi"), (b"\xef\xbb\xbfa\r\nb\r\n", "a\r\nb"), (" 京都\n\n".encode(), " 京都\n"), (b"-", "-")],
)
def test_standard_input_loses_only_its_byte_order_mark_and_last_line_ending(run, chat, piped, text):
    assert run("append", "ana", "trip", "--json", stdin=piped).objects[0]["seqs"] == ["1"]
    assert text_of(chat.get_turn(1)) == text


@pytest.mark.parametrize(
    ("piped", "cause"),
    [
        (b"\n", "empty"),
        ("café".encode("cp1252"), "not UTF-8 at byte 3"),
        ("hello".encode("utf-16-le"), "UTF-16"),
        (b"x" * (2**24 + 1), "16 MiB"),
    ],
    ids=["empty", "cp1252", "utf-16", "large"],
)
def test_input_that_is_not_a_turn_of_text_stores_nothing(run, client, piped, cause):
    assert cause in run("append", "ana", "trip", stdin=piped).refusal
    assert held(client) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ("ana", "--yes"),
        ("ana", "", "--yes"),
        ("ana", "", "--everything", "--yes"),
        ("ana", "trip", "--everything", "--yes"),
        ("ana", "trip", "--shared-facts", "--yes"),
        ("", "--everything", "--yes"),
        ("ana", "trip"),
        ("ana", "--everything"),
    ],
)
def test_forget_erases_nothing_when_it_is_unclear_or_cannot_ask(run, client, stored, arguments):
    assert run("forget", *arguments, stdin=b"y\n").refusal
    assert held(client) == ["trip", "work"]


@pytest.mark.parametrize("answer", [b"\n", b"n\n", b"", b"yesterday\n"])
@pytest.mark.parametrize("target", ["trip", "--everything"])
def test_only_a_yes_is_a_yes(run, client, stored, target, answer):
    result = run("forget", "ana", target, stdin=answer, terminal=True)
    assert result.status == 1 and "nothing was forgotten" in result.err
    assert held(client) == ["trip", "work"]


def test_forget_erases_one_conversation_and_can_be_repeated(run, client, stored):
    answers = [run("forget", "ana", "trip", "--yes", "--json").objects for _ in range(2)]
    assert answers == [[{"existed": True}], [{"existed": False}]]
    assert run("forget", "ana", "trip", terminal=True).out.startswith("Nothing to forget")
    assert (held(client), held(client, "ben")) == (["work"], ["trip"])


def test_forgetting_a_user_first_says_what_will_go(run, client, stored):
    client.user("ana").set_facts_enabled(True)
    client.user("ana").add_fact("Vegetarian.")
    result = run("forget", "ana", "--everything", stdin=b"Y\n", terminal=True)
    assert "2 conversations with 3 turns" in result.err and "1 fact," in result.err
    assert (held(client), held(client, "ben")) == ([], ["trip"])
