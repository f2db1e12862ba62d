"""Packs parcels into requests, and keeps a few in flight so that reading, encoding and storing overlap."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future

import tenacity

from turnkeep import Client
from turnkeep.errors import Overloaded
from turnkeep.v1.transfer_pb2 import ImportRecordsResponse, Record
from turnkeep_server.cli.import_files import PARCEL_BYTES, Parcel
from turnkeep_server.cli.json_values import Problem

IN_FLIGHT = 3
_BATCH_RECORDS = 2000
# Facts go in requests of their own, as large as the server takes, so that a dry run counts them together.
_FACT_RECORDS = 5000
_CALL_SECONDS = 120


class Sender:
    def __init__(
        self, client: Client, threads: Executor, dry_run: bool, report: Callable[[Problem], None]
    ) -> None:
        self._client = client
        self._threads = threads
        self._dry_run = dry_run
        self._report = report
        self._batch: list[Parcel] = []
        self._records = self._bytes = 0
        self._flying: deque[tuple[list[Parcel], Future[ImportRecordsResponse]]] = deque()
        # The header of the last conversation that was refused, and the ids of those that facts could name.
        self._refused_header: Record | None = None
        self._refused: set[tuple[str, str]] = set()
        self._in_conversations = False
        self.totals = ImportRecordsResponse()
        self.conversations = self.turns = 0

    def add(self, parcel: Parcel) -> None:
        first = parcel.records[0]
        is_conversation = first.HasField("conversation")
        if parcel.follows or (self._in_conversations and first.HasField("fact")):
            self.finish()
        if first is self._refused_header:
            return
        if (parcel.user_id, first.fact.source.conversation_id) in self._refused:
            self._report(Problem(parcel.lines[0], "this fact comes from a conversation that was left out"))
            return
        full = (
            self._records >= _BATCH_RECORDS or self._bytes + parcel.nbytes > PARCEL_BYTES
            if is_conversation
            else self._records >= _FACT_RECORDS
        )
        if self._batch and (full or parcel.user_id != self._batch[0].user_id):
            self._send()
        self._batch.append(parcel)
        self._records += len(parcel.records)
        self._bytes += parcel.nbytes
        self._in_conversations = is_conversation
        self.conversations += is_conversation and not parcel.follows
        self.turns += len(parcel.records) - 1

    def finish(self) -> None:
        """Returns when all that was added has been answered."""
        if self._batch:
            self._send()
        while self._flying:
            self._receive()

    def _send(self) -> None:
        if len(self._flying) == IN_FLIGHT:
            self._receive()
        self._flying.append((self._batch, self._threads.submit(self._call, self._batch)))
        self._batch, self._records, self._bytes = [], 0, 0

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Overloaded),
        wait=tenacity.wait_random_exponential(0.1, max=5),
        stop=tenacity.stop_after_delay(_CALL_SECONDS),
        reraise=True,
    )
    def _call(self, batch: list[Parcel]) -> ImportRecordsResponse:
        records = [record for parcel in batch for record in parcel.records]
        user = self._client.user(batch[0].user_id)
        return user.import_records(records, dry_run=self._dry_run, timeout=_CALL_SECONDS)

    def _receive(self) -> None:
        batch, answer = self._flying.popleft()
        response = answer.result()
        self.totals.added_conversations += response.added_conversations
        self.totals.added_turns += response.added_turns
        self.totals.expired_turns += response.expired_turns
        self.totals.added_others += response.added_others
        if not response.refusals:
            return
        places = [(parcel, place) for parcel in batch for place in range(len(parcel.records))]
        for refusal in response.refusals:
            parcel, place = places[refusal.index]
            first, turn = parcel.records[0], f"turn {parcel.records[place].turn.seq}: " if place else ""
            self._report(Problem(parcel.lines[place], turn + refusal.message))
            if first.HasField("conversation"):
                self._refused_header = first
                if name := first.conversation.conversation.conversation_id:
                    self._refused.add((parcel.user_id, name))
