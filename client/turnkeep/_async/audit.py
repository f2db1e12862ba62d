"""What support keys have asked for."""

from turnkeep._async.connection import AsyncConnection
from turnkeep._async.pager import AsyncPager
from turnkeep.v1.audit_pb2 import AuditRecord, ListAuditRecordsRequest


class AsyncAudit:
    _connection: AsyncConnection

    def list_audit_records(
        self,
        *,
        user_id: str | None = None,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> AsyncPager[AuditRecord]:
        """The calls of the tenant's support keys, newest first. It takes an admin key."""
        request = ListAuditRecordsRequest(user_id=user_id, page_size=page_size, page_token=page_token)
        return AsyncPager(self._connection, request, "records", timeout)
