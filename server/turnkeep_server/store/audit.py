"""The record of what support keys have asked for."""

from turnkeep.v1.audit_pb2 import AuditRecord
from turnkeep_server.store.database import Database
from turnkeep_server.store.ids import new_stamp
from turnkeep_server.store.statements import statements

SQL = statements("audit")
# A record's place in a listing is its time in microseconds, and its id.
NEWEST = (2**63 - 1, 0)


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, tenant: str, record: AuditRecord) -> None:
        call = (record.key_id, record.method, record.conversation_id, record.project_id, record.refused)
        await self._database.fetch(SQL["add"], record.user_id, tenant, new_stamp(), *call)

    async def page(
        self, tenant: str, user_id: str | None, after: tuple[int, ...], size: int
    ) -> tuple[list[AuditRecord], tuple[int, int] | None]:
        """Newest first. Also returns where the next page starts, if there is one."""
        if user_id is None:
            rows = await self._database.fetch(SQL["of_tenant"], tenant, *after, size + 1)
        else:
            rows = await self._database.fetch(SQL["of_user"], tenant, *after, size + 1, user_id)
        records = []
        for row in rows[:size]:
            fields = ("key_id", "method", "user_id", "conversation_id", "project_id", "refused")
            records.append(AuditRecord(**{field: row[field] for field in fields}))
            records[-1].called_at.FromMicroseconds(row["microseconds"])
        last = rows[size - 1] if len(rows) > size else None
        return records, (last["microseconds"], last["record_id"]) if last else None
