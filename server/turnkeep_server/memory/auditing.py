"""Records the calls of support keys, and ListAuditRecords."""

from turnkeep.v1.audit_pb2 import AuditRecord, ListAuditRecordsRequest, ListAuditRecordsResponse
from turnkeep_server.errors import InvalidArgument
from turnkeep_server.memory.paging import page_position, page_size, page_token
from turnkeep_server.store.api_keys import Caller
from turnkeep_server.store.audit import NEWEST, AuditLog
from turnkeep_server.store.ids import checked_id

_SUBJECTS = ("user_id", "conversation_id", "project_id")


class Auditing:
    def __init__(self, log: AuditLog) -> None:
        self._log = log

    async def record(self, caller: Caller, method: str, request: object, *, refused: bool) -> None:
        """Committed when it returns."""
        record = AuditRecord(key_id=caller.key_id, method=method, refused=refused)
        for field in _SUBJECTS:
            setattr(record, field, _subject(request, field))
        await self._log.add(caller.tenant, record)

    async def list_audit_records(
        self, caller: Caller, request: ListAuditRecordsRequest
    ) -> ListAuditRecordsResponse:
        user_id = checked_id(request.user_id, "user_id") if request.HasField("user_id") else None
        listing = f"audit {user_id!r}"
        after = page_position(request.page_token, listing, *NEWEST)
        records, last = await self._log.page(caller.tenant, user_id, after, page_size(request.page_size))
        return ListAuditRecordsResponse(
            records=records, next_page_token=page_token(listing, *last) if last else ""
        )


def _subject(request: object, field: str) -> str:
    try:
        return checked_id(getattr(request, field, ""), field)
    except InvalidArgument:
        # Nothing is stored under such an id, so the call reads nothing by it.
        return ""
