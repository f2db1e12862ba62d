import pytest

from tests.harness import wait_until


class Gate:
    """Holds a writer inside its transaction, after it has taken its `seq` and before it commits."""

    def __init__(self, sql, database):
        self._sql, self._database = sql, database

    async def close_at(self, seq):
        await self._sql.execute(f"""
            CREATE FUNCTION public.wait_at_gate() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(77); RETURN NULL; END';
            CREATE TRIGGER gate AFTER INSERT ON turnkeep.turns
                FOR EACH ROW WHEN (NEW.seq = {seq}) EXECUTE FUNCTION public.wait_at_gate();
            SELECT pg_advisory_lock(77);
        """)

    def wait_for(self, writers):
        """Returns once this many writers are held, at the gate or behind one that is."""
        wait_until(lambda: self._database.blocked_statements() >= writers, f"{writers} held writers")

    async def open(self):
        await self._sql.execute("SELECT pg_advisory_unlock_all()")


@pytest.fixture
async def gate(sql, database, shared_servers):
    gate = Gate(sql, database)
    yield gate
    await gate.open()
    await sql.execute("DROP FUNCTION IF EXISTS public.wait_at_gate CASCADE")
