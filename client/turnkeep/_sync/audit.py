# Generated from ../_async by client/generate_sync.py. Do not edit.
"""What support keys have asked for."""

from turnkeep._sync.connection import Connection
from turnkeep._sync.pager import Pager
from turnkeep.v1.audit_pb2 import AuditRecord, ListAuditRecordsRequest


class Audit:
    _connection: Connection

    def list_audit_records(
        self,
        *,
        user_id: str | None = None,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> Pager[AuditRecord]:
        """The calls of the tenant's support keys, newest first. It takes an admin key."""
        request = ListAuditRecordsRequest(user_id=user_id, page_size=page_size, page_token=page_token)
        return Pager(self._connection, request, "records", timeout)
