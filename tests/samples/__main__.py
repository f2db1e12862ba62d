"""`make sample-database`: makes the sample of the release that this checkout will be."""

import gzip
import json
import re
import tempfile
from pathlib import Path

from tests import histories
from tests.api.calls import append, assistant, forget, system, tool_calls, tool_result, user
from tests.api.chat_calls import POLICIES, Reply, create
from tests.api.marked import command
from tests.api.memory_calls import call, chatter
from tests.harness import MASTER_KEY, Database, wait_until
from tests.samples.sample import DUMP, FOLDER, MANIFEST, READS, answer, migration_digests, serving
from tests.sequence_rules import HISTORY_KEYS
from turnkeep.v1.turn_pb2 import ROLE_USER, Turn
from turnkeep_server import __version__
from turnkeep_server.store.cluster import private_cluster

_TENANT = "sample"
# The longest limit, so that nothing in a sample expires.
_DAYS = 36_500
_MAY_BE_EMPTY = {"jobs", "waiters", "watches", "ledger_start"}
_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'turnkeep'"
# psql's own commands and the newer settings would tie the dump to the PostgreSQL that wrote it.
_UNPORTABLE = re.compile(rb"^(\\(un)?restrict .*|SET transaction_timeout.*|ALTER .* OWNER TO .*)\n", re.M)
_PROJECT = {"project_id": "team"}
_COMMANDS = ("erasures", "limits list", "retention list")
_READS = [
    ("ListAuditRecords", {}),
    ("ListConversations", {}),
    ("ListTurns", {"all_branches": True}),
    ("ListAlternatives", {"seq": 11}),
    ("WatchConversation", {"after_version": 0}),
    ("GetContext", {}),
    *(
        ("GetContext", {"conversation_id": f"native-{format}", "options": {"format": format}})
        for format in HISTORY_KEYS
    ),
    ("GetPins", {}),
    ("GetSummary", {}),
    ("SearchTurns", {"query": "dog", "limit": 1}),
    ("ListFacts", {}),
    ("ListProjectFacts", _PROJECT),
    ("ListProjectMembers", _PROJECT),
    ("ExportUser", {}),
]


def write_chat(stub):
    seconds = _DAYS * 86_400
    call(stub, "AddProjectMember", **_PROJECT)
    retention = {"idle_seconds": seconds, "turn_age_seconds": seconds}
    create(stub, title="Zoë's order", metadata={"shop": "東京"}, retention=retention, **_PROJECT)
    append(
        stub,
        system("Be brief."),
        user("We adopted a puppy.", id="puppy", name="Ana", metadata={"from": "phone"}, pinned=True),
        tool_calls("1", arguments='{"for": "a lead"}', model="small", prompt_version="2"),
        tool_result("1", "Found."),
        Turn(role=ROLE_USER, parts=[{"media": {"data": b"\x89PNG", "mime_type": "image/png"}}]),
        assistant("A fine picture."),
        *chatter(2),
    )
    append(stub, assistant("Another answer."), parent_seq=9)
    call(stub, "SetHead", seq=10)
    call(stub, "EditTurn", seq=7, turn=user("Edited."))
    call(stub, "DeleteTurn", seq=8)
    append(stub, user("Go on."))
    Reply(stub).write("Cut ", "short").finish(interrupted=True)
    call(stub, "UpdateConversation", conversation={"reply_policy": POLICIES["reject"]})
    call(stub, "PutSummary", text="Ana has a pet.", through_seq=6)
    call(stub, "AddDecision", text="Orders ship on Monday.")
    call(stub, "SetFactsEnabled", enabled=True)
    call(stub, "AddFact", text="Ana has a pet.", source={"conversation_id": "chat", "seq": 2})
    call(stub, "PromoteFact", key="day", text="The shop shuts on Sunday.", **_PROJECT)


def write_others(stub):
    for format in HISTORY_KEYS:
        turns = (
            histories.says(format, "user", "Hello"),
            *histories.asks(format, [("call_1", "search")], "hm"),
            histories.answers(format, "call_1", "search", "Found."),
        )
        append(stub, *turns, conversation_id=f"native-{format}")
    header = {"conversation": {"conversation_id": "imported", "head_seq": 1}, "last_seq": 1}
    call(stub, "ImportRecords", records=[{"conversation": header}, {"turn": user("Old.", id="1", seq=1)}])
    for user_id in ("gone", "cut off"):
        append(stub, user("Hello"), user_id=user_id)
    forget(stub, "gone", everything=True)


def printed(database, *arguments):
    done = command(database, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def make(database, folder):
    tenants = {role: database.new_tenant(_TENANT, role) for role in ("service", "support", "admin")}
    printed(database, "limits", "set", "--tenant", _TENANT, "--calls-per-second", 100_000)
    printed(database, "retention", "set", "--tenant", _TENANT, "--idle", f"{_DAYS}d", "--audit", f"{_DAYS}d")
    with serving(database, MASTER_KEY) as (server, _):
        stub = server.stub(tenants["service"])
        write_chat(stub)
        write_others(stub)
        call(server.stub(tenants["support"]), "GetConversation")
        wait_until(lambda: not call(stub, "SearchTurns", query="dog").unembedded_turns, "the embeddings")
        reads = []
        for method, fields in _READS:
            role = "admin" if method == "ListAuditRecords" else "service"
            responses = answer(server.stub(tenants[role]), method, fields)
            reads.append({"role": role, "method": method, "fields": fields, "responses": responses})
        outputs = {line: printed(database, *line.split()) for line in _COMMANDS}
        Reply(stub, "cut off").write("Still being written")
        dump = _UNPORTABLE.sub(b"", database.dump())
    tables = {name for (name,) in database.query(_TABLES)} - _MAY_BE_EMPTY
    empty = [name for name in tables if not database.query(f"SELECT FROM turnkeep.{name}")]
    assert not empty, f"the sample needs a row in each of {empty}"
    manifest = {
        "master_key": MASTER_KEY,
        "api_keys": {role: tenant.key for role, tenant in tenants.items()},
        "migrations": migration_digests(),
        "commands": outputs,
    }
    folder.mkdir(exist_ok=True)
    (folder / DUMP).write_bytes(gzip.compress(dump, mtime=0))
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / READS).write_text("".join(json.dumps(read) + "\n" for read in reads))


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        private_cluster(Path(home, "cluster")) as url,
        Database(url).new_database() as database,
    ):
        make(database, FOLDER / __version__)
    print(f"Wrote {FOLDER / __version__}")
