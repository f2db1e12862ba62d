"""Runs the Python samples of the README and of the pages about the client."""

import re

import pytest
import trustme

import turnkeep
from tests.api.test_client_sdks import Provider, response_with
from tests.harness import ROOT
from tests.manual import blocks
from turnkeep.v1.turn_pb2 import TURN_STATUS_DELETED


@pytest.fixture
def local(server, tenant, monkeypatch):
    monkeypatch.setenv("TURNKEEP_ADDRESS", server.address)
    monkeypatch.setenv("TURNKEEP_API_KEY", tenant.key)


def texts(chat):
    return [turnkeep.text_of(turn) for turn in chat.list_turns()]


def test_the_first_example_is_short_and_runs(local, capsys):
    (example,) = blocks("README.md", "python")
    exec(example, {})
    assert capsys.readouterr().out == "['Find me a flight to Lisbon.', 'Which day?']\n"
    assert len(example.splitlines()) < 10


def test_the_clients_page(local, client, tmp_path, monkeypatch, capsys):
    first, connecting, racing, providers = blocks("docs/python-client.md", "python")
    exec(first, {})
    assert capsys.readouterr().out == "['Find me a flight to Lisbon.']\n"

    monkeypatch.chdir(tmp_path)
    for name in ("ca.pem", "client.pem", "client.key"):
        trustme.CA().cert_pem.write_to_path(name)
    made = [eval(line, vars(turnkeep).copy()) for line in connecting.splitlines()]
    assert [type(each) for each in made] == [turnkeep.Client] * 3

    chat = client.conversation("ana", "race")
    chat.append("First")
    exec(racing, {"chat": chat, "Aborted": turnkeep.Aborted, "answer": lambda _: str(chat.append("Second"))})
    assert capsys.readouterr().out == "the head has moved to 2\n"

    provider = Provider(
        "openai_chat", response_with("openai_chat", [{"role": "assistant", "content": "Done."}])
    )
    exec(providers, {"client": client, "sdk": provider.sdk, "model": "m"})
    assert texts(client.conversation("ana", "trip")) == ["Find me a flight.", "Done."]


def test_the_formats_page(client):
    (sample,) = blocks("docs/formats.md", "python")
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Two."}]}
    provider = Provider("anthropic", response_with("anthropic", [reply]))
    exec(sample, {"client": client, "anthropic": provider.sdk, "MODEL": "m"})
    assert texts(client.conversation("ana", "trip")) == ["Which trains leave tonight?", "Two."]


def test_the_conversations_page(client, capsys):
    creating, editing, queueing, streaming, watching = blocks("docs/conversations.md", "python")
    scope = {"client": client, "question": "When?", "answer": lambda _: "Now.", "model_stream": ["A", "B"]}
    exec(creating, scope)
    assert capsys.readouterr().out.startswith("trip Lisbon in May ")
    chat = scope["chat"]
    chat.append(list("12345"))
    exec(editing, scope)
    assert chat.get_turn(5).status == TURN_STATUS_DELETED
    exec(queueing, scope)
    assert chat.get().reply_policy == turnkeep.v1.conversation_pb2.REPLY_POLICY_QUEUE
    exec(streaming, scope)
    assert texts(chat) == ["1", "2", "My card ends in ****.", "4", "", "When?", "Now.", "AB"]

    def stop_at(event):
        raise InterruptedError(turnkeep.text_of(event.appended))

    with pytest.raises(InterruptedError, match="after 8"):
        exec(watching, scope | {"show": lambda turns: chat.append(f"after {turns[0].seq}"), "apply": stop_at})


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to {path}#{anchor}"
