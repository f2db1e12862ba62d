"""`turnkeep serve` with no database URL: the private cluster and the key files."""

import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import asyncpg
import pytest

import turnkeep
from tests.harness import MASTER_KEY, PATIENCE, Database, wait_until
from tests.processes import has_ended, postmaster
from turnkeep_server.cli import key_files
from turnkeep_server.store.cluster import private_cluster


def texts(client):
    return [turn.parts[0].text for turn in client.conversation("ana", "hello").get_context().turns]


def test_a_first_start_gives_a_call_to_paste_and_a_folder_that_can_move(
    serve_locally, cli, refusal, variables, tmp_path
):
    server = serve_locally(tmp_path / "Zoë's data")
    secrets = {name: (server.folder / name).read_text() for name in ("master.key", "api.key")}
    for name, secret in secrets.items():
        assert stat.S_IMODE((server.folder / name).stat().st_mode) == 0o600
        assert secret.strip() not in server.output

    call = server.output.split("terminal:\n", 1)[1]
    assert "Hello, Turnkeep!" in subprocess.check_output(["sh", "-c", call], env=variables, text=True)

    # `keys create` joins the running cluster, and leaves it running.
    created = cli("keys", "create", "--tenant", "default", "--data-dir", server.folder)
    with turnkeep.Client(server.address, api_key=created.stdout) as client:
        assert texts(client) == ["Hello, Turnkeep!"]

    # The server outlives its PostgreSQL.
    killed = postmaster(server.folder)
    killed.kill()
    wait_until(lambda: has_ended(killed))
    with server.client() as client:

        def answer():
            with suppress(turnkeep.Unavailable):
                return texts(client)

        assert wait_until(answer) == ["Hello, Turnkeep!"]

    postgres = postmaster(server.folder)
    assert server.stop() == 0
    assert has_ended(postgres)

    moved = server.folder.rename(tmp_path / "moved")
    serve = ("serve", "--listen", "127.0.0.1:0", "--data-dir", moved)
    (moved / "master.key").unlink()
    assert "no master.key" in refusal(*serve)
    assert "master key" in refusal(*serve, TURNKEEP_MASTER_KEY=MASTER_KEY)
    assert not (moved / "postgres" / "postmaster.pid").exists()

    server = serve_locally(moved, TURNKEEP_MASTER_KEY=secrets["master.key"])
    assert not (moved / "master.key").exists()
    assert server.key == secrets["api.key"].strip()
    with server.client() as client:
        assert texts(client) == ["Hello, Turnkeep!"]


async def test_ctrl_c_lets_a_call_finish_before_postgres_stops(serve_locally, cli, tmp_path):
    # A key made before the first start must not leave a folder with data and no master key.
    folder = tmp_path / "data"
    key = cli("keys", "create", "--tenant", "acme", "--data-dir", folder).stdout
    server = serve_locally(folder)
    postgres = postmaster(folder)

    with turnkeep.Client(server.address, api_key=key) as client, ThreadPoolExecutor(1) as pool:
        chat = client.conversation("ana", "hello")
        chat.append("first")
        with private_cluster(folder) as url:
            holder = await asyncpg.connect(url)
        await holder.execute("BEGIN; LOCK turnkeep.conversations IN EXCLUSIVE MODE")
        call = pool.submit(chat.append, "second")
        wait_until(Database(url, "postgres").blocked_statements)

        os.killpg(server.process.pid, signal.SIGINT)
        wait_until(lambda: cli("health", "--address", server.address).returncode)
        await holder.close()
        assert list(call.result().seqs) == [2]

    assert server.process.wait(PATIENCE) == 0
    assert has_ended(postgres)


def test_commands_that_start_together_agree_on_one_master_key(tmp_path, monkeypatch):
    monkeypatch.delenv("TURNKEEP_MASTER_KEY", raising=False)
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(key_files.master_key, [tmp_path / "data"] * 8))) == 1
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["master.key"]


def test_a_master_key_in_the_environment_is_never_written_down(tmp_path, monkeypatch):
    monkeypatch.setenv("TURNKEEP_MASTER_KEY", MASTER_KEY)
    key_files.prepare_folder(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", [None, "a key of another database"])
async def test_a_missing_or_foreign_api_key_is_replaced(database, server, tmp_path, content):
    if content:
        (tmp_path / "api.key").write_text(content)
    await key_files.ensure_api_key(tmp_path, database.url)
    with turnkeep.Client(server.address, api_key=(tmp_path / "api.key").read_text()) as client:
        assert list(client.conversation("ana", tmp_path.name).append("hello").seqs) == [1]


@pytest.mark.parametrize("command", [("erasures", "replay", os.devnull), ("rotate-master-key",)])
def test_a_command_for_existing_data_makes_no_new_cluster(refusal, tmp_path, command):
    assert "holds no data" in refusal(*command, "--data-dir", tmp_path / "misspelt")
    assert not (tmp_path / "misspelt").exists()
