import json
import re
import shlex
import subprocess
import sys

import pytest

from tests.api.calls import append, user
from tests.api.marked import tables_naming
from tests.api.memory_calls import call
from tests.harness import ROOT, environment
from turnkeep_server.masking import masked
from turnkeep_server.store.ledger import KINDS

PAGE = (ROOT / "docs" / "privacy.md").read_text()


def test_every_sample_runs(fresh_database, start_server, tmp_path, monkeypatch, capsys):
    tenant, support = (fresh_database.new_tenant("acme", role) for role in ("service", "support"))
    server = start_server(database=fresh_database)
    append(server.stub(tenant), user("hi"), conversation_id="trip")
    call(server.stub(support), "ListFacts")
    monkeypatch.setenv("TURNKEEP_ADDRESS", server.address)
    monkeypatch.setenv("TURNKEEP_API_KEY", tenant.key)
    program = f'turnkeep() {{ {shlex.quote(sys.executable)} -m turnkeep_server "$@"; }}'
    variables, names, printed = environment(TURNKEEP_DATABASE_URL=fresh_database.url), {}, ""
    for language, sample in re.findall(r"```(\w*)\n(.*?)```", PAGE, re.DOTALL):
        if language == "python":
            exec(sample, names)
            continue
        script = f'{program}\n{sample}\nprintf %s "$ADMIN_KEY" > key'
        printed += subprocess.check_output(["sh", "-ec", script], env=variables, cwd=tmp_path, text=True)
        monkeypatch.setenv("ADMIN_KEY", (tmp_path / "key").read_text())
    names["client"].close()

    entries = map(json.loads, (tmp_path / "erasures.jsonl").read_text().splitlines())
    assert [entry["kind"] for entry in entries] == ["conversation", "user_and_shared_facts"]
    assert "applied before: 2" in printed and "entries deleted: 2" in printed
    assert re.search(r"acme +90d +365d +730d", printed)
    assert re.fullmatch(r"seconds: \d+.*ListFacts False\n", capsys.readouterr().out, re.DOTALL)
    assert tables_naming(fresh_database, tenant) == {"audit_records"}


def test_every_kind_of_entry_is_described():
    assert [kind for kind in KINDS if f"`{kind}`" not in PAGE] == []


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Ana Lee, 12 High Street, born 1990-04-01", "Ana Lee, 12 High Street, born 1990-04-01"),
        ("five five five, 123456, C01X00T47", "five five five, 123456, C01X00T47"),
        ("try hunter2", "try hunter2"),
        ("password: correct horse", "password: [secret] horse"),
        ("YW5hQGV4YW1wbGUuY29t", "YW5hQGV4YW1wbGUuY29t"),
        ("order 123456789", "order [phone]"),
    ],
)
def test_masking_misses_what_the_page_says(text, shown):
    assert masked(text) == shown
