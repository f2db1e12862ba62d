"""`turnkeep rotate-master-key`."""

import base64
import secrets
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest
from grpc import StatusCode

from tests.api.calls import append, forget, get_context, texts, user
from tests.api.memory_calls import call
from tests.harness import MASTER_KEY, PATIENCE, refused, wait_until
from tests.traffic import traffic

NEW_KEY = base64.b64encode(secrets.token_bytes(32)).decode()
BOTH = {"TURNKEEP_MASTER_KEY": f"{NEW_KEY},{MASTER_KEY}"}


def test_a_rotation_under_traffic_fails_no_call_and_frees_the_old_key(start_server, fresh_database, cli):
    database, tenant = fresh_database, fresh_database.new_tenant()
    outdated = start_server(database=database)
    servers = [start_server(env=BOTH, database=database, wait=False) for _ in range(2)]
    append(outdated.stub(tenant), user("early"))
    (old,) = database.query("SELECT wrapped_key FROM turnkeep.users")

    def rotate():
        return cli("rotate-master-key", "--database-url", database.served_url, **BOTH)

    assert "a running server lacks the new master key" in rotate().stderr
    assert len(database.query("SELECT FROM turnkeep.master_keys")) == 1
    outdated.kill()
    stubs = [server.wait_ready().stub(tenant) for server in servers]

    def step(number):
        stub, name = stubs[number % 2], f"user-{number}"
        call(stub, "AddProjectMember", user_id=name, project_id=name)
        append(stub, user(name), user_id=name, project_id=name)
        call(stub, "PromoteFact", user_id=name, project_id=name, key="venue", text="Lisbon")
        if number % 3 == 0:
            assert forget(stubs[1 - number % 2], name, everything=True)

    with traffic(step, threads=1) as record, ThreadPoolExecutor(1) as pool:
        record.wait_for_more()
        # A row that is locked throughout a pass keeps the old key in use, and holds up nobody else.
        with database.holding("SELECT FROM turnkeep.users WHERE user_id = 'ana' FOR UPDATE"):
            rotation = pool.submit(rotate)
            others = "SELECT FROM turnkeep.projects WHERE master_key = $1"
            wait_until(lambda: rotation.done() or not database.query(others, old["wrapped_key"][:8]))
            assert len(database.query("SELECT FROM turnkeep.master_keys")) == 2
        assert "retired master key" in rotation.result().stdout
        record.wait_for_more()
    assert not record.failures

    with_old = start_server(database=database, wait=False)
    with_new = start_server(env={"TURNKEEP_MASTER_KEY": NEW_KEY}, database=database).stub(tenant)
    assert "already" in rotate().stdout
    assert with_old.process.wait(PATIENCE) != 0 and "master key" in with_old.logs
    assert texts(get_context(with_new)) == ["early"]
    for number in record.done:
        if number % 3 == 0:
            with refused(StatusCode.NOT_FOUND):
                get_context(with_new, f"user-{number}")
        else:
            facts, turn = texts(get_context(with_new, f"user-{number}"))
            assert "Lisbon" in facts and turn == f"user-{number}"
    # What a server that slept through the rotation would write.
    with pytest.raises(asyncpg.ForeignKeyViolationError):
        database.query("INSERT INTO turnkeep.users VALUES ('late', 'acme', 1, $1)", old["wrapped_key"])


def test_a_data_folders_key_is_replaced_under_its_running_server(serve_locally, cli, tmp_path):
    server = serve_locally(folder := tmp_path / "data")
    old = (folder / "master.key").read_text()
    with server.client() as client:
        client.conversation("ana", "chat").append("before")
        assert "1 users" in cli("rotate-master-key", "--data-dir", folder).stdout
        client.conversation("ben", "chat").append("after")
    (new,) = (folder / "master.key").read_text().split()
    assert new not in old and (folder / "retired-master.keys").read_text() == old
    assert {(folder / name).stat().st_mode & 0o777 for name in ("master.key", "retired-master.keys")} == {
        0o600
    }
    server.stop()
    with serve_locally(folder).client() as client:
        for name, text in (("ana", "before"), ("ben", "after")):
            assert texts(client.conversation(name, "chat").get_context()) == [text]


def test_an_interrupted_rotation_goes_on_with_the_key_that_it_chose(tmp_path):
    from turnkeep_server.cli.key_files import read_master_key, renewed

    (path := tmp_path / "master.key").write_text(MASTER_KEY)
    with pytest.raises(InterruptedError), renewed(path) as first:
        raise InterruptedError
    assert read_master_key(path) == first and first[32:] == base64.b64decode(MASTER_KEY)
    with renewed(path) as second:
        assert second == first
    assert read_master_key(path) == first[:32]
