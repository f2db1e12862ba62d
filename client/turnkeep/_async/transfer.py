"""Moving a user's data out and in."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

from turnkeep._async.connection import AsyncConnection
from turnkeep.v1.transfer_pb2 import ExportUserRequest, ImportRecordsRequest, ImportRecordsResponse, Record

_DAY = 86_400.0


@dataclass(frozen=True)
class AsyncTransfer:
    _connection: AsyncConnection = field(repr=False)
    user_id: str

    async def export(self, *, timeout: float = _DAY) -> AsyncIterator[Record]:
        """Yields all that is held about the user, each record whole however large it is.

        On a `retract`, discard the last `conversation` and its turns.
        """
        fragments = []
        request = ExportUserRequest(user_id=self.user_id)
        async for response in self._connection.stream("ExportUser", request, timeout):
            for record in response.records:
                yield record
            if response.fragment:
                fragments.append(response.fragment)
            if response.last_fragment:
                yield Record.FromString(b"".join(fragments))
                fragments.clear()

    async def import_records(
        self, records: Iterable[Record], *, dry_run: bool = False, timeout: float | None = None
    ) -> ImportRecordsResponse:
        """Stores those of one batch of records that are new. Read the answer's `refusals`."""
        request = ImportRecordsRequest(user_id=self.user_id, records=records, dry_run=dry_run)
        response: ImportRecordsResponse = await self._connection.call("ImportRecords", request, timeout)
        return response
