import json

import asyncpg
import pytest
import typer

from tests.harness import wait_until
from turnkeep_server.cli import main
from turnkeep_server.errors import TurnkeepError


class Gate:
    """Holds a writer inside its transaction, after it has taken its `seq` and before it commits."""

    def __init__(self, nodes, database):
        self._nodes, self._database = nodes, database

    async def close_at(self, seq):
        await self._nodes[0].execute("""
            CREATE FUNCTION public.wait_at_gate() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(77); RETURN NULL; END'
        """)
        # Apart, because Citus forwards the whole text to each shard.
        await self._nodes[0].execute(f"""
            CREATE TRIGGER gate AFTER INSERT ON turnkeep.turns
                FOR EACH ROW WHEN (NEW.seq = {seq}) EXECUTE FUNCTION public.wait_at_gate()
        """)
        for node in self._nodes:
            await node.execute("SELECT pg_advisory_lock(77)")

    def wait_for(self, writers):
        """Returns once this many writers are held, at the gate or behind one that is."""
        wait_until(lambda: self._database.blocked_statements() >= writers, f"{writers} held writers")

    async def open(self):
        for node in self._nodes:
            await node.execute("SELECT pg_advisory_unlock_all()")


@pytest.fixture
async def gate(sql, database, shared_servers):
    workers = [await asyncpg.connect(worker.url) for worker in database.workers]
    if workers:
        await sql.execute("SET citus.enable_unsafe_triggers = on")
    gate = Gate([sql, *workers], database)
    yield gate
    await gate.open()
    for worker in workers:
        await worker.close()
    await sql.execute("DROP FUNCTION IF EXISTS public.wait_at_gate CASCADE")


@pytest.fixture
def turnkeep(server, tenant, capsys, monkeypatch, tmp_path):
    """Runs a command in this process, and returns whether it succeeded and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, tenant=tenant, server=server):
        monkeypatch.setenv("TURNKEEP_API_KEY", tenant.key)
        monkeypatch.setenv("TURNKEEP_ADDRESS", server.address)
        try:
            main.app([*map(str, arguments)], standalone_mode=False)
        except (TurnkeepError, typer.TyperException) as error:
            return False, "".join(capsys.readouterr()) + str(error)
        return True, "".join(capsys.readouterr())

    return run


@pytest.fixture
def load(turnkeep, tmp_path):
    """Imports values as lines, or bytes as they are, for "ana"."""

    def run(content, *flags, **where):
        if not isinstance(content, bytes):
            content = "".join(json.dumps(value) + "\n" for value in content).encode()
        (tmp_path / "in.jsonl").write_bytes(content)
        return turnkeep("import", "--user", "ana", "in.jsonl", *flags, **where)

    return run


@pytest.fixture
def dump(turnkeep, tmp_path):
    def run(**where):
        assert turnkeep("export", "--user", "ana", "out.jsonl", "--force", **where)[0]
        return (tmp_path / "out.jsonl").read_bytes()

    return run
